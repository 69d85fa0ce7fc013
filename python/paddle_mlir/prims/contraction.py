"""The matrix product."""

import math
from dataclasses import dataclass

import numpy as np

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.elementwise import Elementwise
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.reduction import accumulator
from paddle_mlir.prims.tracing import Tensor, bind, require, unify


@dataclass(frozen=True)
class Contract(Primitive):
    """`[*batch, *rows, k]` times `[*batch, k, n]` gives `[*batch, *rows, n]`."""

    def infer(self, *operands: TensorType) -> TensorType:
        a, b = operands
        Elementwise("multiply").infer(TensorType((), a.dtype), TensorType((), b.dtype))
        message = f"cannot multiply {a} by {b}"
        require(a.rank >= b.rank >= 2, message)
        batch = b.rank - 2
        shared = unify((*a.shape[:batch], a.shape[-1]), b.shape[:-1], message)
        return TensorType((*shared[:-1], *a.shape[batch:-1], b.shape[-1]), a.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        a, b = operands
        rows = math.prod(a.shape[b.ndim - 2 : -1])
        matrices = a.reshape(*b.shape[:-2], rows, a.shape[-1])
        total = np.matmul(matrices, b, dtype=accumulator("add", result.dtype, a.shape[-1]))
        return total.astype(result.dtype, copy=False).reshape(result.static_shape)


def contract(a: Tensor, b: Tensor) -> Tensor:
    return bind(Contract(), a, b)
