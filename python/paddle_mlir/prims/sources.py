"""Primitives without operands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64, Array, DType
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.tracing import Tensor, bind, require

_ON_ARRAYS: dict[str, Any] = {
    **dims.FUNCTIONS,
    "//": np.floor_divide,
    "%": np.mod,
    "min": np.minimum,
    "max": np.maximum,
}


@dataclass(frozen=True)
class Constant(Primitive):
    """Literal elements."""

    shape: Shape
    dtype: DType
    value: bytes
    """The elements. As bytes, NaN equals itself and -0.0 differs from 0.0."""

    def infer(self, *operands: TensorType) -> TensorType:
        result = TensorType(self.shape, self.dtype)
        fits = not operands and len(self.value) == result.size * self.dtype.itemsize
        require(fits, f"the value does not fill {result}")
        return result

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        return np.frombuffer(self.value, self.dtype).reshape(result.static_shape)


@dataclass(frozen=True)
class Iota(Primitive):
    """Each element is `formula` at its own position."""

    shape: Shape
    dtype: DType
    formula: Dim

    def infer(self, *operands: TensorType) -> TensorType:
        return TensorType(self.shape, self.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        values = tabulate(self.formula, result.static_shape).astype(self.dtype)
        return np.broadcast_to(values, result.static_shape)


def tabulate(formula: Dim, shape: tuple[int, ...], sizes: Mapping[str, int] | None = None) -> Array:
    """Evaluate a formula at every position, into an array that broadcasts to `shape`."""
    grid = {f"i{axis}": line for axis, line in enumerate(np.indices(shape, sparse=True))}
    return np.asarray(dims.substitute(formula, {**grid, **(sizes or {})}, _ON_ARRAYS), INT64)


def iota(shape: Shape, formula: Dim, dtype: DType = INT64) -> Tensor:
    """A tensor given by a formula in `dims.indices(shape)`."""
    return bind(Iota(shape, dtype, formula))
