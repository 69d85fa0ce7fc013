"""Ops that read or write a strided box of a tensor."""

from collections.abc import Iterator

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, normalize_axis
from paddle_mlir.ops.creation import assign_value
from paddle_mlir.ops.manipulation import drop_axes, expand, unsqueeze
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require

# Paddle writes "to the end" as the largest int32 or int64.
_UNBOUNDED = 2**31 - 1


def _from_front(index: Dim, size: Dim) -> Dim:
    return index + size * dims.minimum(dims.maximum(-index, 0), 1)


def _slice_bound(bound: Dim, size: Dim, lowest: int = 0) -> Dim:
    """Python's rule: a negative bound counts from the end, and all are clamped."""
    if isinstance(bound, int) and abs(bound) >= _UNBOUNDED:
        return size + lowest if bound > 0 else lowest
    return dims.minimum(dims.maximum(_from_front(bound, size), lowest), size + lowest)


def _ranges(
    x: Tensor, axes: Ints, starts: Shape, ends: Shape, steps: Ints, dropped: Ints = ()
) -> Iterator[tuple[int, Dim, Dim, int]]:
    """The axis, first index, count and step of each cut."""
    require(len(axes) == len(starts) == len(ends) == len(steps), "the bounds differ in length")
    require(0 not in steps, "a step cannot be 0")
    require(x.rank > 0 or not axes, "a scalar cannot be sliced")
    require(len({each % max(x.rank, 1) for each in axes}) == len(axes), "an axis is cut twice")
    for given, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size, lowest = x.shape[axis := normalize_axis(given, x.rank)], -(step < 0)
        if axis in dropped:
            message = f"index {start} is out of range for axis {axis} of size {size}"
            require(Condition(size - 1, ">=", start), message)
            require(Condition(start, ">=", -size), message)
            yield axis, _from_front(start, size), 1, 1
            continue
        first, last = _slice_bound(start, size, lowest), _slice_bound(end, size, lowest)
        distance = dims.maximum(last - first if step > 0 else first - last, 0)
        yield axis, first, dims.ceil_divide(distance, abs(step)), step


@op_named("slice")
def slice_axes(
    input: Tensor, starts: Shape, ends: Shape, *, axes: Ints, decrease_axis: Ints
) -> Tensor:
    dropped = tuple(normalize_axis(axis, input.rank) for axis in decrease_axis)
    for cut in list(_ranges(input, axes, starts, ends, (1,) * len(axes), dropped)):
        input = prims.take_range(input, *cut)
    return drop_axes(input, dropped)


@op
def strided_slice(x: Tensor, starts: Shape, ends: Shape, strides: Ints, *, axes: Ints) -> Tensor:
    for cut in list(_ranges(x, axes, starts, ends, strides)):
        x = prims.take_range(x, *cut)
    return x


@op
def set_value_with_tensor(
    x: Tensor,
    values: Tensor,
    starts: Shape,
    ends: Shape,
    steps: Ints,
    *,
    axes: Ints,
    decrease_axes: Ints,
    none_axes: Ints,
) -> Tensor:
    cuts = list(_ranges(x, axes, starts, ends, steps, decrease_axes))
    boxes = [x]
    for cut in cuts:
        boxes.append(prims.take_range(boxes[-1], *cut))
    # The values broadcast to the box as the index expression shows it.
    shown = drop_axes(boxes[-1], decrease_axes)
    shown = unsqueeze(shown, tuple(min(each, shown.rank + n) for n, each in enumerate(none_axes)))
    spare = tuple(range(values.rank - shown.rank))
    require(all(values.shape[each] == 1 for each in spare), f"{values.type} has too many axes")
    box = prims.reshape(expand(drop_axes(values, spare), shown.shape), boxes[-1].shape)
    for (axis, first, count, step), outer in zip(reversed(cuts), boxes[-2::-1], strict=True):
        rows = prims.iota((count,), first + step * dims.indices((count,))[0])
        box = prims.scatter("replace", outer, rows, box, axis)
    return box


@op
def set_value(
    x: Tensor,
    starts: Shape,
    ends: Shape,
    steps: Ints,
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
