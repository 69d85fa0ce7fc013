"""Ops that order the elements along an axis."""

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import normalize_axis
from paddle_mlir.ops.indexing import take_along_axis
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


def _first(x: Tensor, axis: int, count: Dim | None, descending: bool) -> tuple[Tensor, Tensor]:
    axis = normalize_axis(axis, x.rank)
    if x.rank == 0:
        require(count in (None, 1), f"cannot take {count} elements from a scalar")
        return x, prims.known(0, INT64)
    order = prims.argsort(x, axis, x.shape[axis] if count is None else count, descending)
    return take_along_axis(x, order, axis=axis), order


@op
def argsort(x: Tensor, *, axis: int, descending: bool) -> tuple[Tensor, Tensor]:
    return _first(x, axis, None, descending)


@op
def topk(x: Tensor, k: Shape, *, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    require(len(k) == 1, "k must be one number")
    return _first(x, axis, k[0], largest)


@op
def kthvalue(x: Tensor, *, k: int, axis: int, keepdim: bool) -> tuple[Tensor, ...]:
    require(Condition(k, ">=", 1), "k counts from 1")
    both, axis = _first(x, axis, k, descending=False), normalize_axis(axis, x.rank)
    last = [prims.take_range(each, axis, k - 1, 1) for each in both] if x.rank else both
    return tuple(each if keepdim else drop_axes(each, (axis,)) for each in last)
