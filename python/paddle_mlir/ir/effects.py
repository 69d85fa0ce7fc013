"""What a pass may do with an op: remove it, merge it with an equal one, or move it."""

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.effects import Effect
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.calls import CALL, RETURN, called_name
from paddle_mlir.ir.lowered import host_ops
from paddle_mlir.ir.lowered.kernel_ops import ALIASES, FUSED_KERNEL, INITIALIZER
from paddle_mlir.ir.lowered.prim_ops import STATEMENTS
from paddle_mlir.ir.paddle.aliases import is_list
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.program import blocks, walk, with_nested
from paddle_mlir.ir.upstream.ops import is_pure

# These are not ops of Paddle's table, so they have no `@op`. An unused parameter stays: the order
# of the weights in their file depends on all the names.
_PURE = {
    *("pir.null", "pir.combine", "pir.split", "pir.slice", "pir.cast", "pir.condition"),
    *("pir.constant", "pir.has_elements", "pir.select_input", "pir.select_output"),
    *(FUSED_KERNEL, INITIALIZER, *ALIASES, variadic.CAST),
}
_CONTROL_FLOW = (control_flow.IF, control_flow.WHILE, control_flow.YIELD, "scf.condition")
_UNORDERED = {
    *_CONTROL_FLOW,
    *("linalg.yield", "tensor.yield"),
    *(*ops.FEEDS, ops.FETCH, "pir.parameter", RETURN),
}


def is_removable(op: ir.Operation) -> bool:
    """Whether it may go once nothing uses its results."""
    if (paddle := PaddleOp.of(op)) is None:
        if op.name.startswith("prim."):
            return op.name not in STATEMENTS
        return op.name in _PURE or is_pure(op)
    if not paddle.has_signature or paddle.name in ops.FEEDS or paddle.overwritten:
        return False
    if ops.definition(paddle.name):
        return Effect.COLLECTIVE not in ops.facts(paddle.name).effects
    # Of an op without a definition, only its signature tells. A ring_id marks a collective.
    signature = paddle.signature
    has_effect = signature.has("side_effect") or "ring_id" in signature.attributes
    return bool(signature.results) and not has_effect


def is_removable_control_flow(op: ir.Operation) -> bool:
    """Whether it is an `if` or a `while` that does nothing but give its results.

    One that defines a size stays, since the users of a size are not among those of its results.
    """
    if op.name not in (control_flow.IF, control_flow.WHILE):
        return False
    return all(
        not host_ops.defined_sizes(each) and (each.name in _CONTROL_FLOW or is_removable(each))
        for each in with_nested([op])
    )


def touches_a_list(op: ir.Operation) -> bool:
    """Whether it takes or gives a tensor array or a stack, which are changed in place."""
    return any(map(is_list, (*variadic.operands(op), *variadic.results(op))))


def is_ordered(op: ir.Operation) -> bool:
    """Whether it must keep its order among other such ops. Those in its regions do not count."""
    paddle = PaddleOp.of(op)
    if (paddle.name if paddle else op.name) in _UNORDERED:
        return False
    if op.name == CALL:
        return _calls_an_ordered_op(op)
    return touches_a_list(op) or not is_removable(op)


def _calls_an_ordered_op(call: ir.Operation) -> bool:
    module = call
    while module.parent is not None:
        module = module.parent
    symbols, pending, seen = ir.SymbolTable(module), [called_name(call)], set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        if not (inner := blocks(symbols[name].operation)):
            return True  # Nothing is known of a function that is only declared.
        for op in walk(inner[0]):
            if op.name == CALL:
                pending.append(called_name(op))
            elif is_ordered(op):
                return True
    return False
