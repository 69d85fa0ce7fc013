"""Running products, extremes and log-sums along an axis."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT64, INT64, DType, is_float
from paddle_mlir.ops.arguments import normalize_axis
from paddle_mlir.ops.indexing import take_along_axis
from paddle_mlir.ops.manipulation import flat, positions
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.selection import index_type
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.reduction import LOG_SUM
from paddle_mlir.prims.scan_derivatives import flipped


def _running(
    combiner: str, x: Tensor, axis: int, first: float, exclusive: bool, reverse: bool
) -> Tensor:
    """An exclusive scan leaves each element itself out, and so begins with `first`."""
    lines = x if x.rank else flat(x)
    axis = normalize_axis(axis, x.rank)
    totals = prims.scan(combiner, flipped(lines, axis) if reverse else lines, axis)
    if exclusive:
        totals = prims.take_range(prims.pad(totals, axis, 1, 0, first), axis, 0, lines.shape[axis])
    return prims.reshape(flipped(totals, axis) if reverse else totals, x.shape)


@op
def cumprod(x: Tensor, *, dim: int, exclusive: bool, reverse: bool) -> Tensor:
    # Paddle copies a scalar, even if it is to be left out.
    return _running("multiply", x, dim, 1, exclusive and x.rank > 0, reverse)


@op
def logcumsumexp(x: Tensor, *, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Tensor:
    require(is_float(x.dtype), f"it takes floats, not {x.dtype}")
    x = flat(x) if flatten else x
    # Paddle's sums start from the lowest finite number.
    lowest = float(np.finfo(prims.widened(x).dtype).min)
    # In float32, a long sum would stop growing.
    wide = prims.convert(prims.maximum(x, lowest), FLOAT64)
    totals = prims.convert(_running(LOG_SUM, wide, axis, lowest, exclusive, reverse), x.dtype)
    # Paddle copies a tensor of one element.
    return prims.select(prims.equal(prims.scalar(x.type.size, INT64), 1), x, totals)


def _extremes(combiner: str, x: Tensor, axis: int, dtype: DType | None) -> tuple[Tensor, Tensor]:
    """The best element so far and its index. The last of a tie wins, and NaN wins over all."""
    lines = x if x.rank else flat(x)
    axis = normalize_axis(axis, x.rank)
    is_best = prims.equal(lines, prims.scan(combiner, lines, axis))
    is_best = prims.select(prims.equal(lines, lines), is_best, True)
    indices = prims.scan("maximum", prims.select(is_best, positions(lines.shape, axis), 0), axis)
    values = take_along_axis(lines, indices, axis=axis)
    indices = prims.convert(indices, index_type(dtype))
    return prims.reshape(values, x.shape), prims.reshape(indices, x.shape)


@op
def cummax(x: Tensor, *, axis: int, dtype: DType | None) -> tuple[Tensor, Tensor]:
    return _extremes("maximum", x, axis, dtype)


@op
def cummin(x: Tensor, *, axis: int, dtype: DType | None) -> tuple[Tensor, Tensor]:
    return _extremes("minimum", x, axis, dtype)
