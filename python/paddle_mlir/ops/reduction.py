"""Ops that combine the elements along some axes."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import BOOL, INT32, INT64, DType, is_float
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, normalize_axes, normalize_axis
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require


def _reduce(combiner: str, x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    axes = normalize_axes(axis, x.rank)
    if combiner != "add":
        count = dims.product(x.shape[each] for each in axes)
        require(Condition(count, ">=", 1), f"an empty axis of {x.type} has no {combiner}")
    reduced = prims.reduce(combiner, x, axes)
    return reduced if keepdim else drop_axes(reduced, axes)


def average(x: Tensor, axes: Ints) -> Tensor:
    """The mean, with its axes kept."""
    return prims.reduce("add", x, axes) / dims.product(x.shape[axis] for axis in axes)


@op_named("sum")
def reduce_sum(x: Tensor, axis: Ints, *, dtype: DType | None, keepdim: bool) -> Tensor:
    if dtype is None:
        dtype = INT64 if x.dtype in (BOOL, INT32) else x.dtype
    return _reduce("add", prims.convert(x, dtype), axis, keepdim)


@op_named("max")
def reduce_max(x: Tensor, axis: Ints, *, keepdim: bool) -> Tensor:
    return _reduce("maximum", x, axis, keepdim)


@op_named("min")
def reduce_min(x: Tensor, axis: Ints, *, keepdim: bool) -> Tensor:
    return _reduce("minimum", x, axis, keepdim)


@op
def mean(x: Tensor, axis: Ints, *, keepdim: bool) -> Tensor:
    if not is_float(x.dtype):
        raise UnsupportedError(f"the mean of {x.dtype} tensors is not supported")
    axes = normalize_axes(axis, x.rank)
    return average(x, axes) if keepdim else drop_axes(average(x, axes), axes)


@op
def cumsum(x: Tensor, axis: int, *, flatten: bool, exclusive: bool, reverse: bool) -> Tensor:
    shape = (x.type.size,) if flatten else x.shape
    x = prims.reshape(x, shape or (1,))
    axis = normalize_axis(axis, x.rank)
    size = x.shape[axis]

    def in_order(each: Tensor) -> Tensor:
        return prims.take_range(each, axis, size - 1, size, step=-1) if reverse else each

    sums = prims.scan("add", in_order(x), axis)
    if exclusive:
        sums = prims.take_range(prims.pad(sums, axis, 1, 0), axis, 0, size)
    return prims.reshape(in_order(sums), shape)
