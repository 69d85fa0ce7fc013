"""The loss that YOLOv3 is trained with."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import FLOAT32, INT32, INT64
from paddle_mlir.ops.activation import sigmoid
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.reduction import REPLACE

# A true box with a side under this only pads its batch.
LEAST_SIDE = 1e-6


def _part(x: Tensor, start: int, count: int) -> Tensor:
    return prims.take_range(x, x.rank - 1, start, count)


def _area(sides: Tensor) -> Tensor:
    return _part(sides, 0, 1) * _part(sides, 1, 1)


def _overlap(a_centre: Tensor, a_sides: Tensor, b_centre: Tensor, b_sides: Tensor) -> Tensor:
    """Intersection over union. Each operand has an x and a y on its last axis."""
    low = prims.maximum(a_centre - a_sides / 2, b_centre - b_sides / 2)
    high = prims.minimum(a_centre + a_sides / 2, b_centre + b_sides / 2)
    shared = _area(prims.maximum(high - low, 0))
    return shared / (_area(a_sides) + _area(b_sides) - shared)


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    softened = prims.log(1 + prims.exp(-prims.absolute(logits)))
    return prims.maximum(logits, 0) - logits * labels + softened


@op
def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    gt_score: Tensor | None,
    *,
    anchors: Ints,
    anchor_mask: Ints,
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    use_label_smooth: bool,
    scale_x_y: float,
) -> tuple[Tensor, Tensor, Tensor]:
    kinds, depth, dtype = len(anchor_mask), 5 + class_num, x.dtype
    require(len(anchors) % 2 == 0 < len(anchors), "the anchors must be one or more pairs")
    is_known = kinds > 0 and all(0 <= each < len(anchors) // 2 for each in anchor_mask)
    require(is_known, f"anchor_mask {list(anchor_mask)} does not name anchors")
    message = f"{x.type} does not suit {kinds} anchors and {class_num} classes"
    require(class_num > 0 and x.rank == 4, message)
    batch, _, side, _ = prims.unify(
        x.shape, (x.shape[0], kinds * depth, *[x.shape[2]] * 2), message
    )
    message = f"{gt_box.type} and {gt_label.type} are not labelled boxes for each image"
    prims.unify((gt_box.rank, *gt_box.shape[::2]), (3, batch, 4), message)
    _, count = prims.unify(gt_label.shape, gt_box.shape[:2], message)
    cells = kinds * side * side
    by_cell = prims.transpose(prims.reshape(x, (batch, kinds, depth, side, side)), (0, 1, 3, 4, 2))
    priors = prims.known(np.reshape(anchors, (-1, 2)), dtype) / (downsample_ratio * side)
    centre, sides = _part(gt_box, 0, 2), _part(gt_box, 2, 2)
    is_real = prims.reduce("minimum", sides >= LEAST_SIDE, (2,))
    score = prims.known(1, dtype) if gt_score is None else prims.reshape(gt_score, is_real.shape)

    # Each true box is learnt by the anchor that is most like it, in the cell of its centre.
    anchor = _best_anchor(sides, priors)
    in_mask = [anchor_mask.index(n) if n in anchor_mask else -1 for n in range(len(anchors) // 2)]
    kind = prims.select(is_real, prims.gather(prims.known(in_mask, INT64), anchor, 0), -1)
    is_learnt = kind >= 0
    position = prims.materialize(centre * side)
    cell = prims.select(is_learnt, prims.convert(position, INT64), 0)
    image = prims.iota(kind.shape, dims.indices(kind.shape)[0])
    place = ((image * kinds + prims.maximum(kind, 0)) * side + _part(cell, 1, 1)) * side
    place += _part(cell, 0, 1)
    table = prims.reshape(by_cell, (batch * cells, depth))
    predicted = prims.gather(table, drop_axes(place, (2,)), 0)

    growth = prims.select(is_learnt, sides / prims.gather(priors, drop_axes(anchor, (2,)), 0), 1)
    box_loss = _cross_entropy(_part(predicted, 0, 2), position - prims.convert(cell, dtype))
    box_loss += prims.absolute(_part(predicted, 2, 2) - prims.log(growth))
    smoothing = min(1 / class_num, 1 / 40) if use_label_smooth else 0
    classes = prims.iota((class_num,), dims.indices((class_num,))[0], gt_label.dtype)
    is_label = prims.equal(prims.reshape(gt_label, (batch, count, 1)), classes)
    labels = prims.select(is_label, 1 - smoothing, prims.known(smoothing, dtype))
    class_loss = _cross_entropy(_part(predicted, 5, class_num), labels)
    by_box = prims.reduce("add", box_loss, (2,)) * (2 - _area(sides))
    by_box = prims.select(is_learnt, (by_box + prims.reduce("add", class_loss, (2,))) * score, 0)

    # A cell that learns no box learns that it is empty, unless it nearly finds one: then it is -1.
    own_priors = prims.gather(priors, prims.known(anchor_mask, INT64), 0)
    overlap = _best_overlap(by_cell, own_priors, scale_x_y, gt_box, is_real)
    mask = prims.select(overlap > ignore_thresh, -1, prims.known(0, dtype))
    # The other boxes write to a spare element.
    mask = prims.pad(prims.reshape(mask, (batch * cells,)), 0, 0, 1)
    targets = prims.select(is_learnt, place, batch * cells)
    mask = prims.scatter(REPLACE, mask, targets, prims.broadcast_to(score, targets.shape), 0)
    mask = prims.reshape(prims.take_range(mask, 0, 0, batch * cells), (batch, cells))
    is_object = mask > 1e-5
    logits = prims.reshape(_part(by_cell, 4, 1), mask.shape)
    object_loss = _cross_entropy(logits, prims.convert(is_object, dtype))
    object_loss *= prims.select(is_object, mask, prims.convert(mask > -0.5, dtype))

    loss = prims.reduce("add", drop_axes(by_box, (2,)), (1,)) + prims.reduce(
        "add", object_loss, (1,)
    )
    return (
        prims.reshape(loss, (batch,)),
        prims.reshape(mask, (batch, kinds, side, side)),
        prims.convert(drop_axes(kind, (2,)), INT32),
    )


def _best_anchor(sides: Tensor, priors: Tensor) -> Tensor:
    """For `[image, box, 2]`, the first anchor of the most similar shape, as `[image, box, 1]`."""
    origin = prims.known(0, sides.dtype)
    overlaps = _overlap(origin, prims.reshape(sides, (*sides.shape[:2], 1, 2)), origin, priors)
    overlaps = prims.convert(prims.select(overlaps > 0, overlaps, 0), FLOAT32)
    numbers = prims.iota(overlaps.shape, dims.indices(overlaps.shape)[2])
    is_worse = overlaps < prims.reduce("maximum", overlaps, (2,))
    first = prims.reduce("minimum", prims.select(is_worse, priors.shape[0] - 1, numbers), (2,))
    return drop_axes(first, (3,))


def _best_overlap(
    by_cell: Tensor, priors: Tensor, scale: float, gt_box: Tensor, is_real: Tensor
) -> Tensor:
    """For each predicted box, its greatest overlap with a true one."""
    (batch, kinds, side, _, _), count = by_cell.shape, gt_box.shape[1]
    row, column, is_y = dims.indices(grid := (side, side, 2))
    corners = prims.iota(grid, column + is_y * (row - column), by_cell.dtype)
    centre = (corners + sigmoid(_part(by_cell, 0, 2)) * scale - (scale - 1) / 2) / side
    sides = prims.exp(_part(by_cell, 2, 2)) * prims.reshape(priors, (kinds, 1, 1, 2))
    centre, sides = (prims.reshape(x, (batch, kinds * side * side, 1, 2)) for x in (centre, sides))
    truth = prims.reshape(gt_box, (batch, 1, count, 4))
    overlaps = _overlap(centre, sides, _part(truth, 0, 2), _part(truth, 2, 2))
    counts = prims.minimum(prims.reshape(is_real, (batch, 1, count, 1)), overlaps > 0)
    return prims.maximum(prims.reduce("maximum", prims.select(counts, overlaps, 0), (2,)), 0)
