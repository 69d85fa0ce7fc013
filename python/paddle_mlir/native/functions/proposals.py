"""Make region proposals, and share them out among the levels of a feature pyramid."""

import math

from paddle_mlir.core.limits import MAX_RESULTS
from paddle_mlir.native.functions.boxes import (
    area,
    counted_boxes,
    is_box_list,
    is_clear,
    is_count_list,
    tightened,
)
from paddle_mlir.native.functions.ranking import new_ranking, offer, restart, settle
from paddle_mlir.native.functions.tensors import (
    INFINITY,
    INT32,
    give_matrix,
    give_vector,
    integer_at,
    scratch,
    size,
    suits,
)
from paddle_mlir.native.language import Int32, Pointer, Real, generic, native, size_of, stack
from paddle_mlir.native.support import sizes
from paddle_mlir.native.support.libc import exp, floor, log2, memmove, memset, sqrt
from paddle_mlir.native.support.state import Run, Tensor

# The logarithm of the most that a proposal may be larger than its anchor.
_MAX_GROWTH = math.log(1000 / 16)


@generic
def _decode_axis(
    box: Pointer[Real], anchor: Pointer[Real], changes: Pointer[Real], extent: Real, pixel: Real
) -> None:
    """Shift and grow an anchor along one axis, and clip it. Each pointer is to that axis' start."""
    length = anchor[2] - anchor[0] + pixel
    centre = changes[0] * length + (anchor[0] + length / 2)
    growth: Real = exp(min(changes[2], _MAX_GROWTH))
    reach = growth * length / 2
    box[0] = max(min(centre - reach, extent - pixel), 0)
    box[2] = max(min(centre + reach - pixel, extent - pixel), 0)


@generic
def _fits_axis(box: Pointer[Real], extent: Real, pixel: Real, min_size: Real) -> bool:
    length = box[2] - box[0] + pixel
    return length >= min_size and (not pixel or box[0] + length / 2 <= extent)


@native
def _are_head_outputs(scores: Tensor, deltas: Tensor, im_shape: Tensor) -> bool:
    """Scores are [image, height, width, kind], and deltas [image, 4 * kind, height, width]."""
    if scores.rank != 4 or deltas.rank != 4 or im_shape.rank != 2 or im_shape.sizes[1] < 2:
        return False
    return (
        scores.dtype == deltas.dtype == im_shape.dtype
        and scores.sizes[0] == deltas.sizes[0] == im_shape.sizes[0]
        and scores.sizes[1] == deltas.sizes[2]
        and scores.sizes[2] == deltas.sizes[3]
        and 4 * scores.sizes[3] == deltas.sizes[1]
    )


@generic
def propose(
    run: Run,
    scores: Tensor,
    deltas: Tensor,
    im_shape: Tensor,
    anchors: Tensor,
    variances: Tensor,
    *,
    before: int,
    after: int,
    threshold: Real,
    min_size: Real,
    eta: Real,
    pixel: int,
) -> None:
    images, cells, kinds = scores.sizes[0], scores.sizes[1] * scores.sizes[2], scores.sizes[3]
    has_tables = anchors.dtype == variances.dtype == scores.dtype
    has_tables = has_tables and size(anchors) == size(variances) == 4 * cells * kinds
    if not suits(run, _are_head_outputs(scores, deltas, im_shape) and has_tables, "propose"):
        return
    ranking = new_ranking(run, before, cells * kinds)
    most = sizes.multiply(images, ranking.wanted + 1) if ranking else 0
    boxes: Pointer[Real] = scratch(run, most, 4 * size_of(Real))
    kept_scores: Pointer[Real] = scratch(run, most, size_of(Real))
    counts: Pointer[Int32] = scratch(run, images, 4)
    own_scores: Pointer[Real] = scores.data
    own_deltas: Pointer[Real] = deltas.data
    height_and_width: Pointer[Real] = im_shape.data
    all_anchors: Pointer[Real] = anchors.data
    all_variances: Pointer[Real] = variances.data
    changes: Pointer[Real] = stack(4 * size_of(Real))
    total = 0
    for image in range(0 if run.has_failed else images):
        restart(ranking)
        for number in range(cells * kinds):
            offer(ranking, number, own_scores[number])
        settle(ranking)
        first, allowed = total, threshold
        for place in range(ranking.length):
            number, box, fits = ranking.numbers[place], boxes + 4 * total, True
            for side in range(4):
                delta = own_deltas[(4 * (number % kinds) + side) * cells + number // kinds]
                changes[side] = all_variances[4 * number + side] * delta
            for axis in range(2):
                extent = height_and_width[1 - axis]
                anchor = all_anchors + 4 * number + axis
                _decode_axis(box + axis, anchor, changes + axis, extent, pixel)
                fits = fits and _fits_axis(box + axis, extent, pixel, min_size)
            rivals = total - first if threshold > 0 else 0
            if fits and is_clear(box, boxes + 4 * first, rivals, allowed, pixel):
                kept_scores[total], allowed = own_scores[number], tightened(allowed, eta)
                total += 1
                if threshold > 0 and total - first == after:
                    break
        if total == first:
            # As in Paddle, an image with no proposal gets one of zeros.
            memset(boxes + 4 * total, 0, 4 * size_of(Real))
            kept_scores[total] = 0
            total += 1
        counts[image] = total - first
        own_scores += cells * kinds
        own_deltas += 4 * cells * kinds
        height_and_width += im_shape.sizes[1]
    box_result = give_matrix(run, scores.dtype, total, 4)
    score_result = give_matrix(run, scores.dtype, total, 1)
    count_result = give_vector(run, INT32, images)
    if not run.has_failed:
        memmove(box_result, boxes, total * 4 * size_of(Real))
        memmove(score_result, kept_scores, total * size_of(Real))
        memmove(count_result, counts, 4 * images)


@generic
def _wanted_level(box: Pointer[Real], refer_level: int, refer_scale: int, pixel: Real) -> Real:
    side: Real = sqrt(area(box, pixel))
    doublings: Real = log2(side / refer_scale + 1e-6)
    return floor(doublings + refer_level)


@generic
def distribute(
    run: Run,
    boxes: Tensor,
    counts: Tensor,
    *,
    lowest: int,
    highest: int,
    refer_level: int,
    refer_scale: int,
    pixel: int,
) -> None:
    """It gives each level's boxes, each level's counts by image, and where each box went."""
    level_count = sizes.add(sizes.multiply_add(lowest, -1, highest), 1)
    is_valid = is_box_list(boxes) and is_count_list(counts) and 0 < level_count <= MAX_RESULTS
    if not suits(run, is_valid, "distribute"):
        return
    total = counted_boxes(run, counts, boxes.sizes[0])
    levels: Pointer[int] = scratch(run, total, 8)
    places: Pointer[Int32] = scratch(run, total, 4)
    given: Pointer[Real] = boxes.data
    if run.has_failed:
        return
    for number in range(total):
        wanted = _wanted_level(given + 4 * number, refer_level, refer_scale, pixel)
        level = min(max(int(wanted), lowest), highest) if abs(wanted) < INFINITY else lowest
        levels[number] = level - lowest
    placed = 0
    for level in range(level_count):
        first = placed
        for number in range(total):
            if levels[number] == level:
                places[number] = placed
                placed += 1
        taken: Pointer[Real] = give_matrix(run, boxes.dtype, placed - first, 4)
        for number in range(total if taken else 0):
            if levels[number] == level:
                memmove(taken + 4 * (places[number] - first), given + 4 * number, 4 * size_of(Real))
    for level in range(level_count):
        by_image: Pointer[Int32] = give_vector(run, INT32, size(counts))
        number = 0
        for image in range(size(counts) if by_image else 0):
            by_image[image] = 0
            for _ in range(integer_at(counts, image)):
                by_image[image] += levels[number] == level
                number += 1
    restore_index = give_matrix(run, INT32, total, 1)
    if restore_index:
        memmove(restore_index, places, 4 * total)
