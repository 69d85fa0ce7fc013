"""Ops that combine the elements along some axes."""

import math
from functools import partial

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT32, INT64, DType, is_half
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, normalize_axes, normalize_axis
from paddle_mlir.ops.arithmetic import power
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.reduction import identity


def _reduce(combiner: str, x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    axes = normalize_axes(axis, x.rank)
    if combiner in ("maximum", "minimum") and x.dtype != BOOL:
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
    if is_half(x.dtype):
        # Paddle converts these after it sums, and all others before.
        return prims.convert(_reduce("add", prims.widened(x), axis, keepdim), dtype)
    return _reduce("maximum" if dtype == BOOL else "add", prims.convert(x, dtype), axis, keepdim)


@op_named("max")
def reduce_max(x: Tensor, axis: Ints, *, keepdim: bool) -> Tensor:
    return _reduce("maximum", x, axis, keepdim)


@op_named("min")
def reduce_min(x: Tensor, axis: Ints, *, keepdim: bool) -> Tensor:
    return _reduce("minimum", x, axis, keepdim)


@op
def amax(x: Tensor, *, axis: Ints, keepdim: bool) -> Tensor:
    return _reduce("maximum", x, axis, keepdim)


@op
def amin(x: Tensor, *, axis: Ints, keepdim: bool) -> Tensor:
    return _reduce("minimum", x, axis, keepdim)


@op
def prod(x: Tensor, axis: Ints, *, keepdim: bool, reduce_all: bool) -> Tensor:
    return _reduce("multiply", x, () if reduce_all else axis, keepdim)


@op_named("all")
def reduce_all(x: Tensor, *, axis: Ints, keepdim: bool) -> Tensor:
    return _reduce("minimum", prims.convert(x, BOOL), axis, keepdim)


@op_named("any")
def reduce_any(x: Tensor, *, axis: Ints, keepdim: bool) -> Tensor:
    return _reduce("maximum", prims.convert(x, BOOL), axis, keepdim)


@op
def reduce_as(x: Tensor, target: Tensor) -> Tensor:
    require(x.rank >= target.rank, message := f"cannot reduce {x.type} to {target.type}")
    shape = (1,) * (x.rank - target.rank) + target.shape
    # Each axis splits into the copies that are summed, and what stays. Either may be 1 in a run.
    split: list[Dim] = []
    for size, kept in zip(x.shape, shape, strict=True):
        require(Condition((size - kept) * (kept - 1), "==", 0), message)
        split += [1 if isinstance(kept, int) and kept != 1 else size - kept + 1, kept]
    summed = tuple(range(0, len(split), 2))
    total = reduce_sum(prims.reshape(x, split), summed, dtype=None, keepdim=True)
    return prims.reshape(total, target.shape)


@op
def logsumexp(x: Tensor, *, axis: Ints, keepdim: bool, reduce_all: bool) -> Tensor:
    axis = () if reduce_all else axis
    top = prims.reduce("maximum", x, normalize_axes(axis, x.rank))
    total = _reduce("add", prims.exp(x - top), axis, keepdim)
    return prims.log(total) + prims.reshape(top, total.shape)


@op
def squared_l2_norm(x: Tensor) -> Tensor:
    return prims.reshape(_reduce("add", x * x, (), keepdim=True), (1,))


@op
def clip_by_norm(x: Tensor, *, max_norm: float) -> Tensor:
    require(max_norm > 0, f"max_norm must be positive, not {max_norm}")
    norm = prims.sqrt(_reduce("add", x * x, (), keepdim=True))
    return x * (max_norm / prims.maximum(norm, max_norm))


@op
def p_norm(x: Tensor, *, porder: float, axis: int, keepdim: bool, asvector: bool) -> Tensor:
    axes, size = normalize_axes(() if asvector else (axis,), x.rank), prims.absolute(x)
    if math.isinf(porder):
        norm = prims.reduce("maximum" if porder > 0 else "minimum", size, axes)
    elif porder == 0:
        norm = prims.reduce("add", prims.convert(prims.convert(x, BOOL), x.dtype), axes)
    else:
        total = prims.reduce("add", power(size, y=porder), axes)
        # Paddle divides in float32, whatever the dtype.
        norm = prims.sqrt(total) if porder == 2 else power(total, y=float(np.float32(1 / porder)))
    if porder < 0 or math.isinf(porder):
        # Every norm of no elements is 0 in Paddle.
        count = prims.scalar(dims.product(x.shape[each] for each in axes), INT64)
        norm = prims.select(count > 0, norm, 0)
    return norm if keepdim else drop_axes(norm, axes)


@op
def p_norm_grad(
    x: Tensor,
    out: Tensor,
    out_grad: Tensor,
    *,
    porder: float,
    axis: int,
    keepdim: bool,
    asvector: bool,
) -> Tensor:
    norm = partial(p_norm, porder=porder, axis=axis, keepdim=keepdim, asvector=asvector)
    # The root of a sum of zeros has no finite slope.
    return prims.select(prims.equal(x, 0), 0, vjp(lambda x: [norm(x)], [x], [out_grad])[0])


def _position_of(
    combiner: str, x: Tensor, axis: int, keepdims: bool, flatten: bool, dtype: DType | None
) -> Tensor:
    """Of the first extreme element. NaN is skipped."""
    flat = prims.reshape(x, (x.type.size,)) if flatten or not x.rank else x
    axis = 0 if flatten else normalize_axis(axis, x.rank)
    numbers = prims.select(prims.equal(flat, flat), flat, identity(combiner, x.dtype))
    is_best = prims.equal(numbers, _reduce(combiner, numbers, (axis,), keepdim=True))
    positions = prims.iota(flat.shape, dims.indices(flat.shape)[axis])
    first = _reduce(
        "minimum", prims.select(is_best, positions, flat.shape[axis]), (axis,), keepdims
    )
    if flatten or not x.rank:
        first = prims.reshape(first, (1,) * (x.rank if flatten else 1) * keepdims)
    return prims.convert(first, INT64 if dtype is None else dtype)


@op
def argmax(x: Tensor, axis: int, *, keepdims: bool, flatten: bool, dtype: DType | None) -> Tensor:
    return _position_of("maximum", x, axis, keepdims, flatten, dtype)


@op
def argmin(x: Tensor, axis: int, *, keepdims: bool, flatten: bool, dtype: DType | None) -> Tensor:
    return _position_of("minimum", x, axis, keepdims, flatten, dtype)


@op
def mean_all(x: Tensor) -> Tensor:
    return mean(x, (), keepdim=False)


@op
def mean(x: Tensor, axis: Ints, *, keepdim: bool) -> Tensor:
    if x.dtype.kind in "biu":
        # Paddle goes through float32, even from int64.
        return prims.convert(mean(prims.convert(x, FLOAT32), axis, keepdim=keepdim), x.dtype)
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
        if all(not isinstance(each, int) or each == 1 for each in shape):
            # Paddle copies a tensor of one element.
            sums = prims.select(prims.equal(prims.scalar(x.type.size, INT64), 1), x, sums)
    return prims.reshape(in_order(sums), shape)
