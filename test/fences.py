"""Put pages that cannot be touched around arrays, so that a stray access crashes."""

import ctypes
import mmap
from contextlib import contextmanager
from unittest import mock

import numpy as np

from paddle_mlir import artifact, compiler
from paddle_mlir.plan.values import Values
from paddle_mlir.runtime import executable, memory

_protect = ctypes.CDLL(None).mprotect


def fenced(array, at_start=False):
    """A copy that ends, or starts, at such a page."""
    page = mmap.PAGESIZE
    size = -(-array.nbytes // page) * page
    block = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for offset in (0, page + size):
        assert not _protect(ctypes.c_void_p(block.ctypes.data + offset), page, 0)
    start = page if at_start else page + size - array.nbytes
    copy = block[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@contextmanager
def fenced_buffers(at_start=False):
    """Fence each weight and each kernel's result, in what is compiled and run inside."""

    def fence(array):
        return fenced(array, at_start) if array.nbytes < 1 << 26 else array

    def empty(shape, dtype, is_zeroed=False):
        return fence(memory.empty(shape, dtype, is_zeroed))

    def gather_weights(arrays):
        return list(map(fence, memory.gather_weights(arrays)))

    with (
        # What is not in the arena is an array of its own.
        mock.patch.object(Values, "share_buffers", lambda *given: None),
        mock.patch.object(executable, "empty", empty),
        mock.patch.object(compiler, "gather_weights", gather_weights),
        # Kernels may still come from the cache, but whole models must not.
        mock.patch.object(compiler, "has_extensions", lambda program: True),
        mock.patch.object(artifact, "Compiled", type(None)),
    ):
        yield
