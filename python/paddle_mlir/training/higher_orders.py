"""Differentiate a gradient op: into Paddle's op of the next order, or back into its forward op."""

from collections.abc import Callable

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import absent, attribute_value, constant_operand
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.ops import PaddleOp, create_paddle_op
from paddle_mlir.ir.program import attributes
from paddle_mlir.ops.gradient_roles import Roles, next_order
from paddle_mlir.ops.signatures import Slot

Seed = Callable[[ir.Value], ir.Value | None]
"""From a result to its gradient, if it has one."""

# The gradient op of each is its transpose, so the op itself takes a gradient back through that.
# Paddle does the same, and has no kernel for the second derivatives that some of them have.
_LINEAR = {
    *("assign", "cast", "conj", "scale", "cumsum", "mean", "mean_all", "sum", "tril", "triu"),
    *("concat", "split_with_num", "stack", "squeeze", "unsqueeze", "transpose", "view_shape"),
    *("expand", "tile", "flip", "roll", "slice", "strided_slice", "take_along_axis"),
    *("gather", "gather_nd", "index_select", "index_elementwise_get", "masked_select"),
    *("repeat_interleave", "repeat_interleave_with_tensor_index"),
}
_NEUTRAL = {"bias": 0.0, "bias_after_scale": True, "output_size": -1}


def gradients_of_gradient_op(
    op: PaddleOp,
    seed: Seed,
    zeros_like: Callable[[ir.Value], ir.Value],
    active: set[ir.Value],
) -> dict[str, ir.Value]:
    """By the names of its operands."""
    name = op.name.removesuffix("_")
    if name.removeprefix("pd_op.").removesuffix("_grad") in _LINEAR:
        return {"out_grad": _forward_again(op, seed(op.results[0]))}
    if name == "pd_op.flatten_grad":
        name = "pd_op.reshape_grad"
    higher = next_order(name)
    if higher is None or not ops.is_supported(higher.signature.name):
        raise UnsupportedError("it has no gradient")
    named = _by_name(op)
    operands = [
        _operand(higher, slot, named, seed, zeros_like) for slot in higher.signature.operands
    ]
    wanted = [named[each] for each in higher.targets]
    declared = [each.type if each in active else ir.NoneType.get() for each in wanted]
    options = {key: attributes(op.operation)[key] for key in higher.signature.attributes}
    results = create_paddle_op(higher.signature.name, operands, declared, options)
    return dict(zip(higher.targets, results, strict=True))


def _by_name(op: PaddleOp) -> dict[str, ir.Value]:
    slots = (*op.signature.operands, *op.signature.results)
    return dict(zip((each.name for each in slots), (*op.operands, *op.results), strict=True))


def _operand(
    higher: Roles,
    slot: Slot,
    named: dict[str, ir.Value],
    seed: Seed,
    zeros_like: Callable[[ir.Value], ir.Value],
) -> ir.Value:
    if slot.name in higher.seeds:
        name = higher.seeds[slot.name]
        value = seed(named[name])
    else:
        name = higher.values[slot.name]
        value = None if isinstance(named[name].type, ir.NoneType) else named[name]
    if value is not None:
        return value
    if slot.is_optional:
        return absent()
    # What is absent is the gradient of some operand, whose shape it has.
    primal = name.removesuffix("_grad")
    return zeros_like(named[primal if primal in named else primal.removeprefix("grad_")])


def _forward_again(op: PaddleOp, seed: ir.Value | None) -> ir.Value:
    assert seed is not None
    signature = ops.signatures()[op.name.removesuffix("_").removesuffix("_grad")]
    named, given = _by_name(op), attributes(op.operation)
    grad = named["out_grad"]
    operands = [seed, *(named[slot.name] for slot in signature.operands[1:])]
    if "reduce_all" in given and op["reduce_all"]:
        operands[1] = constant_operand([])
    options = {}
    for key, kind in signature.attributes.items():
        if key == "dtype":
            options[key] = attribute_value(types.dtype_of(grad.type), kind)
        elif key == "num":
            options[key] = attribute_value(grad.type.num_types, kind)
        else:
            options[key] = given[key] if key in given else attribute_value(_NEUTRAL[key], kind)
    return create_paddle_op(signature.name, operands, [grad.type], options)[0]
