"""Tensors in a GPU's memory, which come and go by DLPack."""

import ctypes
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paddle_mlir.backends.gpu.driver import Driver
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.native import abi
from paddle_mlir.runtime import dlpack
from paddle_mlir.runtime.gpu_memory import padded
from paddle_mlir.runtime.memory import address

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True, eq=False)
class GpuArray:
    """A row-major tensor on a GPU. `from_dlpack` shares it, and `numpy.asarray` copies it."""

    shape: tuple[int, ...]
    dtype: DType
    address: int = field(repr=False)
    driver: Driver = field(repr=False)
    owner: object = field(repr=False)
    """The memory lasts as long as this does."""

    @staticmethod
    def of(array: Array, driver: Driver) -> "GpuArray":
        with driver.current():
            memory, stream = driver.allocate(padded(array.nbytes)), driver.stream()
            if array.size:
                stream.upload(memory.address, address(array), array.nbytes)
            stream.synchronize()
        return GpuArray(array.shape, array.dtype, memory.address, driver, memory)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the array is on the GPU, so NumPy needs a copy")
        array = np.empty(self.shape, self.dtype)
        if array.size:
            with self.driver.current():
                (stream := self.driver.stream()).download(
                    address(array), self.address, array.nbytes
                )
                stream.synchronize()
        return array if dtype is None else array.astype(dtype, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("an array on the GPU cannot be pickled; use numpy.asarray to copy it first")

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.driver.dlpack_device

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The run that made it has ended, so no stream needs to wait."""
        if copy or dl_device not in (None, self.driver.dlpack_device):
            raise BufferError("it can only be shared on its own GPU; numpy.asarray makes a copy")
        # A capsule needs deleters in C. NumPy has them, and never reads the elements here.
        size = self.dtype.itemsize
        bits = self.dtype if self.dtype.isbuiltin == 1 else np.dtype(f"u{size}")
        capsule = _Exported(self).over(self.address, self.shape, bits).__dlpack__()
        tensor = dlpack.Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
        tensor.device_type, tensor.device_id = self.driver.dlpack_device
        tensor.dtype = abi.dtype_code(self.dtype)
        return capsule


class _Exported(dlpack.Borrowed):
    def __init__(self, array: GpuArray) -> None:
        self._array = array


def take_input(driver: Driver, name: str, value: Any) -> Any:
    """An input that is on this GPU becomes a GpuArray. Any other is returned as it is."""
    if isinstance(value, np.ndarray | GpuArray) or not hasattr(value, "__dlpack_device__"):
        is_foreign = isinstance(value, GpuArray) and value.driver is not driver
        return np.asarray(value) if is_foreign else value
    try:
        if tuple(value.__dlpack_device__()) != driver.dlpack_device:
            return value
        # The capsule is never marked as used, so it deletes the tensor once it is dropped.
        capsule = value.__dlpack__(stream=driver.dlpack_stream)
        pointer = _capsule_pointer(capsule, b"dltensor")
        data, shape, dtype = dlpack.layout(pointer)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        if hasattr(value, "__array__"):
            return value
        raise Error(f"input {name!r} cannot be shared by DLPack: {error}") from None
    with driver.current():
        driver.await_dlpack_stream()
    tensor = dlpack.Tensor.from_address(pointer)
    array = GpuArray(shape, dtype, data + tensor.byte_offset, driver, capsule)
    dense = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = (
        list((ctypes.c_int64 * len(shape)).from_address(tensor.strides))
        if tensor.strides
        else dense
    )
    is_dense = all(size == 1 or a == b for size, a, b in zip(shape, strides, dense, strict=True))
    if 0 in shape or (is_dense and array.address % dtype.itemsize == 0):
        return array
    return _gathered(array, strides)


def _gathered(array: GpuArray, strides: list[int]) -> Array:
    """A copy on the host, of a tensor that is not row-major."""
    size = array.dtype.itemsize
    reaches = [(count - 1) * stride for count, stride in zip(array.shape, strides, strict=True)]
    first, last = sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches)
    start = array.address + first * size
    span = np.asarray(GpuArray((last - first + 1,), array.dtype, start, array.driver, array.owner))
    return np.ndarray(array.shape, array.dtype, span, -first * size, [size * x for x in strides])
