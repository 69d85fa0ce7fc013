"""Ops that rearrange, cut and join tensors."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, checked_shape, normalize_axes, normalize_axis
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require

# Paddle writes "to the end" as the largest int32 or int64.
_UNBOUNDED = 2**31 - 1


@op
def reshape(x: Tensor, shape: Shape) -> Tensor:
    message = f"cannot reshape {x.type} to {list(shape)}"
    require(shape.count(-1) <= 1, message)
    # A 0 copies the input's size, unless the input is empty: then it may stand for itself.
    require(0 not in shape[x.rank :] or 0 in x.shape, message)
    copies = 0 not in x.shape
    sizes = [x.shape[axis] if size == 0 and copies else size for axis, size in enumerate(shape)]
    if -1 in sizes:
        sizes[sizes.index(-1)] = x.type.size // -dims.product(sizes)
    require(Condition(x.type.size, "==", dims.product(sizes)), message)
    return prims.reshape(x, checked_shape(tuple(sizes)))


@op
def flatten(x: Tensor, *, start_axis: int, stop_axis: int) -> Tensor:
    start, stop = normalize_axis(start_axis, x.rank), normalize_axis(stop_axis, x.rank) + 1
    require(start < stop, f"start_axis {start_axis} comes after stop_axis {stop_axis}")
    return prims.reshape(x, (*x.shape[:start], dims.product(x.shape[start:stop]), *x.shape[stop:]))


def drop_axes(x: Tensor, axes: Ints) -> Tensor:
    return prims.reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


@op
def squeeze(x: Tensor, axis: Ints) -> Tensor:
    axes = normalize_axes(axis, x.rank)
    dynamic = [each for each in axes if not isinstance(x.shape[each], int)]
    for each in dynamic:
        # The rank is fixed when compiling: a named axis goes, and an unnamed one stays.
        size = x.shape[each]
        message = f"axis {each} has size {size}, which changes the rank of the result"
        distance = dims.maximum(size - 1, 1 - size)
        require(Condition(size, "==", 1) if axis else Condition(distance, ">=", 1), message)
    return drop_axes(x, tuple(a for a in axes if x.shape[a] == 1 or (axis and a in dynamic)))


@op
def unsqueeze(x: Tensor, axis: Ints) -> Tensor:
    shape = list(x.shape)
    for each in axis:
        shape.insert(normalize_axis(each, len(shape) + 1), 1)
    return prims.reshape(x, shape)


@op
def transpose(x: Tensor, *, perm: Ints) -> Tensor:
    axes = [normalize_axis(axis, x.rank) for axis in perm]
    require(sorted(axes) == list(range(x.rank)), f"perm {list(perm)} does not suit {x.type}")
    return prims.transpose(x, axes)


@op
def expand(x: Tensor, shape: Shape) -> Tensor:
    message = f"cannot expand {x.type} to {list(shape)}"
    require(len(shape) >= x.rank, message)
    added = len(shape) - x.rank
    kept = (old if new == -1 else new for old, new in zip(x.shape, shape[added:], strict=True))
    target = checked_shape((*shape[:added], *kept))
    for old, new in zip(x.shape, target[added:], strict=True):
        require(Condition((old - new) * (old - 1), "==", 0), message)
    return prims.broadcast_to(x, target)


@op
def tile(x: Tensor, repeat_times: Shape) -> Tensor:
    rank = max(x.rank, len(repeat_times))
    x = prims.reshape(x, (1,) * (rank - x.rank) + x.shape)
    repeats = (1,) * (rank - len(repeat_times)) + checked_shape(repeat_times)
    shape = [size * count for size, count in zip(x.shape, repeats, strict=True)]
    return prims.reindex(x, shape, lambda *at: [i % n for i, n in zip(at, x.shape, strict=True)])


def _slice_bound(bound: Dim, size: Dim) -> Dim:
    """Python's rule: a negative bound counts from the end, and all are clamped."""
    if isinstance(bound, int) and abs(bound) >= _UNBOUNDED:
        return size if bound > 0 else 0
    is_negative = dims.minimum(dims.maximum(-bound, 0), 1)
    return dims.minimum(dims.maximum(bound + is_negative * size, 0), size)


@op_named("slice")
def slice_axes(
    input: Tensor, starts: Shape, ends: Shape, *, axes: Ints, decrease_axis: Ints
) -> Tensor:
    require(len(axes) == len(starts) == len(ends), "axes, starts and ends differ in length")
    require(input.rank > 0 or not axes, "a scalar cannot be sliced")
    dropped = tuple(normalize_axis(axis, input.rank) for axis in decrease_axis)
    for given, start, end in zip(axes, starts, ends, strict=True):
        axis = normalize_axis(given, input.rank)
        size = input.shape[axis]
        if axis in dropped:
            message = f"index {start} is out of range for axis {axis} of size {size}"
            require(Condition(size - 1, ">=", start), message)
            require(Condition(start, ">=", -size), message)
            first = start + size * dims.minimum(dims.maximum(-start, 0), 1)
            input = prims.take_range(input, axis, first, 1)
        else:
            first, last = _slice_bound(start, size), _slice_bound(end, size)
            input = prims.take_range(input, axis, first, dims.maximum(last - first, 0))
    return drop_axes(input, dropped)


@op
def split(x: Tensor, sections: Shape, axis: int) -> list[Tensor]:
    require(x.rank > 0, "a scalar cannot be split")
    axis = normalize_axis(axis, x.rank)
    message = f"the sections {list(sections)} do not add up to {x.shape[axis]}"
    require(sections.count(-1) <= 1, message)
    rest = x.shape[axis] - sum(sections) - 1
    sizes = checked_shape(tuple(rest if size == -1 else size for size in sections))
    require(Condition(sum(sizes), "==", x.shape[axis]), message)
    return [prims.take_range(x, axis, sum(sizes[:i]), size) for i, size in enumerate(sizes)]


@op
def split_with_num(x: Tensor, axis: int, *, num: int) -> list[Tensor]:
    require(num > 0 and x.rank > 0, f"cannot split {x.type} into {num} parts")
    return split(x, (x.shape[normalize_axis(axis, x.rank)] // num,) * num, axis)


@op
def concat(x: list[Tensor], axis: int) -> Tensor:
    return prims.concatenate(x, normalize_axis(axis, x[0].rank))


@op
def stack(x: list[Tensor], *, axis: int) -> Tensor:
    return concat([unsqueeze(each, (axis,)) for each in x], axis)


@op
def embedding(x: Tensor, weight: Tensor, *, padding_idx: int) -> Tensor:
    require(weight.rank == 2, f"the table must be a matrix, not {weight.type}")
    rows = prims.gather(weight, x, axis=0)
    if padding_idx == -1:
        return rows
    return prims.select(prims.equal(unsqueeze(x, (-1,)), padding_idx), 0, rows)


@op
def embedding_grad(x: Tensor, weight: Tensor, out_grad: Tensor, *, padding_idx: int) -> Tensor:
    require(weight.rank == 2, f"the table must be a matrix, not {weight.type}")
    zeros = prims.broadcast_to(prims.known(0, out_grad.dtype), weight.shape)
    if padding_idx != -1:
        # The padding row is not trained.
        out_grad = prims.select(prims.equal(unsqueeze(x, (-1,)), padding_idx), 0, out_grad)
    return prims.scatter("add", zeros, x, out_grad, axis=0)
