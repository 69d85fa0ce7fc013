"""SciPy's sparse arrays, to and from the dense parts that a plan takes and gives."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan.signature import Output, Signature, declared_shape

_PARTS = (".indices", ".values")


class SparseInterface:
    """Each sparse input or output is three of the plan's."""

    def __init__(
        self, signature: Signature, inputs: Mapping[str, TensorType], output_count: int
    ) -> None:
        self._sparse_inputs = signature.sparse_inputs
        self.inputs: dict[str, TensorType] = {}
        self.outputs: dict[int, Output] = {}
        """By the position of their first part."""
        given, taken = iter(inputs.items()), enumerate(signature.outputs[:output_count])
        for name, type in given:
            if name in signature.sparse_inputs:
                _require_parts(name, [each for each, _ in islice(given, len(_PARTS))])
                type = TensorType(type.shape[:-1], type.dtype)
            self.inputs[name] = type
        for position, output in taken:
            if output.sparse:
                _require_parts(output.name, [x.name for _, x in islice(taken, len(_PARTS))])
                _scipy_sparse()  # Now, and not after a run has changed the weights.
            self.outputs[position] = output

    def split(self, values: Mapping[str, Any], dense: Callable[[str, Any], Array]) -> list[Array]:
        arrays = []
        for name, type in self.inputs.items():
            value = values[name]
            is_sparse = name in self._sparse_inputs
            arrays += _split(name, value, type) if is_sparse else [dense(name, value)]
        return arrays

    def join(self, arrays: Sequence[Array]) -> list[Any]:
        return [
            _joined(output, *arrays[at : at + 1 + len(_PARTS)]) if output.sparse else arrays[at]
            for at, output in self.outputs.items()
        ]


def _require_parts(name: str, following: list[str]) -> None:
    if following != (wanted := [name + suffix for suffix in _PARTS]):
        raise Error(f"{name!r} is sparse, so {' and '.join(map(repr, wanted))} must follow it")


def _split(name: str, value: Any, type: TensorType) -> list[Array]:
    """The parts of an array in any format, or of a dense one."""
    with located(f"input {name!r}"):
        try:
            value = value if hasattr(value, "tocoo") else np.asarray(value)
            sizes = zip(type.shape, value.shape, strict=False)
            if value.ndim != type.rank or any(isinstance(a, int) and a != b for a, b in sizes):
                taken = declared_shape(type)
                raise Error(f"it has the shape {list(value.shape)}, but the model takes {taken}")
            if value.dtype != type.dtype:
                raise Error(f"it has the dtype {value.dtype}, but the model takes {type.dtype}")
            indices, values = _coalesced(*_entries(value), value.shape)
            parts = [np.empty((*value.shape, 0), type.dtype), indices, values]
        except (IndexError, TypeError, ValueError) as error:
            raise Error(f"it is not a well-formed array: {error}") from None
    return [np.require(each, requirements=["C", "A"]) for each in parts]


def _entries(value: Any) -> tuple[Sequence[Array], Array]:
    if isinstance(value, np.ndarray):
        return (coordinates := np.nonzero(value)), value[coordinates]
    if value.ndim == 2 and value.format in ("csr", "csc"):
        # SciPy's own conversion trusts the offsets, and crashes on bad ones.
        outer = np.repeat(np.arange(len(value.indptr) - 1), np.diff(value.indptr))
        pair = outer, value.indices[: len(outer)]
        return pair if value.format == "csr" else pair[::-1], value.data[: len(outer)]
    return (listed := value.tocoo()).coords, listed.data


def _coalesced(
    coordinates: Sequence[Array], values: Array, shape: tuple[int, ...]
) -> tuple[Array, Array]:
    """As in SciPy, the entries of one place add up."""
    indices = np.array(coordinates, np.int64)
    if indices.shape != (len(shape), *values.shape):
        raise Error(f"it has {len(values)} values, but indices of the shape {list(indices.shape)}")
    for axis, (line, size) in enumerate(zip(indices, shape, strict=True)):
        if (outside := line[(line < 0) | (line >= size)]).size:
            raise Error(f"index {outside[0]} is out of range for axis {axis}, of size {size}")
    offsets = np.ravel_multi_index(tuple(indices), shape)
    if (offsets[1:] > offsets[:-1]).all():
        return indices, values
    order = np.argsort(offsets, kind="stable")
    firsts = np.flatnonzero(np.diff(offsets[order], prepend=-1))
    return indices[:, order[firsts]], np.add.reduceat(values[order], firsts, dtype=values.dtype)


def _scipy_sparse() -> Any:
    try:
        return importlib.import_module("scipy.sparse")
    except ImportError:
        raise Error("a sparse output needs SciPy; install paddle-mlir[sparse]") from None


def _joined(output: Output, shape: Array, indices: Array, values: Array) -> Any:
    # SciPy's CSR has no batches.
    is_csr = output.sparse == "csr" and shape.size == 2
    make = _scipy_sparse().csr_array if is_csr else _scipy_sparse().coo_array
    try:
        return make((values, tuple(indices)), shape=tuple(shape.tolist()))
    except (TypeError, ValueError) as error:
        raise Error(f"output {output.name!r}: SciPy cannot hold it: {error}") from None
