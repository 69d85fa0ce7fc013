"""A pass of one's own. Try: pd-opt MODEL --load-pass-plugin THIS_FILE --fold-transposes"""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import PaddleOp, Pass, Program, pattern, pd_op, rewrite_greedily


@pattern("pd_op.transpose")
def compose_transposes(outer: PaddleOp) -> ir.Value | None:
    inner = PaddleOp.defining(outer["x"])
    if inner is None or inner.name != "pd_op.transpose":
        return None
    return pd_op.transpose(inner["x"], perm=[inner["perm"][axis] for axis in outer["perm"]])


@dataclass(frozen=True)
class FoldTransposes(Pass):
    """Merge each chain of transposes into one."""

    name: ClassVar[str] = "fold-transposes"
    max_iterations: int = 10

    def apply(self, program: Program) -> None:
        rewrite_greedily(program, [compose_transposes], self.max_iterations)
