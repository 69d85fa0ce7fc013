"""Put pages that cannot be touched around arrays, so that a stray access crashes."""

import ctypes
import mmap
import os
from unittest import mock

import numpy as np

_protect = ctypes.CDLL(None).mprotect


def fenced(array, at_start=False):
    """A copy that ends, or starts, at such a page."""
    page, size = mmap.PAGESIZE, array.nbytes
    room = size + -size % page
    block = np.frombuffer(mmap.mmap(-1, room + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    for offset in (0, page + room):
        assert _protect(ctypes.c_void_p(block.ctypes.data + offset), ctypes.c_size_t(page), 0) == 0
    start = page if at_start else page + room - size
    copy = block[start : start + size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def fenced_buffers(at_start=False):
    """Fence each weight and each kernel's result, in the models that are made inside."""
    return mock.patch.dict(os.environ, PADDLE_MLIR_FENCES="start" if at_start else "end")
