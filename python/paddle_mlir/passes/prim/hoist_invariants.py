"""Move loop-invariant ops out of loops. Upstream's pass keeps all IRDL ops in place."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.lowered.assumptions import assumptions
from paddle_mlir.ir.lowered.host_ops import defined_sizes
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.program import Program, entry_block, walk, with_nested
from paddle_mlir.passes.fusion.outlining import MAY_FAULT
from paddle_mlir.passes.pd_op.inline import FlatPass


@dataclass(frozen=True)
class HoistInvariants(FlatPass):
    """Compute before a `while` the primitives that do not depend on its values.

    One that could fail stays, as the loop may not run at all.
    """

    name: ClassVar[str] = "pd-hoist-invariants"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        loops = [op for op in walk(entry_block(function)) if op.name == control_flow.WHILE]
        for loop in reversed(loops):
            (block,) = control_flow.bodies(loop)
            sizes = {size for op in with_nested([loop]) for size in defined_sizes(op)}
            varying = set(block.arguments)
            for op in variadic.real_operations(block):
                prim = PrimOp.of(op)
                is_fixed = prim and varying.isdisjoint(prim.operands) and _is_safe(prim, sizes)
                if is_fixed and len(op.operands) == len(variadic.operands(op)):
                    op.move_before(loop)
                else:
                    varying.update(variadic.results(op))


def _is_safe(op: PrimOp, varying: set[dims.Symbol]) -> bool:
    primitive, shape = op.primitive, op.type.shape
    if isinstance(primitive, MAY_FAULT) or not varying.isdisjoint(primitive.sizes):
        return False
    if isinstance(primitive, prims.Reindex):
        pairs = zip(primitive.indices, op.operand_types[0].shape, strict=True)
        if not all(dims.is_within(index, size) for index, size in pairs):
            return False
    return all(map(dims.is_nonnegative, shape)) and not assumptions(op.operation)
