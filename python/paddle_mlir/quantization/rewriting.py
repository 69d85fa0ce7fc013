"""Put Paddle's `quantize_linear` and `dequantize_linear` around the operands of layers."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from mlir import ir

from paddle_mlir import pd_op
from paddle_mlir.core.dtypes import FLOAT32, Array
from paddle_mlir.ir import variadic
from paddle_mlir.ir.program import Program, attributes, is_used
from paddle_mlir.quantization.layers import Layer, layers

_LARGEST = 127


def with_int8_layers(program: Program, peaks: Mapping[int, float]) -> Program:
    """A copy. `peaks` has the largest input of each layer to quantise, by its place in `layers`."""
    copy = program.copy()
    writer, found = _Writer(copy), layers(copy)
    for number, peak in sorted(peaks.items()):
        op = found[number].op.operation
        weight = op.operands[1]
        with copy.context, op.location, ir.InsertionPoint(op):
            op.operands[0], op.operands[1] = writer.operands(found[number], peak)
        if not is_used(weight):
            weight.owner.erase()
            copy.parameters.pop(found[number].name)
    return copy


def with_switches(program: Program, peaks: Mapping[int, float]) -> tuple[Program, dict[int, str]]:
    """A copy that computes each such layer both ways, and the bool inputs that pick int8."""
    copy = program.copy()
    writer, found, switches = _Writer(copy), layers(copy), {}
    for number, peak in sorted(peaks.items()):
        op, switches[number] = found[number].op.operation, f"paddle_mlir.is_int8.{number}"
        uses = [(use.owner, use.operand_number) for use in op.result.uses]
        with copy.context, op.location, ir.InsertionPoint.after(op):
            operands = writer.operands(found[number], peak)
            (rounded,) = variadic.create(op.name, operands, [op.result.type], attributes(op))
            chosen = pd_op.where(pd_op.data(switches[number], [], "bool"), rounded, op.result)
        for user, position in uses:
            user.operands[position] = chosen
    return copy, switches


class _Writer:
    """Layers that share an input or a weight share its rounding too."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._made: dict[object, ir.Value] = {}

    def operands(self, layer: Layer, peak: float) -> list[ir.Value]:
        x, weight = layer.op.operands[0], (layer.name, layer.column_axis)
        if x not in self._made:
            name, scale = f"{layer.name}.input", np.array([peak], FLOAT32)
            scaled = pd_op.multiply(x, self._parameter(f"{name}.gain", _LARGEST / scale))
            levels, *_ = pd_op.quantize_linear(scaled, **self._unit_scale(name))
            self._made[x] = self._dequantized(levels, name, scale)
        if weight not in self._made:
            values, scales = _levels(layer)
            levels = self._parameter(f"{layer.name}.levels", values)
            self._made[weight] = self._dequantized(levels, layer.name, scales)
        return [self._made[x], self._made[weight]]

    def _dequantized(self, levels: ir.Value, name: str, scales: Array) -> ir.Value:
        whole, *_ = pd_op.dequantize_linear(levels, **self._unit_scale(name))
        return pd_op.multiply(whole, self._parameter(f"{name}.step", scales / _LARGEST))

    def _unit_scale(self, name: str) -> dict[str, Any]:
        """The options with which a level stands for itself. The true scales are multiplications.

        In a JSON program, Paddle 3.3.1's `dequantize_linear` quantises once more by mistake, and
        its predictor drops the pairs. Only with this scale does neither change the results.
        """
        return {
            "scale": self._parameter(f"{name}.scale", np.array([_LARGEST], FLOAT32)),
            "zero_point": self._parameter(f"{name}.zero_point", np.zeros(1, FLOAT32)),
            "quant_axis": -1,
        }

    def _parameter(self, name: str, array: Array) -> ir.Value:
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count()))
        name = next(each for each in names if each not in self._program.parameters)
        self._program.parameters[name] = array
        return pd_op.get_parameter(name, array.dtype, array.shape)


def _levels(layer: Layer) -> tuple[Array, Array]:
    """Whole numbers in float32, as Paddle stores them, and for each output what 127 stands for.

    Two neighbours along the depth must fit the scale together too. That costs half a bit, and
    lets AVX2 multiply bytes in pairs with no saturation.
    """
    weight = np.moveaxis(layer.weight, layer.column_axis, 0)
    ends, others = weight.shape[1] // 2 * 2, tuple(range(1, weight.ndim))
    pairs = weight[:, 0:ends:2] + weight[:, 1:ends:2]
    scales = np.maximum(np.abs(weight).max(others), np.abs(pairs).max(others, initial=0))
    scales[scales < np.finfo(FLOAT32).tiny] = 1
    scales = np.moveaxis(np.expand_dims(scales, others), 0, layer.column_axis)
    return np.rint(layer.weight / scales * _LARGEST), np.ascontiguousarray(scales)
