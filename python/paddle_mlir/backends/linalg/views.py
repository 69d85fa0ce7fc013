"""Move elements with the ops of the tensor dialect."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from mlir import ir
from mlir.dialects import linalg, tensor

from paddle_mlir.backends.linalg.emitter import Emitter, Shaped, static_part, tensor_type
from paddle_mlir.backends.linalg.scalars import constant, stored
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Index, Shape
from paddle_mlir.prims import Reindex
from paddle_mlir.prims.movement import pick


def cast(x: Shaped, shape: Shape) -> Shaped:
    """The same tensor, under a shape that a guard has found equal to its own."""
    type = replace(x.type, shape=shape)
    is_same = x.value.type == tensor_type(type)
    return Shaped(x.value if is_same else tensor.cast(tensor_type(type), x.value), type)


def reshape(code: Emitter, x: Shaped, shape: Shape) -> Shaped:
    """Collapse to the finest shape that both can be grouped into, then expand."""
    type = replace(x.type, shape=shape)
    if x.shape == shape:
        return x
    if 0 in (*x.shape, *shape):
        return Shaped(code.empty(type), type)
    if not shape:
        x = cast(x, (1,) * x.type.rank)
    merged, split = _groups(x.shape, shape) if x.shape and shape else ([], [])
    if any(len(code.dynamic_part(pick(shape, group))) > 1 for group in split):
        # Upstream's passes cannot yet lower an expand_shape of one axis into two dynamic ones.
        sizes_type = ir.RankedTensorType.get([len(shape)], ir.IndexType.get())
        listed = tensor.from_elements(sizes_type, [code.index(size) for size in shape])
        return Shaped(tensor.reshape(tensor_type(type), x.value, listed), type)
    if len(merged) < x.type.rank:
        coarse = replace(type, shape=_products(x.shape, merged))
        x = Shaped(tensor.collapse_shape(tensor_type(coarse), x.value, merged), coarse)
    if len(split) < len(shape):
        fine = type if split else replace(type, shape=(1,) * len(shape))
        source = cast(x, _products(shape, split)).value
        sizes = code.dynamic_part(fine.shape), static_part(fine.shape)
        x = Shaped(tensor.expand_shape(tensor_type(fine), source, split, *sizes), fine)
    return cast(x, shape)


def _groups(a: Shape, b: Shape) -> tuple[list[list[int]], list[list[int]]]:
    """Runs of each shape's axes, such that the nth run of both holds as many elements."""
    ends = [(0, 0)]
    for i, j in itertools.product(range(1, len(a)), range(1, len(b))):
        is_later = i > ends[-1][0] and j > ends[-1][1]
        if is_later and dims.product(a[:i]) == dims.product(b[:j]):
            ends.append((i, j))
    left, right = zip(*ends, (len(a), len(b)), strict=True)
    return _runs(left), _runs(right)


def _runs(ends: Sequence[int]) -> list[list[int]]:
    return [list(range(*pair)) for pair in itertools.pairwise(ends)]


def _products(shape: Shape, groups: list[list[int]]) -> Shape:
    return tuple(dims.product(pick(shape, group)) for group in groups)


def transpose(code: Emitter, x: Shaped, axes: Sequence[int]) -> Shaped:
    type = replace(x.type, shape=pick(x.shape, axes))
    op = linalg.transpose(x.value, outs=[code.empty(type)], permutation=list(axes))
    return Shaped(op.results[0], type)


def as_slice(view: Reindex) -> tuple[Index, tuple[int, ...]] | None:
    """The offsets and strides of a view that walks forwards along each axis of its source."""
    if len(view.indices) != len(view.shape) or 0 in view.shape:
        return None
    offsets, strides = [], []
    for index, variable in zip(view.indices, dims.indices(view.shape), strict=True):
        offset = dims.at(index, (0,) * len(view.shape))
        stride = 1 if variable == 0 else (index - offset) // variable
        if not isinstance(stride, int) or stride < 1 or index != offset + stride * variable:
            return None
        offsets.append(offset)
        strides.append(stride)
    return tuple(offsets), tuple(strides)


def extract(code: Emitter, x: Shaped, offsets: Index, shape: Shape, strides: Index = ()) -> Shaped:
    type = replace(x.type, shape=shape)
    box = _box(code, offsets, shape, strides)
    return Shaped(tensor.extract_slice(tensor_type(type), x.value, *box), type)


def insert(code: Emitter, part: Shaped, x: Shaped, offsets: Index) -> Shaped:
    box = _box(code, offsets, part.shape, ())
    return Shaped(tensor.insert_slice(part.value, x.value, *box), x.type)


def _box(code: Emitter, offsets: Index, shape: Shape, strides: Index) -> list[Sequence[object]]:
    fields = offsets, shape, strides or (1,) * len(shape)
    return [*map(code.dynamic_part, fields), *map(static_part, fields)]


def pad(code: Emitter, x: Shaped, before: Shape, after: Shape, number: float) -> Shaped:
    """A negative margin crops."""
    low, high = (tuple(dims.maximum(each, 0) for each in side) for side in (before, after))
    wanted = tuple(map(sum, zip(before, x.shape, after, strict=True)))
    if any(low + high):
        type = replace(x.type, shape=tuple(map(sum, zip(low, x.shape, high, strict=True))))
        margins = *map(code.dynamic_part, (low, high)), static_part(low), static_part(high)
        filler = constant(number, stored(type.dtype))
        op = tensor.PadOp(tensor_type(type), x.value, *margins)
        with ir.InsertionPoint(op.region.blocks.append(*[ir.IndexType.get()] * type.rank)):
            tensor.yield_(filler)
        x = Shaped(op.result, type)
    offsets = tuple(kept - given for kept, given in zip(low, before, strict=True))
    return x if (low, high) == (before, after) else extract(code, x, offsets, wanted)


def concatenate(pieces: Sequence[Shaped], axis: int, shape: Shape) -> Shaped:
    fitted = [cast(x, (*shape[:axis], x.shape[axis], *shape[axis + 1 :])) for x in pieces]
    type = replace(pieces[0].type, shape=shape)
    values = [x.value for x in fitted if x.shape[axis] != 0] or [fitted[0].value]
    return Shaped(tensor.concat(tensor_type(type), axis, values), type)
