"""Non-maximum suppression."""

from paddle_mlir.native.functions.boxes import (
    area,
    counted_boxes,
    is_box_list,
    is_clear,
    is_count_list,
    overlap,
    tightened,
)
from paddle_mlir.native.functions.polygons import polygon_overlap
from paddle_mlir.native.functions.ranking import Ranking, new_ranking, offer, restart, settle, sort
from paddle_mlir.native.functions.tensors import (
    INT32,
    INT64,
    give_matrix,
    give_vector,
    integer_at,
    scratch,
    size,
    suits,
)
from paddle_mlir.native.language import (
    Float32,
    Int32,
    Pointer,
    Real,
    Struct,
    generic,
    native,
    size_of,
    stack,
)
from paddle_mlir.native.support.libc import exp, memmove
from paddle_mlir.native.support.state import Operands, Run, Tensor, Value


class Detections(Struct):
    """What has been found in the images so far."""

    length: int
    width: int
    """How many numbers a box or a polygon has."""
    rows: Pointer[Real]
    """A label, a score and a box for each."""
    indices: Pointer[Int32]
    counts: Pointer[Int32]


@generic
def _start_detections(
    run: Run, found: Detections, width: int, scores: Value, images: int, each: int
) -> None:
    most = size(scores) if each < 0 or each > size(scores) else min(size(scores), images * each)
    found.length, found.width = 0, width
    found.rows = scratch(run, most, (2 + width) * size_of(Real))
    found.indices, found.counts = scratch(run, most, 4), scratch(run, images, 4)


@generic
def _add(found: Detections, label: int, score: Real, box: Pointer[Real], index: int) -> None:
    row = found.rows + (2 + found.width) * found.length
    row[0], row[1], found.indices[found.length] = label, score, index
    memmove(row + 2, box, found.width * size_of(Real))
    found.length += 1


@generic
def _give_detections(run: Run, found: Detections, dtype: int, images: int) -> None:
    rows = give_matrix(run, dtype, found.length, 2 + found.width)
    indices, counts = give_matrix(run, INT32, found.length, 1), give_vector(run, INT32, images)
    if not run.has_failed:
        memmove(rows, found.rows, found.length * (2 + found.width) * size_of(Real))
        memmove(indices, found.indices, 4 * found.length)
        memmove(counts, found.counts, 4 * images)


@native
def _are_detector_outputs(bboxes: Value, scores: Value) -> bool:
    """Boxes [image, box, 4] have scores [image, class, box]; [box, class, 4] have [box, class].

    Polygons have more than 4 numbers.
    """
    if bboxes.dtype != scores.dtype or bboxes.rank != 3 or not 2 <= scores.rank <= 3:
        return False
    has_same_boxes = bboxes.sizes[1] == scores.sizes[scores.rank - 1]
    has_corners = bboxes.sizes[2] >= 4 and bboxes.sizes[2] % 2 == 0
    return has_same_boxes and bboxes.sizes[0] == scores.sizes[0] and has_corners


class Contest(Struct):
    """The candidates of one image, each of which is a class and a box, and the rules for them."""

    classes: int
    length: int
    width: int
    scores: Pointer[Real]
    boxes: Pointer[Real]
    shares_boxes: bool
    least: Real
    threshold: Real
    eta: Real
    pixel: Real
    per_class: int
    per_image: int
    background: int
    seen: Pointer[int]
    last_kept: Pointer[int]
    allowed: Pointer[Real]
    """These three are by class."""


@generic
def _position(contest: Contest, label: int, number: int) -> int:
    """Of a candidate's score."""
    if contest.shares_boxes:
        return label * contest.length + number
    return number * contest.classes + label


@generic
def _box(contest: Contest, candidate: int) -> Pointer[Real]:
    label, number = candidate // contest.length, candidate % contest.length
    return contest.boxes + contest.width * (
        number if contest.shares_boxes else _position(contest, label, number)
    )


@generic
def _overlap(contest: Contest, a: Pointer[Real], b: Pointer[Real]) -> Real:
    if contest.width == 4:
        return overlap(a, b, contest.pixel)
    return polygon_overlap(a, b, contest.width)


@generic
def _rank_candidates(contest: Contest, ranking: Ranking) -> None:
    for label in range(contest.classes):
        for number in range(0 if label == contest.background else contest.length):
            score = contest.scores[_position(contest, label, number)]
            if score > contest.least:
                rounded: Float32 = score  # Paddle ranks in float32 whatever the dtype.
                offer(ranking, label * contest.length + number, rounded)
    settle(ranking)


@generic
def _keep_best(contest: Contest, ranking: Ranking) -> int:
    """Move the survivors to the front of the ranking, and return how many there are."""
    for label in range(contest.classes):
        contest.seen[label], contest.last_kept[label] = 0, -1
        contest.allowed[label] = contest.threshold
    candidates, kept_before, count = ranking.numbers, ranking.spare, 0
    for place in range(ranking.length):
        if count == contest.per_image:
            break
        label, box = candidates[place] // contest.length, _box(contest, candidates[place])
        contest.seen[label] += 1
        if 0 <= contest.per_class < contest.seen[label]:
            continue
        rival, allowed = contest.last_kept[label], contest.allowed[label]
        while rival >= 0 and _overlap(contest, _box(contest, candidates[rival]), box) <= allowed:
            rival = kept_before[rival]
        if rival < 0:
            candidates[count], kept_before[count] = candidates[place], contest.last_kept[label]
            contest.last_kept[label], contest.allowed[label] = (
                count,
                tightened(allowed, contest.eta),
            )
            count += 1
    return count


@generic
def _survivors(run: Run, contest: Contest) -> Ranking:
    """A box's fate depends only on better ones. So the best few may well settle the result."""
    total = contest.classes * contest.length
    wanted = total if contest.per_image < 0 else 2 * min(contest.per_image, total)
    while True:
        ranking = new_ranking(run, wanted, total)
        if not ranking:
            return ranking
        _rank_candidates(contest, ranking)
        count = _keep_best(contest, ranking)
        if count == contest.per_image or ranking.length < wanted or wanted >= total:
            ranking.length = count
            return ranking
        wanted *= 4


@generic
def _add_survivors(found: Detections, contest: Contest, kept: Ranking, first_index: int) -> None:
    """By class, and then best first. Where each class has its own boxes, they keep their order."""
    for place in range(kept.length):
        label = kept.numbers[place] // contest.length
        kept.keys[place] = label if contest.shares_boxes else kept.numbers[place]
        kept.order[place] = place
    sort(kept.order, kept.length, kept.keys, 1, kept.spare)
    for place in range(kept.length):
        candidate = kept.numbers[kept.order[place]]
        label, number = candidate // contest.length, candidate % contest.length
        position = _position(contest, label, number)
        index = first_index + (number if contest.shares_boxes else position)
        _add(found, label, contest.scores[position], _box(contest, candidate), index)


@generic
def suppress_per_class(
    run: Run,
    bboxes: Tensor,
    scores: Tensor,
    operands: Operands,
    *,
    least: Real,
    per_class: int,
    per_image: int,
    threshold: Real,
    pixel: int,
    eta: Real,
    background: int,
) -> None:
    """With scores of [box, class], a third operand says how many boxes each image has."""
    counts, shares_boxes = operands.items[operands.length - 1], scores.rank == 3
    has_counts = operands.length == 3 and is_count_list(counts)
    is_valid = _are_detector_outputs(bboxes, scores) and shares_boxes != has_counts
    if not suits(run, is_valid, "suppress_per_class"):
        return
    if has_counts:
        counted_boxes(run, counts, scores.sizes[0])
    images, classes = scores.sizes[0] if shares_boxes else size(counts), scores.sizes[1]
    contest: Contest = stack(size_of(Contest))
    contest.classes, contest.shares_boxes, contest.background = classes, shares_boxes, background
    contest.least, contest.threshold, contest.eta, contest.pixel = least, threshold, eta, pixel
    contest.per_class, contest.per_image, contest.width = per_class, per_image, bboxes.sizes[2]
    contest.seen, contest.last_kept = scratch(run, classes, 8), scratch(run, classes, 8)
    contest.allowed = scratch(run, classes, size_of(Real))
    contest.scores, contest.boxes = scores.data, bboxes.data
    found: Detections = stack(size_of(Detections))
    _start_detections(run, found, bboxes.sizes[2], scores, images, per_image)
    first_index = 0
    for image in range(images):
        contest.length = scores.sizes[2] if shares_boxes else integer_at(counts, image)
        if run.has_failed:
            return
        kept = _survivors(run, contest)
        if kept:
            _add_survivors(found, contest, kept, first_index)
            found.counts[image] = kept.length
        box_count = contest.length if shares_boxes else contest.length * classes
        contest.scores += contest.length * classes
        contest.boxes += contest.width * box_count
        first_index += box_count
    _give_detections(run, found, scores.dtype, images)


@generic
def _decay(
    boxes: Pointer[Real],
    ranking: Ranking,
    place: int,
    worst: Pointer[Real],
    pixel: Real,
    is_gaussian: bool,
    sigma: Real,
) -> Real:
    """A box loses by its overlap with better ones, but less if those are overlapped too."""
    box = boxes + 4 * ranking.numbers[place]
    least: Real = 1
    worst[place] = 0
    for better in range(place):
        ratio = overlap(box, boxes + 4 * ranking.numbers[better], pixel)
        factor = (1 - ratio) / (1 - worst[better])
        if is_gaussian:
            factor = exp((worst[better] * worst[better] - ratio * ratio) * sigma)
        worst[place], least = max(worst[place], ratio), min(least, factor)
    return least


@generic
def decay_per_class(
    run: Run,
    bboxes: Tensor,
    scores: Tensor,
    *,
    least: Real,
    least_decayed: Real,
    per_class: int,
    per_image: int,
    is_gaussian: bool,
    sigma: Real,
    pixel: int,
    background: int,
) -> None:
    is_valid = _are_detector_outputs(bboxes, scores) and scores.rank == 3 and bboxes.sizes[2] == 4
    if not suits(run, is_valid, "decay_per_class"):
        return
    images, classes, length = scores.sizes[0], scores.sizes[1], scores.sizes[2]
    in_class = new_ranking(run, per_class, length)
    in_image = new_ranking(run, per_image, classes * length)
    worst: Pointer[Real] = scratch(run, length, size_of(Real))
    decayed: Pointer[Real] = scratch(run, classes * length, size_of(Real))
    found: Detections = stack(size_of(Detections))
    _start_detections(run, found, bboxes.sizes[2], scores, images, per_image)
    own: Pointer[Real] = scores.data
    boxes: Pointer[Real] = bboxes.data
    for image in range(0 if run.has_failed else images):
        for label in range(classes):
            restart(in_class)
            for number in range(length):
                decayed[label * length + number] = least_decayed
                if label != background and own[number] > least:
                    offer(in_class, number, own[number])
            settle(in_class)
            for place in range(in_class.length):
                number = in_class.numbers[place]
                factor = _decay(boxes, in_class, place, worst, pixel, is_gaussian, sigma)
                decayed[label * length + number] = own[number] * factor
            own += length
        restart(in_image)
        for candidate in range(classes * length):
            if decayed[candidate] > least_decayed:
                offer(in_image, candidate, decayed[candidate])
        settle(in_image)
        for place in range(in_image.length):
            candidate = in_image.numbers[place]
            label, number = candidate // length, candidate % length
            _add(found, label, decayed[candidate], boxes + 4 * number, image * length + number)
        found.counts[image] = in_image.length
        boxes += 4 * length
    _give_detections(run, found, scores.dtype, images)


@generic
def suppress_in_order(run: Run, boxes: Tensor, *, threshold: Real) -> None:
    if not suits(run, is_box_list(boxes), "suppress_in_order"):
        return
    rivals: Pointer[Real] = scratch(run, boxes.sizes[0], 4 * size_of(Real))
    kept: Pointer[int] = scratch(run, boxes.sizes[0], 8)
    box: Pointer[Real] = boxes.data
    count, rival_count = 0, 0
    for number in range(0 if run.has_failed else boxes.sizes[0]):
        # Here a box that has no area, or is inside out, overlaps each other box by 0.
        has_area = area(box, 0) > 0
        survives = count == 0 or threshold >= 0
        if survives and (not has_area or is_clear(box, rivals, rival_count, threshold, 0)):
            memmove(rivals + 4 * rival_count, box, 4 * size_of(Real))
            kept[count] = number
            count, rival_count = count + 1, rival_count + has_area
        box += 4
    result = give_vector(run, INT64, count)
    if result:
        memmove(result, kept, 8 * count)
