"""Choosing among boxes by their scores: matching them in pairs, and keeping the best."""

from collections.abc import Sequence

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import INT32, INT64
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.ragged import images_of
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

# Paddle matches no pair whose similarity is less than this.
LEAST_SIMILARITY = 1e-6


def _first_best(table: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The greatest element along an axis of a matrix, and the first place that has it."""
    best = prims.reduce("maximum", table, (axis,))
    places = prims.iota(table.shape, dims.indices(table.shape)[axis])
    firsts = prims.select(table < best, table.shape[axis], places)
    return best, prims.reduce("minimum", firsts, (axis,))


def _has_candidates(table: Tensor) -> Tensor:
    return prims.reduce("maximum", table > 0, (0, 1))


@op
def bipartite_match(
    dist_mat: Tensor, *, match_type: str, dist_threshold: float
) -> tuple[Tensor, Tensor]:
    """For each column, the row that greedy matching gives it, or -1, and their similarity."""
    require(dist_mat.rank == 2, f"{dist_mat.type} must be a matrix")
    one_of("match_type", match_type, "bipartite", "per_prediction")
    shape = (1, dist_mat.shape[1])
    row, column = (prims.iota(dist_mat.shape, each) for each in dims.indices(dist_mat.shape))
    candidates = prims.select(dist_mat >= LEAST_SIMILARITY, dist_mat, 0)

    def match_some(table: Tensor, rows: Tensor) -> list[Tensor]:
        # Greedy matching takes each pair that is the best of its row and of its column. So all
        # those are taken at once, and few rounds are needed.
        is_mutual = prims.minimum(
            prims.equal(row, _first_best(table, 0)[1]),
            prims.equal(column, _first_best(table, 1)[1]),
        )
        is_pair = prims.minimum(is_mutual, table > 0)
        is_taken = prims.maximum(*(prims.reduce("maximum", is_pair, (axis,)) for axis in (0, 1)))
        rows = prims.maximum(rows, prims.reduce("maximum", prims.select(is_pair, row, -1), (0,)))
        table = prims.select(is_taken, 0, table)
        return [_has_candidates(table), table, rows]

    unmatched = prims.broadcast_to(prims.known(-1, INT64), shape)
    _, rows = prims.while_loop(_has_candidates(candidates), [candidates, unmatched], match_some)
    if match_type == "per_prediction":
        best, place = _first_best(prims.select(candidates >= dist_threshold, candidates, 0), 0)
        rows = prims.select(prims.minimum(rows < 0, best > 0), place, rows)
    similarities = prims.reduce("add", prims.select(prims.equal(row, rows), dist_mat, 0), (0,))
    return prims.convert(rows, INT32), similarities


@op
def collect_fpn_proposals(
    multi_level_rois: list[Tensor],
    multi_level_scores: list[Tensor],
    multi_level_rois_num: list[Tensor] | None,
    *,
    post_nms_topn: int,
) -> tuple[Tensor, Tensor]:
    """The best boxes of all levels and images, ordered by image and then by score."""
    levels = len(multi_level_rois)
    counts: Sequence[Tensor | None] = multi_level_rois_num or [None] * levels
    message = "each level needs boxes, scores and counts"
    require(len(multi_level_scores) == len(counts) == levels, message)
    require(post_nms_topn >= 0, f"post_nms_topn must not be negative, not {post_nms_topn}")
    batch = multi_level_rois_num[0].type.size if multi_level_rois_num else 1
    scores, images = [], []
    for boxes, own, count in zip(multi_level_rois, multi_level_scores, counts, strict=True):
        prims.unify((boxes.rank, *boxes.shape[1:]), (2, 4), f"{boxes.type} is not a list of boxes")
        scores.append(prims.reshape(own, boxes.shape[:1]))
        images.append(images_of(count, boxes.shape[0], batch))
    score, image = prims.concatenate(scores, 0), prims.concatenate(images, 0)
    (total,) = score.shape
    # Of equal scores, Paddle puts the later first.
    backwards = prims.take_range(score, 0, total - 1, total, step=-1)
    ranked = prims.argsort(backwards, 0, dims.minimum(post_nms_topn, total), descending=True)
    best = prims.scalar(total - 1, INT64) - ranked
    image = prims.gather(image, best, 0)
    chosen = prims.gather(best, prims.argsort(image, 0, image.shape[0], descending=False), 0)
    ones = prims.broadcast_to(prims.known(1, INT32), image.shape)
    rois_num = prims.scatter("add", prims.zeros((batch,), INT32), image, ones, 0)
    return prims.gather(prims.concatenate(multi_level_rois, 0), chosen, 0), rois_num
