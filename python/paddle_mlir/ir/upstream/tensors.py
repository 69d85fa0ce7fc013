"""The ops of the `tensor` dialect that have no region, and `linalg.softmax`, which has none."""

from collections.abc import Callable, Sequence

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.ir.upstream.values import dtype_of, mixed_sizes, require_inside
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.reduction import REPLACE

Range = tuple[Dim, Dim, Dim]
"""The offset, the size and the stride of a slice along one axis."""


def result_shape(op: ir.Operation, sizes: Sequence[Tensor]) -> tuple[Dim, ...]:
    """Of an op that takes an operand for each dynamic size of its result."""
    return tuple(mixed_sizes(op.result.type.shape, iter(sizes)))


def _empty(op: ir.Operation, *sizes: Tensor) -> Tensor:
    return prims.zeros(result_shape(op, sizes), dtype_of(op.result.type))


def _splat(op: ir.Operation, element: Tensor, *sizes: Tensor) -> Tensor:
    return prims.broadcast_to(element, result_shape(op, sizes))


def _from_elements(op: ir.Operation, *elements: Tensor) -> Tensor:
    if not elements:
        return _empty(op)
    row = prims.concatenate([prims.reshape(each, (1,)) for each in elements], 0)
    return prims.reshape(row, op.result.type.shape)


def _dim(op: ir.Operation, x: Tensor, axis: Tensor) -> Tensor:
    return prims.gather(prims.known(x.shape, INT64), axis, 0)


def _collapse_shape(op: ir.Operation, x: Tensor) -> Tensor:
    groups = op.attributes["reassociation"]
    return prims.reshape(x, [dims.product(x.shape[n.value] for n in group) for group in groups])


def _expand_shape(op: ir.Operation, x: Tensor, *sizes: Tensor) -> Tensor:
    return prims.reshape(x, mixed_sizes(list(op.attributes["static_output_shape"]), iter(sizes)))


def _reshape(op: ir.Operation, x: Tensor, shape: Tensor) -> Tensor:
    return prims.reshape(x, prims.read_sizes(shape, "a size is negative"))


def _concat(op: ir.Operation, *pieces: Tensor) -> Tensor:
    return prims.concatenate(pieces, op.attributes["dim"].value)


def _position(x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    """An element's number in a flattened tensor."""
    position = prims.known(0, INT64)
    for index, size in zip(indices, x.shape, strict=True):
        is_inside = prims.minimum(index >= 0, index < size)
        message = f"an index is out of range for an axis of size {size}"
        position = position * size + prims.check(index, is_inside, message)
    return position


def extract(x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    return prims.gather(prims.reshape(x, (x.type.size,)), _position(x, indices), 0)


def _insert(op: ir.Operation, element: Tensor, x: Tensor, *indices: Tensor) -> Tensor:
    position = prims.reshape(_position(x, indices), (1,))
    flat, update = prims.reshape(x, (x.type.size,)), prims.reshape(element, (1,))
    return prims.reshape(prims.scatter(REPLACE, flat, position, update, 0), x.shape)


def _ranges(op: ir.Operation, whole: Tensor, operands: Sequence[Tensor]) -> list[Range]:
    dynamic = iter(operands)
    offsets, sizes, strides = (
        mixed_sizes(list(op.attributes[f"static_{name}"]), dynamic)
        for name in ("offsets", "sizes", "strides")
    )
    ranges = list(zip(offsets, sizes, strides, strict=True))
    for (offset, size, stride), extent in zip(ranges, whole.shape, strict=True):
        ends = offset, offset + (size - 1) * stride
        first, last = ends if dims.is_nonnegative(stride) else reversed(ends)
        require_inside(first, last, extent, dims.minimum(size, 1))
    return ranges


def _band(x: Tensor, axis: int, span: Range) -> Tensor:
    offset, size, stride = span
    shape = replace(x.shape, axis, size)
    return prims.reindex(x, shape, lambda *at: replace(at, axis, offset + stride * at[axis]))


def _extract_slice(op: ir.Operation, x: Tensor, *operands: Tensor) -> Tensor:
    for axis, span in enumerate(_ranges(op, x, operands)):
        x = _band(x, axis, span)
    kept = _kept_axes(list(op.attributes["static_sizes"]), op.result.type.shape)
    return prims.reshape(x, [x.shape[axis] for axis in kept])


def _kept_axes(sizes: Sequence[int], reduced: Sequence[int]) -> list[int]:
    """A slice's type may leave out axes of size 1."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if len(kept) < len(reduced) and size == reduced[len(kept)]:
            kept.append(axis)
    return kept


def _insert_slice(op: ir.Operation, part: Tensor, whole: Tensor, *operands: Tensor) -> Tensor:
    ranges = _ranges(op, whole, operands)
    sizes = [size for _, size, _ in ranges]
    kept = _kept_axes(list(op.attributes["static_sizes"]), op.operands[0].type.shape)
    prims.unify(part.shape, tuple(sizes[n] for n in kept), f"{part.type} does not fill the slice")
    return with_slice(whole, prims.reshape(part, sizes), ranges)


def with_slice(whole: Tensor, part: Tensor, ranges: Sequence[Range], axis: int = 0) -> Tensor:
    """A copy of `whole` that has `part` in a slice of it."""
    if axis == whole.rank:
        return part
    offset, size, stride = ranges[axis]
    band = with_slice(_band(whole, axis, ranges[axis]), part, ranges, axis + 1)
    if stride != 1:
        (step,) = dims.indices((size,))
        places = prims.iota((size,), offset + stride * step)
        return prims.scatter(REPLACE, whole, places, band, axis)
    end = offset + size
    before = prims.take_range(whole, axis, 0, offset)
    after = prims.take_range(whole, axis, end, whole.shape[axis] - end)
    pieces = [each for each in (before, band, after) if each is band or each.shape[axis] != 0]
    return prims.concatenate(pieces, axis)


def _softmax(op: ir.Operation, x: Tensor, out: Tensor) -> Tensor:
    axes = [op.attributes["dimension"].value]
    require(x.dtype == out.dtype, "its operands must have one element type")
    wide = prims.widened(x)
    powers = prims.exp(wide - prims.reduce("maximum", wide, axes))
    return prims.convert(powers / prims.reduce("add", powers, axes), x.dtype)


RULES: dict[str, Callable[..., Tensor]] = {
    "tensor.cast": lambda _, x: x,
    "tensor.collapse_shape": _collapse_shape,
    "tensor.concat": _concat,
    "tensor.dim": _dim,
    "tensor.empty": _empty,
    "tensor.expand_shape": _expand_shape,
    "tensor.extract_slice": _extract_slice,
    "tensor.from_elements": _from_elements,
    "tensor.insert": _insert,
    "tensor.insert_slice": _insert_slice,
    "tensor.rank": lambda _, x: prims.known(x.rank, INT64),
    "tensor.reshape": _reshape,
    "tensor.splat": _splat,
    "linalg.softmax": _softmax,
}
