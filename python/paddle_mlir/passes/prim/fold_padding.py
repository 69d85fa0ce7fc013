"""Let a convolution pad its own input."""

from dataclasses import dataclass, replace
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import as_reindex, traced
from paddle_mlir.ir.program import Program
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Concatenate, Conv, Reindex, Reshape, Tensor


@dataclass(frozen=True)
class FoldPadding(FlatPass):
    """Move the zeros that a concatenation puts around an image into a convolution's padding."""

    name: ClassVar[str] = "pd-fold-padding"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        rewrite_once(function, program, [_take_padding])


@pattern("prim.conv")
def _take_padding(op: PrimOp) -> Tensor | None:
    conv, shape = op.primitive, list(op.operand_types[0].shape)
    assert isinstance(conv, Conv)
    image, axes = _reordered_source(op.operands[0])
    before, after = list(conv.before), list(conv.after)
    while (join := PrimOp.defining(image)) and isinstance(join.primitive, Concatenate):
        axis = axes.get(join.primitive.axis, 0)
        others = [number for number, piece in enumerate(join.operands) if not _is_zeros(piece)]
        if not 0 < axis < len(shape) - 1 or len(others) != 1:
            break
        (inner,), sizes = others, [each.shape[join.primitive.axis] for each in join.operand_types]
        before[axis - 1] += sum(sizes[:inner])
        after[axis - 1] += sum(sizes[inner + 1 :])
        image, shape[axis] = join.operands[inner], sizes[inner]
    padded = replace(conv, before=tuple(before), after=tuple(after))
    if padded == conv:
        return None
    source = traced(image)

    def locate(*at: Dim) -> Index:
        return tuple(at[axes[axis]] if axis in axes else 0 for axis in range(source.rank))

    return prims.bind(padded, prims.reindex(source, shape, locate), op.tensors[1])


def _reordered_source(image: ir.Value) -> tuple[ir.Value, dict[int, int]]:
    """What the image is a transpose of, and for each long axis of that, the image's axis.

    Axes of size 1 may come and go, as Paddle pads an image as a volume.
    """
    shape, op = traced(image).shape, PrimOp.defining(image)
    if op and (view := as_reindex(op.primitive, op.operand_types[0].shape if op.operands else ())):
        source, variables = op.operand_types[0].shape, dims.indices(shape)
        indices = {axis: view.indices[axis] for axis in dims.long_axes(source)}
        axes = {old: variables.index(x) for old, x in indices.items() if x != 0 and x in variables}
        is_whole = all(source[old] == shape[new] for old, new in axes.items())
        if (
            is_whole
            and len(axes) == len(indices)
            and sorted(axes.values()) == dims.long_axes(shape)
        ):
            return op.operands[0], axes
    return image, {axis: axis for axis in range(len(shape))}


def _is_zeros(value: ir.Value) -> bool:
    op = PrimOp.defining(value)
    while op and isinstance(op.primitive, Reindex | Reshape):
        op = PrimOp.defining(op.operands[0])
    return bool(op and isinstance(op.primitive, prims.Constant) and not any(op.primitive.value))
