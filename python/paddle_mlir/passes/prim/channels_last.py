"""Keep tensors in the layout that they were computed in, which for images is channels-last.

A convolution decomposes into a transpose, a channels-last primitive, and a transpose back. This
pass moves each transpose down past the ops that use it, until it meets its inverse and both vanish.
"""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_ops
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder, as_reindex, traced
from paddle_mlir.ir.program import Program, entry_block
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.prim.load_time import load_time_values
from paddle_mlir.prims import Primitive, Reindex, Reshape, Tensor
from paddle_mlir.prims.clusters import POINTWISE
from paddle_mlir.prims.movement import inverse, pick

Order = tuple[int, ...]


@dataclass(frozen=True)
class ChannelsLast(FlatPass):
    """Sink transposes through elementwise ops, reductions, joins and reshapes until they cancel."""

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
    if view is None:
        return None
    order = view.axis_order(source) if len(source) == len(view.shape) else _order_with_units(view)
    return order if order and order != tuple(sorted(order)) else None


def _order_with_units(view: Reindex) -> Order | None:
    """For a view that adds or drops axes of size 1. Each stays after the axis before it."""
    variables, order = dims.indices(view.shape), []
    for index in view.indices:
        walkers = [axis for axis, each in enumerate(variables) if dims.depends_on(index, each)]
        if len(walkers) > 1:
            return None
        order += walkers
    if sorted(order) != dims.long_axes(view.shape):
        return None
    for axis in (axis for axis, size in enumerate(view.shape) if size == 1):
        order.insert(order.index(axis - 1) + 1 if axis else 0, axis)
    return tuple(order)


def _rebuild(op: PrimOp, order: Order | None) -> Tensor | None:
    operands = [traced(operand) for operand in op.operands]
    if order and isinstance(op.primitive, Reshape):
        return _reshape_in_order(operands[0], op.type.shape, order)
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


def _reshape_in_order(x: Tensor, shape: Shape, order: Order) -> Tensor:
    """Reshape first and transpose after, if the axes that merge are neighbours in memory.

    So an image that becomes a sequence of tokens, or whose channels are shuffled, stays as it lies.
    """
    stored = [axis for axis in order if x.shape[axis] != 1]
    groups = _matching_axes(x.shape, shape)
    places = [[stored.index(axis) for axis in old if axis in stored] for old, _ in groups]
    if not all(each and max(each) - min(each) < len(each) for each in places):
        return prims.reshape(x, shape)
    groups = [group for _, group in sorted(zip(places, groups, strict=True))]
    old_order = [axis for old, _ in groups for axis in old]
    new_order = [axis for _, new in groups for axis in new]
    reshaped = prims.reshape(prims.transpose(x, old_order), pick(shape, new_order))
    return prims.transpose(reshaped, inverse(new_order))


def _matching_axes(old: Shape, new: Shape) -> list[tuple[range, range]]:
    """Cut two shapes into the shortest runs of axes that have equal sizes."""
    new_ends = {dims.product(new[:end]): end for end in range(len(new) + 1)}
    old_ends = {dims.product(old[:end]): end for end in range(len(old) + 1)}
    cuts = [(end, new_ends[size]) for size, end in old_ends.items() if size in new_ends]
    inner = [cut for cut in cuts[1:] if cut[0] < len(old) and cut[1] < len(new)]
    ends = itertools.pairwise([(0, 0), *inner, (len(old), len(new))])
    return [(range(a, b), range(c, d)) for (a, c), (b, d) in ends]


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
