"""Let a convolution pad its own input."""

from dataclasses import dataclass, replace
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import traced
from paddle_mlir.ir.program import Program
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Concatenate, Conv, Reindex, Reshape, Tensor
from paddle_mlir.prims.movement import pick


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
    image, axes = _without_unit_axes(op.operands[0])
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
    return prims.bind(padded, prims.reshape(traced(image), shape), op.tensors[1])


def _without_unit_axes(image: ir.Value) -> tuple[ir.Value, dict[int, int]]:
    """Paddle pads an image as a volume. Gives that, and the image's axis for each of its own."""
    shape = traced(image).shape
    if op := PrimOp.defining(image, "prim.reshape"):
        source = op.operand_types[0].shape
        old, new = dims.long_axes(source), dims.long_axes(shape)
        if pick(source, old) == pick(shape, new):
            return op.operands[0], dict(zip(old, new, strict=True))
    return image, {axis: axis for axis in range(len(shape))}


def _is_zeros(value: ir.Value) -> bool:
    op = PrimOp.defining(value)
    while op and isinstance(op.primitive, Reindex | Reshape):
        op = PrimOp.defining(op.operands[0])
    return bool(op and isinstance(op.primitive, prims.Constant) and not any(op.primitive.value))
