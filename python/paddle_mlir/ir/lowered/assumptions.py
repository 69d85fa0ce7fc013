"""What a lowered op's shape rule takes for granted, and so a run must check."""

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Guard
from paddle_mlir.ir.lowered.kernel_ops import ALIASES, as_primitive
from paddle_mlir.ir.lowered.prim_ops import REQUIRE, PrimOp, read_guard
from paddle_mlir.prims.tracing import Trace, tracing


class _Assumptions(Trace):
    def __init__(self) -> None:
        super().__init__()
        self.guards: list[Guard] = []

    def guard(self, guard: Guard) -> None:
        self.guards.append(guard)


def assumptions(op: ir.Operation) -> list[Guard]:
    """Check an op's result type by its shape rule, and return what must hold at run time."""
    if op.name == REQUIRE:
        return [read_guard(op)]
    prim = as_primitive(op) if op.name in ALIASES else PrimOp.of(op)
    if prim is None:
        return []
    trace = _Assumptions()
    with tracing(trace):
        inferred = prim.primitive.infer(*prim.operand_types)
    if inferred != prim.type:
        raise Error(f"its result is {inferred}, not {prim.type}")
    return trace.guards
