import numpy as np
import paddle
from paddle import _C_ops

import paddle_mlir
from oracle import check_built, f32, given, sampled_table, table, typed
from paddle_mlir import pd_op as op


def matched(x):
    kinds = "bipartite", "per_prediction"
    return [out for kind in kinds for out in _C_ops.bipartite_match(x, kind, 0.6)]


def yolo(x, boxes, labels, scores=None, smooth=True, scale=1.0):
    anchors = [10, 13, 16, 30, 33, 23, 60, 50]
    # Some boxes get no width, and so only pad their batch.
    boxes = boxes * (boxes > 0.1).astype(boxes.dtype)
    return _C_ops.yolo_loss(x, boxes, labels, scores, anchors, [3, 1, 2], 4, 0.3, 16, smooth, scale)


def yolo_inputs(dtype):
    batch, side, count = (2, 1), (5, 3), (9, 4)
    return (
        typed(dtype, batch, 27, side, side),
        typed(dtype, batch, count, 4, low=0, high=0.9),
        typed("int32", batch, count, low=0, high=4),
        typed(dtype, batch, count, low=0, high=1),
    )


test_op = table(
    bipartite_match=(matched, f32((5, 20), (17, 6), low=-0.3, high=1)),
    yolo_loss=(yolo, *yolo_inputs("float32")),
)

test_variant = sampled_table(
    ties=(lambda x: matched(x.floor() / 4), typed("float64", (9, 30), (14, 8), high=4)),
    yolo_without_scores=(
        lambda *x: yolo(*x, smooth=False, scale=1.25),
        *yolo_inputs("float64")[:3],
    ),
)


def test_collect_fpn_proposals():
    def collected(a, b, a_scores, b_scores, *counts):
        scores = [op.floor(a_scores), op.floor(b_scores)]
        results = []
        for most in (7, 99):
            rois, rois_num = op.collect_fpn_proposals(
                [a, b], scores, list(counts), post_nms_topn=most
            )
            # Paddle cannot fetch a tensor that has a LoD, and transposing drops it.
            results += [op.transpose(rois, [1, 0]), rois_num]
        return results

    counts = given([4, 5], "int32"), given([3, 3], "int32")
    check_built(collected, f32(9, 4), f32(6, 4), f32(9, 1), f32(6, 1), *counts)


def test_anchor_generator():
    def anchors(x):
        return op.anchor_generator(
            x, [32.0, 50.0], [0.5, 1.0, 3.0], [0.1, 0.1, 0.2, 0.2], [16.0, 9.0], 0.5
        )

    check_built(anchors, f32(1, 2, (3, 1), (4, 7)))


def test_box_clip():
    def as_one_image(feed):
        boxes = paddle.base.create_lod_tensor(feed["x0"], [[len(feed["x0"])]], paddle.CPUPlace())
        return feed | {"x0": boxes}

    check_built(
        lambda boxes, info: [op.transpose(op.box_clip(boxes, info), [1, 0, 2])],
        f32((5, 2), 3, 4, low=-9, high=40),
        given([[25, 50, 2]]),
        for_paddle=as_one_image,
    )


def test_levels_without_counts_are_those_of_one_image():
    with paddle_mlir.build() as program:
        boxes = op.data("boxes", [-1, 4])
        levels, _, order = op.distribute_fpn_proposals(
            boxes, min_level=2, max_level=3, refer_level=3, refer_scale=4, pixel_offset=False
        )
        scores = [op.sum(each, [1]) for each in levels]
        op.fetch(op.collect_fpn_proposals(levels, scores, post_nms_topn=2)[0])
        op.fetch(order)
    boxes = np.float32([[0, 0, 8, 8], [9, 9, 10, 10], [0, 0, 1, 1]])
    best, order = paddle_mlir.compile(program).run({"boxes": boxes})
    np.testing.assert_array_equal(best, boxes[[1, 0]])
    np.testing.assert_array_equal(order, [[2], [0], [1]])
