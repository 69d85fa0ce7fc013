"""Pooling."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import is_float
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
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.reduction import average
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


@op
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
        out = prims.reduce("maximum", prims.reduce("maximum", x, [2]), [1])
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
        combiner = "maximum" if is_max else "add"
        pool = prims.ReduceWindow(window, strides, (1, 1), before, after, combiner)
        out = prims.bind(pool, x)
        if not is_max:
            out = out / prims.iota(
                out.shape, _cell_count(pool, space, out.shape, exclusive), x.dtype
            )
    if is_max:
        out = prims.maximum(out, float(np.finfo(x.dtype).min))  # Paddle does not start at -inf.
    return from_channels_last(out, data_format)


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
    """Pool one axis to `count` cells. Cell i spans floor(i*n/count) to ceil((i+1)*n/count)."""
    size = x.shape[axis]
    require(Condition(size, ">=", 1), f"cannot pool the empty image {x.type}")
    if count == 1:
        return average(x, (axis,))

    def start(cell: Dim) -> Dim:
        return cell * size // count

    def length(cell: Dim) -> Dim:
        return dims.ceil_divide((cell + 1) * size, count) - start(cell)

    def source(*at: Dim) -> Index:
        # A cell that is shorter than the longest repeats its last element, which is masked below.
        cell, tap = at[axis : axis + 2]
        return (*at[:axis], start(cell) + dims.minimum(tap, length(cell) - 1), *at[axis + 2 :])

    longest = size // count + (0 if size % count == 0 else 2)
    cells = prims.reindex(x, (*x.shape[:axis], count, longest, *x.shape[axis + 1 :]), source)
    trailing = (1,) * (x.rank - axis - 1)
    cell, tap = dims.indices((count, longest))
    lengths = prims.iota((count, 1, *trailing), length(cell), x.dtype)
    is_inside = prims.iota((count, longest, *trailing), length(cell) - tap) > 0
    sums = prims.reduce("add", prims.select(is_inside, cells, 0), [axis + 1])
    return drop_axes(sums / lengths, (axis + 1,))
