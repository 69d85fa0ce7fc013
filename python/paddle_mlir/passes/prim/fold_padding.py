"""Let a convolution pad its own input."""

from dataclasses import dataclass, replace
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import traced
from paddle_mlir.ir.program import Program
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Concatenate, Conv, Reindex, Reshape, Tensor, movement


@dataclass(frozen=True)
class FoldPadding(FlatPass):
    """Move the zeros that a concatenation puts around an image into a convolution's padding."""

    name: ClassVar[str] = "pd-fold-padding"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        rewrite_once(function, program, [_take_padding])


@pattern("prim.conv")
def _take_padding(op: PrimOp) -> Tensor | None:
    conv, image = op.primitive, op.operands[0]
    assert isinstance(conv, Conv)
    while padding := _padding(image):
        image, axis, before, after = padding
        conv = replace(
            conv,
            before=movement.replace(conv.before, axis, conv.before[axis] + before),
            after=movement.replace(conv.after, axis, conv.after[axis] + after),
        )
    return None if conv == op.primitive else prims.bind(conv, traced(image), op.tensors[1])


def _padding(value: ir.Value) -> tuple[ir.Value, int, Dim, Dim] | None:
    """If it is an image with zeros at the ends of a spatial axis: it, the axis and their widths."""
    op = PrimOp.defining(value)
    if op is None or not isinstance(op.primitive, Concatenate):
        return None
    axis = op.primitive.axis
    others = [number for number, piece in enumerate(op.operands) if not _is_zeros(piece)]
    if not 0 < axis < op.type.rank - 1 or len(others) != 1:
        return None
    (inner,), sizes = others, [each.shape[axis] for each in op.operand_types]
    return op.operands[inner], axis - 1, sum(sizes[:inner]), sum(sizes[inner + 1 :])


def _is_zeros(value: ir.Value) -> bool:
    op = PrimOp.defining(value)
    while op and isinstance(op.primitive, Reindex | Reshape):
        op = PrimOp.defining(op.operands[0])
    return bool(op and isinstance(op.primitive, prims.Constant) and not any(op.primitive.value))
