"""The bytes of a file, which lies on disk or in a .tar."""

import gzip
import io
import mmap
import os
import stat
import sys
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.limits import MAX_FILE_BYTES, MAX_FILES, MAX_PROGRAM_BYTES, check_file_size

STDIN = Path("-")

_GZIP = b"\x1f\x8b"
# Programs shrink about 20 times, and weights hardly at all.
_MAX_EXPANSION = 100


@dataclass(frozen=True)
class File:
    name: str
    """For messages."""
    data: memoryview

    @staticmethod
    def read(path: Path) -> "File":
        """A plain file is mapped. A pipe or a device may never end, so it has a lower limit."""
        name = "<stdin>" if path == STDIN else printable(path)
        with located(name), os_errors():
            if path == STDIN:
                return File(name, _drain(sys.stdin.buffer, MAX_PROGRAM_BYTES))
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                if not (stat.S_ISREG(status.st_mode) and status.st_size):
                    return File(name, _drain(file, MAX_PROGRAM_BYTES))
                check_file_size(status.st_size, MAX_FILE_BYTES)
                return File(name, memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))

    def starts_with(self, prefix: bytes) -> bool:
        return self.data[: len(prefix)] == prefix

    @property
    def is_tar(self) -> bool:
        return self.starts_with(_GZIP) or bytes(self.data[257:262]) == b"ustar"

    def members(self) -> dict[PurePosixPath, "File"]:
        """The plain files in a .tar. Nothing is unpacked to disk, and no link is followed."""
        files = {}
        with located(self.name):
            try:
                data = self._unzipped() if self.starts_with(_GZIP) else self.data
                with tarfile.open(fileobj=Reader(data), mode="r:") as archive:
                    for count, member in enumerate(archive, 1):
                        if count > MAX_FILES:
                            raise Error(f"it holds more than the limit of {MAX_FILES:,} files")
                        content = data[member.offset_data :][: member.size]
                        if len(content) != member.size:
                            raise Error(f"it is cut off in {member.name!r}; download it again")
                        if member.isreg() and not member.issparse():
                            path = PurePosixPath(member.name)
                            files[path] = File(f"{self.name}/{printable(path)}", content)
            except (tarfile.TarError, zlib.error, *_MALFORMED) as error:
                raise Error(f"this is not a sound .tar file ({error}); download it again") from None
        return files

    def _unzipped(self) -> memoryview:
        limit = max(_MAX_EXPANSION * len(self.data), MAX_PROGRAM_BYTES)
        return _drain(gzip.GzipFile(fileobj=Reader(self.data)), min(limit, MAX_FILE_BYTES))


# What else gzip and tarfile let out.
_MALFORMED = (EOFError, IndexError, OSError, OverflowError, RecursionError, ValueError)


class Reader(io.RawIOBase):
    """A file over bytes. Unlike BytesIO, it does not copy them."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._position = data, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, len(self._data))[whence], 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        return self._take(size).tobytes()

    def readinto(self, buffer: Any) -> int:
        piece = self._take(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def _take(self, size: int) -> memoryview:
        piece = self._data[self._position :][: None if size < 0 else size]
        self._position += len(piece)
        return piece


def printable(path: os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="replace")


@contextmanager
def os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(error.strerror or str(error)) from None


def _drain(stream: BinaryIO | gzip.GzipFile, limit: int) -> memoryview:
    data = bytearray()
    while piece := stream.read(1 << 20):
        data += piece
        check_file_size(len(data), limit)
    return memoryview(data).toreadonly()
