"""The transposed convolution, as plain ones."""

import itertools
from dataclasses import dataclass
from typing import TypeAlias

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.limits import MAX_WINDOW
from paddle_mlir.prims.movement import concatenate, reindex, reshape, transpose, zeros
from paddle_mlir.prims.tracing import Tensor, bind, require
from paddle_mlir.prims.windows import Conv

Steps: TypeAlias = tuple[int, ...]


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
    inputs, outputs, *window = filter.type.static_shape
    steps = (*window, *strides, *dilations)
    require(min(steps) > 0, "windows, strides and dilations must be positive")
    require(max(steps) <= MAX_WINDOW, f"the limit on a window's steps is {MAX_WINDOW:,}")
    batch, height, width, _ = x.shape
    reach = [(n - 1) * d // s for n, s, d in zip(window, strides, dilations, strict=True)]
    tall, wide, depth = height + reach[0], width + reach[1], inputs // groups

    def convolve(down: _Phases, across: _Phases) -> Tensor:
        rows, columns = len(down.places), len(across.places)
        if not (down.lags and across.lags):
            return zeros((batch, tall, rows, wide, columns, groups, outputs), x.dtype)
        taps = (len(down.lags), len(across.lags))
        by_place = reindex(
            filter,
            (*taps, depth, groups, rows, columns, outputs),
            lambda r, c, i, g, p, q, o: (g * depth + i, o, down.tap(r, p), across.tap(c, q)),
        )
        weights = reshape(by_place, (*taps, depth, groups * rows * columns * outputs))
        before = (down.lags[0], across.lags[0])
        after = (reach[0] - down.lags[-1], reach[1] - across.lags[-1])
        conv = Conv(taps, (1, 1), (down.spacing, across.spacing), before, after, groups)
        blocks = bind(conv, x, weights)
        blocks = reshape(blocks, (batch, tall, wide, groups, rows, columns, outputs))
        return transpose(blocks, (0, 1, 4, 2, 5, 3, 6))

    downs, acrosses = map(_phases, window, strides, dilations)
    bands = [concatenate([convolve(down, across) for across in acrosses], 4) for down in downs]
    shape = (batch, tall * strides[0], wide * strides[1], groups * outputs)
    return reshape(concatenate(bands, 2), shape)
