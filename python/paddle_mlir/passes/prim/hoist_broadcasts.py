"""Keep a broadcast that will hardly ever happen from cutting attention in two."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import traced
from paddle_mlir.ir.program import Program, has_one_use
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Reindex, Tensor
from paddle_mlir.prims.clusters import POINTWISE

# A scale and a few masks lie between the scores and their softmax.
_REACH = 6


@dataclass(frozen=True)
class HoistBroadcasts(FlatPass):
    """Broadcast the operands of a batch of matmuls, and not its result, where sizes are dynamic.

    A mask that is an input of its own has sizes of its own, so the scores might have to be
    broadcast to it. They could then be neither fused with it nor kept out of memory.
    """

    name: ClassVar[str] = "pd-hoist-broadcasts"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        rewrite_once(function, program, [_hoist])


@pattern("prim.reindex")
def _hoist(op: PrimOp) -> Tensor | None:
    view, (source,) = op.primitive, op.operand_types
    assert isinstance(view, Reindex)
    if source.rank != op.type.rank or source.rank < 3 or source.shape == view.shape:
        return None
    axes = zip(view.indices, dims.indices(view.shape), source.shape, view.shape, strict=True)
    for index, variable, old, new in axes:
        is_kept = (index, old) == (variable, new)
        may_stretch = not isinstance(old, int) and index == variable * dims.minimum(old - 1, 1)
        if not is_kept and not may_stretch:
            return None
    return _broadcast(op.operands[0], view) if _is_scores(op.operands[0], _REACH) else None


def _is_scores(value: ir.Value, reach: int) -> bool:
    """Whether it is a batch of matmuls, or elementwise work on one, that nothing else reads."""
    if (op := PrimOp.defining(value)) is None or not reach or not has_one_use(value):
        return False
    if type(op.primitive) is prims.Contract:
        return op.operand_types[1].rank == op.type.rank
    is_pointwise = isinstance(op.primitive, POINTWISE)
    return is_pointwise and any(_is_scores(each, reach - 1) for each in op.operands)


def _broadcast(value: ir.Value, view: Reindex) -> Tensor:
    if not _is_scores(value, _REACH):
        return prims.bind(view, traced(value))
    op = PrimOp.defining(value)
    assert op is not None
    if isinstance(op.primitive, POINTWISE):
        return prims.bind(op.primitive, *(_broadcast(each, view) for each in op.operands))
    (left, right), (*batch, rows, columns) = op.tensors, view.shape
    left = prims.broadcast_to(left, (*batch, rows, left.shape[-1]))
    return prims.contract(left, prims.broadcast_to(right, (*batch, right.shape[-2], columns)))
