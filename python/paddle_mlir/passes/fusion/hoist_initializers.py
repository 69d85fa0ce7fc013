"""Move what is computed from weights alone out of each run."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered.kernel_ops import INITIALIZER
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_ops
from paddle_mlir.ir.program import Program, entry_block, renew_signature, walk
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.fusion.outlining import Outliner
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.prim.load_time import load_time_values
from paddle_mlir.prims.clusters import Kind, is_view, view_step


@dataclass(frozen=True)
class HoistInitializers(FlatPass):
    """Fold constants that are weights: each becomes an initializer, which runs once, at load.

    The IR then still names the original weights, and runs with the original file.
    """

    name: ClassVar[str] = "pd-hoist-initializers"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = entry_block(function)
        constants = load_time_values(block)
        computed = {op.result: op for op in prim_ops(block) if op.result in constants}
        needed = {
            operand
            for op in walk(block)
            if op.name != variadic.CAST and not any(result in constants for result in op.results)
            for operand in variadic.operands(op)
        }
        outliner = Outliner(program)
        order = {value: number for number, value in enumerate(computed)}
        # Last to first, so that each initializer is made from the weights and not from others.
        for op in reversed(computed.values()):
            if op.result not in needed:
                continue
            if _is_cheaper_unstored(op):
                needed.update(op.operands)
            else:
                cone = sorted(_cone(op, computed), key=order.__getitem__)
                outliner.outline(INITIALIZER, [[computed[value] for value in cone]], "weight")
        remove_dead_ops(function)
        renew_signature(function)


def _is_cheaper_unstored(op: PrimOp) -> bool:
    """Literals, formulas and broadcasts."""
    if isinstance(op.primitive, prims.Reindex):
        return view_step(op.primitive, op.operand_types[0].shape).kind in (Kind.SPREAD, Kind.REPEAT)
    return is_view(op) and not op.operands


def _cone(op: PrimOp, computed: dict[ir.Value, PrimOp]) -> set[ir.Value]:
    """An op and all that it is computed from."""
    found, pending = set(), [op.result]
    while pending:
        if (value := pending.pop()) in computed and value not in found:
            found.add(value)
            pending += computed[value].operands
    return found
