"""Remove ops whose results are not used. Upstream's passes keep all IRDL ops."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir.ir.effects import is_removable, is_removable_control_flow
from paddle_mlir.ir.program import Program, entry_block, is_used, walk
from paddle_mlir.passes.base import FunctionPass


@dataclass(frozen=True)
class RemoveDeadCode(FunctionPass):
    """Remove the ops that have no effect and no user.

    Upstream's cse and canonicalize keep all IRDL ops. Inputs, parameters and opaque ops stay.
    """

    name: ClassVar[str] = "pd-dce"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        remove_dead_ops(function)


def remove_dead_ops(function: ir.Operation) -> None:
    for op in reversed(list(walk(entry_block(function)))):
        if any(map(is_used, op.results)):
            continue
        if is_removable(op) or is_removable_control_flow(op):
            op.erase()
