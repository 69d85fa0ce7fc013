"""Ops that rearrange, split and join tensors."""

import itertools
import math

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.limits import check_result_count
from paddle_mlir.ops.arguments import (
    Integers,
    Ints,
    as_shape,
    checked_shape,
    has_data,
    normalize_axes,
    normalize_axis,
)
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import inverse, pick, replace
from paddle_mlir.prims.tracing import guess_is_one


def replacing(marker: int, value: Dim | Tensor, by: Dim | Tensor) -> Dim | Tensor:
    """For a number that comes from data, do in a kernel what is otherwise done when compiling."""
    if not isinstance(value, Tensor):
        return value
    return prims.select(prims.equal(value, marker), by, value)


def _shape_from_data(x: Tensor, shape: Integers) -> Shape:
    copied = (*(size * dims.minimum(x.type.size, 1) for size in x.shape), *[0] * len(shape))
    sizes = [replacing(0, size, old) for size, old in zip(shape, copied, strict=False)]
    if -1 not in shape:
        given = [old if size == 0 else size for size, old in zip(sizes, copied, strict=False)]
        others = -math.prod(given, start=prims.known(1, INT64))
        rest = prims.apply("floor_divide", x.type.size, prims.maximum(others, 1))
        sizes = [replacing(-1, size, rest) for size in sizes]
    return as_shape(sizes)


@op_named("reshape", "legacy_reshape", is_view=True)
def reshape(x: Tensor, shape: Integers) -> Tensor:
    shape = _shape_from_data(x, shape) if has_data(shape) else as_shape(shape)
    message = f"cannot reshape {x.type} to {list(shape)}"
    require(shape.count(-1) <= 1, message)
    # A 0 copies the input's size, unless the input is empty: then it may stand for itself.
    require(0 not in shape[x.rank :] or 0 in x.shape, message)
    copies = 0 not in x.shape
    sizes = [x.shape[axis] if size == 0 and copies else size for axis, size in enumerate(shape)]
    if -1 in sizes and 0 in sizes:
        # If the two shapes have as many empty axes, the -1 makes the other axes match.
        total = dims.product(size for size in x.shape if size != 0)
        given = -dims.product(size for size in sizes if size != 0)
        require(sizes.count(0) == x.shape.count(0), message)
        require(Condition(total % given, "==", 0), message)
        sizes[sizes.index(-1)] = total // given
    elif -1 in sizes:
        sizes[sizes.index(-1)] = x.type.size // -dims.product(sizes)
    require(Condition(x.type.size, "==", dims.product(sizes)), message)
    return prims.reshape(x, checked_shape(tuple(sizes)))


@op(is_view=True)
def flatten(x: Tensor, *, start_axis: int, stop_axis: int) -> Tensor:
    start, stop = normalize_axis(start_axis, x.rank), normalize_axis(stop_axis, x.rank) + 1
    require(start < stop, f"start_axis {start_axis} comes after stop_axis {stop_axis}")
    return prims.reshape(x, (*x.shape[:start], dims.product(x.shape[start:stop]), *x.shape[stop:]))


@op
def view_shape(input: Tensor, *, dims: Ints) -> Tensor:
    return reshape(input, dims)


@op_named("reshape_grad", "legacy_reshape_grad", "flatten_grad")
def reshape_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return prims.reshape(out_grad, x.shape)


def positions(shape: Shape, axis: int) -> Tensor:
    """Each element is its own index along the axis."""
    return prims.iota(shape, dims.indices(shape)[axis])


def flat(x: Tensor) -> Tensor:
    return prims.reshape(x, (x.type.size,))


def drop_axes(x: Tensor, axes: Ints) -> Tensor:
    return prims.reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


def squeeze_static(x: Tensor, axis: Ints) -> tuple[Tensor, Ints]:
    """Without the axes that are known to go; and those of its axes that go if they are 1."""
    axes = normalize_axes(axis, x.rank)
    kept = [each for each in range(x.rank) if each not in axes or x.shape[each] != 1]
    dynamic = (kept.index(each) for each in axes if not isinstance(x.shape[each], int))
    return prims.reshape(x, pick(x.shape, kept)), tuple(dynamic)


@op(is_view=True)
def squeeze(x: Tensor, axis: Ints) -> Tensor:
    def is_one(position: int) -> bool:
        size = x.shape[position]
        cause = f"axis {position} has size {size}, which changes the rank of the result"
        # An axis that is named is meant to go, and a bare squeeze is meant for the static ones.
        return guess_is_one(size, likely=bool(axis), cause=cause)

    return drop_axes(x, tuple(filter(is_one, normalize_axes(axis, x.rank))))


@op(is_view=True)
def unsqueeze(x: Tensor, axis: Ints) -> Tensor:
    shape = list(x.shape)
    for each in axis:
        shape.insert(normalize_axis(each, len(shape) + 1), 1)
    return prims.reshape(x, shape)


@op_named("transpose", "trans_layout")
def transpose(x: Tensor, *, perm: Ints) -> Tensor:
    axes = [normalize_axis(axis, x.rank) for axis in perm]
    require(sorted(axes) == list(range(x.rank)), f"perm {list(perm)} does not suit {x.type}")
    return prims.transpose(x, axes)


@op
def transpose_grad(out_grad: Tensor, *, perm: Ints) -> Tensor:
    return transpose(out_grad, perm=inverse([normalize_axis(n, out_grad.rank) for n in perm]))


@op
def expand(x: Tensor, shape: Integers) -> Tensor:
    aligned = ((-1,) * len(shape) + x.shape)[x.rank :]
    shape = as_shape([replacing(-1, new, old) for new, old in zip(shape, aligned, strict=True)])
    message = f"cannot expand {x.type} to {list(shape)}"
    require(len(shape) >= x.rank, message)
    added = len(shape) - x.rank
    kept = (old if new == -1 else new for old, new in zip(x.shape, shape[added:], strict=True))
    target = checked_shape((*shape[:added], *kept))
    for old, new in zip(x.shape, target[added:], strict=True):
        require(Condition((old - new) * (old - 1), "==", 0), message)
    return prims.broadcast_to(x, target)


@op(has_constant_derivative=True)
def expand_as(x: Tensor, y: Tensor | None, *, target_shape: Ints) -> Tensor:
    return expand(x, target_shape if y is None else y.shape)


@op
def broadcast_tensors(input: list[Tensor]) -> list[Tensor]:
    shape = prims.broadcast_shapes(*(each.shape for each in input))
    return [prims.broadcast_to(each, shape) for each in input]


@op
def shape_broadcast(x: Tensor, y: Tensor) -> Tensor:
    """The shape that two shapes broadcast to."""
    require(x.rank == y.rank == 1, f"{x.type} and {y.type} must be vectors")
    rank = dims.maximum(x.shape[0], y.shape[0])
    x, y = (prims.pad(each, 0, rank - each.shape[0], 0, 1) for each in (x, y))
    fits = prims.maximum(prims.equal(x, y), prims.maximum(prims.equal(x, 1), prims.equal(y, 1)))
    return prims.check(prims.select(prims.equal(x, 1), y, x), fits, "the shapes do not broadcast")


@op
def meshgrid(inputs: list[Tensor]) -> list[Tensor]:
    require(all(each.rank <= 1 for each in inputs), "it takes vectors")
    shape = tuple(each.type.size for each in inputs)
    lines = (replace((1,) * len(shape), axis, size) for axis, size in enumerate(shape))
    return [prims.broadcast_to(each, shape) for each in map(prims.reshape, inputs, lines)]


@op
def tile(x: Tensor, repeat_times: Shape) -> Tensor:
    rank = max(x.rank, len(repeat_times))
    x = prims.reshape(x, (1,) * (rank - x.rank) + x.shape)
    repeats = (1,) * (rank - len(repeat_times)) + checked_shape(repeat_times)
    shape = [size * count for size, count in zip(x.shape, repeats, strict=True)]
    return prims.reindex(x, shape, lambda *at: [i % n for i, n in zip(at, x.shape, strict=True)])


@op
def split(x: Tensor, sections: Integers, axis: int) -> list[Tensor]:
    require(x.rank > 0, "a scalar cannot be split")
    axis = normalize_axis(axis, x.rank)
    if has_data(sections) and -1 not in sections:
        left = -sum(sections, prims.known(0, INT64)) + (x.shape[axis] - 1)
        sections = [replacing(-1, size, left) for size in sections]
    sections = as_shape(sections)
    message = f"the sections {list(sections)} do not add up to {x.shape[axis]}"
    require(sections.count(-1) <= 1, message)
    rest = x.shape[axis] - sum(sections) - 1
    sizes = checked_shape(tuple(rest if size == -1 else size for size in sections))
    require(Condition(sum(sizes), "==", x.shape[axis]), message)
    starts = itertools.accumulate(sizes, initial=0)
    return [prims.take_range(x, axis, *piece) for piece in zip(starts, sizes, strict=False)]


@op
def split_with_num(x: Tensor, axis: int, *, num: int) -> list[Tensor]:
    require(num > 0 and x.rank > 0, f"cannot split {x.type} into {num} parts")
    check_result_count(num)
    return split(x, (x.shape[normalize_axis(axis, x.rank)] // num,) * num, axis)


@op
def concat(x: list[Tensor], axis: int) -> Tensor:
    return prims.concatenate(x, normalize_axis(axis, x[0].rank))


@op_named("split_grad", "split_with_num_grad")
def split_grad(out_grad: list[Tensor], axis: int) -> Tensor:
    return concat(out_grad, axis)


@op
def stack(x: list[Tensor], *, axis: int) -> Tensor:
    return concat([unsqueeze(each, (axis,)) for each in x], axis)


@op
def unstack(x: Tensor, *, axis: int) -> list[Tensor]:
    require(x.rank > 0, "a scalar has no parts")
    if not isinstance(count := x.shape[axis := normalize_axis(axis, x.rank)], int):
        raise UnsupportedError(f"the size of axis {axis} must be static")
    return [drop_axes(prims.take_range(x, axis, n, 1), (axis,)) for n in range(count)]


@op
def unbind(input: Tensor, *, axis: int) -> list[Tensor]:
    return unstack(input, axis=axis)


@op_named("unstack_grad", "unbind_grad")
def unstack_grad(out_grad: list[Tensor], *, axis: int) -> Tensor:
    return stack(out_grad, axis=axis)


@op(has_constant_derivative=True)
def flip(x: Tensor, *, axis: Ints) -> Tensor:
    for each in normalize_axes(axis, x.rank) if axis else ():
        x = prims.take_range(x, each, x.shape[each] - 1, x.shape[each], step=-1)
    return x


@op(has_constant_derivative=True)
def reverse(x: Tensor, axis: Ints) -> Tensor:
    return flip(x, axis=axis)


@op
def roll(x: Tensor, shifts: Integers, *, axis: Ints) -> Tensor:
    require(len(shifts) == max(len(axis), 1), "shifts and axis differ in length")
    if not axis or not x.rank:
        return prims.reshape(roll(prims.reshape(x, (x.type.size,)), shifts[:1], axis=(0,)), x.shape)
    for given, shift in zip(axis, shifts, strict=True):
        size = x.shape[along := normalize_axis(given, x.rank)]
        if isinstance(shift, Tensor):
            source = prims.iota((size,), dims.indices((size,))[0]) - shift
            x = prims.gather(x, source - prims.apply("floor_divide", source, size) * size, along)
            continue
        moved = shift % dims.maximum(size, 1)
        pieces = [(size - moved, moved), (0, size - moved)]
        x = prims.concatenate([prims.take_range(x, along, *piece) for piece in pieces], along)
    return x


@op
def repeat_interleave(x: Tensor, *, repeats: int, axis: int) -> Tensor:
    require(x.rank > 0 and repeats > 0, f"cannot repeat the elements of {x.type} {repeats} times")
    shape = replace(x.shape, axis := normalize_axis(axis, x.rank), x.shape[axis] * repeats)
    return prims.reindex(x, shape, lambda *at: replace(at, axis, at[axis] // repeats))
