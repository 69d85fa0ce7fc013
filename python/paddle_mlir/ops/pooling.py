"""Pooling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import INT32, is_float, lowest
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, one_of
from paddle_mlir.ops.images import (
    from_channels_last,
    margins,
    pair,
    room_for_one_window,
    to_channels_last,
)
from paddle_mlir.ops.indexing import put_along_axis
from paddle_mlir.ops.manipulation import drop_axes, flatten
from paddle_mlir.ops.reduction import average
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.windows import RUNNING_MAXIMUM


@op(
    defaults={
        "paddings": [0, 0],
        "ceil_mode": False,
        "exclusive": True,
        "data_format": "NCHW",
        "global_pooling": False,
        "adaptive": False,
        "padding_algorithm": "EXPLICIT",
    }
)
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
    require(is_float(x.dtype), f"pooling takes floats, not {x.dtype}")
    is_max = one_of("pooling_type", pooling_type, "max", "avg") == "max"
    space, cells = x.shape[1:3], (1, 1) if global_pooling else kernel_size
    if global_pooling and adaptive:
        # Paddle makes the window the whole image, and then takes it for the size of the result.
        cells, global_pooling = space, False
    require(len(cells) == 2, message := "kernel_size must be two positive numbers")
    for count in cells:
        require(Condition(count, ">=", 1), message)
    if global_pooling and is_max:
        out = _global_running_maximum(x)
    elif (global_pooling or adaptive) and not is_max:
        # One axis at a time: the rows then spread over the threads, and long sums lose less.
        out = _adaptive_average(_adaptive_average(x, 2, cells[1]), 1, cells[0])
    else:
        window, strides = tuple(n for n in cells if isinstance(n, int)), pair("strides", strides)
        if window != cells:
            raise UnsupportedError("only an adaptive average can have a dynamic kernel_size")
        before, after = margins(space, window, strides, paddings, padding_algorithm)
        if adaptive:
            # Paddle takes the size of an adaptive maximum from the window, but slides it unpadded.
            before = (0, 0)
            reach = [(taps - 1) * step + taps for taps, step in zip(window, strides, strict=True)]
            after = tuple(end - size for end, size in zip(reach, space, strict=True))
        elif ceil_mode:
            after = tuple(each + stride - 1 for each, stride in zip(after, strides, strict=True))
        after = room_for_one_window(space, window, strides, before, after)
        combiner = RUNNING_MAXIMUM if is_max else "add"
        pool = prims.ReduceWindow(window, strides, (1, 1), before, after, combiner)
        out = prims.bind(pool, x)
        if not is_max:
            out = out / prims.iota(
                out.shape, _cell_count(pool, space, out.shape, exclusive), x.dtype
            )
    if is_max:
        out = prims.maximum(out, lowest(x.dtype))  # Paddle does not start at -inf.
    return from_channels_last(out, data_format)


def _global_running_maximum(x: Tensor) -> Tensor:
    """The maximum of the pixels after the last NaN, or NaN if there are none. See ReduceWindow."""

    def greatest(image: Tensor) -> Tensor:
        return prims.reduce("maximum", prims.reduce("maximum", image, [2]), [1])

    _, height, width, _ = x.shape
    _, row, column, _ = dims.indices(x.shape)
    places = prims.iota(x.shape, row * width + column)
    last_nan = greatest(prims.select(prims.equal(x, x), -1, places))
    # A NaN in the last pixel stays.
    first = prims.minimum(last_nan + 1, height * width - 1)
    return greatest(prims.select(places >= first, x, -np.inf))


def _cell_count(pool: prims.ReduceWindow, space: Shape, shape: Shape, exclusive: bool) -> Dim:
    """What each window's sum is divided by. As in Paddle, it is not positive past the image."""
    count: Dim = 1
    for axis, position in enumerate(dims.indices(shape)[1:3]):
        start, taps = pool.source(axis, position, 0), pool.window[axis]
        if not pool.is_padded(axis):
            count *= taps
        elif exclusive:
            count *= dims.minimum(start + taps, space[axis]) - dims.maximum(start, 0)
        else:
            # Padding counts, but at the far end only as much of it as there is at the near end.
            count *= dims.minimum(taps, space[axis] + pool.before[axis] - start)
    return count


def _adaptive_average(x: Tensor, axis: int, count: Dim) -> Tensor:
    """Pool one axis to `count` cells."""
    require(Condition(x.shape[axis], ">=", 1), f"cannot pool the empty image {x.type}")
    if count == 1:
        return average(x, (axis,))
    windows = _Windows.adaptive(x.shape[axis], count)

    def source(*at: Dim) -> Index:
        return (*at[:axis], windows.source(*at[axis : axis + 2]), *at[axis + 2 :])

    cells = prims.reindex(x, (*x.shape[:axis], count, windows.taps, *x.shape[axis + 1 :]), source)
    trailing = (1,) * (x.rank - axis - 1)
    cell, tap = dims.indices((count, windows.taps))
    start, end = windows.span(cell)
    lengths = prims.iota((count, 1, *trailing), end - start, x.dtype)
    is_inside = prims.iota((count, windows.taps, *trailing), end - start - tap) > 0
    sums = prims.reduce("add", prims.select(is_inside, cells, 0), [axis + 1])
    return drop_axes(sums / lengths, (axis + 1,))


@dataclass(frozen=True)
class _Windows:
    """Along one axis: how many there are, the most taps of any, and where each starts and ends."""

    count: Dim
    taps: Dim
    span: Callable[[Dim], tuple[Dim, Dim]]

    def source(self, window: Dim, tap: Dim) -> Dim:
        """A short window repeats its last element."""
        start, end = self.span(window)
        return dims.minimum(start + tap, end - 1)

    @staticmethod
    def adaptive(size: Dim, count: Dim) -> "_Windows":
        taps = size // count + (0 if size % count == 0 else 2)
        return _Windows(
            count, taps, lambda n: (n * size // count, dims.ceil_divide((n + 1) * size, count))
        )

    @staticmethod
    def sliding(size: Dim, taps: int, stride: int, margin: int, ceil_mode: bool) -> "_Windows":
        def span(n: Dim) -> tuple[Dim, Dim]:
            start = n * stride - margin
            return dims.maximum(start, 0), dims.minimum(start + taps, size)

        require(0 <= margin < taps, f"a padding of {margin} does not suit a window of {taps}")
        require(Condition(size + 2 * margin, ">=", taps), f"a window of {taps} does not fit")
        last = (size + 2 * margin - taps + ceil_mode * (stride - 1)) // stride
        require(Condition(size, ">=", span(last)[0] + 1), "the last window lies outside the image")
        return _Windows(last + 1, taps, span)


@op
def max_pool2d_with_index(
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool,
) -> tuple[Tensor, Tensor]:
    x = to_channels_last(x, "NCHW")
    (batch, *space, depth), window = x.shape, pair("kernel_size", kernel_size)
    require(Condition(dims.product(space), ">=", 1), "cannot pool an empty image")
    if adaptive and global_pooling:
        raise UnsupportedError("it cannot be both adaptive and global")
    if adaptive or global_pooling:
        down, across = map(_Windows.adaptive, space, window if adaptive else (1, 1))
    else:
        require(len(paddings) == 2, f"paddings {list(paddings)} must be 2 numbers")
        steps = pair("strides", strides)
        down, across = map(_Windows.sliding, space, window, steps, paddings, [ceil_mode] * 2)
    shape = (batch, down.count, across.count, down.taps, across.taps, depth)
    n, p, q, i, j, c = dims.indices(shape)
    row, column = down.source(p, i), across.source(q, j)
    cells = prims.reindex(x, shape, lambda *_: (n, row, column, c))
    # Paddle starts from the lowest number and the index -1, and takes only what is greater.
    start = lowest(x.dtype)
    cells = prims.select(cells > start, cells, start)
    best = prims.reduce("maximum", cells, (3, 4))
    # Of equals, the first wins.
    places = prims.iota(shape, row * space[1] + column, INT32)
    mask = prims.reduce("minimum", prims.select(cells < best, 2**31 - 1, places), (3, 4))
    mask = prims.select(best > start, mask, -1)
    out, mask = (from_channels_last(drop_axes(each, (3, 4)), "NCHW") for each in (best, mask))
    return out, mask


@op
def max_pool2d_with_index_grad(x: Tensor, mask: Tensor, out_grad: Tensor) -> Tensor:
    require(x.rank == mask.rank == out_grad.rank == 4, "the operands must have 4 axes")
    flat, mask, grad = (flatten(each, start_axis=2, stop_axis=3) for each in (x, mask, out_grad))
    blank = prims.zeros(flat.shape, grad.dtype)
    grad = prims.select(mask < 0, 0, grad)  # No cell of such a window was chosen.
    sums = put_along_axis(blank, mask, grad, axis=2, reduce="add", include_self=True)
    return prims.reshape(sums, x.shape)
