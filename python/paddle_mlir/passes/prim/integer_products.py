"""Multiply quantised values as integers."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen.approximations import ROUNDER
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import FLOAT32, INT8, INT16, INT32, UINT8, Array, DType
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import traced
from paddle_mlir.ir.program import Program, entry_block
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.prim.known_values import KnownValues, NoWeightsError
from paddle_mlir.passes.prim.load_time import load_time_values
from paddle_mlir.passes.prim.winograd import float_share
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Conv, Reindex, Reshape, Tensor
from paddle_mlir.prims.integer_products import factors_per_word
from paddle_mlir.target import Cpu, cpu_named
from paddle_mlir.target.micro_kernels import integer_kernel

# Rounding an operand, and rescaling a result, each take about as long as so many products.
_CONVERSION = 12
# With fewer channels, each tap has too few words to make up for finding them.
_LEAST_DEPTH = 16
_LARGEST_INT16, _LARGEST_INT32 = 2**15 - 1, 2**31 - 1


@dataclass(frozen=True)
class IntegerProducts(FlatPass):
    """Replace a float32 product of quantised activations and weights by one of integers.

    It reads the weights and the scales, so its result holds only for those. A product that `cpu`
    computes faster in float32 stays as it is, unless `always` is set.
    """

    name: ClassVar[str] = "pd-integer-products"

    always: bool = False
    cpu: str = "host"

    def __post_init__(self) -> None:
        cpu_named(self.cpu)

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        if not any(op.name == "prim.round_even" for op in program.walk()):
            return
        cpu = cpu_named(self.cpu)
        known = KnownValues(program, load_time_values(entry_block(function)))

        @pattern("prim.conv", "prim.contract")
        def use_integers(op: PrimOp) -> Tensor | None:
            left, right = op.operands
            is_plain = op.type.dtype == FLOAT32 and getattr(op.primitive, "groups", 1) == 1
            is_batch = isinstance(op.primitive, prims.Contract) and op.operand_types[1].rank > 2
            if not is_plain or is_batch or left in known.load_time or right not in known.load_time:
                return None
            try:
                activations = _activations(left, known)
                weights = activations and _weights(right, known)
            except NoWeightsError:
                return None
            if not activations or not weights:
                return None
            encoding = _fastest_encoding(op, activations, weights, cpu)
            conv = op.primitive if isinstance(op.primitive, Conv) else None
            speed = integer_kernel(cpu, encoding.dtype, encoding.small_pairs).speed
            if not (
                self.always or is_faster(cpu, speed, conv, weights.values.shape, op.type.shape)
            ):
                return None
            return _integer_product(op, activations, weights, encoding)

        rewrite_once(function, program, [use_integers])


def is_faster(
    cpu: Cpu, speed: float, conv: Conv | None, weights: tuple[int, ...], result: Shape
) -> bool:
    """Whether integers at this speed beat the best way in float32, for weights of this shape."""
    *window, depth, columns = weights
    if depth < _LEAST_DEPTH:
        return False
    share = float_share(cpu, conv, weights, result) if conv else 1
    products = math.prod(window) * depth * columns
    return products / speed + _CONVERSION * (depth + columns) < share * products


@dataclass(frozen=True)
class _Levels:
    """Whole numbers, which some views and then some factors turn into an operand."""

    source: ir.Value
    views: list[Reindex | Reshape]

    def viewed(self, x: Tensor) -> Tensor:
        for view in reversed(self.views):
            x = prims.bind(view, x)
        return x


@dataclass(frozen=True)
class _Activations(_Levels):
    low: int
    high: int
    step: float


@dataclass(frozen=True)
class _Weights(_Levels):
    values: Array
    steps: Array
    """One for each column."""


def _activations(value: ir.Value, known: KnownValues) -> _Activations | None:
    views, step = [], 1.0
    while (op := PrimOp.defining(value)) and not _is_whole(value, known):
        if isinstance(op.primitive, Reindex | Reshape):
            views.append(op.primitive)
        elif op.name in ("prim.multiply", "prim.divide") and (x := known.scalar(op.operands[1])):
            step = step * x if op.name == "prim.multiply" else step / x
        else:
            return None
        value = op.operands[0]
    low, high = known.range(value)
    if op is None or low < -128 or high > 127 or not math.isfinite(step):
        return None
    return _Activations(value, views, int(low), int(high), step)


def _is_whole(value: ir.Value, known: KnownValues) -> bool:
    """Whether it is rounded, and after that only clamped to whole numbers."""
    while op := PrimOp.defining(value, "prim.minimum", "prim.maximum"):
        bound = known.scalar(op.operands[1])
        if bound is None or not bound.is_integer():
            return False
        value = op.operands[0]
    return PrimOp.defining(value, "prim.round_even") is not None


def _weights(operand: ir.Value, known: KnownValues) -> _Weights | None:
    chain, value = [], operand
    while op := PrimOp.defining(
        value, "prim.reindex", "prim.reshape", "prim.multiply", "prim.divide"
    ):
        chain.append(op)
        value = op.operands[0]
    values = known.evaluate(value)
    steps = np.broadcast_to(np.float32(1), values.shape)
    for op in reversed(chain):
        if isinstance(op.primitive, Reindex | Reshape):
            values = op.primitive.evaluate(op.type, values)
        with np.errstate(all="ignore"):
            steps = op.primitive.evaluate(op.type, steps, *map(known.evaluate, op.operands[1:]))
    if values.size == 0 or not -128 <= values.min() <= values.max() <= 127:
        return None
    levels, row = values.astype(INT8), steps[(0,) * (steps.ndim - 1)]
    if (levels != values).any() or (steps != row).any() or not np.isfinite(row).all():
        return None
    if levels.size // levels.shape[-1] * 255 * 128 > _LARGEST_INT32:
        return None
    views = [op.primitive for op in chain if isinstance(op.primitive, Reindex | Reshape)]
    return _Weights(value, views, levels, row)


@dataclass(frozen=True)
class _Encoding:
    """How the activations are stored."""

    dtype: DType
    offset: int = 0
    small_pairs: bool = False


def _fastest_encoding(
    op: PrimOp, activations: _Activations, weights: _Weights, cpu: Cpu
) -> _Encoding:
    encodings = [_Encoding(INT8), _Encoding(INT16)]
    offset, conv = max(-activations.low, 0), op.primitive
    # Padding holds 0, which would stand for the lowest level.
    if offset == 0 or not (isinstance(conv, Conv) and set(conv.before + conv.after) != {0}):
        largest = (activations.high + offset) * largest_pair(weights.values)
        encodings.append(_Encoding(UINT8, offset, bool(largest <= _LARGEST_INT16)))
    return max(encodings, key=lambda x: integer_kernel(cpu, x.dtype, x.small_pairs).speed)


def largest_pair(levels: Array) -> int:
    """The most that two neighbours along the depth can add up to, if each is taken once or not."""
    ends = levels.shape[-2] // 2 * 2
    sums = levels[..., 0:ends:2, :].astype(INT16) + levels[..., 1:ends:2, :]
    return int(max(np.abs(sums).max(initial=0), levels.max(), -int(levels.min())))


def _integer_product(
    op: PrimOp, activations: _Activations, weights: _Weights, encoding: _Encoding
) -> Tensor:
    count = factors_per_word(encoding.dtype)
    spare = -weights.values.shape[-2] % count
    levels = prims.bitcast(traced(activations.source) + (ROUNDER + encoding.offset), INT32)
    left = activations.viewed(prims.convert(levels, encoding.dtype))
    right = weights.viewed(prims.convert(traced(weights.source), INT32))
    left, right = (
        prims.pad(left, left.rank - 1, 0, spare),
        prims.pad(right, right.rank - 2, 0, spare),
    )
    product: prims.Primitive = prims.IntegerContract(encoding.small_pairs)
    if isinstance(op.primitive, Conv):
        product = prims.IntegerConv(**vars(op.primitive), small_pairs=encoding.small_pairs)
    sums = prims.bind(product, left, _words(right, count))
    if encoding.offset:
        totals = weights.values.reshape(-1, weights.steps.size).sum(0, dtype=INT32)
        sums -= prims.known(totals * encoding.offset, INT32)
    return prims.convert(sums, FLOAT32) * prims.known(weights.steps * activations.step, FLOAT32)


def _words(levels: Tensor, count: int) -> Tensor:
    """Pack so many neighbours along the depth into each int32."""
    axis, bits = levels.rank - 2, 32 // count
    words = None
    for number in range(count):
        factors = prims.take_range(levels, axis, number, levels.shape[axis] // count, step=count)
        shifted = prims.apply("bitwise_and", factors, (1 << bits) - 1)
        shifted = prims.apply("shift_left", shifted, number * bits)
        words = shifted if words is None else words + shifted
    assert words is not None
    return words
