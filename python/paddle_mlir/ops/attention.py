"""The fused ops of transformers: position encodings, and softmax under a mask."""

import math

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import FLOAT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arithmetic import cos, past_diagonal, sin
from paddle_mlir.ops.normalization import softmax, softmax_grad
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


@op
def add_position_encoding(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    require(x.rank == 3, f"it takes a batch of sequences of vectors, not {x.type}")
    _, length, width = x.shape
    require(Condition(width % 2, "==", 0), f"the vectors of {x.type} must have an even size")
    shape = (length, width // 2)
    position, feature = (prims.iota(shape, each, FLOAT64) for each in dims.indices(shape))
    last = prims.scalar(width // 2 - 1, FLOAT64)
    angle = position / prims.apply("power", 10000, prims.select(last > 0, feature / last, 1))
    encoding = prims.concatenate([sin(angle), cos(angle)], 1)
    return x * alpha + prims.reshape(prims.convert(encoding * beta, x.dtype), (length, width))


@op
def fused_softmax_mask(x: Tensor, mask: Tensor) -> Tensor:
    return softmax(x + prims.convert(mask, x.dtype), axis=-1)


@op
def fused_softmax_mask_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return softmax_grad(out, out_grad, axis=-1)


@op
def fused_softmax_mask_upper_triangle(X: Tensor) -> Tensor:
    is_hidden = past_diagonal(X) > 0
    return prims.select(is_hidden, 0, softmax(prims.select(is_hidden, -math.inf, X), axis=-1))


@op
def fused_softmax_mask_upper_triangle_grad(Out: Tensor, Out_grad: Tensor) -> Tensor:
    return softmax_grad(Out, Out_grad, axis=-1)
