"""The plain files in a .tar or a .zip. Nothing is unpacked to disk, and no link is followed."""

import bz2
import copy
import gzip
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.limits import MAX_FILE_BYTES, MAX_FILES, MAX_PROGRAM_BYTES, check_file_size
from paddle_mlir.formats.files.streams import File, Stream, drain, printable, read_exactly

# By how a file starts.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"BZh": bz2.open,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")

# Programs shrink about 20 times, and weights hardly at all.
_MAX_EXPANSION = 100

# All that the standard library raises for a damaged archive.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError),
    *(IndexError, MemoryError, OSError, OverflowError, RecursionError, ValueError),
)


@dataclass(frozen=True)
class _ZipMember:
    name: str
    archive: zipfile.ZipFile
    entry: zipfile.ZipInfo

    def load(self, limit: int = MAX_FILE_BYTES) -> File:
        with _reading(self.name, ".zip"):
            check_file_size(self.entry.file_size, limit)
            if self.entry.flag_bits & 1:
                raise UnsupportedError("it is encrypted; unpack it first")
            # zipfile expands a whole step at once, and LZMA may expand it thousands of times.
            step = 1 << 12 if self.entry.compress_type == zipfile.ZIP_LZMA else 1 << 20
            with self._open() as file:
                data = read_exactly(file, self.entry.file_size, step)
            if self.entry.compress_type == zipfile.ZIP_BZIP2 and zlib.crc32(data) != self.entry.CRC:
                raise zipfile.BadZipFile("its checksum is wrong")
        return File(self.name, data)

    def _open(self) -> Any:
        if self.entry.compress_type != zipfile.ZIP_BZIP2:
            return self.archive.open(self.entry)
        # bzip2 may expand a step a million times, and only its own reader stops at what is asked.
        raw = copy.copy(self.entry)
        raw.compress_type, raw.file_size = zipfile.ZIP_STORED, raw.compress_size
        del raw.CRC
        return bz2.open(self.archive.open(raw))


Member = Stream | _ZipMember
"""It can be loaded while its archive is open."""


def is_archive(stream: Stream) -> bool:
    return is_plain_tar(stream) or stream.head(8).startswith((*_DECOMPRESSORS, *_ZIP))


def is_plain_tar(stream: Stream) -> bool:
    return stream.head(262)[257:] == b"ustar"


def members(stream: Stream) -> dict[PurePosixPath, Member]:
    if stream.head(4) in _ZIP and not is_plain_tar(stream):
        return _zip_members(stream)
    return {**tar_members(stream)}


def tar_members(stream: Stream) -> dict[PurePosixPath, Stream]:
    files = {}
    with _reading(stream.name, ".tar"):
        stream = _decompressed(stream)
        stream.seek(0)
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for count, member in enumerate(archive, 1):
                _check_count(count)
                if member.issparse():
                    continue
                if not 0 <= member.size <= stream.size - member.offset_data:
                    raise Error(f"it is cut off in {member.name!r}; download it again")
                if member.isreg():
                    path = PurePosixPath(member.name)
                    name = f"{stream.name}/{printable(path)}"
                    files[path] = stream.part(name, member.offset_data, member.size)
    return files


def _decompressed(stream: Stream) -> Stream:
    for start, decompress in _DECOMPRESSORS.items():
        if stream.head(len(start)) == start and not is_plain_tar(stream):
            stream.seek(0)
            return drain(stream.name, decompress(stream), _expansion_limit(stream))
    return stream


def _zip_members(stream: Stream) -> dict[PurePosixPath, Member]:
    files: dict[PurePosixPath, Member] = {}
    with _reading(stream.name, ".zip"):
        archive = zipfile.ZipFile(stream)
        entries = archive.infolist()
        _check_count(len(entries))
        check_file_size(sum(each.file_size for each in entries), _expansion_limit(stream))
        for entry in entries:
            # Windows PowerShell separates folders with backslashes.
            name = entry.filename.replace("\\", "/")
            if not name.endswith("/") and not stat.S_ISLNK(entry.external_attr >> 16):
                path = PurePosixPath(name)
                files[path] = _ZipMember(f"{stream.name}/{path}", archive, entry)
    return files


def _expansion_limit(stream: Stream) -> int:
    return min(max(_MAX_EXPANSION * stream.size, MAX_PROGRAM_BYTES), MAX_FILE_BYTES)


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise Error(f"it holds more than the limit of {MAX_FILES:,} files")


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    with located(name):
        try:
            yield
        except Error:
            raise
        except NotImplementedError as error:
            raise UnsupportedError(
                f"this kind of {kind} is not supported ({error}); unpack it first"
            ) from None
        except _DAMAGE as error:
            raise Error(f"this is not a sound {kind} file ({error}); download it again") from None
