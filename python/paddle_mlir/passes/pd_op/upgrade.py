"""Bring ops from older releases of Paddle to the signatures of 3.3.1."""

from dataclasses import dataclass
from typing import Any, ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import absent, attribute_value, constant_operand
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import from_attribute, plain_value, to_attribute
from paddle_mlir.ir.definitions import OPAQUE, OPAQUE_NAME
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.paddle.ops import create_paddle_op, paddle_name
from paddle_mlir.ir.paddle.stale_types import repair_types
from paddle_mlir.ir.program import Program, blocks, entry_block, operations, walk
from paddle_mlir.passes.base import FunctionPass

_RENAMED_ATTRIBUTES = {"is_persisable": "persistable", "is_persistable": "persistable"}
_RESULT_FLAGS = ("persistable", "stop_gradient")

# These had a second result, which kept the operand's shape for the gradient op.
_HAD_XSHAPE = ("pd_op.reshape", "pd_op.squeeze", "pd_op.unsqueeze", "pd_op.flatten")


@dataclass(frozen=True)
class Upgrade(FunctionPass):
    """Give the ops of older releases the signatures of Paddle 3.3.1.

    An attribute that has become mutable turns into a constant operand, and an xshape result goes.
    Optional operands, optional results and attributes with defaults are added, if they come last.
    get_parameter and is_persistable get their new names. An op that still does not fit stays.
    A pylayer becomes the ops of its forward block, as no file holds its Python gradient.
    """

    name: ClassVar[str] = "pd-upgrade"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        unwrapped = _unwrap_pylayers(function)
        replaced = []
        for op in walk(entry_block(function)):
            _renew_flags(op)
            if op.name == OPAQUE:
                name = paddle_name(op) or ""
                with errors_at(op, name), ir.InsertionPoint(op), op.location:
                    results = _upgraded(op, name)
                if results is not None:
                    for old, new in zip(variadic.results(op), results, strict=False):
                        old.replace_all_uses_with(new)
                    replaced.append(op)
        variadic.erase(replaced)
        if replaced or unwrapped:
            repair_types(function)  # While these ops were opaque, their types were not checked.


def _unwrap_pylayers(function: ir.Operation) -> bool:
    """Returns whether there were any."""
    layers = [op for op in walk(entry_block(function)) if _is_pylayer(op)]
    for layer in reversed(layers):
        (block,) = blocks(layer)
        *body, end, _ = operations(block)  # The last is the terminator that MLIR needs.
        for argument, operand in zip(block.arguments, variadic.operands(layer), strict=False):
            argument.replace_all_uses_with(operand)
        for op in body:
            op.move_before(layer)
        for result, value in zip(variadic.results(layer), variadic.operands(end), strict=True):
            result.replace_all_uses_with(value)
        variadic.erase([layer])
    return bool(layers)


def _is_pylayer(op: ir.Operation) -> bool:
    """One that is malformed stays, and is refused by name."""
    if not len(op.regions) or paddle_name(op) != "pd_op.pylayer" or len(blocks(op)) != 1:
        return False
    (block,) = blocks(op)
    ends = [each for each in operations(block)[-2:-1] if paddle_name(each) == "cf.yield"]
    yields_all = any(len(variadic.operands(x)) == len(variadic.results(op)) for x in ends)
    return yields_all and len(block.arguments) in (0, len(variadic.operands(op)))


def _renew_flags(op: ir.Operation) -> None:
    stored = op.attributes
    for old, new in _RENAMED_ATTRIBUTES.items():
        if old in stored:
            stored[new] = stored[new] if new in stored else stored[old]
            del stored[old]
    count = len(variadic.results(op))
    for name in filter(stored.__contains__, _RESULT_FLAGS):
        if isinstance(flags := stored[name], ir.ArrayAttr) and len(flags) > count:
            stored[name] = to_attribute(list(flags)[:count])


def _upgraded(op: ir.Operation, name: str) -> list[ir.Value] | None:
    """What stands for its results. Nothing is built until the op is known to fit."""
    operands, types = variadic.operands(op), [each.type for each in variadic.results(op)]
    named: dict[str, Any] = variadic.own_attributes(op)
    del named[OPAQUE_NAME]
    if name == "builtin.get_parameter":
        has_name = isinstance(named.get("parameter_name"), ir.StringAttr)
        fits = has_name and (len(operands), len(types)) == (0, 1)
        return create_paddle_op("builtin.parameter", [], types, named) if fits else None
    if (signature := ops.all_signatures().get(name)) is None:
        return None
    has_xshape = name.removesuffix("_") in _HAD_XSHAPE and len(types) == 2 and bool(operands)
    types = types[:1] if has_xshape else types
    new_operands, new_results = signature.operands[len(operands) :], signature.results[len(types) :]
    new_attributes = [each for each in signature.attributes if each not in named]
    old_count = len(signature.attributes) - len(new_attributes)
    if not (
        len(operands) <= len(signature.operands)
        and len(types) <= len(signature.results)
        and all(slot.is_optional for slot in new_results)
        and all(x.is_optional or (x.is_mutable_attribute and x.name in named) for x in new_operands)
        and signature.defaults.keys() >= set(new_attributes)
        and new_attributes == list(signature.attributes)[old_count:]
    ):
        return None
    for slot in new_operands:
        is_moved = slot.is_mutable_attribute and slot.name in named
        operands.append(
            constant_operand(plain_value(named.pop(slot.name))) if is_moved else absent()
        )
    for each in new_attributes:
        named[each] = attribute_value(signature.defaults[each], signature.attributes[each])
    types += [ir.NoneType.get()] * len(new_results)
    for flag in named.keys() & _RESULT_FLAGS:
        if isinstance(flags := from_attribute(named[flag]), tuple):
            named[flag] = (*flags, *flags[-1:] * len(new_results))[: len(types)]
    results = create_paddle_op(name, operands, types, named)
    if has_xshape:
        # Today's gradient ops read the shape from the operand itself.
        return [*results, operands[0]]
    return results
