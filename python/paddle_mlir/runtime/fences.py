"""Memory between pages that cannot be touched, so that a kernel's stray access crashes at once.

This is for debugging, and `PADDLE_MLIR_FENCES` turns it on.
"""

import ctypes
import math
import mmap
import os
from collections.abc import Iterable
from enum import Enum

import numpy as np

from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.runtime.memory import address

PAGE = mmap.PAGESIZE
_NO_ACCESS = 0


class Fence(Enum):
    """Which end of a tensor touches a fence. Few tensors fill whole pages, so only one can."""

    START = "start"
    END = "end"

    @staticmethod
    def from_environment() -> "Fence | None":
        name = os.environ.get("PADDLE_MLIR_FENCES") or "off"
        if name not in ("off", "start", "end"):
            raise Error(f"PADDLE_MLIR_FENCES must be start, end or off, not {name!r}")
        return None if name == "off" else Fence(name)

    def offset(self, room: int, size: int) -> int:
        """Where a tensor of `size` bytes starts in the `room` bytes between two fences."""
        return 0 if self is Fence.START else room - size

    def empty(self, shape: tuple[int, ...], dtype: DType, is_zeroed: bool = False) -> Array:
        size = math.prod(shape) * dtype.itemsize
        room = size + -size % PAGE
        block = fenced_block(PAGE + room + PAGE, [0, PAGE + room])
        start = PAGE + self.offset(room, size)
        array = block[start : start + size]
        if not is_zeroed:
            array[...] = 0xFF  # An element that no kernel writes then shows as NaN, or as -1.
        try:
            return array.view(dtype).reshape(shape)
        except ValueError:  # It has no elements, but its other sizes are too large for NumPy.
            raise Error(f"there is not enough memory for {dtype}{list(shape)}") from None

    def copy(self, array: Array) -> Array:
        copy = self.empty(array.shape, array.dtype)
        copy[...] = array
        return copy


def fenced_block(size: int, fences: Iterable[int]) -> Array:
    """Zeroed bytes, of which the page at each of these offsets cannot be touched."""
    try:
        block = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)
    except (OSError, OverflowError):
        raise Error(f"there is not enough memory for {size >> 20:,} MiB") from None
    protect = ctypes.CDLL(None, use_errno=True).mprotect
    for offset in fences:
        if protect(ctypes.c_void_p(address(block) + offset), ctypes.c_size_t(PAGE), _NO_ACCESS):
            raise Error(f"cannot set a fence: {os.strerror(ctypes.get_errno())}")
    return block
