"""What the weights say about the values of a lowered program."""

import itertools
import math
from typing import TypeAlias

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import Array
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.paddle.ops import parameter_name
from paddle_mlir.ir.program import Program, producer
from paddle_mlir.prims import Reindex, Reshape
from paddle_mlir.prims.windows import RUNNING_MAXIMUM

Range: TypeAlias = tuple[float, float]

_ANY: Range = (-math.inf, math.inf)
# A quantiser and the activation before it lie within so many ops.
_REACH = 16


class NoWeightsError(Exception):
    """The program was read without the weights that a value depends on."""


class KnownValues:
    """It adds the parameters that it reads to `program.inspected`."""

    def __init__(self, program: Program, load_time: set[ir.Value]) -> None:
        self._program, self.load_time = program, load_time
        self._ranges: dict[tuple[ir.Value, int], Range] = {}

    def evaluate(self, value: ir.Value) -> Array:
        """The elements of a value that is known at load time."""
        arrays: dict[ir.Value, Array] = {}
        pending = [value]
        while pending:
            op = PrimOp.defining(pending[-1])
            if op is None:
                arrays[pending[-1]] = self._parameter(pending[-1])
            elif missing := [each for each in op.operands if each not in arrays]:
                pending += missing
                continue
            else:
                operands = [arrays[each] for each in op.operands]
                with np.errstate(all="ignore"):
                    arrays[op.result] = op.primitive.evaluate(op.type, *operands)
            pending.pop()
        return arrays[value]

    def _parameter(self, value: ir.Value) -> Array:
        name, type = parameter_name(producer(value)), types.tensor_type(value.type)
        if name not in self._program.parameters:
            raise NoWeightsError
        array = np.asarray(self._program.parameters[name])
        if (array.shape, array.dtype) != (type.shape, type.dtype):
            raise NoWeightsError
        self._program.inspected.add(name)
        return array

    def scalar(self, value: ir.Value) -> float | None:
        """The number that fills a value, if it is a view of one that is known at load time."""
        source = under_views(value)
        if source not in self.load_time or types.tensor_type(source.type).size != 1:
            return None
        return float(self.evaluate(source).item())

    def range(self, value: ir.Value, reach: int = _REACH) -> Range:
        """Bounds on the elements that are not NaN."""
        if (value, reach) not in self._ranges:
            low, high = self._range(value, reach) if reach else _ANY
            self._ranges[value, reach] = (low, high) if low <= high else _ANY
        return self._ranges[value, reach]

    def _range(self, value: ir.Value, reach: int) -> Range:
        if (number := self.scalar(value)) is not None:
            return number, number
        if (op := PrimOp.defining(under_views(value))) is None:
            return _ANY
        if isinstance(op.primitive, prims.ReduceWindow) and _picks_a_cell(op.primitive):
            return self.range(op.operands[0], reach - 1)
        if not isinstance(op.primitive, prims.Elementwise | prims.Concatenate):
            return _ANY
        operands = op.operands[1:] if op.name == "prim.select" else op.operands
        lows, highs = zip(*(self.range(each, reach - 1) for each in operands), strict=True)
        match op.name.removeprefix("prim."):
            case "select" if self._is_relu(op):
                return 0, max(highs)
            case "select" | "concatenate":
                return min(lows), max(highs)
            case "maximum":
                return max(lows), max(highs)
            case "minimum":
                return min(lows), min(highs)
            case "round_even":
                # The program rounds to float32 on the way, so a closer bound might not hold.
                return 0 if lows[0] >= -0.5 else -math.inf, math.inf
            case "add":
                return sum(lows), sum(highs)
            case "copysign":
                size = max(-lows[0], highs[0])
                return -size, size
            case "multiply":
                ends = itertools.product((lows[0], highs[0]), (lows[1], highs[1]))
                products = [a * b if a and b else 0 for a, b in ends]
                return min(products), max(products)
        return _ANY

    def _is_relu(self, select: PrimOp) -> bool:
        condition, x, other = select.operands
        test = PrimOp.defining(condition, "prim.less")
        if test is None or test.operands[1] != x:
            return False
        return self.scalar(test.operands[0]) == 0 == self.scalar(other)


def _picks_a_cell(pool: prims.ReduceWindow) -> bool:
    """Whether it is a maximum, and no window holds only padding."""
    margins = zip(pool.before + pool.after, pool.window * 2, strict=True)
    is_thin = all(dims.is_nonnegative(size - 1 - margin) for margin, size in margins)
    return pool.combiner == RUNNING_MAXIMUM and is_thin and max(pool.dilations) == 1


def under_views(value: ir.Value) -> ir.Value:
    while (op := PrimOp.defining(value)) and isinstance(op.primitive, Reindex | Reshape):
        value = op.operands[0]
    return value
