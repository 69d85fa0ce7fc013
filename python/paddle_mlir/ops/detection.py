"""Non-maximum suppression and region proposals. Each is a shape rule and a host function."""

import itertools
import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, INT32, INT64, Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.limits import check_result_count
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.overlaps import areas, best, overlaps, polygon_overlaps, suppress
from paddle_mlir.ops.registry import opaque
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.elementwise import require_full_width

# The logarithm of the most that a proposal may be larger than its anchor.
MAX_GROWTH = math.log(1000 / 16)
# How many numbers a box has, and each kind of polygon that Paddle takes.
WIDTHS = (4, 8, 16, 24, 32)


def _check_floats(*tensors: Tensor) -> None:
    dtypes = {each.dtype for each in tensors}
    for dtype in dtypes:
        require_full_width(dtype)
    message = f"it takes floats of one dtype, not {' and '.join(sorted(map(str, dtypes)))}"
    require(dtypes in ({FLOAT32}, {FLOAT64}), message)


def _check_boxes(boxes: Tensor) -> None:
    _check_floats(boxes)
    prims.unify((boxes.rank, *boxes.shape[1:]), (2, 4), f"{boxes.type} is not a list of boxes")


def _counts(rois_num: Tensor | None, boxes: Dim) -> Tensor:
    """Boxes that come without counts are those of one image."""
    if rois_num is None:
        return prims.known([boxes], INT64)
    require(rois_num.dtype.kind == "i", f"rois_num must hold integers, not {rois_num.dtype}")
    return prims.reshape(rois_num, (rois_num.type.size,))


def _bounds(counts: Array, total: int) -> list[int]:
    """Where each image's boxes start, and where the last ones end."""
    if (counts < 0).any() or counts.sum() > total:
        raise Error(f"rois_num is {counts.tolist()}, but there are {total} boxes")
    return [0, *np.cumsum(counts).tolist()]


def _detection_types(
    bboxes: Tensor, scores: Tensor, width: Dim = 4, batch: Dim | None = None
) -> list[TensorType]:
    """Scores are [image, class, box], or else, with a `batch`, [box, class].

    `width` is how many numbers a box or a polygon has.
    """
    _check_floats(bboxes, scores)
    message = f"the boxes {bboxes.type} do not suit the scores {scores.type}"
    require(bboxes.rank == 3 and scores.rank == (3 if batch is None else 2), message)
    prims.unify(bboxes.shape, (scores.shape[0], scores.shape[-1], width), message)
    rows, images = prims.unknown_size(), scores.shape[0] if batch is None else batch
    shapes = ((rows, 2 + width), scores.dtype), ((rows, 1), INT32), ((images,), INT32)
    return list(itertools.starmap(TensorType, shapes))


def _detections(images: Iterable[tuple[Array, ...]], bboxes: Array) -> tuple[Array, ...]:
    """The results of a batch, from the labels, scores, boxes and indices of each image."""
    tables, indices = [np.empty((0, 2 + bboxes.shape[2]), bboxes.dtype)], [np.empty(0, INT32)]
    for *columns, index in images:
        tables.append(np.column_stack(columns).astype(bboxes.dtype))
        indices.append(index.astype(INT32))
    counts = np.array([len(each) for each in indices[1:]], INT32)
    return np.concatenate(tables), np.concatenate(indices)[:, None], counts


@opaque
def multiclass_nms3(
    bboxes: Tensor,
    scores: Tensor,
    rois_num: Tensor | None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> tuple[Tensor, ...]:
    counts = [_counts(rois_num, scores.shape[0])] if scores.rank == 2 else []
    width = bboxes.shape[-1] if bboxes.rank == scores.rank == 3 else 4
    misfit = dims.product(width - each for each in WIDTHS)
    require(Condition(misfit, "==", 0), f"{bboxes.type} holds neither boxes nor polygons")
    results = prims.call(
        _suppress_per_class,
        [bboxes, scores, *counts],
        _detection_types(bboxes, scores, width, *(each.shape[0] for each in counts)),
        least=score_threshold,
        per_class=nms_top_k,
        per_image=keep_top_k,
        threshold=nms_threshold,
        pixel=int(not normalized),
        eta=nms_eta,
        background=background_label,
    )
    return tuple(results)


@prims.host_function("suppress_per_class")
def _suppress_per_class(
    bboxes: Array,
    scores: Array,
    counts: Array | None = None,
    *,
    least: float,
    per_class: int,
    per_image: int,
    threshold: float,
    pixel: int,
    eta: float,
    background: int,
) -> tuple[Array, ...]:
    def survivors(boxes: Array, scores: Array) -> tuple[Array, ...]:
        """The classes and numbers of an image's best boxes. Both operands are [class, box]."""
        is_candidate = scores > least
        if 0 <= background < len(scores):
            is_candidate[background] = False
        candidates = np.flatnonzero(is_candidate)
        # Paddle ranks in float32 whatever the dtype.
        keys, total = scores.take(candidates).astype(FLOAT32, copy=False), len(candidates)
        # A box's fate depends only on better ones. So the best few may well settle the result.
        count = total if per_image < 0 else min(2 * per_image, total)
        while True:
            ranked = best(keys, count)
            ranked = ranked[np.argsort(candidates[ranked] // scores.shape[1], kind="stable")]
            labels, numbers = np.divmod(candidates[ranked], scores.shape[1])
            if per_class >= 0:
                is_early = np.arange(count) - np.searchsorted(labels, labels) < per_class
                ranked, labels, numbers = ranked[is_early], labels[is_early], numbers[is_early]
            measure = partial(overlaps, pixel=pixel) if boxes.shape[2] == 4 else polygon_overlaps
            kept = suppress(boxes[labels, numbers], measure, threshold, eta, labels)
            if count == total or len(kept) >= per_image:
                kept = kept[np.sort(best(keys[ranked[kept]], per_image))]
                return labels[kept], numbers[kept]
            count = min(4 * count, total)

    def with_shared_boxes(image: int) -> tuple[Array, ...]:
        boxes, own = bboxes[image], scores[image]
        labels, numbers = survivors(np.broadcast_to(boxes, (*own.shape, boxes.shape[1])), own)
        return labels, own[labels, numbers], boxes[numbers], image * len(boxes) + numbers

    def with_boxes_per_class(start: int, end: int) -> tuple[Array, ...]:
        labels, numbers = survivors(bboxes[start:end].swapaxes(0, 1), scores[start:end].T)
        numbers = start + numbers[np.lexsort((numbers, labels))]
        index = numbers * scores.shape[1] + labels
        return labels, scores[numbers, labels], bboxes[numbers, labels], index

    with np.errstate(all="ignore"):
        if counts is None:
            return _detections(map(with_shared_boxes, range(len(scores))), bboxes)
        spans = itertools.pairwise(_bounds(counts, len(scores)))
        return _detections(itertools.starmap(with_boxes_per_class, spans), bboxes)


@opaque
def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    use_gaussian: bool,
    gaussian_sigma: float,
    background_label: int,
    normalized: bool,
) -> tuple[Tensor, ...]:
    results = prims.call(
        _decay_per_class,
        [bboxes, scores],
        _detection_types(bboxes, scores),
        least=score_threshold,
        least_decayed=post_threshold,
        per_class=nms_top_k,
        per_image=keep_top_k,
        is_gaussian=use_gaussian,
        sigma=gaussian_sigma,
        pixel=int(not normalized),
        background=background_label,
    )
    return tuple(results)


@prims.host_function("decay_per_class")
def _decay_per_class(
    bboxes: Array,
    scores: Array,
    *,
    least: float,
    least_decayed: float,
    per_class: int,
    per_image: int,
    is_gaussian: bool,
    sigma: float,
    pixel: int,
    background: int,
) -> tuple[Array, ...]:
    def decay(boxes: Array) -> Array:
        """Each box loses by its overlap with better ones, but less if those are overlapped too."""
        ratios = overlaps(boxes, boxes, pixel)
        is_better = np.tri(len(boxes), k=-1, dtype=bool)
        worst = np.fmax.reduce(ratios, 1, initial=0, where=is_better)
        if is_gaussian:
            factors = np.exp((worst**2 - ratios**2) * sigma)
        else:
            factors = (1 - ratios) / (1 - worst)
        return np.fmin.reduce(factors, 1, initial=1, where=is_better)

    def detect(image: int) -> tuple[Array, ...]:
        boxes, decayed = bboxes[image], np.full_like(scores[image], -np.inf)
        for label, own in enumerate(scores[image]):
            if label != background and (numbers := np.flatnonzero(own > least)).size:
                numbers = numbers[best(own[numbers], per_class)]
                decayed[label, numbers] = own[numbers] * decay(boxes[numbers])
        kept = np.flatnonzero(decayed > least_decayed)
        labels, numbers = np.divmod(kept[best(decayed.ravel()[kept], per_image)], len(boxes))
        return labels, decayed[labels, numbers], boxes[numbers], image * len(boxes) + numbers

    with np.errstate(all="ignore"):
        return _detections(map(detect, range(len(scores))), bboxes)


@opaque
def nms(x: Tensor, *, threshold: float) -> Tensor:
    _check_boxes(x)
    kept = TensorType((prims.unknown_size(),), INT64)
    return prims.call(_suppress_in_order, [x], [kept], threshold=threshold)[0]


@prims.host_function("suppress_in_order")
def _suppress_in_order(boxes: Array, *, threshold: float) -> tuple[Array, ...]:
    def measure(a: Array, b: Array) -> Array:
        # Here a box that has no area, or is inside out, overlaps nothing.
        ratios = overlaps(a, b, pixel=0)
        return np.where(np.outer(areas(a, 0) > 0, areas(b, 0) > 0), ratios, 0)

    with np.errstate(all="ignore"):
        return (suppress(boxes, measure, threshold).astype(INT64),)


@opaque
def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    im_shape: Tensor,
    anchors: Tensor,
    variances: Tensor,
    *,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool,
) -> tuple[Tensor, ...]:
    _check_floats(scores, bbox_deltas, im_shape, anchors, variances)
    require(scores.rank == 4, f"the scores must have 4 axes, not {scores.type}")
    batch, kinds, height, width = scores.shape
    message = f"the deltas {bbox_deltas.type} do not suit the scores {scores.type}"
    prims.unify(bbox_deltas.shape, (batch, 4 * kinds, height, width), message)
    message = f"{im_shape.type} is not a size for each image"
    prims.unify((im_shape.rank, *im_shape.shape[:1]), (2, batch), message)
    prims.unify((dims.minimum(im_shape.shape[1], 2),), (2,), message)
    tables = [prims.reshape(each, (height * width * kinds, 4)) for each in (anchors, variances)]
    rows = prims.unknown_size()
    shapes = ((rows, 4), scores.dtype), ((rows, 1), scores.dtype), ((batch,), INT32)
    results = prims.call(
        _propose,
        [prims.transpose(scores, (0, 2, 3, 1)), bbox_deltas, im_shape, *tables],
        list(itertools.starmap(TensorType, shapes)),
        before=pre_nms_top_n if pre_nms_top_n > 0 else -1,
        after=post_nms_top_n if post_nms_top_n > 0 else -1,
        threshold=nms_thresh,
        min_size=max(min_size, 1.0),
        eta=eta,
        pixel=int(pixel_offset),
    )
    return tuple(results)


@prims.host_function("propose")
def _propose(
    scores: Array,
    deltas: Array,
    im_shape: Array,
    anchors: Array,
    variances: Array,
    *,
    before: int,
    after: int,
    threshold: float,
    min_size: float,
    eta: float,
    pixel: int,
) -> tuple[Array, ...]:
    def proposals(scores: Array, deltas: Array, extent: Array) -> Array:
        """One image's boxes, with their scores as a fifth column."""
        chosen = best(scores.ravel(), before)
        i, j, kind = (each[:, None] for each in np.unravel_index(chosen, scores.shape))
        shift, growth = np.hsplit(variances[chosen] * deltas[4 * kind + np.arange(4), i, j], 2)
        low, high = np.hsplit(anchors[chosen], 2)
        size = high - low + pixel
        centre = shift * size + (low + size / 2)
        reach = np.exp(np.minimum(growth, MAX_GROWTH)) * size / 2
        low, high = np.maximum(
            np.minimum([centre - reach, centre + reach - pixel], extent - pixel), 0
        )
        size = high - low + pixel
        is_fit = size >= min_size
        if pixel:
            is_fit &= low + size / 2 <= extent
        table = np.hstack([low, high, scores[i, j, kind]])[is_fit.all(1)]
        if not len(table):
            return np.zeros((1, 5), scores.dtype)
        if threshold <= 0:
            return table
        measure = partial(overlaps, pixel=pixel)
        return table[suppress(table[:, :4], measure, threshold, eta, limit=after)]

    with np.errstate(all="ignore"):
        tables = list(map(proposals, scores, deltas, im_shape[:, 1::-1]))
    table = np.concatenate([np.empty((0, 5), scores.dtype), *tables])
    return table[:, :4], table[:, 4:], np.array([len(each) for each in tables], INT32)


@opaque
def distribute_fpn_proposals(
    fpn_rois: Tensor,
    rois_num: Tensor | None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool,
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    _check_boxes(fpn_rois)
    require(min_level <= max_level, f"there are no levels from {min_level} to {max_level}")
    counts, levels = _counts(rois_num, fpn_rois.shape[0]), max_level - min_level + 1
    check_result_count(levels)
    sizes = [prims.unknown_size() for _ in range(levels + 1)]
    *results, restore_index = prims.call(
        _distribute,
        [fpn_rois, counts],
        [
            *(TensorType((size, 4), fpn_rois.dtype) for size in sizes[:-1]),
            *[TensorType(counts.shape, INT32)] * levels,
            TensorType((sizes[-1], 1), INT32),
        ],
        lowest=min_level,
        highest=max_level,
        refer_level=refer_level,
        refer_scale=refer_scale,
        pixel=int(pixel_offset),
    )
    return results[:levels], results[levels:], restore_index


@prims.host_function("distribute")
def _distribute(
    boxes: Array,
    counts: Array,
    *,
    lowest: int,
    highest: int,
    refer_level: int,
    refer_scale: int,
    pixel: int,
) -> tuple[Array, ...]:
    boxes = boxes[: _bounds(counts, len(boxes))[-1]]
    with np.errstate(all="ignore"):
        wanted = np.floor(np.log2(np.sqrt(areas(boxes, pixel)) / refer_scale + 1e-6) + refer_level)
    levels = np.clip(np.where(np.isfinite(wanted), wanted, lowest), lowest, highest)
    masks = [levels == level for level in range(lowest, highest + 1)]
    images = np.repeat(np.arange(len(counts)), counts)
    return (
        *(boxes[mask] for mask in masks),
        *(np.bincount(images[mask], minlength=len(counts)).astype(INT32) for mask in masks),
        np.argsort(np.argsort(levels, kind="stable")).astype(INT32)[:, None],
    )
