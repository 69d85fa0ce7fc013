"""Compute a value in NumPy, if it follows from literals and weights."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.paddle.built_ins import STRUCTURAL, as_tensor
from paddle_mlir.ir.paddle.interpreter import Interpreter
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.placement import is_transfer
from paddle_mlir.ir.program import producer
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.prims import Primitive, Tensor
from paddle_mlir.prims.tracing import FOLD_LIMIT, Trace, tracing

MAX_DEPTH = 32
"""How many ops back a value is followed."""
MAX_ELEMENTS = 1 << 28
"""Of a tensor that is computed on the way."""

WeightReader = Callable[[ir.Operation], Array | None]


def constant_value(value: ir.Value, read_weight: WeightReader) -> Array | None:
    """A read-only array, or None. `read_weight` gives the elements of an op that is a weight."""
    try:
        with tracing(_Eager()), np.errstate(all="ignore"):
            found = _Evaluator(read_weight).read(value)
    except Error:
        return None
    if isinstance(found, list) and all(isinstance(each, Tensor) for each in found):
        # Paddle gives a list of sizes either as one tensor or as a vector of tensors.
        arrays = [_elements(as_tensor(each)) for each in found]
        is_sizes = all(each.size == 1 and each.dtype.kind == "i" for each in arrays)
        return np.array([each.item() for each in arrays], np.int64) if is_sizes else None
    if not isinstance(found, Tensor):
        return None
    view = _elements(found).view()
    view.flags.writeable = False
    return view


def _elements(tensor: Tensor) -> Array:
    if tensor.parts is not None:
        return np.stack(list(map(_elements, tensor.parts)), -1).view(tensor.dtype)[..., 0]
    return np.asarray(tensor.handle if tensor.known is None else tensor.known)


def _give_up(*_: Any, **__: Any) -> NoReturn:
    raise Error("not a constant")


class _Eager(Trace):
    """The handle of a tensor is its array."""

    def emit(self, primitive: Primitive, operands: tuple[Tensor, ...], result: TensorType) -> Array:
        if primitive.sizes or math.prod(result.static_shape) > MAX_ELEMENTS:
            _give_up()
        return primitive.evaluate(result, *map(_elements, operands))

    guard = read_sizes = call = region = _give_up


class _Evaluator(Interpreter):
    """Evaluates the op of a value when the value is first read."""

    def __init__(self, read_weight: WeightReader) -> None:
        super().__init__()
        self._read_weight, self._depth = read_weight, 0

    def unknown(self, value: ir.Value) -> Traced:
        op = producer(value)
        if op is not None and op.name == variadic.CAST:
            op = producer(op.operands[0])
        if op is None or self._depth > MAX_DEPTH:
            _give_up()
        self._depth += 1
        self.step(op)
        self._depth -= 1
        return self.values[value] if value in self.values else _give_up()

    def evaluate(self, op: ir.Operation) -> list[Traced] | None:
        if (array := self._read_weight(op)) is not None:
            if array.size <= FOLD_LIMIT:
                return [prims.known(array, array.dtype)]
            return [Tensor(TensorType(array.shape, array.dtype), array)]
        if is_transfer(op):
            return [self.read(op.operands[0])]
        if prim := PrimOp.of(op):
            return [prims.bind(prim.primitive, *(as_tensor(self.read(x)) for x in prim.operands))]
        if paddle := PaddleOp.of(op):
            is_foldable = paddle.has_signature and ops.facts(paddle.name).is_foldable
        else:
            is_foldable = op.name in (*STRUCTURAL, control_flow.CAST)
        return super().evaluate(op) if is_foldable else None
