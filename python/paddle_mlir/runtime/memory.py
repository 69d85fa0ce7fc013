"""Aligned memory for weights and arenas."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.quotas import usable_bytes

ALIGNMENT = 64


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def address(array: Array) -> int:
    return array.__array_interface__["data"][0]


def empty(shape: tuple[int, ...], dtype: DType, is_zeroed: bool = False) -> Array:
    try:
        return np.zeros(shape, dtype) if is_zeroed else np.empty(shape, dtype)
    except (MemoryError, ValueError):
        raise Error(f"there is not enough memory for {dtype}{list(shape)}") from None


def allocate(size: int, alignment: int = 128) -> Array:
    """Uninitialised bytes. NumPy asks for huge pages when there are many."""
    if size > usable_bytes():
        raise Error(f"there is not enough memory for {size >> 20:,} MiB")
    block = empty((size + alignment,), np.dtype(np.uint8))
    skip = -address(block) % alignment
    return block[skip : skip + size]


def gather_weights(arrays: Sequence[Array]) -> list[Array]:
    """Copy arrays into one block, row-major and aligned, in the order that a run reads them."""
    *starts, end = accumulate((aligned(array.nbytes) for array in arrays), initial=0)
    block = allocate(end)
    copies = []
    for array, start in zip(arrays, starts, strict=True):
        copies.append(block[start : start + array.nbytes].view(array.dtype).reshape(array.shape))
        copies[-1][...] = array
    return copies


def aligned_copy(array: Array) -> Array:
    """A row of a table then lies in as few cache lines as it can."""
    return gather_weights([np.asarray(array)])[0]
