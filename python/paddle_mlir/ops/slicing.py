"""Ops that read or write a strided box of a tensor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.limits import MAX_ELEMENTS
from paddle_mlir.ops.arguments import Integers, Ints, as_shape, checked_shape, normalize_axis
from paddle_mlir.ops.creation import assign_value
from paddle_mlir.ops.indexing import index_from_front
from paddle_mlir.ops.manipulation import drop_axes, expand, replacing, unsqueeze
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.tracing import current_trace

# Paddle writes an open end as the largest int32 or int64. Its kernels take both for plain numbers.
_LARGEST_INT32 = 2**31 - 1
_PAST_ANY_SIZE = 2**62
_LARGEST_SLICED_BYTES = 2**37


def _from_front(index: Dim, size: Dim) -> Dim:
    facts = current_trace().facts
    return index + size * facts.minimum(facts.maximum(-index, 0), 1)


def _is_past_the_axis(bound: int, x: Tensor, axis: int) -> bool:
    """Whether a large bound is an open end, so that it need not show in the result's size.

    Where only a tensor of 128 GiB or more could reach the bound, a guard rules that out.
    """
    distance, size = abs(bound), x.shape[axis]
    if distance >= _PAST_ANY_SIZE:
        return True
    if distance < _LARGEST_INT32 or isinstance(size, int):
        return False
    row_bytes = x.dtype.itemsize * math.prod(n for n in x.shape if isinstance(n, int))
    if (distance + 1) * row_bytes < _LARGEST_SLICED_BYTES:
        return False
    message = f"an axis of size {size} is too long for the bound {bound}; slice under 128 GiB"
    require(Condition(distance - 1, ">=", size), message)
    return True


def _position(bound: Dim, x: Tensor, axis: int) -> Dim:
    """A negative bound counts from the end. The position may lie outside the axis."""
    if isinstance(bound, int) and _is_past_the_axis(bound, x, axis):
        return x.shape[axis] if bound > 0 else -1
    return _from_front(bound, x.shape[axis])


@dataclass(frozen=True)
class _Cut:
    """The first index and the step may come from data, which a loop's counter does."""

    axis: int
    first: Dim | Tensor
    count: Dim
    step: Dim | Tensor

    @property
    def indices(self) -> Tensor:
        shape, (at,) = (self.count,), dims.indices((self.count,))
        if isinstance(self.first, Tensor) or isinstance(self.step, Tensor):
            return prims.iota(shape, at) * self.step + self.first
        return prims.iota(shape, self.first + self.step * at)

    def read(self, x: Tensor) -> Tensor:
        if isinstance(self.first, Tensor) or not isinstance(self.step, int):
            return prims.gather(x, self.indices, self.axis)
        return prims.take_range(x, self.axis, self.first, self.count, self.step)


def _cut_by_sizes(x: Tensor, axis: int, start: Dim, end: Dim, step: int) -> _Cut:
    """Python's rule. Each bound is clamped on one side only, as past the other the cut is empty."""
    facts, size = current_trace().facts, x.shape[axis]
    first, last = _position(start, x, axis), _position(end, x, axis)
    if step > 0:
        first = facts.maximum(first, 0)
        distance = facts.minimum(last, size) - first
    else:
        first = facts.minimum(first, size - 1)
        distance = first - facts.maximum(last, -1)
    # A longer step also takes one element, but its multiples could overflow.
    step = max(-MAX_ELEMENTS, min(step, MAX_ELEMENTS))
    count = facts.maximum(dims.ceil_divide(distance, abs(step)), 0)
    return _Cut(axis, 0 if count == 0 else first, count, step)


def _cut_by_data(axis: int, size: Dim, *bounds: Dim | Tensor) -> _Cut:
    start, end, step = (prims.scalar(each, INT64) for each in bounds)
    step = prims.check(step, prims.convert(step, BOOL), "a step cannot be 0")
    lowest = -prims.convert(step < 0, INT64)
    first, last = (
        prims.clamp(each + prims.convert(each < 0, INT64) * size, lowest, lowest + size)
        for each in (start, end)
    )
    count = prims.maximum(-prims.apply("floor_divide", first - last, step), 0)
    known_first = first if first.known is None else first.known.item()
    return _Cut(axis, known_first, as_shape([count])[0], bounds[2])


def _cuts(
    x: Tensor, axes: Ints, starts: Integers, ends: Integers, steps: Integers, dropped: Ints = ()
) -> Iterator[_Cut]:
    require(len(axes) == len(starts) == len(ends) == len(steps), "the bounds differ in length")
    require(0 not in steps, "a step cannot be 0")
    require(x.rank > 0 or not axes, "a scalar cannot be sliced")
    # If an axis is named twice, its last bounds hold.
    all_bounds = zip(starts, ends, steps, strict=True)
    bounds = dict(zip((normalize_axis(each, x.rank) for each in axes), all_bounds, strict=True))
    for axis, (start, end, step) in bounds.items():
        size = x.shape[axis]
        if axis in dropped and isinstance(start, Tensor):
            yield _Cut(axis, index_from_front(start, size), 1, 1)
        elif axis in dropped and not isinstance(start, Tensor):
            message = f"index {start} is out of range for axis {axis} of size {size}"
            require(Condition(size - 1, ">=", start), message)
            require(Condition(start, ">=", -size), message)
            yield _Cut(axis, _from_front(start, size), 1, 1)
        elif isinstance(start, Tensor) or isinstance(end, Tensor) or not isinstance(step, int):
            yield _cut_by_data(axis, size, start, end, step)
        else:
            yield _cut_by_sizes(x, axis, start, end, step)


@op_named("slice", defaults={"infer_flags": [], "decrease_axis": []})
def slice_axes(
    input: Tensor, starts: Integers, ends: Integers, *, axes: Ints, decrease_axis: Ints
) -> Tensor:
    dropped = tuple(normalize_axis(axis, input.rank) for axis in decrease_axis)
    for cut in list(_cuts(input, axes, starts, ends, (1,) * len(axes), dropped)):
        input = cut.read(input)
    return drop_axes(input, dropped)


@op
def strided_slice(
    x: Tensor, starts: Integers, ends: Integers, strides: Integers, *, axes: Ints
) -> Tensor:
    for cut in list(_cuts(x, axes, starts, ends, strides)):
        x = cut.read(x)
    return x


@op
def view_slice(input: Tensor, *, begin_idx: int, end_idx: int) -> Tensor:
    require(input.rank > 0, "a scalar cannot be sliced")
    message = f"{input.type} has no rows from {begin_idx} up to {end_idx}"
    require(0 <= begin_idx <= end_idx, message)
    require(Condition(input.shape[0], ">=", end_idx), message)
    return prims.take_range(input, 0, begin_idx, end_idx - begin_idx)


def _cropped(x: Tensor, axis: int, first: Dim | Tensor, count: Dim) -> Tensor:
    message = f"the crop does not lie inside axis {axis} of {x.type}"
    require(Condition(count, ">=", 0), message)
    if not isinstance(first, Tensor):
        require(Condition(first, ">=", 0), message)
        require(Condition(x.shape[axis], ">=", first + count), message)
    return _Cut(axis, first, count, 1).read(x)


@op
def crop(x: Tensor, shape: Integers, offsets: Integers) -> Tensor:
    """A size of -1 reaches to the end of its axis."""
    require(
        len(shape) == len(offsets) == x.rank, f"each axis of {x.type} needs a size and an offset"
    )
    counts: list[Dim | Tensor] = []
    for size, count, first in zip(x.shape, shape, offsets, strict=True):
        rest = -first + size
        counts.append(rest if count == -1 else replacing(-1, count, rest))
    sizes = as_shape(counts)
    if 0 in sizes:
        return prims.zeros(checked_shape(sizes), x.dtype)
    for axis, count in enumerate(sizes):
        x = _cropped(x, axis, offsets[axis], count)
    return x


@op
def crop_grad(x: Tensor, out_grad: Tensor, offsets: Integers) -> Tensor:
    return vjp(lambda x: [crop(x, out_grad.shape, offsets)], [x], [out_grad])[0]


def _columns(x: list[Tensor], start: int, length: int) -> list[Tensor]:
    """The same columns of each matrix. A negative length reaches to the last."""
    shape = x[0].shape
    require(len(shape) == 2, f"{x[0].type} is not a matrix")
    for each in x:
        shape = prims.unify(shape, each.shape, f"{x[0].type} and {each.type} differ in shape")
    first = start + shape[1] if start < 0 else start
    count = shape[1] - first if length < 0 else length
    return [_cropped(prims.reshape(each, shape), 1, first, count) for each in x]


@op
def partial_concat(x: list[Tensor], *, start_index: int, length: int) -> Tensor:
    return prims.concatenate(_columns(x, start_index, length), 1)


@op
def partial_sum(x: list[Tensor], *, start_index: int, length: int) -> Tensor:
    first, *others = _columns(x, start_index, length)
    return sum(others, first)


@op(has_constant_derivative=True)
def set_value_with_tensor(
    x: Tensor,
    values: Tensor,
    starts: Integers,
    ends: Integers,
    steps: Integers,
    *,
    axes: Ints,
    decrease_axes: Ints,
    none_axes: Ints,
) -> Tensor:
    cuts = list(_cuts(x, axes, starts, ends, steps, decrease_axes))
    boxes = [x]
    for cut in cuts:
        boxes.append(cut.read(boxes[-1]))
    # The values broadcast to the box as the index expression shows it.
    shown = drop_axes(boxes[-1], decrease_axes)
    shown = unsqueeze(shown, tuple(min(each, shown.rank + n) for n, each in enumerate(none_axes)))
    spare = tuple(range(values.rank - shown.rank))
    for each in spare:
        require(Condition(values.shape[each], "==", 1), f"{values.type} has too many axes")
    box = prims.reshape(expand(drop_axes(values, spare), shown.shape), boxes[-1].shape)
    for cut, outer in zip(reversed(cuts), boxes[-2::-1], strict=True):
        box = prims.scatter("replace", outer, cut.indices, box, cut.axis)
    return box


@op
def set_value(
    x: Tensor,
    starts: Integers,
    ends: Integers,
    steps: Integers,
    *,
    axes: Ints,
    decrease_axes: Ints,
    none_axes: Ints,
    shape: Ints,
    values: tuple[float, ...],
) -> Tensor:
    tensor = assign_value(shape=shape, dtype=x.dtype, values=values)
    cut = {"axes": axes, "decrease_axes": decrease_axes, "none_axes": none_axes}
    return set_value_with_tensor(x, tensor, starts, ends, steps, **cut)
