"""Pooling of images and of volumes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import FLOAT32, is_float, lowest
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, normalize_axis, one_of
from paddle_mlir.ops.images import (
    check_positive,
    from_channels_last,
    margins,
    per_axis,
    room_for_one_window,
    to_channels_last,
)
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.pooling_windows import Cells, Windows, tap_axes
from paddle_mlir.ops.reduction import average
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Operand, Tensor, require
from paddle_mlir.prims.windows import RUNNING_MAXIMUM

# Paddle starts each maximum here and not at -inf, whatever the dtype.
LOWEST = lowest(FLOAT32)

_DEFAULTS = {
    "ceil_mode": False,
    "exclusive": True,
    "global_pooling": False,
    "adaptive": False,
    "padding_algorithm": "EXPLICIT",
}


@op(defaults={**_DEFAULTS, "paddings": [0, 0], "data_format": "NCHW"})
def pool2d(
    x: Tensor,
    kernel_size: Shape,
    *,
    strides: Ints,
    paddings: Ints,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
) -> Tensor:
    x = to_channels_last(x, data_format)
    pooling = _Pooling(
        kernel_size, strides, paddings, padding_algorithm, ceil_mode, global_pooling, adaptive
    )
    if one_of("pooling_type", pooling_type, "max", "avg") == "max":
        return from_channels_last(pooling.maxima(x), data_format)
    return from_channels_last(pooling.averages(x, exclusive), data_format)


@op(defaults={**_DEFAULTS, "paddings": [0, 0, 0], "data_format": "NCDHW"})
def pool3d(
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
) -> Tensor:
    x = to_channels_last(x, data_format, rank=3)
    pooling = _Pooling(
        kernel_size, strides, paddings, padding_algorithm, ceil_mode, global_pooling, adaptive
    )
    if one_of("pooling_type", pooling_type, "max", "avg") == "max":
        return from_channels_last(pooling.maxima(x), data_format)
    # Paddle's average of an empty volume is 0, where that of an empty image is NaN.
    is_zero = 0 in x.shape and not adaptive
    out = pooling.sums(x) if is_zero else pooling.averages(x, exclusive)
    return from_channels_last(out, data_format)


@op
def lp_pool2d(
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
    norm_type: float,
) -> Tensor:
    x = to_channels_last(x, data_format)
    pooling = _Pooling(
        kernel_size, strides, paddings, padding_algorithm, ceil_mode, global_pooling, adaptive
    )
    # Paddle takes any other name, the empty default too, for "lp".
    if pooling_type == "max" or norm_type == np.inf:
        out = pooling.maxima(x)
    elif pooling_type == "avg":
        out = pooling.averages(x, exclusive)
    else:
        require(norm_type != 0, "norm_type must not be 0")
        sums = pooling.sums(prims.apply("power", x, norm_type))
        out = prims.apply("power", sums, 1 / norm_type)
    return from_channels_last(out, data_format)


@dataclass(frozen=True)
class _Pooling:
    """The attributes that say where the windows lie. Its methods take channels-last tensors."""

    kernel_size: Shape
    strides: Ints
    paddings: Ints
    padding_algorithm: str
    ceil_mode: bool
    is_global: bool
    is_adaptive: bool

    def maxima(self, x: Tensor) -> Tensor:
        if 0 in x.shape[1:-1]:
            return self.sums(x)
        window = self._checked_size(x)
        if self.is_global and not self.is_adaptive:
            space = x.shape[1:-1]
            places = prims.iota(x.shape, dims.ravel(dims.indices(x.shape)[1:-1], space))
            out = _running_maximum(x, places, dims.product(space) - 1, range(1, x.rank - 1))
        elif pool := self._primitive(x, RUNNING_MAXIMUM):
            out = prims.bind(pool, x)
        else:
            _require_cells(x)
            cells = Cells.of(x, self._sliding_windows(x, window))
            places = prims.iota(cells.values.shape, dims.ravel(cells.position, x.shape[1:-1]))
            axes = tap_axes(places)
            last = prims.reduce("maximum", places, axes)
            best = _running_maximum(cells.values, places, last, axes)
            out = drop_axes(prims.select(cells.is_covered, best, LOWEST), axes)
        return prims.maximum(out, LOWEST)

    def sums(self, x: Tensor) -> Tensor:
        size = self._checked_size(x)
        if self.is_global or self.is_adaptive:
            if 0 in x.shape[1:-1]:
                return prims.zeros((x.shape[0], *size, x.shape[-1]), x.dtype)
            _require_cells(x)
            windows = list(map(Windows.adaptive, x.shape[1:-1], size))
        elif pool := self._primitive(x, "add"):
            return prims.bind(pool, x)
        else:
            _require_cells(x)
            windows = self._sliding_windows(x, size)
        for axis in reversed(range(1, x.rank - 1)):
            x = drop_axes(_sums_along(x, axis, windows[axis - 1]), (axis + 1,))
        return x

    def averages(self, x: Tensor, exclusive: bool) -> Tensor:
        if 0 in x.shape[1:-1]:
            return self.sums(x) + np.nan
        size = self._checked_size(x)
        if self.is_global or self.is_adaptive:
            _require_cells(x)
            # One axis at a time: the rows then spread over the threads, and long sums lose less.
            for axis in reversed(range(1, x.rank - 1)):
                x = _adaptive_average(x, axis, size[axis - 1])
            return x
        sums = self.sums(x)
        return sums / prims.iota(sums.shape, self._cell_count(x, sums.shape, exclusive), x.dtype)

    def _checked_size(self, x: Tensor) -> Shape:
        """That of the result if the pooling is adaptive or global, and else that of the window."""
        require(is_float(x.dtype), f"pooling takes floats, not {x.dtype}")
        space = x.shape[1:-1]
        if self.is_global:
            # Paddle makes the window the whole image, and then may take it for the result's size.
            return space if self.is_adaptive else (1,) * len(space)
        check_positive("kernel_size", self.kernel_size, len(space))
        return self.kernel_size

    def _margins(self, x: Tensor, window: Shape) -> tuple[Shape, Shape]:
        space = x.shape[1:-1]
        strides = per_axis("strides", self.strides, len(space))
        if self.is_adaptive:
            # Paddle takes the size of an adaptive maximum from the window, but slides it unpadded.
            reach = [(taps - 1) * step + taps for taps, step in zip(window, strides, strict=True)]
            after = tuple(end - size for end, size in zip(reach, space, strict=True))
            return (0,) * len(space), after
        before, after = margins(space, window, strides, self.paddings, self.padding_algorithm)
        if self.ceil_mode:
            after = tuple(each + stride - 1 for each, stride in zip(after, strides, strict=True))
        return before, room_for_one_window(space, window, strides, before, after)

    def _primitive(self, x: Tensor, combiner: str) -> prims.ReduceWindow | None:
        """There is none for a window of dynamic size."""
        size = self._checked_size(x)
        window = tuple(taps for taps in size if isinstance(taps, int))
        if window != size:
            return None
        dilations = (1,) * len(window)
        return prims.ReduceWindow(
            window, self.strides, dilations, *self._margins(x, window), combiner
        )

    def _sliding_windows(self, x: Tensor, window: Shape) -> list[Windows]:
        before, after = self._margins(x, window)
        return list(map(Windows.sliding, x.shape[1:-1], window, self.strides, before, after))

    def _cell_count(self, x: Tensor, shape: Shape, exclusive: bool) -> Dim:
        """What each window's sum is divided by. As in Paddle, it is not positive past the image."""
        before, after = self._margins(x, self.kernel_size)
        count: Dim = 1
        for axis, position in enumerate(dims.indices(shape)[1:-1]):
            size, taps = x.shape[axis + 1], self.kernel_size[axis]
            start = position * self.strides[axis] - before[axis]
            if (before[axis], after[axis]) == (0, 0):
                count *= taps
            elif exclusive:
                count *= dims.minimum(start + taps, size) - dims.maximum(start, 0)
            else:
                # Padding counts, but at the far end only as much of it as there is at the near end.
                count *= dims.minimum(taps, size + before[axis] - start)
        return count


def _require_cells(x: Tensor) -> None:
    for size in x.shape[1:-1]:
        require(Condition(size, ">=", 1), f"cannot pool the empty image {x.type}")


def _running_maximum(x: Tensor, places: Tensor, last: Operand, axes: Sequence[int]) -> Tensor:
    """The maximum of the cells after the last NaN, or NaN if there are none. See ReduceWindow.

    `places` gives their order, which ends at `last`.
    """

    def greatest(values: Tensor) -> Tensor:
        for axis in reversed(axes):
            values = prims.reduce("maximum", values, [axis])
        return values

    last_nan = greatest(prims.select(prims.equal(x, x), -1, places))
    # A NaN in the last cell stays.
    first = prims.minimum(last_nan + 1, last)
    return greatest(prims.select(places >= first, x, -np.inf))


def _sums_along(x: Tensor, axis: int, windows: Windows) -> Tensor:
    """An axis of size 1 follows that of the windows."""

    def source(*at: Dim) -> Index:
        return (*at[:axis], windows.source(*at[axis : axis + 2]), *at[axis + 2 :])

    grid = (windows.count, windows.taps)
    cells = prims.reindex(x, (*x.shape[:axis], *grid, *x.shape[axis + 1 :]), source)
    window, tap = dims.indices(grid)
    trailing = (1,) * (x.rank - axis - 1)
    is_inside = prims.iota((*grid, *trailing), windows.length(window) - tap) > 0
    return prims.reduce("add", prims.select(is_inside, cells, 0), [axis + 1])


def _adaptive_average(x: Tensor, axis: int, count: Dim) -> Tensor:
    """Pool one axis to `count` cells."""
    if count == 1:
        return average(x, (axis,))
    windows = Windows.adaptive(x.shape[axis], count)
    shape = (count, *[1] * (x.rank - axis))
    lengths = prims.iota(shape, windows.length(dims.indices(shape)[0]), x.dtype)
    return drop_axes(_sums_along(x, axis, windows) / lengths, (axis + 1,))


@op
def maxout(x: Tensor, *, groups: int, axis: int) -> Tensor:
    require(x.rank == 4, f"the input must have 4 axes, not {x.type}")
    axis = normalize_axis(axis, x.rank)
    require(axis in (1, 3), "the channels must be the second axis or the last")
    message = f"{x.shape[axis]} channels do not split into groups of {groups}"
    require(groups > 0 and Condition(x.shape[axis] % groups, "==", 0), message)
    shape = (*x.shape[:axis], x.shape[axis] // groups, groups, *x.shape[axis + 1 :])
    places = prims.iota(shape, dims.indices(shape)[axis + 1])
    best = _running_maximum(prims.reshape(x, shape), places, groups - 1, [axis + 1])
    return prims.maximum(drop_axes(best, (axis + 1,)), LOWEST)
