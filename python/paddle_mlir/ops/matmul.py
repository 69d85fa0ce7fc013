"""Matrix products."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import INT32, INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import normalize_axes
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


def transposed(x: Tensor) -> Tensor:
    return prims.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


@op
def matmul(x: Tensor, y: Tensor, *, transpose_x: bool, transpose_y: bool) -> Tensor:
    require(x.rank > 0 and y.rank > 0, f"cannot multiply {x.type} by {y.type}")
    if x.dtype == y.dtype == np.int8:
        # Paddle gives this product as int32.
        x, y = prims.convert(x, INT32), prims.convert(y, INT32)
    if y.rank == 1:
        out = matmul(x, prims.reshape(y, (*y.shape, 1)), transpose_x=transpose_x, transpose_y=False)
        return drop_axes(out, (out.rank - 1,))
    if x.rank == 1:
        out = matmul(prims.reshape(x, (1, *x.shape)), y, transpose_x=False, transpose_y=transpose_y)
        return drop_axes(out, (out.rank - 2,))
    x, y = transposed(x) if transpose_x else x, transposed(y) if transpose_y else y
    if y.rank == 2:
        return prims.contract(x, y)
    batch = prims.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    return prims.contract(*(prims.broadcast_to(each, batch + each.shape[-2:]) for each in (x, y)))


@op
def bmm(x: Tensor, y: Tensor) -> Tensor:
    require(x.rank == y.rank == 3, f"cannot multiply {x.type} by {y.type}")
    return prims.contract(x, y)


@op
def cross(x: Tensor, y: Tensor, *, axis: int) -> Tensor:
    shape = prims.unify(x.shape, y.shape, message := f"cannot cross {x.type} with {y.type}")
    # Paddle writes 9 for the first axis of size 3, which a dynamic one may turn out to be.
    allowed = normalize_axes(() if axis == 9 else (axis,), x.rank)
    axes = [each for each in allowed if Condition(shape[each], "==", 3).decide() is not False]
    require(Condition(dims.product(shape[each] - 3 for each in axes), "==", 0), message)
    out = _cross_along(x, y, axes[-1])
    for each in reversed(axes[:-1]):
        out = prims.select(
            prims.equal(prims.scalar(shape[each], INT64), 3), _cross_along(x, y, each), out
        )
    return out


def _cross_along(x: Tensor, y: Tensor, axis: int) -> Tensor:
    def turned(each: Tensor, by: int) -> Tensor:
        size = dims.maximum(each.shape[axis], 1)
        return prims.reindex(
            each, each.shape, lambda *at: replace(at, axis, (at[axis] + by) % size)
        )

    return turned(x, 1) * turned(y, 2) - turned(x, 2) * turned(y, 1)
