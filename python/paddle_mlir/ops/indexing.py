"""Ops that read or write at the positions that another tensor holds."""

from collections.abc import Sequence

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import BOOL, INT64, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import normalize_axis, one_of
from paddle_mlir.ops.arithmetic import floor_divide
from paddle_mlir.ops.manipulation import drop_axes, expand, flat, unsqueeze
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.selection import nonzero
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.reduction import identity
from paddle_mlir.prims.tracing import guess_is_one

_COMBINERS = {
    "assign": "replace",
    "add": "add",
    "mul": "multiply",
    "multiply": "multiply",
    "amax": "maximum",
    "amin": "minimum",
}


def index_from_front(index: Tensor, size: Dim) -> Tensor:
    """A negative index counts from the end. One that is too negative stays as it is."""
    require(index.dtype.kind == "i", f"indices must be integers, not {index.dtype}")
    index = prims.convert(index, INT64)
    return prims.select(prims.minimum(index < 0, index >= -size), index + size, index)


def checked_index(given: Tensor, size: Dim, axis: int) -> Tensor:
    """In a flat tensor, an index that is out of range may still land on an element."""
    index = index_from_front(given, size)
    is_inside = prims.minimum(index >= 0, index < size)
    return prims.check(index, is_inside, f"an index is out of range for axis {axis}")


def _offsets(coordinates: Sequence[Tensor], shape: Shape) -> Tensor:
    total = prims.known(0, INT64)
    for axis, (index, size) in enumerate(zip(coordinates, shape, strict=True)):
        total = total * size + checked_index(index, size, axis)
    return total


def with_axes_merged(x: Tensor, count: int) -> Tensor:
    """With its first axes as one."""
    return prims.reshape(x, (dims.product(x.shape[:count]), *x.shape[count:]))


def as_vector(index: Tensor) -> Tensor:
    """A column of indices counts as a vector."""
    if index.rank != 2:
        return index
    require(Condition(index.shape[1], "==", 1), f"{index.type} is not a vector or a column")
    return drop_axes(index, (1,))


def read_rows(x: Tensor, ids: Tensor, axis: int) -> Tensor:
    """A gather. As in most of Paddle's kernels, any index of a tensor declared empty reads 0."""
    if 0 in x.shape:
        return prims.zeros((*x.shape[:axis], *ids.shape, *x.shape[axis + 1 :]), x.dtype)
    return prims.gather(x, ids, axis)


def write_rows(combiner: str, x: Tensor, ids: Tensor, updates: Tensor, axis: int) -> Tensor:
    """A scatter. With no indices or no elements, Paddle's kernels check nothing."""
    if 0 in x.shape or 0 in ids.shape:
        return x
    return prims.scatter(combiner, x, ids, updates, axis)


@op
def gather(x: Tensor, index: Tensor, axis: int) -> Tensor:
    return index_select(x, index, axis=axis)


@op
def index_select(x: Tensor, index: Tensor, *, axis: int) -> Tensor:
    require(x.rank > 0, "a scalar cannot be indexed")
    axis = normalize_axis(axis, x.rank)
    return read_rows(x, index_from_front(as_vector(index), x.shape[axis]), axis)


def _depth(x: Tensor, index: Tensor) -> int:
    """The number of coordinates. It decides a rank, so a dynamic one is guessed."""
    require(index.rank > 0, "the index must have an axis")
    size = index.shape[-1]
    message = f"the last axis of {index.type} must have a size of at most {x.rank}"
    require(Condition(x.rank, ">=", size), message)
    cause = f"there are {size} coordinates, which decides the rank of the result"
    for depth in range(x.rank, 0, -1):
        if guess_is_one(size - depth + 1, likely=True, cause=cause):
            return depth
    return 0


def _addressed_rows(x: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """`x` with the axes that the coordinates address as one, and the rows that they name."""
    depth, last = _depth(x, index), index.rank - 1
    columns = [drop_axes(prims.take_range(index, last, at, 1), (last,)) for at in range(depth)]
    rows = prims.broadcast_to(_offsets(columns, x.shape[:depth]), index.shape[:-1])
    return with_axes_merged(x, depth), rows


@op
def gather_nd(x: Tensor, index: Tensor) -> Tensor:
    return read_rows(*_addressed_rows(x, index), 0)


def _with_depth(index: Tensor, depth: int) -> Tensor:
    """Make the number of coordinates static, where the ranks of other operands tell it."""
    require(index.rank > 0 and depth >= 0, f"{index.type} does not suit the updates")
    message = f"the updates call for {depth} coordinates, not those of {index.type}"
    require(Condition(index.shape[-1], "==", depth), message)
    return prims.reshape(index, (*index.shape[:-1], depth))


@op
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    if updates.rank == 0:
        # A scalar may stand for the one update of a list of one.
        index = prims.reshape(index, (index.type.size,))
    index = _with_depth(index, x.rank + index.rank - 1 - updates.rank)
    merged, rows = _addressed_rows(x, index)
    return prims.reshape(write_rows("add", merged, rows, updates, 0), x.shape)


@op
def scatter_nd_add_grad(index: Tensor, updates: Tensor, out_grad: Tensor) -> tuple[Tensor, ...]:
    grads = vjp(lambda x, y: [scatter_nd_add(x, index, y)], [out_grad, updates], [out_grad])
    return tuple(grads)


@op
def index_add(x: Tensor, index: Tensor, add_value: Tensor, *, axis: int) -> Tensor:
    require(x.rank > 0, "a scalar cannot be indexed")
    require(index.rank == 1, f"the indices must be a vector, not {index.type}")
    axis = normalize_axis(axis, x.rank)
    return write_rows("add", x, index_from_front(index, x.shape[axis]), add_value, axis)


@op
def index_add_grad(
    index: Tensor, add_value: Tensor, out_grad: Tensor, *, axis: int
) -> tuple[Tensor, Tensor]:
    return out_grad, index_select(out_grad, index, axis=axis)


def _along_axis(arr: Tensor, indices: Tensor, axis: int) -> Tensor:
    """The offsets of the elements with these indices on one axis, and their own on the rest."""
    require(arr.rank == indices.rank > 0, message := f"{indices.type} does not suit {arr.type}")
    axis, own = normalize_axis(axis, arr.rank), dims.indices(indices.shape)
    for other in set(range(arr.rank)) - {axis}:
        require(Condition(arr.shape[other], ">=", indices.shape[other]), message)
    start = prims.iota(indices.shape, dims.ravel((*own[:axis], 0, *own[axis + 1 :]), arr.shape))
    return start + checked_index(indices, arr.shape[axis], axis) * dims.product(
        arr.shape[axis + 1 :]
    )


@op
def take_along_axis(arr: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    return read_rows(with_axes_merged(arr, arr.rank), _along_axis(arr, indices, axis), 0)


@op
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    require(x.rank == 2, f"{x.type} is not a matrix")
    return take_along_axis(x, prims.check(index, index >= 0, "an index is negative"), axis=1)


@op
def multiplex(inputs: list[Tensor], index: Tensor) -> Tensor:
    """Each row comes from the input that its index names."""
    first, *others = inputs
    require(first.rank > 0, "a scalar has no rows")
    require(index.dtype.kind == "i", f"indices must be integers, not {index.dtype}")
    choice = flat(index)
    # The result has a row for each index, and there may be fewer of those.
    rows = choice.shape[0]
    require(Condition(first.shape[0], ">=", rows), f"{index.type} is too long for {first.type}")
    is_input = prims.minimum(choice >= 0, choice < len(inputs))
    choice = prims.check(choice, is_input, "an index names none of the inputs")
    choice = prims.reshape(choice, (rows, *[1] * (first.rank - 1)))
    out = prims.take_range(first, 0, 0, rows)
    for number, each in enumerate(others, start=1):
        prims.unify(first.shape, each.shape, f"{first.type} and {each.type} differ in shape")
        each = prims.take_range(prims.reshape(each, first.shape), 0, 0, rows)
        out = prims.select(prims.equal(choice, number), each, out)
    return out


@op
def put_along_axis(
    arr: Tensor, indices: Tensor, values: Tensor, *, axis: int, reduce: str, include_self: bool
) -> Tensor:
    offsets, flat = _along_axis(arr, indices, axis), with_axes_merged(arr, arr.rank)
    require(values.rank == indices.rank, message := f"{values.type} does not suit {indices.type}")
    for each, size in enumerate(indices.shape):
        require(Condition(values.shape[each], ">=", size), message)
        values = prims.take_range(values, each, 0, size)
    combiner = _COMBINERS.get(one_of("reduce", reduce, *_COMBINERS, "mean"), "add")

    def put(start: Tensor, updates: Tensor) -> Tensor:
        if not include_self and combiner != "replace":
            neutral = prims.known(identity(combiner, arr.dtype), arr.dtype)
            start = write_rows("replace", start, offsets, expand(neutral, offsets.shape), 0)
        return write_rows(combiner, start, offsets, updates, 0)

    out = put(flat, values)
    if reduce == "mean":
        one = prims.known(1, arr.dtype)
        counts = put(expand(one, flat.shape), expand(one, offsets.shape))
        out = out / counts if is_float(arr.dtype) else floor_divide(out, counts)
    return prims.reshape(out, arr.shape)


@op(has_constant_derivative=True)
def scatter(x: Tensor, index: Tensor, updates: Tensor, *, overwrite: bool) -> Tensor:
    require(x.rank > 0, "a scalar cannot be indexed")
    rows = index_from_front(as_vector(index), x.shape[0])
    if rows.rank == 1 and updates.rank:
        # Updates past the last index are ignored.
        require(Condition(updates.shape[0], ">=", rows.shape[0]), "there are too few updates")
        updates = prims.take_range(updates, 0, 0, rows.shape[0])
    if overwrite:
        return write_rows("replace", x, rows, updates, 0)
    zeros = prims.broadcast_to(prims.known(0, x.dtype), updates.shape)
    return write_rows("add", write_rows("replace", x, rows, zeros, 0), rows, updates, 0)


def _require_mask(mask: Tensor, x: Tensor, axis: int) -> None:
    message = f"the mask {mask.type} does not suit {x.type} from axis {axis} on"
    prims.unify(mask.shape, x.shape[axis : axis + mask.rank], message)


def _coordinates(indices: list[Tensor], x: Tensor) -> list[Tensor]:
    """One index for each axis. A mask stands for the positions where it holds."""
    found: list[Tensor] = []
    for index in indices:
        if index.dtype != BOOL:
            found.append(index)
            continue
        require(index.rank > 0, "a mask beside other indices must have an axis")
        _require_mask(index, x, len(found))
        rows = nonzero(index)
        found += (drop_axes(prims.take_range(rows, 1, at, 1), (1,)) for at in range(index.rank))
    return found


@op
def index_put(x: Tensor, indices: list[Tensor], value: Tensor, *, accumulate: bool) -> Tensor:
    combiner = "replace" if not accumulate else "maximum" if x.dtype == BOOL else "add"
    value = prims.reshape(value, ()) if value.type.size == 1 else value
    mask, *others = indices
    if mask.dtype == BOOL and not others and mask.rank + value.rank <= x.rank:
        # All that the mask picks get the same values, so there is no need to count them.
        _require_mask(mask, x, 0)
        new, chosen = expand(value, x.shape), unsqueeze(mask, (-1,) * (x.rank - mask.rank))
        new = prims.apply(combiner, x, new) if accumulate else new
        return prims.reshape(prims.select(chosen, new, x), x.shape)
    indices = _coordinates(indices, x)
    require(len(indices) <= x.rank, f"{x.type} takes at most {x.rank} indices")
    offsets, merged = _offsets(indices, x.shape[: len(indices)]), with_axes_merged(x, len(indices))
    shape = offsets.shape + merged.shape[1:]
    updates = expand(value, shape)
    out = write_rows(combiner, merged, offsets, updates, 0)
    return prims.reshape(out, x.shape)


def _inside_table(ids: Tensor, padding_idx: int) -> Tensor:
    """The padding's row is never read, so the table need not have it."""
    return prims.select(prims.equal(ids, padding_idx), 0, ids) if padding_idx else ids


@op
def embedding(x: Tensor, weight: Tensor, *, padding_idx: int) -> Tensor:
    require(weight.rank == 2, f"the table must be a matrix, not {weight.type}")
    if padding_idx == -1:
        return prims.gather(weight, x, axis=0)
    rows = prims.gather(weight, _inside_table(x, padding_idx), axis=0)
    return prims.select(prims.equal(unsqueeze(x, (-1,)), padding_idx), 0, rows)


@op
def embedding_grad(x: Tensor, weight: Tensor, out_grad: Tensor, *, padding_idx: int) -> Tensor:
    require(weight.rank == 2, f"the table must be a matrix, not {weight.type}")
    zeros = prims.broadcast_to(prims.known(0, out_grad.dtype), weight.shape)
    if padding_idx != -1:
        # The padding row is not trained.
        out_grad = prims.select(prims.equal(unsqueeze(x, (-1,)), padding_idx), 0, out_grad)
        x = _inside_table(x, padding_idx)
    return prims.scatter("add", zeros, x, out_grad, axis=0)


def _without_last_axis(ids: Tensor) -> Tensor:
    require(ids.rank > 0, "the ids must have an axis")
    require(Condition(ids.shape[-1], "==", 1), f"the last axis of {ids.type} must be 1")
    return drop_axes(ids, (ids.rank - 1,))


@op
def lookup_table(w: Tensor, ids: Tensor, *, padding_idx: int) -> Tensor:
    return embedding(_without_last_axis(ids), w, padding_idx=padding_idx)
