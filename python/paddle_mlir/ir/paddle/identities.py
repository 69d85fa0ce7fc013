"""Find the values that hold just the elements of an earlier one, by the definitions of the ops.

So no list says which ops can be identities: a slice of everything is one, as is a cast to the same
dtype or a dropout in test mode, because its definition computes nothing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.dtypes import Array, is_float
from paddle_mlir.core.guards import Guard
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered.prim_trace import keeps_order
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name
from paddle_mlir.ir.paddle.propagation import Propagation, unsized
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import producer
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.prims import Elementwise, Primitive, Reindex, Reshape, Tensor
from paddle_mlir.prims.tracing import Trace

# The second operand that leaves the first as it is. For add that is -0, as -0 + 0 gives 0.
_NEUTRAL = {"add": -0.0, "subtract": 0.0, "multiply": 1.0, "divide": 1.0}
_COMMUTATIVE = ("add", "multiply")


@dataclass(frozen=True, eq=False)
class _Literal:
    """The handle of a large tensor whose elements are all among these."""

    elements: Array


def _origin(tensor: Tensor) -> Tensor:
    """The first tensor with the same elements in the same order."""
    return tensor.handle if isinstance(tensor.handle, Tensor) else tensor


def _literal(tensor: Tensor) -> Array | None:
    return tensor.handle.elements if isinstance(tensor.handle, _Literal) else tensor.known


def _is_neutral(tensor: Tensor, function: str) -> bool:
    elements, dtype = _literal(tensor), tensor.dtype
    if elements is None or elements.dtype == object or not (is_float(dtype) or dtype.kind in "iu"):
        return False
    neutral = np.array(_NEUTRAL[function]).astype(dtype)
    return elements.tobytes() == neutral.tobytes() * elements.size


class _Origins(Trace):
    """The handle of a tensor is its origin, if that is another tensor."""

    def __init__(self) -> None:
        super().__init__()
        self.guard_count = 0

    def guard(self, guard: Guard) -> None:
        self.guard_count += 1

    def emit(self, primitive: Primitive, operands: tuple[Tensor, ...], result: TensorType) -> Any:
        if isinstance(primitive, Reindex | Reshape):
            (x,) = operands
            if (elements := _literal(x)) is not None:
                return _Literal(elements)
            return _origin(x) if keeps_order(primitive, x.shape) else None
        if isinstance(primitive, Elementwise) and primitive.function in _NEUTRAL:
            x, y = operands
            if _is_neutral(y, primitive.function):
                return _origin(x)
            if primitive.function in _COMMUTATIVE and _is_neutral(x, primitive.function):
                return _origin(y)
        return None


class Identities(Propagation):
    """The analysis of a functional block."""

    def __init__(self, block: ir.Block) -> None:
        self._origins = _Origins()
        super().__init__(block, self._origins)

    def contents(self, value: ir.Value) -> object | None:
        """A key that is equal for equal values, or None if nothing is known of this one."""
        found = self.values.get(value)
        return (_origin(found), found.type) if isinstance(found, Tensor) else None

    def assume(self, value: ir.Value, type: Type) -> Traced:
        """Only an input's sizes are sure: Paddle may declare those of a first iteration or item."""
        op = producer(value)
        if op is None:
            is_input = value.owner.owner.operation.name == "func.func"
        else:
            paddle = PaddleOp.of(op)
            is_input = parameter_name(op) is not None or bool(paddle and paddle.name in ops.FEEDS)
        return super().assume(value, type if is_input else unsized(type))

    def step(self, op: ir.Operation) -> None:
        guard_count = self._origins.guard_count
        super().step(op)
        paddle = PaddleOp.of(op)
        # Such an op does something even if its elements are those of its operand.
        stops_gradient = paddle is not None and ops.facts(paddle.name).stops_gradient
        if stops_gradient or self._origins.guard_count > guard_count:
            for result in variadic.results(op):
                if isinstance(found := self.values.get(result), Tensor) and found.known is None:
                    self.values[result] = Tensor(found.type, partly_known=found.partly_known)
