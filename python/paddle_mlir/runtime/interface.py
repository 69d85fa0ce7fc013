"""A model's inputs and outputs as its caller sees them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paddle_mlir.core.dtypes import INT32, INT64, Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.plan.signature import Signature, declared_shape
from paddle_mlir.runtime.gpu_arrays import GpuArray
from paddle_mlir.runtime.sparse_arrays import SparseInterface


class Interface:
    def __init__(
        self, signature: Signature, on_device: Callable[[str, Any], Any] | None = None
    ) -> None:
        """`on_device` sees each input first, and wraps those that a GPU can read where they are."""
        self._on_device = on_device
        self.inputs = dict(
            list(signature.inputs.items())[: len(signature.inputs) - len(signature.variables)]
        )
        self.outputs = signature.outputs[: len(signature.outputs) - len(signature.updates)]
        self._sparse = None
        if signature.sparse_inputs or any(each.sparse for each in self.outputs):
            self._sparse = SparseInterface(signature, self.inputs, len(self.outputs))
            self.inputs, self.outputs = self._sparse.inputs, list(self._sparse.outputs.values())

    def arrays(self, given: Mapping[str, Any]) -> list[Array]:
        """The inputs in the signature's order: row-major, aligned, and of the right dtypes."""
        if not isinstance(given, Mapping):
            raise Error(f"the inputs must be a dict of arrays by name; {self._expected()}")
        if given.keys() != self.inputs.keys():
            faults = [f"there is no input {name!r}" for name in given if name not in self.inputs]
            faults += [f"input {name!r} is missing" for name in self.inputs if name not in given]
            raise Error(f"{', '.join(faults)}; {self._expected()}")
        if self._sparse:
            return self._sparse.split(given, self._dense)
        return [self._dense(name, given[name]) for name in self.inputs]

    @property
    def has_sparse_outputs(self) -> bool:
        return self._sparse is not None and any(each.sparse for each in self.outputs)

    def can_vary(self, given: Mapping[str, Any]) -> bool:
        """Whether another version of the code might take these inputs."""
        return (
            isinstance(given, Mapping) and given.keys() <= self.inputs.keys() and not self._sparse
        )

    def missing_message(self, names: Iterable[str]) -> str:
        return f"{', '.join(f'input {name!r} is missing' for name in names)}; {self._expected()}"

    def results(self, arrays: list[Array]) -> list[Any]:
        return self._sparse.join(arrays) if self._sparse else arrays

    def _dense(self, name: str, value: Any) -> Any:
        if self._on_device:
            value = self._on_device(name, value)
            if isinstance(value, GpuArray) and value.dtype == self.inputs[name].dtype:
                return value
        array = as_array(name, value)
        if array.dtype != (dtype := self.inputs[name].dtype):
            array = _as_other_width(name, array, dtype)
        return array if array.flags.aligned else array.copy()

    def _expected(self) -> str:
        listed = (f"{name!r} ({x.dtype}{declared_shape(x)})" for name, x in self.inputs.items())
        return f"the model takes {', '.join(listed) or 'no inputs'}"


def _as_other_width(name: str, array: Array, dtype: DType) -> Array:
    """Paddle's kernels take ids of either width."""
    message = f"input {name!r} has the dtype {array.dtype}, but the model takes {dtype}"
    if {array.dtype, dtype} != {INT32, INT64}:
        raise Error(message)
    converted = array.astype(dtype)
    if not np.array_equal(converted, array):
        raise Error(f"{message}, which cannot hold {array[converted != array].flat[0]}")
    return converted


def as_array(name: str, value: Any) -> Array:
    """A row-major array of an input, with no copy if it can be helped."""
    try:
        # `__array__` also copies from other devices, where DLPack would fail.
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
        return np.asarray(value, order="C")
    except (BufferError, MemoryError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"input {name!r} is not an array in this memory: {error}") from None
