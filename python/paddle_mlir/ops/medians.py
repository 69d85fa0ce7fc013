"""The middle element of some axes, or the mean of the two in the middle."""

import math

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import INT64, is_float
from paddle_mlir.ops.arguments import Ints, normalize_axes, one_of
from paddle_mlir.ops.arithmetic import divide
from paddle_mlir.ops.indexing import take_along_axis
from paddle_mlir.ops.manipulation import positions
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.movement import pick


def _as_rows(x: Tensor, axis: Ints) -> Tensor:
    """A matrix with a row for each result."""
    axes = normalize_axes(axis, x.rank)
    kept = [each for each in range(x.rank) if each not in axes]
    shape = [dims.product(pick(x.shape, group)) for group in (kept, axes)]
    return prims.reshape(prims.transpose(x, [*kept, *axes]), shape)


def _result_shape(x: Tensor, axis: Ints, keepdim: bool) -> Shape:
    axes = normalize_axes(axis, x.rank)
    if keepdim:
        return tuple(1 if each in axes else size for each, size in enumerate(x.shape))
    return tuple(size for each, size in enumerate(x.shape) if each not in axes)


def _median(
    x: Tensor, axis: Ints, keepdim: bool, mode: str, skips_nan: bool
) -> tuple[Tensor, Tensor]:
    is_mean = one_of("mode", mode, "avg", "min") == "avg"
    rows = _as_rows(x, axis)
    # An empty row has the median of a row of one NaN.
    is_empty = prims.equal(prims.scalar(rows.shape[1], INT64), 0)
    rows = prims.pad(rows, 1, 0, dims.maximum(1 - rows.shape[1], 0), math.nan)
    length = rows.shape[1]
    is_number = prims.equal(rows, rows)
    count = prims.reduce("add", prims.convert(is_number, INT64), (1,))

    # NaN sorts last, so the middle of the numbers lies in the first half.
    order = prims.argsort(rows, 1, length // 2 + 1, descending=False)
    ranks = prims.maximum(count - prims.known([1, 0] if is_mean else [1], INT64), 0)
    indices = take_along_axis(order, prims.apply("shift_right", ranks, 1), axis=1)
    if not skips_nan:
        places = prims.select(is_number, length, positions(rows.shape, 1))
        indices = prims.select(count < length, prims.reduce("minimum", places, (1,)), indices)

    out = middle = take_along_axis(rows, indices, axis=1)
    if is_mean:
        low, high = (prims.take_range(middle, 1, n, 1) for n in (0, 1))
        is_odd = prims.equal(prims.apply("bitwise_and", count, 1), 1)
        out = prims.select(is_odd, low, divide(low + high, prims.known(2, x.dtype)))
    if skips_nan and is_float(x.dtype):
        indices = prims.select(prims.maximum(count > 0, is_empty), indices, -1)
    shape = _result_shape(x, axis, keepdim)
    return prims.reshape(out, shape), prims.reshape(indices, (*shape, 2) if is_mean else shape)


@op
def median(x: Tensor, *, axis: Ints, keepdim: bool, mode: str) -> tuple[Tensor, Tensor]:
    return _median(x, axis, keepdim, mode, skips_nan=False)


@op
def nanmedian(x: Tensor, *, axis: Ints, keepdim: bool, mode: str) -> tuple[Tensor, Tensor]:
    return _median(x, axis, keepdim, mode, skips_nan=True)


@op_named("median_grad", "nanmedian_grad")
def median_grad(
    x: Tensor, out: Tensor, medians: Tensor, out_grad: Tensor, *, axis: Ints, mode: str
) -> Tensor:
    """The elements that equal the median share its gradient. If none does, its sources do."""
    rows = _as_rows(x, axis)
    column = (rows.shape[0], 1)
    indices = prims.reshape(medians, (rows.shape[0], 2 if mode == "avg" else 1))
    low, high = prims.reduce("minimum", indices, (1,)), prims.reduce("maximum", indices, (1,))
    places = positions(rows.shape, 1)
    is_source = prims.maximum(prims.equal(places, low), prims.equal(places, high))
    is_equal = prims.equal(rows, prims.reshape(out, column))
    takes_part = prims.select(prims.reduce("maximum", is_equal, (1,)), is_equal, is_source)
    if mode == "min" and axis and x.rank > 1:
        # Here Paddle gives all of it to the element at the index.
        takes_part = is_source
    count = prims.reduce("add", prims.convert(takes_part, x.dtype), (1,))
    share = divide(prims.reshape(out_grad, column), prims.maximum(count, 1))
    return vjp(lambda x: [_as_rows(x, axis)], [x], [prims.select(takes_part, share, 0)])[0]
