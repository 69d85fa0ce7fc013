"""Ops that count how many elements fall in each bin."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, INT64, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import checked_shape
from paddle_mlir.ops.arithmetic import divide
from paddle_mlir.ops.manipulation import flat
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


def count_ids(ids: Tensor, bins: Dim, weights: Tensor | None = None) -> Tensor:
    """How often each id occurs in a vector, or the sum of its weights."""
    if weights is None:
        weights = prims.broadcast_to(prims.known(1, INT64), ids.shape)
    require(Condition(weights.type.size, "==", ids.type.size), "each element must have a weight")
    return prims.scatter("add", prims.zeros((bins,), weights.dtype), ids, flat(weights), 0)


@op
def bincount(x: Tensor, weights: Tensor | None, minlength: Shape) -> Tensor:
    require(x.rank == 1 and x.dtype.kind == "i", f"{x.type} is not a vector of integers")
    require(len(minlength) == 1, "minlength must be one number")
    ids = prims.convert(x, INT64)
    ids = prims.check(ids, ids >= 0, "an element is negative")
    largest = prims.maximum(prims.reduce("maximum", ids, (0,)), -1)
    (needed,) = prims.read_sizes(largest + 1, "an element is too large")
    if weights is not None and not is_float(weights.dtype):
        weights = prims.convert(weights, FLOAT64)
    return count_ids(ids, dims.maximum(needed, *checked_shape(minlength)), weights)


def _histogram_range(x: Tensor, low: float, high: float) -> tuple[Tensor, Tensor]:
    """Equal bounds stand for the extremes of the data. A range is never empty."""
    require(low <= high, f"min is {low}, which is more than max, {high}")
    first, last = prims.known([low], x.dtype), prims.known([high], x.dtype)
    if np.array_equal(first.elements, last.elements):
        has_data = prims.scalar(x.type.size, INT64) > 0
        first = prims.select(has_data, prims.reduce("minimum", x, (0,)), first)
        last = prims.select(has_data, prims.reduce("maximum", x, (0,)), last)
    margin = prims.convert(prims.equal(first, last), x.dtype)
    first, last = first - margin, last + margin
    is_finite = last - first < np.inf if is_float(x.dtype) else last - first > 0
    return prims.check(first, is_finite, "the range of the histogram is not finite"), last


@op
def histogram(
    input: Tensor, weight: Tensor | None, *, bins: int, min: float, max: float, density: bool
) -> Tensor:
    require(bins > 0, f"there must be a bin, but bins is {bins}")
    x = flat(input)
    first, last = _histogram_range(x, min, max)
    wide = x.dtype if is_float(x.dtype) else INT64
    offset, span = prims.convert(x - first, wide), prims.convert(last - first, wide)
    ids = prims.clamp(prims.convert(divide(offset * bins, span), INT64), 0, bins - 1)
    # The elements outside the range all land in an extra bin at the end.
    ids = prims.select(prims.minimum(x >= first, x <= last), ids, bins)
    weights = None if weight is None else prims.convert(weight, FLOAT32)
    totals = prims.take_range(count_ids(ids, bins + 1, weights), 0, 0, bins)
    if not density:
        return totals
    totals = prims.convert(totals, FLOAT32)
    return totals * (bins / prims.convert(span, FLOAT32) / prims.reduce("add", totals, (0,)))
