"""Pooling over the whole pixels in the bins of boxes."""

from dataclasses import dataclass

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, INT64, is_float, lowest
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.boxes import rounded
from paddle_mlir.ops.images import from_channels_last, per_axis, to_channels_last
from paddle_mlir.ops.ragged import grid_cells, images_of
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

Edges = tuple[Tensor, Tensor]
"""Along one axis, the first cell of each bin and the one after its last, as `[box, bin]`."""


@dataclass(frozen=True)
class _Bins:
    """The pixels of all bins in one list, which wastes no work on padding the small ones."""

    areas: Tensor
    """The number of pixels in each bin."""
    bin: Tensor
    image: Tensor
    place: Tensor
    """These three are by pixel. The place counts within the image."""

    @staticmethod
    def of(x: Tensor, boxes_num: Tensor | None, down: Edges, across: Edges) -> "_Bins":
        (batch, height, width, _), (count, rows) = x.shape, down[0].shape
        shape = (count, rows, across[0].shape[1])

        def by_bin(edge: Tensor, axis: int, size: Dim) -> Tensor:
            inside = prims.clamp(prims.convert(edge, INT64), 0, size)
            spread = prims.reindex(inside, shape, lambda *at: (at[0], at[axis]))
            return prims.reshape(spread, (dims.product(shape),))

        top, bottom = (by_bin(edge, 1, height) for edge in down)
        left, right = (by_bin(edge, 2, width) for edge in across)
        heights, widths = prims.maximum(bottom - top, 0), prims.maximum(right - left, 0)
        bin, row, column = grid_cells(heights, widths)
        box = prims.apply("floor_divide", bin, shape[1] * shape[2])
        image = prims.gather(images_of(boxes_num, count, batch), box, 0)
        place = prims.gather(top * width + left, bin, 0) + row * width + column
        return _Bins(heights * widths, bin, image, place)


def _column(boxes: Tensor, number: int) -> Tensor:
    prims.unify((boxes.rank, *boxes.shape[1:]), (2, 4), f"{boxes.type} is not a list of boxes")
    return prims.take_range(boxes, 1, number, 1)


def _product(a: Tensor, b: prims.Operand) -> Tensor:
    """It is stored, as a fused multiply-add could move a bin's edge to the next pixel."""
    return prims.materialize(a * b)


def _offsets(length: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Where each of so many equal bins starts and ends, counted from the start of its box."""
    numbers = prims.iota((count,), dims.indices((count,))[0], length.dtype)
    return _product(length / count, numbers), _product(length / count, numbers + 1)


def _ceil(x: Tensor) -> Tensor:
    return -prims.floor(-x)


def _column_of(values: Tensor) -> Tensor:
    return prims.reshape(values, (*values.shape, 1))


def _as_images(by_bin: Tensor, count: Dim, bins: Ints) -> Tensor:
    return from_channels_last(prims.reshape(by_bin, (count, *bins, by_bin.shape[1])), "NCHW")


@op
def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
) -> tuple[Tensor, Tensor]:
    x, grid = (
        to_channels_last(x, "NCHW"),
        per_axis("the pooled size", (pooled_height, pooled_width)),
    )
    boxes = boxes if is_float(boxes.dtype) else prims.convert(boxes, FLOAT32)
    corners = prims.convert(rounded(_product(boxes, spatial_scale)), FLOAT32)

    def edges(column: int, count: int) -> Edges:
        first, last = _column(corners, column), _column(corners, column + 2)
        start, end = _offsets(prims.maximum(last - first + 1, 1), count)
        return first + prims.floor(start), first + _ceil(end)

    bins = _Bins.of(x, boxes_num, edges(1, pooled_height), edges(0, pooled_width))
    batch, height, width, channels = x.shape
    pixels = prims.reshape(x, (batch * height * width, channels))
    shape = (*bins.areas.shape, channels)
    # Paddle takes only what is greater than the best so far, and so skips NaN.
    least = lowest(x.dtype) if is_float(x.dtype) else -np.iinfo(x.dtype).max

    def cells() -> Tensor:
        read = prims.gather(pixels, bins.image * (height * width) + bins.place, 0)
        return prims.select(read > least, read, least)

    start = prims.broadcast_to(prims.known(least, x.dtype), shape)
    best = prims.scatter("maximum", start, bins.bin, cells(), 0)
    is_best = prims.equal(cells(), prims.gather(best, bins.bin, 0))
    places = prims.select(is_best, _column_of(bins.place), height * width)
    start = prims.broadcast_to(prims.scalar(height * width, INT64), shape)
    arg_max = prims.select(best > least, prims.scatter("minimum", start, bins.bin, places, 0), -1)
    out = prims.select(_column_of(bins.areas) > 0, best, 0)
    return _as_images(out, boxes.shape[0], grid), _as_images(arg_max, boxes.shape[0], grid)


@op
def roi_pool_grad(
    x: Tensor, boxes: Tensor, boxes_num: Tensor | None, arg_max: Tensor, out_grad: Tensor
) -> Tensor:
    require(x.rank == arg_max.rank == 4, f"{arg_max.type} has no places in {x.type}")
    (batch, channels, height, width), count = x.shape, arg_max.shape[0]
    image = prims.reshape(images_of(boxes_num, count, batch), (count, 1, 1, 1))
    channel = prims.iota((channels, 1, 1), dims.indices((channels,))[0])
    places = (image * channels + channel) * (height * width) + prims.maximum(arg_max, 0)
    grad = prims.select(arg_max < 0, 0, out_grad)
    blank = prims.zeros((x.type.size,), grad.dtype)
    return prims.reshape(prims.scatter("add", blank, places, grad, 0), x.shape)


@op
def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor | None,
    *,
    pooled_height: int,
    pooled_width: int,
    output_channels: int,
    spatial_scale: float,
) -> Tensor:
    """Each bin averages channels of its own."""
    x, grid = (
        to_channels_last(x, "NCHW"),
        per_axis("the pooled size", (pooled_height, pooled_width)),
    )
    (batch, height, width, channels), per_box = x.shape, pooled_height * pooled_width
    message = f"{channels} channels are not {output_channels} for each of {per_box} bins"
    prims.unify((channels,), (output_channels * per_box,), message)
    corners = rounded(boxes)

    def edges(column: int, count: int) -> Edges:
        first = _product(_column(corners, column), spatial_scale)
        last = _product(_column(corners, column + 2) + 1, spatial_scale)
        start, end = _offsets(prims.maximum(last - first, 0.1), count)
        return prims.floor(first + start), _ceil(first + end)

    bins = _Bins.of(x, boxes_num, edges(1, pooled_height), edges(0, pooled_width))
    pixels = prims.reshape(x, (batch * height * width, output_channels, per_box))
    table = prims.transpose(pixels, (0, 2, 1))
    table = prims.reshape(table, (batch * height * width * per_box, output_channels))
    own = bins.bin - prims.apply("floor_divide", bins.bin, per_box) * per_box
    cells = prims.gather(table, (bins.image * (height * width) + bins.place) * per_box + own, 0)
    blank = prims.zeros((*bins.areas.shape, output_channels), x.dtype)
    sums = prims.scatter("add", blank, bins.bin, cells, 0)
    areas = prims.convert(prims.maximum(_column_of(bins.areas), 1), x.dtype)
    return _as_images(sums / areas, boxes.shape[0], grid)
