"""Recognise a softmax among primitives."""

from dataclasses import dataclass

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import lowest
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.prims.movement import replace

# A floor this far under the maximum moves no probability by more than 2e-28.
_NEGLIGIBLE = -64


@dataclass(frozen=True)
class Softmax:
    x: ir.Value
    axis: int
    parts: list[ir.Value]
    """The values between `x` and the result."""


class _MismatchError(Exception):
    pass


def match_softmax(root: PrimOp) -> Softmax | None:
    """Match `e * (1 / sum(e))`, where `e` is `exp(maximum(x - peak, floor))`.

    The peak is `maximum(max(x), lowest)`.
    """
    parts: list[ir.Value] = []

    def made_by(value: ir.Value, kind: type[prims.Primitive]) -> PrimOp:
        op = PrimOp.defining(value)
        _expect(op is not None and isinstance(op.primitive, kind))
        assert op is not None
        parts.append(value)
        return op

    def operands(value: ir.Value, primitive: prims.Primitive) -> list[ir.Value]:
        op = made_by(value, type(primitive))
        _expect(op.primitive == primitive)
        return op.operands

    def spread(value: ir.Value) -> tuple[ir.Value, int]:
        """What is broadcast along one axis to give this value, and that axis."""
        op = made_by(value, prims.Reindex)
        source, variables = op.operand_types[0].shape, dims.indices(op.type.shape)
        for axis in range(op.type.rank):
            view = prims.Reindex(root.type.shape, replace(variables, axis, 0))
            if (op.primitive, source) == (view, replace(root.type.shape, axis, 1)):
                return op.operands[0], axis
        raise _MismatchError

    try:
        weights, scale = operands(root.result, prims.Elementwise("multiply"))
        reciprocal, axis = spread(scale)
        one, total = operands(reciprocal, prims.Elementwise("divide"))
        _expect(_number(one) == 1 and operands(total, prims.Reduce("add", (axis,))) == [weights])
        (floored,) = operands(weights, prims.Elementwise("exp"))
        shifted, floor = operands(floored, prims.Elementwise("maximum"))
        x, peaks = operands(shifted, prims.Elementwise("subtract"))
        finite_peak, _ = spread(peaks)
        peak, least = operands(finite_peak, prims.Elementwise("maximum"))
        _expect(_number(least) == lowest(root.type.dtype))
        _expect(_number(floor) <= _NEGLIGIBLE)
        _expect(operands(peak, prims.Reduce("maximum", (axis,))) == [x])
    except _MismatchError:
        return None
    return Softmax(x, axis, parts[1:])


def _expect(condition: bool) -> None:
    if not condition:
        raise _MismatchError


def _number(value: ir.Value) -> float:
    """What all of a tensor's elements are."""
    op = PrimOp.defining(value)
    if op and isinstance(op.primitive, prims.Reindex | prims.Reshape):
        return _number(op.operands[0])
    if op and isinstance(op.primitive, prims.Constant) and op.type.size == 1:
        return float(np.frombuffer(op.primitive.value, op.type.dtype)[0])
    raise _MismatchError
