"""Primitives that slide a window over an image. The channels come last."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import Array, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.limits import MAX_WINDOW
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.elementwise import require_full_width
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.reduction import COMBINERS, accumulator, check_combiner, identity
from paddle_mlir.prims.tracing import require, unify

RUNNING_MAXIMUM = "running_maximum"


def spans(window: Shape, dilations: Shape) -> Shape:
    """How many cells a window reaches over along each axis."""
    return tuple((taps - 1) * step + 1 for taps, step in zip(window, dilations, strict=True))


def window_count(padded: Dim, span: Dim, stride: int) -> Dim:
    """How many windows fit along an axis. It is 0 if the first misses by up to a stride."""
    message = f"a window of {span} does not fit a padded size of {padded}"
    require(Condition(padded + stride, ">=", span), message)
    return (padded - span) // stride + 1


def overhang(size: Dim, needed: Dim, stride: int) -> Dim:
    """The padding that lengthens an axis to the size that one window needs.

    It is always less than a stride, provided that the axis is not empty.
    """
    if stride == 1:
        return 0
    if not dims.is_nonnegative(stride - needed):
        needed = dims.minimum(needed, size + stride - 1)
    return dims.maximum(size, needed) - size


@dataclass(frozen=True)
class Sliding(Primitive):
    """The geometry of a window, with one entry per spatial axis in each field."""

    window: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    before: Shape
    after: Shape

    def positions(self, x: TensorType) -> Shape:
        """How many windows fit along each spatial axis."""
        steps = (self.window, self.strides, self.dilations)
        fits = all(len(field) == x.rank - 2 > 0 for field in (*steps, self.before, self.after))
        require(fits, f"the window {list(self.window)} does not suit {x}")
        require(min(map(min, steps)) > 0, "windows, strides and dilations must be positive")
        is_short = max(map(max, steps)) <= max(
            n for n in (MAX_WINDOW, *x.shape) if isinstance(n, int)
        )
        require(is_short, f"the limit on windows, strides and dilations is {MAX_WINDOW:,}")
        padded = map(sum, zip(self.before, x.shape[1:-1], self.after, strict=True))
        return tuple(map(window_count, padded, self.spans, self.strides))

    @property
    def spans(self) -> Shape:
        return spans(self.window, self.dilations)

    def source(self, axis: int, position: Dim, tap: Dim) -> Dim:
        """The input cell under a tap of a window. It may lie in the padding."""
        return position * self.strides[axis] + tap * self.dilations[axis] - self.before[axis]

    def is_padded(self, axis: int) -> bool:
        return (self.before[axis], self.after[axis]) != (0, 0)

    def is_padded_only_if_small(self, axis: int, size: Dim) -> bool:
        """Whether an axis of this dynamic size has padding only when it is under one window."""
        if isinstance(size, int) or self.before[axis] != 0 or self.after[axis] == 0:
            return False
        return self.after[axis] == overhang(size, self.spans[axis], self.strides[axis])

    def taps(
        self, x: Array, result: TensorType, fill: float
    ) -> Iterator[tuple[tuple[int, ...], Array]]:
        """For each tap, the input under it at every position of the window."""
        for tap in np.ndindex(*self.window):
            cells = np.pad(x, [(0, 0), *[(0, 1)] * len(tap), (0, 0)], constant_values=fill)
            for axis, count in enumerate(result.static_shape[1:-1]):
                at = np.array([self.source(axis, each, tap[axis]) for each in range(count)], int)
                cells = cells.take(np.where((at >= 0) & (at < x.shape[axis + 1]), at, -1), axis + 1)
            yield tap, cells


@dataclass(frozen=True)
class Conv(Sliding):
    """Convolve `[batch, *space, in]` with a filter of `[*window, in / groups, out]`."""

    groups: int

    def infer(self, *operands: TensorType) -> TensorType:
        x, weights = operands
        space = self.positions(x)
        require(x.dtype == weights.dtype, f"the input is {x.dtype}, the filter {weights.dtype}")
        require_full_width(x.dtype)
        require(weights.is_static and weights.shape[:-2] == self.window, f"bad filter {weights}")
        depth, outputs = weights.static_shape[-2:]
        divides = self.groups > 0 and outputs % self.groups == 0
        require(divides, f"{outputs} output channels do not split into {self.groups} groups")
        message = f"the input has {x.shape[-1]} channels, the filter takes {depth * self.groups}"
        unify(x.shape[-1:], (depth * self.groups,), message)
        return TensorType((x.shape[0], *space, outputs), x.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        x, weights = operands
        depth, outputs = weights.shape[-2:]
        dtype = accumulator("add", result.dtype, math.prod(self.window) * depth)
        total = np.zeros(result.static_shape, dtype)
        for tap, cells in self.taps(x, result, 0):
            left = cells.reshape(*cells.shape[:-1], self.groups, depth)
            right = weights[tap].reshape(depth, self.groups, outputs // self.groups)
            total += np.einsum("...gi,igo->...go", left, right, dtype=dtype).reshape(total.shape)
        return total.astype(result.dtype, copy=False)


@dataclass(frozen=True)
class ReduceWindow(Sliding):
    """Combine the cells under each window, channel by channel. Padding takes no part.

    The combiner may also be "running_maximum", which is what Paddle's max pooling computes. It
    takes the cells row by row, and keeps its value only if that is greater than the next cell. So
    it starts anew after a NaN, and gives NaN only if that is the window's last cell.
    """

    combiner: str

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        if self.combiner == RUNNING_MAXIMUM:
            require(is_float(x.dtype), f"{RUNNING_MAXIMUM} takes floats, not {x.dtype}")
            require_full_width(x.dtype)
        else:
            check_combiner(self.combiner, x, [])
        space = self.positions(x)
        return TensorType((x.shape[0], *space, x.shape[-1]), x.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        (x,), start = operands, identity(self.combiner, result.dtype)
        dtype = accumulator(self.combiner, result.dtype, math.prod(self.window))
        total = np.full(result.static_shape, start, dtype)
        if self.combiner == RUNNING_MAXIMUM:
            insides = self.taps(np.ones(x.shape, bool), result, False)
            for (_, cells), (_, is_inside) in zip(self.taps(x, result, 0), insides, strict=True):
                total = np.where(is_inside & ~(total > cells), cells, total)
        else:
            for _, cells in self.taps(x, result, start):
                total = COMBINERS[self.combiner](total, cells)
        return total.astype(result.dtype, copy=False)
