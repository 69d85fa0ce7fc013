import numpy as np
import paddle
import pytest
from paddle.vision import ops

from oracle import compiled, f32, given, sampled_table, table, typed, weight
from paddle_mlir import Error


def pooled(*settings):
    def function(x, corners, sizes):
        boxes, count = paddle.concat([corners, corners + sizes], 1), paddle.shape(corners)[0]
        # The image in the middle has no boxes.
        counts = paddle.stack([count // 3, count * 0, count - count // 3]).cast("int32")
        return [ops.roi_align(x, boxes, counts, *each) for each in settings]

    return function


def boxes(dtype):
    count = (7, 1, 0, 30)
    return typed(dtype, count, 2, low=-6, high=14), typed(dtype, count, 2, low=0.1, high=20)


test_op = table(
    roi_align=(
        pooled(((2, 3), 0.5, 2, True), (3, 1.0, -1, False), ((1, 2), 0.7, 0, True)),
        f32(3, 19, (9, 1, 4, 12), (11, 6, 4, 1)),
        *boxes("float32"),
    ),
    roi_align_in_float64=(pooled((2, 0.5, -1)), typed("float64", 3, 1, 8, 7), *boxes("float64")),
    a_box_without_samples=(
        lambda x, boxes, counts: ops.roi_align(x, boxes, counts, 2),
        f32(1, 2, 4, 4),
        given([[1, 1, 1, 3], [0, 0, 4, 4]]),
        given([2], "int32"),
    ),
    deformable_conv=(
        lambda x, offset: ops.deform_conv2d(x, offset, weight(5, 3, 3, 3), padding=1),
        f32((2, 1), 3, (6, 1), (7, 9)),
        f32((2, 1), 18, (6, 1), (7, 9), low=-4, high=4),
    ),
    modulated_in_groups=(
        lambda x, offset, mask: ops.deform_conv2d(
            x, offset, weight(6, 6, 2, 3), weight(6), (2, 1), (0, 2), (1, 2), 3, 2, mask
        ),
        f32(2, 12, 7, 6),
        f32(2, 36, 3, 6),
        f32(2, 18, 3, 6),
    ),
    a_computed_filter_in_float64=(
        lambda x, offset, filter: ops.deform_conv2d(x, offset, filter, groups=4),
        *(typed("float64", *shape) for shape in [(1, 4, 3, 5), (1, 2, 3, 5), (4, 1, 1, 1)]),
    ),
)


def test_boxes_that_do_not_suit():
    inputs = f32(2, 1, 4, 4), f32(1, 4), typed("int32", 2)
    model = compiled(lambda x, boxes, counts: ops.roi_align(x, boxes, counts, 2), *inputs)

    def run(edge, counts):
        image, box = np.ones((2, 1, 4, 4), np.float32), np.float32([[0, 0, 3, edge]])
        return model.run({"x0": image, "x1": box, "x2": np.int32(counts)})

    for counts in ([1, 1], [0, 0], [2, -1]):
        with pytest.raises(Error, match=r"pd_op.roi_align: boxes_num does not count the boxes"):
            run(3, counts)
    for edge in (1e30, np.nan):
        with pytest.raises(Error, match=r"pd_op.roi_align: a box is too large, or not a number"):
            run(edge, [0, 1])
    np.testing.assert_allclose(run(3, [0, 1])[0], 1)


def test_boxes_without_counts_are_those_of_one_image():
    def both(x, boxes):
        counts = paddle.shape(boxes)[:1].cast("int32")
        return [paddle._C_ops.roi_align(x, boxes, n, 2, 2, 1.0, 2, True) for n in (None, counts)]

    model, boxes = compiled(both, f32((1, 2), 1, 4, 4), f32(1, 4)), np.float32([[0, 1, 3, 2]])
    np.testing.assert_array_equal(*model.run({"x0": np.float32([[np.eye(4)]]), "x1": boxes}))
    with pytest.raises(Error, match="give boxes_num, as there is more than one image"):
        model.run({"x0": np.ones((2, 1, 4, 4), np.float32), "x1": boxes})


def by_pixel(x, corners, sizes):
    boxes, count = paddle.concat([corners, corners + sizes], 1), paddle.shape(corners)[0]
    counts = paddle.stack([count // 3, count * 0, count - count // 3]).cast("int32")
    results = [ops.roi_pool(x, boxes, counts, (3, 2), 0.7)]
    if x.dtype == paddle.int32:
        settings = (2, 1.0, -1, False), ((3, 2), 0.7, 1, True), (2, 1.0, 2, True)
        return results + [ops.roi_align(x, boxes, counts, *each) for each in settings]
    return [*results, ops.psroi_pool(x, boxes, counts, (3, 2), 0.5)]


test_whole_pixels = table(float32=(by_pixel, f32(3, 18, (9, 1, 4, 12), 11), *boxes("float32")))

test_variant = sampled_table(
    samples_on_the_outer_edges=(
        lambda x, boxes, counts: ops.roi_align(x, boxes, counts, 2, 1.0, 1, False),
        f32(1, 2, 4, 4),
        given([[-2, -2, 2, 2], [1, 1, 5, 5]]),
        given([2], "int32"),
    ),
    float64=(by_pixel, typed("float64", 3, 12, 9, 11), *boxes("float64")),
    int32=(by_pixel, typed("int32", 3, 6, 9, 11, low=-99, high=99), *boxes("int32")),
)
