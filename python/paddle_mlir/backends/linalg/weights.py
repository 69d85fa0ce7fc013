"""Weights as constants. What depends on them alone, such as a filter's layout, is computed now."""

import numpy as np
from mlir import ir

from paddle_mlir.backends.linalg.emitter import Shaped, tensor_type
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.paddle.ops import parameter_name, stored_name
from paddle_mlir.ir.program import Program, is_used
from paddle_mlir.prims.tracing import FOLD_LIMIT

WEIGHT_MODES = ("embedded", "external", "elided")


class Weights:
    def __init__(self, program: Program, mode: str) -> None:
        if mode not in WEIGHT_MODES:
            raise Error(f"weights must be {' or '.join(map(repr, WEIGHT_MODES))}, not {mode!r}")
        self._program, self._mode = program, mode
        self._origins: dict[ir.Value, tuple[int, str]] = {}
        """For each value that can be computed now, the size and name of its largest weight."""
        self._attributes: dict[ir.Value, ir.Attribute] = {}
        self.arguments: list[tuple[str, ir.Value]] = []
        """The parameters that the caller passes: all that change, and all if they are external."""
        changing = set(map(stored_name, program.walk()))
        for op in program.walk():
            if (name := parameter_name(op)) is None:
                self._follow(PrimOp.of(op))
            elif mode != "external" and name not in changing:
                self._origins[op.result] = _size(op.result), name
            elif is_used(op.result):
                self.arguments.append((name, op.result))
        self.arguments.sort(key=lambda each: each[0])

    def _follow(self, op: PrimOp | None) -> None:
        if op and op.type.is_static and not op.primitive.sizes:
            origins = [self._origins[each] for each in op.operands if each in self._origins]
            if len(origins) == len(op.operands):
                self._origins[op.result] = max(origins, default=(-1, ""))

    def __contains__(self, value: ir.Value) -> bool:
        """Whether it is a constant. A broadcast of a weight is not: that would take more room."""
        return value in self._origins and _size(value) <= self._origins[value][0]

    def constant(self, value: ir.Value) -> Shaped:
        type = types.tensor_type(value.type)
        if value not in self._attributes:
            self._attributes[value] = self._elements(value, type)
        return _constant(self._attributes[value], type)

    def _elements(self, value: ir.Value, type: TensorType) -> ir.Attribute:
        if self._mode == "elided":
            return ir.Attribute.parse(f"dense_resource<__elided__> : {tensor_type(type)}")
        elements, name = self._evaluate(value, {}), self._origins[value][1]
        if elements.size <= FOLD_LIMIT:
            return _dense(elements, type)
        return ir.DenseResourceElementsAttr.get_from_buffer(
            _bytes(elements), name, tensor_type(type), type.dtype.itemsize
        )

    def _evaluate(self, value: ir.Value, known: dict[ir.Value, Array]) -> Array:
        if value not in known:
            if (op := PrimOp.defining(value)) is None:
                known[value] = self._parameter(value)
            else:
                operands = [self._evaluate(each, known) for each in op.operands]
                with np.errstate(all="ignore"):
                    known[value] = op.primitive.evaluate(op.type, *operands)
        return known[value]

    def _parameter(self, value: ir.Value) -> Array:
        name, type = self._origins[value][1], types.tensor_type(value.type)
        if name not in self._program.parameters:
            raise Error(f"there are no weights for {name!r}; give them, or have them elided")
        array = np.asarray(self._program.parameters[name])
        if (given := TensorType(array.shape, array.dtype)) != type:
            raise Error(f"the weights for {name!r} are {given}, not {type}")
        return array


def literal(elements: Array) -> Shaped:
    type = TensorType(elements.shape, elements.dtype)
    return _constant(_dense(elements, type), type)


def _dense(elements: Array, type: TensorType) -> ir.Attribute:
    return ir.DenseElementsAttr.get(_bytes(elements), type=tensor_type(type))


def _constant(elements: ir.Attribute, type: TensorType) -> Shaped:
    op = ir.Operation.create("arith.constant", [tensor_type(type)], attributes={"value": elements})
    return Shaped(op.result, type)


def _bytes(elements: Array) -> Array:
    """MLIR wants its buffers aligned, and those in a file of weights need not be."""
    return np.require(elements, requirements=["C", "A"]).reshape(-1).view(np.uint8)


def _size(value: ir.Value) -> int:
    return int(np.prod(types.tensor_type(value.type).static_shape))
