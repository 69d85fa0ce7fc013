"""Where arrays lie."""

import numpy as np

from paddle_mlir.core.dtypes import Array
from paddle_mlir.native.abi import ALIGNMENT


def address(array: Array) -> int:
    return array.__array_interface__["data"][0]


def aligned_copy(array: Array) -> Array:
    """A row of an embedding table then lies in as few cache lines as it can."""
    array = np.asarray(array)
    block = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    start = -address(block) % ALIGNMENT
    copy = block[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
