"""Ops that pick some elements, so that the size of their result depends on data."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, INT32, INT64, Array, DType
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import Ints, defined, normalize_axis
from paddle_mlir.ops.manipulation import flat, positions
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


def compress(values: Tensor, mask: Tensor) -> Tensor:
    """The elements of a vector where a mask holds, in their order."""
    flags = prims.convert(mask, INT64)
    (count,) = prims.read_sizes(prims.reduce("add", flags, (0,)), "the count is negative")
    # Those that are not wanted all land on an extra place at the front.
    places = prims.scan("add", flags, 0) * flags
    room = prims.broadcast_to(prims.known(0, values.dtype), (count + 1,))
    return prims.take_range(prims.scatter("replace", room, places, values, 0), 0, 1, count)


@op
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    require(mask.dtype == BOOL, f"the mask must be bool, not {mask.dtype}")
    shape = prims.broadcast_shapes(x.shape, mask.shape)
    return compress(*(flat(prims.broadcast_to(each, shape)) for each in (x, mask)))


@op
def nonzero(condition: Tensor) -> Tensor:
    require(condition.rank > 0, "a scalar has no coordinates")
    mask = flat(prims.convert(condition, BOOL))
    offsets = compress(positions(mask.shape, 0), mask)
    rest = prims.reshape(offsets, (*offsets.shape, 1))
    columns: list[Tensor] = []
    for size in reversed(condition.shape[1:]):
        outer = prims.apply("floor_divide", rest, dims.maximum(size, 1))
        rest, columns = outer, [rest - outer * size, *columns]
    return prims.concatenate([rest, *columns], 1)


@op
def repeat_interleave_with_tensor_index(
    x: Tensor, repeats: Tensor, *, axis: int, output_size: int
) -> Tensor:
    require(x.rank > 0, "a scalar has no axis")
    require(repeats.dtype.kind == "i", f"the repeats must be integers, not {repeats.dtype}")
    axis = normalize_axis(axis, x.rank)
    counts = flat(prims.convert(repeats, INT64))
    message = f"{repeats.type} must hold a count for each element along axis {axis} of {x.type}"
    require(Condition(counts.shape[0], "==", x.shape[axis]), message)
    counts = prims.check(counts, counts >= 0, "a count of repeats is negative")
    (total,) = prims.read_sizes(prims.reduce("add", counts, (0,)), "there are too many repeats")
    if output_size > 0:
        require(Condition(total, "==", output_size), f"the repeats must add up to {output_size}")
        total = output_size
    return prims.gather(x, run_numbers(counts, total), axis)


def run_numbers(lengths: Tensor, total: Dim) -> Tensor:
    """For runs that lie end to end, the number of the run that each place is in.

    The lengths [2, 0, 1] give [0, 0, 2].
    """
    ends = prims.scan("add", lengths, 0)
    ones = prims.broadcast_to(prims.known(1, INT64), ends.shape)
    endings = prims.scatter("add", prims.zeros((total + 1,), INT64), ends, ones, 0)
    return prims.scan("add", prims.take_range(endings, 0, 0, total), 0)


def index_type(dtype: DType | None) -> DType:
    require(defined(dtype) in (INT32, INT64), f"the indices must be int32 or int64, not {dtype}")
    return defined(dtype)


def starts_run(x: Tensor, axis: int) -> Tensor:
    """Whether each element is the first along the axis, or differs from the one before it."""
    before = prims.reindex(x, x.shape, lambda *at: replace(at, axis, dims.maximum(at[axis] - 1, 0)))
    is_first = prims.equal(positions(x.shape, axis), 0)
    return prims.select(prims.equal(x, before), is_first, True)


@op
def unique_consecutive(
    x: Tensor, *, return_inverse: bool, return_counts: bool, axis: Ints, dtype: DType | None
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    dtype = index_type(dtype)
    require(not axis or x.rank > 0, "a scalar has no axis")
    x, along = (x, normalize_axis(axis[0], x.rank)) if axis else (flat(x), 0)
    others = [each for each in range(x.rank) if each != along]
    places = positions((x.shape[along],), 0)
    differs = flat(prims.reduce("maximum", starts_run(x, along), others))
    is_first = prims.maximum(differs, prims.equal(places, 0))
    firsts = compress(places, is_first)
    inverse = prims.scan("add", prims.convert(is_first, dtype), 0) - 1
    following = prims.concatenate([firsts, prims.known([x.shape[along]], INT64)], 0)
    counts = prims.take_range(following, 0, 1, firsts.shape[0]) - firsts
    return (
        prims.gather(x, firsts, along),
        inverse if return_inverse else None,
        prims.convert(counts, dtype) if return_counts else None,
    )


def _swapped_to_front(x: Tensor, axis: int) -> Tensor:
    """Paddle compares slices in the order that their elements have after this swap."""
    order = list(range(x.rank))
    order[0], order[axis] = axis, 0
    return prims.transpose(x, order) if axis else x


@opaque
def unique(x: Tensor, *, axis: Ints, dtype: DType | None) -> tuple[Tensor, ...]:
    # Paddle's kernel sorts whatever `is_sorted` says.
    dtype = index_type(dtype)
    require(not axis or x.rank > 0, "a scalar has no axis")
    x, along = (x, normalize_axis(axis[0], x.rank)) if axis else (flat(x), 0)
    count = prims.unknown_size()
    types = [TensorType((size,), INT64) for size in (count, x.shape[along], count)]
    # Where each value first occurs, which value each element is, and how often each occurs.
    found = prims.call(_find_unique, [_swapped_to_front(prims.widened(x), along)], types, axis=0)
    return prims.gather(x, found[0], along), *(prims.convert(n, dtype) for n in found)


@prims.host_function("find_unique")
def _find_unique(x: Array, *, axis: int) -> tuple[Array, ...]:
    _, firsts, inverse, counts = np.unique(
        x, True, True, True, axis if x.ndim > 1 else None, equal_nan=False
    )
    return firsts, inverse.ravel(), counts
