"""Pass NumPy's arrays to native code and back, as DLPack's tensors."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np

from paddle_mlir.core import dtypes
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.native import abi
from paddle_mlir.native.types import as_ctypes
from paddle_mlir.runtime.memory import address

Tensor = as_ctypes(abi.DLTensor)
_WORDS = ctypes.sizeof(Tensor) // 8

free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))

_dtype_code = cache(abi.dtype_code)


@cache
def dtype_of(code: int) -> DType:
    # The dtypes of NumPy itself come first, as importing ml_dtypes is slow.
    names = sorted(dtypes.STORABLE, key=lambda name: not hasattr(np, name))
    for dtype in map(dtypes.named, names):
        if _dtype_code(dtype) == code:
            return dtype
    raise ValueError(f"no tensor has DLPack's dtype {code:#x}")


def lend(
    arrays: Sequence[Any], address: Callable[[Any], int] = address
) -> ctypes.Array[ctypes.c_int64]:
    """A DLTensor for each of these row-major arrays, and then their shapes."""
    memory = (ctypes.c_int64 * (_WORDS * len(arrays) + sum(each.ndim for each in arrays)))()
    shapes_start = ctypes.addressof(memory) + 8 * _WORDS * len(arrays)
    headers: list[int] = []
    shapes: list[int] = []
    for array in arrays:
        rank_and_dtype = array.ndim | _dtype_code(array.dtype) << 32
        shape = shapes_start + 8 * len(shapes)
        headers += address(array), abi.CPU_DEVICE, rank_and_dtype, shape, 0, 0
        shapes += array.shape
    memory[:] = [*headers, *shapes]
    return memory


def layout(tensor_address: int) -> tuple[int, tuple[int, ...], DType]:
    """The data, the shape and the dtype of a tensor of ours."""
    tensor = Tensor.from_address(tensor_address)
    shape = tuple((ctypes.c_int64 * tensor.rank).from_address(tensor.shape))
    return tensor.data, shape, dtype_of(tensor.dtype)


class Borrowed:
    """The base of an array over a tensor's memory."""

    __array_interface__: dict[str, Any]

    def array(self, tensor_address: int) -> Array:
        return self.over(*layout(tensor_address))

    def over(self, data: int, shape: tuple[int, ...], dtype: DType) -> Array:
        is_numpys = dtype.isbuiltin == 1
        self.__array_interface__ = {
            "version": 3,
            "data": (data, False),
            "shape": shape,
            "typestr": dtype.str if is_numpys else f"<u{dtype.itemsize}",
        }
        try:
            return np.asarray(self) if is_numpys else np.asarray(self).view(dtype)
        except ValueError:  # It has no elements, but its other sizes are too large for NumPy.
            raise Error(f"there is not enough memory for {dtype}{list(shape)}") from None


class Output(Borrowed):
    """It owns whatever tensor a run puts in one place of its list of outputs."""

    def __init__(self, outputs: ctypes.Array[ctypes.c_void_p], number: int) -> None:
        self._tensor = ctypes.c_void_p.from_buffer(outputs, 8 * number)
        self._free = partial(free, self._tensor)

    def layout(self) -> tuple[int, tuple[int, ...], DType]:
        assert self._tensor.value
        return layout(self._tensor.value)

    def take(self) -> Array | None:
        return self.array(self._tensor.value) if self._tensor.value else None

    # A method would run signal handlers, and Python drops what they raise there: Ctrl-C would be
    # lost. This runs no bytecode.
    __del__ = property(attrgetter("_free"))
