"""Pooling."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import is_float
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
    kernel_size: Ints,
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
    if global_pooling or adaptive:
        height, width = (1, 1) if global_pooling else pair("kernel_size", kernel_size)
        out = _adaptive(_adaptive(x, 2, width, is_max), 1, height, is_max)
    else:
        space, window, strides = (
            x.shape[1:3],
            pair("kernel_size", kernel_size),
            pair("strides", strides),
        )
        before, after = margins(space, window, strides, paddings, padding_algorithm)
        if ceil_mode:
            after = tuple(each + stride - 1 for each, stride in zip(after, strides, strict=True))
        after = room_for_one_window(space, window, strides, before, after)
        pool = prims.ReduceWindow(
            window, strides, (1, 1), before, after, "maximum" if is_max else "add"
        )
        out = prims.bind(pool, x)
        if not is_max:
            out = out / prims.convert(_cell_counts(pool, space, out.shape, exclusive), x.dtype)
    # Paddle's maximum starts from the lowest finite float.
    return from_channels_last(
        prims.maximum(out, np.finfo(x.dtype).min) if is_max else out, data_format
    )


def _cell_counts(pool: prims.ReduceWindow, space: Shape, shape: Shape, exclusive: bool) -> Tensor:
    """What each window's sum is divided by."""
    plane = (*shape[1:3], 1)
    count: Dim = 1
    for axis, position in enumerate(dims.indices(plane[:2])):
        start, taps = pool.source(axis, position, 0), pool.window[axis]
        if not pool.is_padded(axis):
            count *= taps
        elif exclusive:
            count *= dims.maximum(
                dims.minimum(start + taps, space[axis]) - dims.maximum(start, 0), 0
            )
        else:
            # Padding counts, but at the far end only as much of it as there is at the near end.
            count *= dims.maximum(dims.minimum(taps, space[axis] + pool.before[axis] - start), 1)
    return prims.iota(plane, count)


def _adaptive(x: Tensor, axis: int, count: int, is_max: bool) -> Tensor:
    """Pool one axis to `count` cells. Cell i spans floor(i*n/count) to ceil((i+1)*n/count)."""
    size = x.shape[axis]
    require(Condition(size, ">=", 1), f"cannot pool the empty image {x.type}")
    if count == 1:
        return prims.reduce("maximum", x, [axis]) if is_max else average(x, (axis,))

    def start(cell: Dim) -> Dim:
        return cell * size // count

    def length(cell: Dim) -> Dim:
        return dims.ceil_divide((cell + 1) * size, count) - start(cell)

    # Cells shorter than the longest repeat their last element.
    longest = size // count + (0 if size % count == 0 else 2)
    cells = prims.reindex(
        x,
        (*x.shape[:axis], count, longest, *x.shape[axis + 1 :]),
        lambda *at: (
            *at[:axis],
            start(at[axis]) + dims.minimum(at[axis + 1], length(at[axis]) - 1),
            *at[axis + 2 :],
        ),
    )
    if is_max:
        return drop_axes(prims.reduce("maximum", cells, [axis + 1]), (axis + 1,))
    trailing = (1,) * (x.rank - axis - 1)
    cell, tap = dims.indices((count, longest))
    lengths = prims.iota((count, 1, *trailing), length(cell))
    is_inside = prims.iota((count, longest, *trailing), length(cell) - tap) > 0
    sums = prims.reduce("add", prims.select(is_inside, cells, 0), [axis + 1])
    return drop_axes(sums / prims.convert(lengths, x.dtype), (axis + 1,))
