"""Whether a kernel may write where a weight lies."""

from mlir import ir

from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL, JOURNAL, VIEW


def is_last_reader(kernel: ir.Operation, value: ir.Value) -> bool:
    """Whether only kernels read a value, and none after this one. Python might keep its array."""
    for user in variadic.users(value):
        if user.name == VIEW:
            if not is_last_reader(kernel, user.result):
                return False
        elif user.name not in (FUSED_KERNEL, JOURNAL) or _comes_after(user, kernel):
            return False
    return True


def _comes_after(op: ir.Operation, other: ir.Operation) -> bool:
    while op.block != other.block:
        op = op.parent
    return other.is_before_in_block(op)
