"""The transposed convolution, as plain ones."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.core.limits import MAX_WINDOW
from paddle_mlir.prims.movement import (
    concatenate,
    pad,
    reindex,
    reshape,
    take_range,
    transpose,
    zeros,
)
from paddle_mlir.prims.patches import convolve
from paddle_mlir.prims.tracing import Tensor, bind, require
from paddle_mlir.prims.windows import Conv, spans

Steps: TypeAlias = tuple[int, ...]
T = TypeVar("T")


@dataclass(frozen=True)
class _Phases:
    """Along one axis, neighbouring places in a block that draw on the same input pixels.

    Input pixel `i` reaches output pixel `i * stride + tap * dilation`. So the block of outputs
    that starts at `b * stride` draws on the input pixels `b - lag`, for some evenly spaced lags.
    """

    places: range
    lags: tuple[int, ...]
    """From the greatest down. A place that no tap reaches has none."""
    stride: int
    dilation: int

    @property
    def spacing(self) -> int:
        return self.lags[0] - self.lags[1] if len(self.lags) > 1 else 1

    def tap(self, number: Dim, place: Dim) -> Dim:
        """The filter's tap for one of the lags and one of the places."""
        lag = self.lags[0] - number * self.spacing
        return (lag * self.stride + self.places.start + place) // self.dilation


def _phases(window: int, stride: int, dilation: int) -> list[_Phases]:
    lags: list[list[int]] = [[] for _ in range(stride)]
    for tap in reversed(range(window)):
        lag, place = divmod(tap * dilation, stride)
        lags[place].append(lag)
    runs = []
    for shared, group in itertools.groupby(range(stride), key=lags.__getitem__):
        places = list(group)
        runs.append(_Phases(range(places[0], places[-1] + 1), tuple(shared), stride, dilation))
    return runs


def transposed_conv(
    x: Tensor, filter: Tensor, strides: Steps, dilations: Steps, groups: int
) -> Tensor:
    """The whole transposed convolution, with nothing cropped. The filter is `[in, out, *window]`.

    Each input pixel owns a block of `strides` output pixels. A plain convolution computes several
    places in the block as extra channels; one does them all if the strides divide the window. No
    zero is put between the pixels or into the filter, where it would cost time and spread a NaN.
    """
    if not filter.type.is_static or 0 in filter.shape[:2]:
        return _with_zeros_between(x, filter, strides, dilations, groups)
    inputs, outputs, *window = filter.type.static_shape
    steps = (*window, *strides, *dilations)
    require(min(steps) > 0, "windows, strides and dilations must be positive")
    require(max(steps) <= MAX_WINDOW, f"the limit on a window's steps is {MAX_WINDOW:,}")
    (batch, *space, _), rank, depth = x.shape, len(window), inputs // groups
    reach = [(n - 1) * d // s for n, s, d in zip(window, strides, dilations, strict=True)]
    blocks = [size + extra for size, extra in zip(space, reach, strict=True)]

    def some_places(phases: list[_Phases]) -> Tensor:
        """It has an axis of blocks and one of places for each spatial axis."""
        places = [len(each.places) for each in phases]
        if not all(each.lags for each in phases):
            return zeros((batch, *_interleaved(blocks, places), groups, outputs), x.dtype)
        taps = tuple(len(each.lags) for each in phases)

        def source(*at: Dim) -> Index:
            channel, group, *place, output = at[rank:]
            return (group * depth + channel, output, *map(_Phases.tap, phases, at, place))

        by_place = reindex(filter, (*taps, depth, groups, *places, outputs), source)
        weights = reshape(by_place, (*taps, depth, groups * math.prod(places) * outputs))
        before = tuple(each.lags[0] for each in phases)
        after = tuple(extra - each.lags[-1] for extra, each in zip(reach, phases, strict=True))
        spacings = tuple(each.spacing for each in phases)
        out = bind(Conv(taps, (1,) * rank, spacings, before, after, groups), x, weights)
        out = reshape(out, (batch, *blocks, groups, *places, outputs))
        order = _interleaved(range(1, rank + 1), range(rank + 2, 2 * rank + 2))
        return transpose(out, (0, *order, rank + 1, 2 * rank + 2))

    def joined(chosen: list[_Phases]) -> Tensor:
        """All the phases of the remaining axes, with these for the first ones."""
        axis = len(chosen)
        if axis == rank:
            return some_places(chosen)
        phases = _phases(window[axis], strides[axis], dilations[axis])
        return concatenate([joined([*chosen, each]) for each in phases], 2 * axis + 2)

    sizes = [count * stride for count, stride in zip(blocks, strides, strict=True)]
    return reshape(joined([]), (batch, *sizes, groups * outputs))


def _with_zeros_between(
    x: Tensor, filter: Tensor, strides: Steps, dilations: Steps, groups: int
) -> Tensor:
    """The same for a filter of any shape, whose phases cannot be listed when compiling."""
    for axis, stride in enumerate(strides, 1):
        x = spaced(x, axis, stride)
    weights = reversed_filter(transpose(filter, (*range(2, filter.rank), 1, 0)), groups)
    margins = tuple(span - 1 for span in spans(filter.shape[2:], dilations))
    return convolve(x, weights, (1,) * len(strides), dilations, margins, margins, groups)


def spaced(x: Tensor, axis: int, step: int) -> Tensor:
    """With `step - 1` zeros between its elements along an axis."""
    if step == 1:
        return x
    leading, size, trailing = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    cells = pad(reshape(x, (*leading, size, 1, *trailing)), axis + 1, 0, step - 1)
    whole = reshape(cells, (*leading, size * step, *trailing))
    return take_range(whole, axis, 0, dims.maximum((size - 1) * step + 1, 0))


def reversed_filter(weights: Tensor, groups: int) -> Tensor:
    """A filter of `Conv` that runs the other way: in space, and from its outputs to its inputs."""
    *window, depth, outputs = weights.shape
    columns = outputs // groups

    def source(*at: Dim) -> Index:
        *taps, column, group, channel = at
        flipped = (size - 1 - tap for size, tap in zip(window, taps, strict=True))
        return (*flipped, channel, group * columns + column)

    turned = reindex(weights, (*window, columns, groups, depth), source)
    return reshape(turned, (*window, columns, groups * depth))


def _interleaved(first: Iterable[T], second: Iterable[T]) -> list[T]:
    return [item for pair in zip(first, second, strict=True) for item in pair]
