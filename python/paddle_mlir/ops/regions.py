"""Pooling and convolution that read an image between its pixels, where another tensor says."""

import itertools

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT64, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.images import (
    from_channels_last,
    per_axis,
    room_for_one_window,
    to_channels_last,
)
from paddle_mlir.ops.ragged import arange, images_of, owners
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.patches import convolve
from paddle_mlir.prims.windows import spans as window_spans
from paddle_mlir.prims.windows import window_count

# Per bin and axis. It keeps the count of all samples from overflowing.
MAX_SAMPLES = 2**15


def _clamped_taps(position: Tensor, size: Dim) -> list[tuple[Tensor, Tensor]]:
    """The two cells around a position, and their weights. Each edge reaches one cell further."""
    is_near = prims.minimum(position >= -1, position <= size)
    position = prims.clamp(prims.select(is_near, position, 0), 0, size - 1)
    first, past = prims.convert(position, INT64), position - prims.floor(position)
    second = prims.minimum(first + 1, size - 1)
    return [(first, prims.select(is_near, 1 - past, 0)), (second, past)]


@op
def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    prims.unify((boxes.rank, *boxes.shape[1:]), (2, 4), f"{boxes.type} is not a list of boxes")
    x, bins = (
        to_channels_last(x, "NCHW"),
        per_axis("the pooled size", (pooled_height, pooled_width)),
    )
    (batch, height, width, channels), count = x.shape, boxes.shape[0]

    if 0 in x.shape:
        return prims.zeros((count, channels, *bins), x.dtype)
    if not is_float(x.dtype):
        images = images_of(boxes_num, count, batch)
        out = _align_integers(x, boxes, images, bins, spatial_scale, sampling_ratio, aligned)
        return from_channels_last(out, "NCHW")

    def edge(column: int) -> Tensor:
        return prims.reindex(boxes, (count,), lambda i: (i, column)) * spatial_scale - aligned / 2

    starts, spans = [edge(1), edge(0)], [edge(3) - edge(1), edge(2) - edge(0)]
    steps = [(a if aligned else prims.maximum(a, 1)) / n for a, n in zip(spans, bins, strict=True)]
    # Each box has its own grid of samples in a bin. Listing all samples wastes no work on padding.
    if sampling_ratio > 0:
        grids = [prims.broadcast_to(prims.known(sampling_ratio, INT64), (count,))] * 2
        total = count * sampling_ratio**2
    else:
        grids = [_samples(step) for step in steps]
        (total,) = prims.read_sizes(prims.reduce("add", grids[0] * grids[1], (0,)), "bad boxes")
    samples = grids[0] * grids[1]
    box = owners(samples, total)

    def own(per_box: Tensor) -> Tensor:
        return prims.reshape(prims.gather(per_box, box, 0), (total, 1, 1, 1))

    number = prims.reshape(arange(total), (total, 1, 1, 1))
    number -= own(prims.scan("add", samples, 0) - samples)
    row = prims.apply("floor_divide", number, own(grids[1]))
    taps = []
    for axis, sample in enumerate([row, number - row * own(grids[1])]):
        part = (prims.convert(sample, x.dtype) + 0.5) / prims.convert(own(grids[axis]), x.dtype)
        bin = prims.reshape(arange(bins[axis]), (bins[axis], 1, 1)[: 3 - axis])
        position = own(starts[axis]) + own(steps[axis]) * (prims.convert(bin, x.dtype) + part)
        taps.append(_clamped_taps(position, x.shape[1 + axis]))
    pixels = prims.reshape(x, (batch * height * width, channels))
    top = own(images_of(boxes_num, count, batch)) * height
    terms = [
        prims.gather(pixels, prims.reshape((top + i) * width + j, (total, *bins)), 0) * a * b
        for (i, a), (j, b) in itertools.product(*taps)
    ]
    zeros = prims.broadcast_to(prims.known(0, x.dtype), (count, *bins, channels))
    sums = prims.scatter("add", zeros, box, sum(terms[1:], terms[0]), 0)
    share = 1 / prims.convert(prims.reshape(samples, (count, 1, 1, 1)), x.dtype)
    return from_channels_last(sums * share, "NCHW")


def _align_integers(
    x: Tensor, boxes: Tensor, images: Tensor, bins: Ints, scale: float, ratio: int, aligned: bool
) -> Tensor:
    """Paddle's kernel truncates every position and weight to the input's dtype.

    So a bin with one sample gives the pixel at its corner, and the mean of more samples is 0.
    """
    edges = prims.convert(prims.convert(boxes, FLOAT32) * scale, INT64)
    count, is_read = boxes.shape[0], prims.known(True, BOOL)
    places = prims.reshape(images, (count, 1, 1))
    for axis, size in enumerate(x.shape[1:3]):
        start, end = (
            prims.reshape(prims.take_range(edges, 1, column - axis, 1), (count, 1, 1))
            for column in (1, 3)
        )
        span = end - start if aligned else prims.maximum(end - start, 1)
        step = prims.convert(prims.convert(span, FLOAT32) / bins[axis], INT64)
        position = start + step * prims.reshape(arange(bins[axis]), (bins[axis], 1)[: 2 - axis])
        is_read = prims.minimum(is_read, prims.minimum(position > -1, position <= size))
        is_read = prims.minimum(is_read, ratio == 1 if ratio > 0 else prims.equal(step, 1))
        places = places * size + prims.clamp(position, 0, size - 1)
    pixels = prims.reshape(x, (dims.product(x.shape[:3]), x.shape[3]))
    return prims.select(
        prims.reshape(is_read, (count, *bins, 1)), prims.gather(pixels, places, 0), 0
    )


def _samples(step: Tensor) -> Tensor:
    """As many as a bin of this size has pixels."""
    count = prims.clamp(prims.convert(-prims.floor(-step), INT64), 0, MAX_SAMPLES)
    return prims.check(count, step <= MAX_SAMPLES, "a box is too large, or not a number")


def _padded_taps(position: Tensor, size: Dim) -> list[tuple[Tensor, Tensor, Tensor]]:
    """The two cells around a position, their weights, and whether they are inside the image."""
    first, taps = prims.floor(position), []
    for cell, weight in (first, 1 - (position - first)), (first + 1, position - first):
        is_inside = prims.minimum(cell >= 0, cell < size)
        taps.append((prims.convert(prims.select(is_inside, cell, 0), INT64), weight, is_inside))
    return taps


@op
def deformable_conv(
    x: Tensor,
    offset: Tensor,
    filter: Tensor,
    mask: Tensor | None,
    *,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
    deformable_groups: int,
    groups: int,
) -> Tensor:
    x, parts = to_channels_last(x, "NCHW"), deformable_groups
    require(filter.rank == 4, f"the filter must have 4 axes, not {filter.type}")
    outputs, depth, down, across = filter.shape
    channels, taps = depth * groups, down * across
    has_parts = parts > 0 and Condition(channels % parts, "==", 0)
    require(has_parts, f"{channels} channels have no {parts} groups")
    prims.unify(x.shape[-1:], (channels,), f"{filter.type} does not suit {x.shape[-1]} channels")
    require(len(paddings) == 2, f"paddings {list(paddings)} must be 2 numbers")
    strides, dilations = per_axis("strides", strides), per_axis("dilations", dilations)
    (batch, height, width, _), reach = x.shape, window_spans((down, across), dilations)
    after = room_for_one_window((height, width), reach, strides, paddings, paddings)
    padded = map(sum, zip(paddings, (height, width), after, strict=True))
    rows, columns = map(window_count, padded, reach, strides)
    if 0 in (height, width):
        return prims.zeros((batch, outputs, rows, columns), x.dtype)
    shape = (batch, rows, columns, taps, parts, 1)

    def per_tap(field: Tensor, count: int, which: int) -> Tensor:
        """One of the `count` numbers that a field has for each tap of each window."""
        wanted = (batch, parts * taps * count, rows, columns)
        prims.unify(field.shape, wanted, f"{field.type} must have the shape {list(wanted)}")
        return prims.reindex(
            field, shape, lambda n, i, j, t, p, _: (n, (p * taps + t) * count + which, i, j)
        )

    image, *window, tap, part, _ = dims.indices(shape)
    lines = []
    for axis, along in enumerate([tap // across, tap % across]):
        cell = window[axis] * strides[axis] + along * dilations[axis] - paddings[axis]
        regular = prims.iota(shape, cell, x.dtype)
        lines.append(_padded_taps(regular + per_tap(offset, 2, axis), x.shape[1 + axis]))
    pixels = prims.reshape(x, (batch * height * width * parts, channels // parts))
    origin = prims.iota(shape, image * height * width * parts + part)
    gain = 1 if mask is None else per_tap(mask, 1, 0)
    terms = []
    for (i, a, has_row), (j, b, has_column) in itertools.product(*lines):
        read = prims.gather(pixels, prims.reshape(origin + (i * width + j) * parts, shape[:-1]), 0)
        terms.append(prims.select(prims.minimum(has_row, has_column), read * (a * b * gain), 0))
    # With each window's samples side by side in a row, a plain convolution does the rest.
    samples = sum(terms[1:], terms[0])
    weights = prims.reshape(prims.transpose(filter, (2, 3, 1, 0)), (1, taps, depth, outputs))
    if isinstance(taps, int):
        samples = prims.reshape(samples, (batch, rows, columns * taps, channels))
        out = convolve(samples, weights, (1, taps), (1, 1), (0, 0), (0, 0), groups)
    else:
        # A stride must be static, so here each window gets a row of its own.
        samples = prims.reshape(samples, (batch, rows * columns, taps, channels))
        out = convolve(samples, weights, (1, 1), (1, 1), (0, 0), (0, 0), groups)
        out = prims.reshape(out, (batch, rows, columns, outputs))
    return from_channels_last(out, "NCHW")
