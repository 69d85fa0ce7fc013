"""The primitive that orders elements."""

from dataclasses import dataclass

import numpy as np

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64, Array
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.elementwise import require_full_width
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.tracing import Tensor, bind, require


@dataclass(frozen=True)
class Argsort(Primitive):
    """The positions of the first `count` elements in order. Ties keep theirs; NaN is largest."""

    axis: int
    count: Dim
    descending: bool

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        require_full_width(x.dtype)
        require(0 <= self.axis < x.rank, f"axis {self.axis} is out of range for {x}")
        message = f"cannot take {self.count} elements from axis {self.axis} of {x}"
        require(Condition(self.count, ">=", 0), message)
        require(Condition(x.shape[self.axis], ">=", self.count), message)
        return TensorType(replace(x.shape, self.axis, self.count), INT64)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        (x,), axis = operands, self.axis
        if self.descending:
            order = np.flip(x.shape[axis] - 1 - np.argsort(np.flip(x, axis), axis, "stable"), axis)
        else:
            order = np.argsort(x, axis, "stable")
        return np.take(order, np.arange(result.static_shape[axis]), axis).astype(INT64)


def argsort(x: Tensor, axis: int, count: Dim, descending: bool) -> Tensor:
    return bind(Argsort(axis, count, descending), x)
