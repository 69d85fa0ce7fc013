"""Let a value that grows in a loop, such as a decoder's cache, keep its memory."""

import math
from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.lowered import host_ops
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder, traced
from paddle_mlir.ir.program import Program, entry_block, operations, walk
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.prims import Concatenate
from paddle_mlir.prims.host import append_rows
from paddle_mlir.prims.movement import inverse, pick

# With fewer elements for each step, a copy costs less than the call that would replace it.
_LEAST_ROW = 32


@dataclass(frozen=True)
class GrowInPlace(FlatPass):
    """Where each iteration of a loop joins new elements to a value, append them to its memory.

    The loop then carries the value with the axis that grows first.
    """

    name: ClassVar[str] = "pd-grow-in-place"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        loops = [op for op in walk(entry_block(function)) if op.name == control_flow.WHILE]
        growing = [
            (loop, number, join)
            for loop in filter(host_ops.defined_sizes, loops)
            for number in range(len(loop.results))
            if (join := _growth(loop, number))
        ]
        for each in growing:
            _append_instead(*each)
        if growing:
            remove_dead_ops(function)


def _growth(loop: ir.Operation, number: int) -> PrimOp | None:
    """The concatenation that gives a loop's value for the next iteration, and starts with it."""
    (body,), view = control_flow.bodies(loop), control_flow.Loop(loop)
    header = list(view.header.arguments)
    if view.passed_on(header) != header:
        return None
    join = PrimOp.defining(control_flow.uncast(operations(body)[-1].operands[1 + number]))
    if join is None or not isinstance(join.primitive, Concatenate) or join.operation.block != body:
        return None
    axis, (old, *_) = join.primitive.axis, join.operand_types
    others = old.shape[:axis] + old.shape[axis + 1 :]
    is_wide = math.prod(size for size in others if isinstance(size, int)) >= _LEAST_ROW
    is_first = join.operands[0] == body.arguments[number] and len(join.operands) > 1
    return join if is_first and is_wide and not isinstance(old.shape[axis], int) else None


def _append_instead(loop: ir.Operation, number: int, join: PrimOp) -> None:
    assert isinstance(join.primitive, Concatenate)
    (body,), axis = control_flow.bodies(loop), join.primitive.axis
    order = (axis, *(each for each in range(join.type.rank) if each != axis))
    argument, end = body.arguments[number], operations(body)[-1]
    old = join.operand_types[0]
    carried = host_ops.stored_type(TensorType(pick(old.shape, order), old.dtype))

    def give(user: ir.Operation, value: ir.Value) -> None:
        with ir.InsertionPoint(user), user.location:
            (user.operands[1 + number],) = variadic.create(control_flow.CAST, [value], [carried])

    with (builder := PrimBuilder(None)).before(loop):
        start = traced(control_flow.uncast(loop.operands[1 + number]))
        give(loop, builder.value(prims.transpose(start, order)))
    control_flow.Loop(loop).header.arguments[1 + number].set_type(carried)
    _restore_order(argument, carried, order, operations(body)[0])
    following = operations(loop.block)
    _restore_order(loop.results[number], carried, order, following[following.index(loop) + 1])
    with (builder := PrimBuilder(None)).before(variadic.with_casts(join.operation)[0]):
        rows = prims.transpose(prims.concatenate(join.tensors[1:], axis), order)
        type = TensorType(pick(join.type.shape, order), old.dtype)
        # The guards of the concatenation would go with it.
        join.primitive.infer(*join.operand_types)
        (grown,) = prims.call(append_rows, [traced(argument), rows], [type])
        join.result.replace_all_uses_with(builder.value(prims.transpose(grown, inverse(order))))
    give(end, grown.handle)


def _restore_order(
    value: ir.Value, type: ir.Type, order: tuple[int, ...], before: ir.Operation
) -> None:
    """Give a value the type with its axes in this order, and its users a view as it was."""
    uses = [(use.owner, use.operand_number) for use in value.uses]
    value.set_type(type)
    with (builder := PrimBuilder(None)).before(before):
        view = builder.value(prims.transpose(traced(value), inverse(order)))
    for user, position in uses:
        user.operands[position] = view
