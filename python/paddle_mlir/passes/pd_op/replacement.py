"""Let ops use another value, which is equal to the old one but may be declared in another way."""

from collections.abc import Sequence

from mlir import ir

from paddle_mlir.ir import control_flow
from paddle_mlir.ir.calls import CALL, RETURN
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.program import producer
from paddle_mlir.passes.paddle_kernels.to_kernel import placed_as

Use = tuple[ir.Operation, int]


def uses_of(value: ir.Value) -> list[Use]:
    return [(use.owner.operation, use.operand_number) for use in value.uses]


def replace_uses(uses: Sequence[Use], new: ir.Value, old: ir.Value) -> None:
    """It may add a copy to the old value's place, or a cast, at the current insertion point."""
    source = producer(old)
    is_primitive = source is not None and source.name.startswith("prim.")
    needs_exact_type = _is_at_a_call if is_primitive else _needs_exact_types
    if uses and new.type != old.type and not is_primitive:
        new = placed_as(new, old.type)
    exact = None
    for user, position in uses:
        if new.type != old.type and needs_exact_type(user):
            exact = exact or control_flow.cast(new, old.type)
            user.operands[position] = exact
        else:
            user.operands[position] = new


def _needs_exact_types(user: ir.Operation) -> bool:
    """Paddle's ops take a static size for a dynamic one. Vectors, regions and functions do not."""
    return PaddleOp.of(user) is None and user.name != control_flow.CAST


def _is_at_a_call(user: ir.Operation) -> bool:
    """Among primitives, types differ only in their places, and each edge has a cast already."""
    return user.name == CALL or (user.name == RETURN and "sym_visibility" in user.parent.attributes)
