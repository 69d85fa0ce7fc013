"""Remove ops whose results are not used. Upstream's passes keep all IRDL ops."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.ir import variadic
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.prim_ops import REQUIRE
from paddle_mlir.ir.program import Program, body, is_used, operations
from paddle_mlir.passes.base import FunctionPass


@dataclass(frozen=True)
class RemoveDeadCode(FunctionPass):
    """Remove the ops that have no effect and no user."""

    name: ClassVar[str] = "pd-dce"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        remove_dead_ops(function)


def remove_dead_ops(function: ir.Operation) -> None:
    for op in reversed(operations(body(function))):
        if not any(map(is_used, op.results)) and _is_pure(op):
            op.erase()


def _is_pure(op: ir.Operation) -> bool:
    if paddle := PaddleOp.of(op):
        return ops.definition(paddle.name) is not None and not paddle.overwritten
    # An unused parameter stays: the order of the weights in their file depends on all the names.
    is_ours = op.name.startswith(("pir.", "pd_kernel.", "prim.")) or op.name == variadic.CAST
    return is_ours and op.name not in ("pir.parameter", REQUIRE)
