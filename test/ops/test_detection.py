import numpy as np
import paddle
import pytest
from paddle import _C_ops
from paddle.vision import ops

from oracle import compiled, f32, given, sampled_table, table, typed
from paddle_mlir import Error

BATCH, COUNT = (2, 1, 3), (300, 1, 40)


def boxes(x):
    """From numbers between -2 and 2. Many overlap, and a few are inside out."""
    corners, sizes = paddle.split(x, 2, -1)
    return paddle.concat([corners * 8, corners * 8 + sizes * 4 + 7], -1)


def multiclass(x, scores, counts=None):
    settings = [
        (0.1, -1, -1, 0.3, True, 1.0, -1),
        (-9.0, 50, 20, 0.5, False, 1.0, 0),
        (0.0, 200, 60, 0.05, True, 1.0, 2),
        (-1.0, -1, 300, 0.8, True, 0.9, -1),
        (0.0, 3, 100, 0.5, True, 1.0, -1),
        (0.0, 9, 0, 0.5, True, 1.0, -1),
        (9.0, 9, 9, 0.5, True, 1.0, -1),
    ]
    x = boxes(x)
    return [out for each in settings for out in _C_ops.multiclass_nms3(x, scores, counts, *each)]


def matrix(x, scores):
    settings = [
        (0.1, -1, -1, 0.3, False, 2.0, -1, True),
        (0.0, 50, 20, 0.0, True, 1.5, 0, False),
        (9.0, 50, 20, 0.0, True, 1.5, 0, False),
    ]
    return [out for each in settings for out in _C_ops.matrix_nms(boxes(x), scores, *each)]


def proposals(scores, deltas, sizes, x, variances):
    settings = [
        (100, 30, 0.5, 0.1, 1.0, False),
        (-1, -1, 0.8, 4.0, 0.9, True),
        (-1, 5, 0.0, 2.0, 1.0, True),
        (10, 5, 0.5, 99.0, 1.0, False),
    ]
    operands = scores, deltas, sizes, boxes(x) + 16, variances
    return [out for each in settings for out in _C_ops.generate_proposals(*operands, *each)]


def proposal_inputs(dtype):
    height, width = (8, 1, 3), (9, 1, 2)
    return (
        typed(dtype, BATCH, 3, height, width),
        typed(dtype, BATCH, 12, height, width),
        typed(dtype, BATCH, 2, low=20, high=40),
        typed(dtype, height, width, 3, 4),
        typed(dtype, height, width, 3, 4, low=0, high=2.5),
    )


def distributed(x, counts):
    results = []
    for pixel_offset in (False, True):
        rois, index, per_level = ops.distribute_fpn_proposals(
            boxes(x), 2, 6, 4, 6, pixel_offset, counts
        )
        # Paddle cannot fetch a tensor that has a LoD, and transposing drops it.
        results += [*(each.T for each in rois), index, *per_level]
    return results


test_op = table(
    multiclass_nms3=(multiclass, f32(BATCH, COUNT, 4), f32(BATCH, 4, COUNT)),
    ties=(
        lambda x, scores: multiclass(x.floor(), scores.floor()),
        typed("float64", 2, 200, 4),
        typed("float64", 2, 3, 200),
    ),
    boxes_per_class=(multiclass, f32(150, 3, 4), f32(150, 3), given([100, 0, 50], "int32")),
    matrix_nms=(matrix, f32(BATCH, COUNT, 4), f32(BATCH, 3, COUNT)),
    nms=(
        lambda x, scores: [ops.nms(boxes(x), 0.3), ops.nms(boxes(x), 0.6, scores)],
        f32(COUNT, 4),
        f32(COUNT),
    ),
    generate_proposals=(proposals, *proposal_inputs("float32")),
    generate_proposals_in_float64=(proposals, *proposal_inputs("float64")),
    distribute_fpn_proposals=(distributed, f32(60, 4), given([25, 5, 30], "int32")),
)


def test_counts_that_do_not_suit():
    model = compiled(distributed, f32(6, 4), typed("int32", 2))
    with pytest.raises(Error, match=r"rois_num is \[4, 3\], but there are 6 boxes"):
        model.run({"x0": np.zeros((6, 4), np.float32), "x1": np.int32([4, 3])})


def polygons(centres, radii, scores):
    """Stars, which may be concave. They run clockwise if their centre lies on the left."""
    count = radii.shape[-1]
    angles = paddle.arange(count).cast(radii.dtype) * (2 * np.pi / count) + centres[:, :, 1:]
    angles = angles * centres[:, :, :1].sign()
    corners = paddle.stack([angles.cos(), angles.sin()], -1) * radii.unsqueeze(-1)
    corners = (corners + centres.unsqueeze(2) * 3).reshape([0, 0, 2 * count])
    settings = (0.1, -1, -1, 0.1, False, 1.0, -1), (-1.0, 40, 30, 0.3, True, 1.0, 0)
    return [
        out for each in settings for out in _C_ops.multiclass_nms3(corners, scores, None, *each)
    ]


def polygon_inputs(dtype, corners):
    count = (90, 1)
    radii = typed(dtype, 2, count, corners, low=1, high=4)
    return typed(dtype, 2, count, 2), radii, typed(dtype, 2, 3, count)


test_polygons = table(quadrilaterals=(polygons, *polygon_inputs("float32", 4)))
test_other_polygons = sampled_table(sixteen_corners=(polygons, *polygon_inputs("float64", 16)))


def test_boxes_without_counts_are_those_of_one_image():
    def both(x, scores):
        counts = paddle.shape(x)[:1].cast("int32")
        settings = 0.1, -1, -1, 0.3, True, 1.0, -1
        return [_C_ops.multiclass_nms3(boxes(x), scores, n, *settings)[0] for n in (None, counts)]

    rng, inputs = np.random.default_rng(0), (f32((30, 9), 3, 4), f32((30, 9), 3))
    feed = {f"x{n}": x.sample(0, rng) for n, x in enumerate(inputs)}
    np.testing.assert_array_equal(*compiled(both, *inputs).run(feed))
