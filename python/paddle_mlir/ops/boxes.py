"""Making boxes for a detector's cells, and decoding its predictions into boxes."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64, DType, is_float
from paddle_mlir.ops.activation import sigmoid
from paddle_mlir.ops.arguments import Ints, one_of
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

Floats = tuple[float, ...]


def _cells(height: Dim, width: Dim, dtype: DType) -> Tensor:
    """The x and y of each cell of a feature map, on a last axis."""
    row, column, is_y = dims.indices(shape := (height, width, 2))
    return prims.iota(shape, column + is_y * (row - column), dtype)


def _xy(x: Dim, y: Dim, dtype: DType) -> Tensor:
    return prims.iota((2,), x + dims.indices((2,))[0] * (y - x), dtype)


def _halves(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The first two and the last two of each box's four numbers."""
    last = boxes.rank - 1
    return prims.take_range(boxes, last, 0, 2), prims.take_range(boxes, last, 2, 2)


def _joined(first: Tensor, second: Tensor) -> Tensor:
    return prims.concatenate([first, second], first.rank - 1)


def _distinct_ratios(aspect_ratios: Floats, flip: bool) -> list[float]:
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - each) >= 1e-6 for each in ratios):
            ratios += [ratio, float(np.float32(1 / ratio))] if flip else [ratio]
    return ratios


@op
def prior_box(
    input: Tensor,
    image: Tensor,
    *,
    min_sizes: Floats,
    max_sizes: Floats,
    aspect_ratios: Floats,
    variances: Floats,
    flip: bool,
    clip: bool,
    step_w: float,
    step_h: float,
    offset: float,
    min_max_aspect_ratios_order: bool,
) -> tuple[Tensor, Tensor]:
    require(input.rank == image.rank == 4, f"{input.type} and {image.type} must have 4 axes")
    require(is_float(dtype := input.dtype), f"the input must hold floats, not {dtype}")
    require(len(max_sizes) in (0, len(min_sizes)), "there must be a max size for each min size")
    is_positive = all(each > 0 for each in (*min_sizes, *max_sizes, *aspect_ratios))
    require(is_positive and bool(min_sizes), "there must be sizes, and all must be positive")
    require(len(variances) == 4, "there must be 4 variances")
    # Paddle works the sizes out in float32 whatever the dtype.
    stretches, sizes = np.sqrt(_distinct_ratios(aspect_ratios, flip), dtype=np.float32), []
    for number, small in enumerate(map(np.float32, min_sizes)):
        square, *oblong = ((small * each, small / each) for each in stretches)
        large = [(np.sqrt(small * max_sizes[number]),) * 2] if max_sizes else []
        sizes += [square, *(large + oblong if min_max_aspect_ratios_order else oblong + large)]
    (height, width), extent = input.shape[2:], _xy(image.shape[3], image.shape[2], dtype)
    is_given = step_w and step_h
    step = prims.known((step_w, step_h), dtype) if is_given else extent / _xy(width, height, dtype)
    centres = prims.reshape((_cells(height, width, dtype) + offset) * step, (height, width, 1, 2))
    reach = prims.known(np.divide(sizes, 2), dtype)
    boxes = _joined((centres - reach) / extent, (centres + reach) / extent)
    spread = prims.broadcast_to(prims.known(variances, dtype), boxes.shape)
    # Even an empty batch makes Paddle give zeros.
    is_empty = prims.equal(prims.scalar(dims.minimum(input.type.size, image.type.size), INT64), 0)
    boxes = prims.clamp(boxes, 0, 1) if clip else boxes
    return prims.select(is_empty, 0, boxes), prims.select(is_empty, 0, spread)


@op
def anchor_generator(
    input: Tensor,
    *,
    anchor_sizes: Floats,
    aspect_ratios: Floats,
    variances: Floats,
    stride: Floats,
    offset: float,
) -> tuple[Tensor, Tensor]:
    require(input.rank == 4, f"{input.type} must have 4 axes")
    require(is_float(input.dtype), f"the input must hold floats, not {input.dtype}")
    require(len(stride) == 2 and len(variances) == 4, "there must be 2 strides and 4 variances")
    is_positive = all(each > 0 for each in (*aspect_ratios, *stride))
    require(is_positive, "the aspect ratios and the strides must be positive")
    dtype, (height, width) = prims.widened(input).dtype, input.shape[2:]
    step, sizes = np.array(stride, dtype), []
    for ratio in np.array(aspect_ratios, dtype):
        # The base anchor has about the area of a cell, and whole sides. Halves round up.
        wide = np.floor(np.sqrt(step.prod() / ratio) + 0.5)
        base = np.array([wide, np.floor(wide * ratio + 0.5)], dtype)
        sizes += [size / step * base for size in anchor_sizes]
    reach = prims.known((np.reshape(sizes, (-1, 2)) - 1) / 2, dtype)
    centres = _cells(height, width, dtype) * prims.known(step, dtype)
    centres = prims.reshape(
        centres + prims.known(offset * (step - 1), dtype), (height, width, 1, 2)
    )
    anchors = prims.convert(_joined(centres - reach, centres + reach), input.dtype)
    return anchors, prims.broadcast_to(prims.known(variances, input.dtype), anchors.shape)


@op
def box_clip(input: Tensor, im_info: Tensor) -> Tensor:
    """`im_info` has the image's height, its width, and the scale that it was resized by."""
    prims.unify(input.shape[-1:], (4,), f"{input.type} does not hold boxes")
    message = f"the boxes are those of one image, which {im_info.type} does not describe"
    prims.unify(im_info.shape, (1, 3), message)
    extent = prims.reindex(im_info, (4,), lambda i: (0, 1 - i % 2))
    scale = prims.reindex(im_info, (1,), lambda i: (0, 2))
    return prims.maximum(prims.minimum(input, rounded(extent / scale) - 1), 0)


def rounded(x: Tensor) -> Tensor:
    """C's `round`, which takes halves away from zero."""
    size = prims.absolute(x)
    whole = prims.floor(size)
    whole = whole + prims.convert(size - whole >= 0.5, x.dtype)
    return prims.select(x < 0, -whole, whole)


@op
def yolo_box(
    x: Tensor,
    img_size: Tensor,
    *,
    anchors: Ints,
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool,
    scale_x_y: float,
    iou_aware: bool,
    iou_aware_factor: float,
) -> tuple[Tensor, Tensor]:
    count, depth = len(anchors) // 2, 5 + class_num
    require(len(anchors) == 2 * count > 0, "the anchors must be one or more pairs")
    require(class_num > 0, "there must be at least one class")
    message = f"{x.type} does not suit {count} anchors and {class_num} classes"
    prims.unify((x.rank, *x.shape[1:2]), (4, count * (depth + iou_aware)), message)
    batch, _, height, width = x.shape
    prims.unify(img_size.shape, (batch, 2), f"{img_size.type} is not a size for each image")

    def channels(start: int, length: int, step: int = depth) -> Tensor:
        shape = (batch, count, height, width, length)
        return prims.reindex(x, shape, lambda n, a, i, j, c: (n, start + a * step + c, i, j))

    # Each anchor has a box, a confidence and the classes. All predicted overlaps come before them.
    first = count * iou_aware
    confidence = sigmoid(channels(first + 4, 1))
    if iou_aware:
        overlap = prims.apply("power", sigmoid(channels(0, 1, step=1)), iou_aware_factor)
        confidence = prims.apply("power", confidence, 1 - iou_aware_factor) * overlap
    image = prims.reindex(img_size, (batch, 1, 1, 1, 2), lambda n, a, i, j, c: (n, 1 - c))
    cell = prims.convert(image, x.dtype) / _xy(width, height, x.dtype)
    shift = sigmoid(channels(first, 2)) * scale_x_y - (scale_x_y - 1) / 2
    centres = (_cells(height, width, x.dtype) + shift) * cell
    priors = prims.known(np.reshape(anchors, (count, 1, 1, 2)), x.dtype) / downsample_ratio
    reach = prims.exp(channels(first + 2, 2)) * priors * cell * 0.5
    low, high = centres - reach, centres + reach
    if clip_bbox:
        edge = prims.convert(image - 1, x.dtype)
        low, high = prims.select(low > 0, low, 0), prims.select(high < edge, high, edge)

    def rows(values: Tensor) -> Tensor:
        values = prims.select(confidence < conf_thresh, 0, values)
        return prims.reshape(values, (batch, count * height * width, values.shape[-1]))

    return rows(_joined(low, high)), rows(confidence * sigmoid(channels(first + 5, class_num)))


@op
def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | None,
    target_box: Tensor,
    *,
    code_type: str,
    box_normalized: bool,
    axis: int,
    variance: Floats,
) -> Tensor:
    one_of("code_type", code_type, "encode_center_size", "decode_center_size")
    encodes, pixel = code_type == "encode_center_size", int(not box_normalized)
    message = f"cannot code {target_box.type} by {prior_box.type} along axis {axis}"
    prims.unify((prior_box.rank, *prior_box.shape[1:]), (2, 4), message)
    prims.unify((target_box.rank, *target_box.shape[-1:]), (2 if encodes else 3, 4), message)
    if not encodes:
        require(axis in (0, 1), message)
        prims.unify(prior_box.shape[:1], (target_box.shape[1 - axis],), message)
    layout = prior_box.shape if encodes or axis == 0 else (prior_box.shape[0], 1, 4)
    if prior_box_var is None:
        require(len(variance) in (0, 4), "there must be 4 variances")
        spread = prims.known(variance or (1,) * 4, prior_box.dtype)
    else:
        require(not variance, "give the variances as an operand or as an attribute, not both")
        prims.unify(prior_box_var.shape, prior_box.shape, "each prior box needs 4 variances")
        spread = prims.reshape(prior_box_var, layout)
    low, high = _halves(prims.reshape(prior_box, layout))
    size = high - low + pixel
    centre = low + size * 0.5
    if encodes:
        low, high = _halves(prims.reshape(target_box, (target_box.shape[0], 1, 4)))
        growth = prims.log(prims.absolute((high - low + pixel) / size))
        return _joined(((low + high) * 0.5 - centre) / size, growth) / spread
    shift, growth = _halves(target_box * spread)
    centre, reach = shift * size + centre, prims.exp(growth) * size * 0.5
    return _joined(centre - reach, centre + reach - pixel)
