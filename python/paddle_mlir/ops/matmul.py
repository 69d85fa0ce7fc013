"""Matrix products."""

from paddle_mlir import prims
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


def _transposed(x: Tensor) -> Tensor:
    return prims.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


@op
def matmul(x: Tensor, y: Tensor, *, transpose_x: bool, transpose_y: bool) -> Tensor:
    require(x.rank > 0 and y.rank > 0, f"cannot multiply {x.type} by {y.type}")
    if y.rank == 1:
        out = matmul(x, prims.reshape(y, (*y.shape, 1)), transpose_x=transpose_x, transpose_y=False)
        return drop_axes(out, (out.rank - 1,))
    if x.rank == 1:
        out = matmul(prims.reshape(x, (1, *x.shape)), y, transpose_x=False, transpose_y=transpose_y)
        return drop_axes(out, (out.rank - 2,))
    x, y = _transposed(x) if transpose_x else x, _transposed(y) if transpose_y else y
    if y.rank == 2:
        return prims.contract(x, y)
    batch = prims.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    return prims.contract(*(prims.broadcast_to(each, batch + each.shape[-2:]) for each in (x, y)))


@op
def bmm(x: Tensor, y: Tensor) -> Tensor:
    require(x.rank == y.rank == 3, f"cannot multiply {x.type} by {y.type}")
    return prims.contract(x, y)
