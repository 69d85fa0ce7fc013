"""Remove ops whose results are not used. Upstream's passes keep all IRDL ops."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.effects import Effect
from paddle_mlir.ir import variadic
from paddle_mlir.ir.bodies import FUSED_KERNEL, INITIALIZER, VIEW
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.prim_ops import STATEMENTS
from paddle_mlir.ir.program import Program, body, is_used, walk
from paddle_mlir.passes.base import FunctionPass

# An unused parameter stays: the order of the weights in their file depends on all the names.
_PURE = {
    *("pir.null", "pir.combine", "pir.split", "pir.slice", "pir.cast", "pir.condition"),
    *("pir.constant", "pir.has_elements", "pir.select_input", "pir.select_output"),
    *(FUSED_KERNEL, INITIALIZER, VIEW, variadic.CAST),
}


@dataclass(frozen=True)
class RemoveDeadCode(FunctionPass):
    """Remove the ops that have no effect and no user.

    Upstream's cse and canonicalize keep all IRDL ops. Inputs, parameters and opaque ops stay.
    """

    name: ClassVar[str] = "pd-dce"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        remove_dead_ops(function)


def remove_dead_ops(function: ir.Operation) -> None:
    for op in reversed(list(walk(body(function)))):
        if not any(map(is_used, op.results)) and _is_pure(op):
            op.erase()


def _is_pure(op: ir.Operation) -> bool:
    if (paddle := PaddleOp.of(op)) is None:
        return op.name in _PURE or (op.name.startswith("prim.") and op.name not in STATEMENTS)
    if not paddle.has_signature or paddle.name in ops.FEEDS or paddle.overwritten:
        return False
    if ops.definition(paddle.name):
        return Effect.COLLECTIVE not in ops.facts(paddle.name).effects
    # Of an op without a definition, only its signature tells. A ring_id marks a collective.
    signature = paddle.signature
    has_effect = signature.has("side_effect") or "ring_id" in signature.attributes
    return bool(signature.results) and not has_effect
