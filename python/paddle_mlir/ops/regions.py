"""Pooling and convolution that read an image between its pixels, where another tensor says."""

import itertools

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64, is_float
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.images import from_channels_last, pair, to_channels_last
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

# Per bin and axis. It keeps the count of all samples from overflowing.
MAX_SAMPLES = 2**15


def _range(count: Dim) -> Tensor:
    return prims.iota((count,), dims.indices((count,))[0])


def _owners(counts: Tensor, total: Dim) -> Tensor:
    """For each of `total` items, the number of its run, if runs of these lengths lie end to end."""
    zeros, ones = (
        prims.broadcast_to(prims.known(value, INT64), shape)
        for value, shape in enumerate([(total + 1,), counts.shape])
    )
    ends = prims.scatter("add", zeros, prims.scan("add", counts, 0), ones, 0)
    return prims.scan("add", prims.take_range(ends, 0, 0, total), 0)


def _images(boxes_num: Tensor | None, boxes: Dim, batch: Dim) -> Tensor:
    """The image that each box belongs to."""
    if boxes_num is None:
        raise UnsupportedError("boxes with a LoD are not supported; give boxes_num")
    prims.unify(boxes_num.shape, (batch,), f"{boxes_num.type} is not a count for each image")
    counts = prims.convert(boxes_num, INT64)
    adds_up = prims.minimum(counts >= 0, prims.equal(prims.reduce("add", counts, (0,)), boxes))
    return _owners(prims.check(counts, adds_up, "boxes_num does not count the boxes"), boxes)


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
    if not is_float(x.dtype):
        raise UnsupportedError(f"only floats are supported, not {x.dtype}")
    prims.unify((boxes.rank, *boxes.shape[1:]), (2, 4), f"{boxes.type} is not a list of boxes")
    x, bins = to_channels_last(x, "NCHW"), pair("the pooled size", (pooled_height, pooled_width))
    (batch, height, width, channels), count = x.shape, boxes.shape[0]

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
    box = _owners(samples, total)

    def own(per_box: Tensor) -> Tensor:
        return prims.reshape(prims.gather(per_box, box, 0), (total, 1, 1, 1))

    number = prims.reshape(_range(total), (total, 1, 1, 1))
    number -= own(prims.scan("add", samples, 0) - samples)
    row = prims.apply("floor_divide", number, own(grids[1]))
    taps = []
    for axis, sample in enumerate([row, number - row * own(grids[1])]):
        part = (prims.convert(sample, x.dtype) + 0.5) / prims.convert(own(grids[axis]), x.dtype)
        bin = prims.reshape(_range(bins[axis]), (bins[axis], 1, 1)[: 3 - axis])
        position = own(starts[axis]) + own(steps[axis]) * (prims.convert(bin, x.dtype) + part)
        taps.append(_clamped_taps(position, x.shape[1 + axis]))
    pixels = prims.reshape(x, (batch * height * width, channels))
    top = own(_images(boxes_num, count, batch)) * height
    terms = [
        prims.gather(pixels, prims.reshape((top + i) * width + j, (total, *bins)), 0) * a * b
        for (i, a), (j, b) in itertools.product(*taps)
    ]
    zeros = prims.broadcast_to(prims.known(0, x.dtype), (count, *bins, channels))
    sums = prims.scatter("add", zeros, box, sum(terms[1:], terms[0]), 0)
    share = 1 / prims.convert(prims.reshape(samples, (count, 1, 1, 1)), x.dtype)
    return from_channels_last(sums * share, "NCHW")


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
    if not filter.type.is_static:
        raise UnsupportedError(f"a filter of dynamic shape, {filter.type}, is not supported")
    outputs, depth, down, across = filter.type.static_shape
    channels, taps = depth * groups, down * across
    require(parts > 0 and channels % parts == 0, f"{channels} channels have no {parts} groups")
    steps = pair("strides", strides), pair("dilations", dilations)
    plain = prims.Conv((down, across), *steps, paddings, paddings, groups)
    weights = prims.transpose(filter, (2, 3, 1, 0))
    batch, rows, columns, _ = plain.infer(x.type, weights.type).shape
    height, width = x.shape[1:3]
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
        regular = prims.iota(shape, plain.source(axis, window[axis], along), x.dtype)
        lines.append(_padded_taps(regular + per_tap(offset, 2, axis), x.shape[1 + axis]))
    pixels = prims.reshape(x, (batch * height * width * parts, channels // parts))
    origin = prims.iota(shape, image * height * width * parts + part)
    gain = 1 if mask is None else per_tap(mask, 1, 0)
    terms = []
    for (i, a, has_row), (j, b, has_column) in itertools.product(*lines):
        read = prims.gather(pixels, prims.reshape(origin + (i * width + j) * parts, shape[:-1]), 0)
        terms.append(prims.select(prims.minimum(has_row, has_column), read * (a * b * gain), 0))
    # With each window's samples side by side in a row, a plain convolution does the rest.
    samples = prims.reshape(sum(terms[1:], terms[0]), (batch, rows, columns * taps, channels))
    conv = prims.Conv((1, taps), (1, taps), (1, 1), (0, 0), (0, 0), groups)
    out = prims.bind(conv, samples, prims.reshape(weights, (1, taps, depth, outputs)))
    return from_channels_last(out, "NCHW")
