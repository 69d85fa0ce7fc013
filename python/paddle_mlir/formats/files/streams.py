"""The bytes of a file. They are read and never mapped, as the file may be overwritten later."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.limits import MAX_FILE_BYTES, MAX_PROGRAM_BYTES, check_file_size
from paddle_mlir.core.resources import usable_bytes

STDIN = Path("-")


@dataclass(frozen=True)
class File:
    name: str
    """For messages."""
    data: memoryview

    @staticmethod
    def read(path: Path) -> "File":
        with opened(path) as stream:
            return stream.load()

    def starts_with(self, prefix: bytes) -> bool:
        return self.data[: len(prefix)] == prefix


class _Contents(np.ndarray[Any, Any]):
    """The memory of a file that was read. Only read-only views of it are given out."""


class Stream(io.RawIOBase):
    """An open file, or a part of one such as an archive's member, which is yet to be read."""

    def __init__(self, name: str, file: Any, size: int, offset: int = 0) -> None:
        self.name, self.size = name, size
        self._file, self._offset, self._position = file, offset, 0

    @staticmethod
    def of(name: str, data: bytes) -> "Stream":
        return Stream(name, io.BytesIO(data), len(data))

    def part(self, name: str, offset: int, size: int) -> "Stream":
        return Stream(name, self._file, size, self._offset + offset)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self.size)[whence], 0)
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        # A damaged header may ask for far more than there is.
        left = max(self.size - self._position, 0)
        return super().read(left if size is None or size < 0 else min(size, left)) or b""

    def readinto(self, buffer: Any) -> int:
        if self._position >= self.size:
            return 0
        self._file.seek(self._offset + self._position)
        count = self._file.readinto(memoryview(buffer)[: self.size - self._position])
        self._position += count
        return count

    def head(self, count: int) -> bytes:
        with located(self.name), os_errors():
            self.seek(0)
            return self.read(count)

    def load(self, limit: int = MAX_FILE_BYTES) -> File:
        with located(self.name), os_errors():
            check_file_size(self.size, limit)
            self.seek(0)
            return File(self.name, read_exactly(self, self.size))


@contextmanager
def opened(path: Path) -> Iterator[Stream]:
    """A pipe or a device is read at once. It may never end, so it has a lower limit."""
    name = "<stdin>" if path == STDIN else printable(path)
    with ExitStack() as closing:
        with located(name), os_errors():
            if path == STDIN:
                stream = drain(name, sys.stdin.buffer, MAX_PROGRAM_BYTES)
            else:
                file = closing.enter_context(path.open("rb"))
                status = os.fstat(file.fileno())
                if stat.S_ISREG(status.st_mode) and status.st_size:
                    check_file_size(status.st_size, MAX_FILE_BYTES)
                    stream = Stream(name, file, status.st_size)
                else:
                    stream = drain(name, file, MAX_PROGRAM_BYTES)
        yield stream


def drain(name: str, file: Any, limit: int) -> Stream:
    """All that a file of unknown size holds."""
    data = io.BytesIO()
    while piece := file.read(1 << 20):
        data.write(piece)
        check_file_size(data.tell(), min(limit, usable_bytes()))
    return Stream(name, data, data.tell())


def read_exactly(file: Any, size: int, step: int | None = None) -> memoryview:
    """Read `step` bytes at a time, or all at once. NumPy's huge pages make that quicker."""
    too_large = Error(f"there is not enough memory for its {size >> 20:,} MiB")
    if size > usable_bytes():
        raise too_large
    try:
        data = np.empty(size, np.uint8).view(_Contents).data
    except MemoryError:
        raise too_large from None
    done = 0
    while done < size:
        if not (count := file.readinto(data[done : done + (step or size)])):
            raise Error(f"it is cut off at byte {done} of {size}; download or copy it again")
        done += count
    return data.toreadonly()


def snapshot(value: ArrayLike) -> Array:
    """An array that no one else can change: a copy, unless it lies in a file that was read."""
    array = np.asarray(value)
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview) and not isinstance(owner, _Contents):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return array.view() if isinstance(owner, _Contents) else array.copy()


def printable(path: os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="replace")


@contextmanager
def os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(error.strerror or str(error)) from None
