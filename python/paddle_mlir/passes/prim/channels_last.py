"""Keep tensors in the layout that they were computed in, which for images is channels-last.

A convolution decomposes into a transpose, a channels-last primitive, and a transpose back. This
pass moves each transpose down past the ops that use it, until it meets its inverse and both vanish.
"""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_ops
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder, as_reindex, traced
from paddle_mlir.ir.program import Program, entry_block
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.prim.load_time import load_time_values
from paddle_mlir.prims import Primitive, Reindex, Reshape, Tensor
from paddle_mlir.prims.clusters import POINTWISE
from paddle_mlir.prims.movement import inverse

Order = tuple[int, ...]


@dataclass(frozen=True)
class ChannelsLast(FlatPass):
    """Sink transposes through elementwise ops, reductions and concatenations until they cancel."""

    name: ClassVar[str] = "pd-channels-last"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = entry_block(function)
        builder_of, weights = cache(PrimBuilder), load_time_values(block)
        for op in prim_ops(block):
            # Weights are rearranged once, at load, so their layout has no say.
            orders = (_stored_order(operand) for operand in op.operands if operand not in weights)
            builder = builder_of(op.operation.block)
            with builder.before(op.operation):
                if (replacement := _rebuild(op, next(filter(None, orders), None))) is not None:
                    op.result.replace_all_uses_with(builder.value(replacement))
                    if op.result in weights:
                        weights.add(builder.value(replacement))
        remove_dead_ops(function)


def _stored_order(value: ir.Value) -> Order | None:
    """The axes of a view in the order that they have in memory, unless that is their own order."""
    op = PrimOp.defining(value)
    if op is None or not isinstance(op.primitive, Reindex | Reshape):
        return None
    source = types.tensor_type(op.operands[0].type).shape
    view = as_reindex(op.primitive, source)
    order = view.axis_order(source) if view else None
    return order if order and order != tuple(sorted(order)) else None


def _rebuild(op: PrimOp, order: Order | None) -> Tensor | None:
    operands = [traced(operand) for operand in op.operands]
    if isinstance(op.primitive, Reindex | Reshape):
        # Its operand may have become a view, which the builder merges it with.
        return prims.bind(op.primitive, *operands)
    if order is None or (primitive := _reordered(op, order)) is None:
        return None
    if isinstance(primitive, prims.Gather):
        operands[0] = prims.transpose(operands[0], order)
    else:
        operands = [prims.transpose(operand, order) for operand in operands]
    return prims.transpose(prims.bind(primitive, *operands), inverse(order))


def _reordered(op: PrimOp, order: Order) -> Primitive | None:
    """The primitive that does the same on operands whose axes are in this order."""
    match op.primitive:
        case prims.Reduce(combiner, axes):
            return prims.Reduce(combiner, tuple(sorted(map(order.index, axes))))
        case prims.Scan(combiner, axis):
            return prims.Scan(combiner, order.index(axis))
        case prims.Concatenate(axis):
            return prims.Concatenate(order.index(axis))
        case prims.Gather(axis) if op.operand_types[1].rank == 1:
            return prims.Gather(order.index(axis))
    return op.primitive if isinstance(op.primitive, POINTWISE) else None
