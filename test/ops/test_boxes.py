import paddle
from paddle.vision import ops

from oracle import f32, table, typed

FEATURES, IMAGE = f32((1, 1, 2, 0), 2, (3, 1, 6), (5, 2, 9)), f32(1, 3, (30, 17, 64), (40, 9, 80))
ANCHORS = [10, 13, 16, 30, 33, 23]
SIZES = typed("int32", (2, 1, 3), 2, low=50, high=300)


def priors(x, image):
    return [
        *ops.prior_box(x, image, [4.0]),
        *ops.prior_box(
            x, image, [4.0, 9.0], [8.0, 20.0], [2.0, 0.5, 1.0, 3.0], flip=True, clip=True
        ),
        *ops.prior_box(
            x,
            image,
            [5.0],
            [7.0],
            [2.0],
            [0.3, 0.1, 0.2, 0.4],
            False,
            False,
            [6.0, 7.0],
            0.25,
            True,
        ),
    ]


def decoded(prior, spread, deltas):
    return [
        ops.box_coder(prior, spread, deltas, "decode_center_size"),
        ops.box_coder(prior, [0.1, 0.1, 0.2, 0.3], deltas, "decode_center_size", False),
        ops.box_coder(
            prior, spread, paddle.transpose(deltas, [1, 0, 2]), "decode_center_size", axis=1
        ),
    ]


test_op = table(
    prior_box=(priors, FEATURES, IMAGE),
    prior_box_of_fixed_sizes=(priors, typed("float64", 1, 1, 2, 3), typed("float64", 1, 1, 20, 31)),
    yolo_box=(
        lambda x, sizes: [
            *ops.yolo_box(x, sizes, ANCHORS, 4, 0.4, 8),
            *ops.yolo_box(x, sizes, ANCHORS, 4, 0.01, 32, clip_bbox=False, scale_x_y=1.2),
        ],
        f32((2, 1, 3), 27, (4, 1, 9), (5, 1, 9)),
        SIZES,
    ),
    yolo_box_with_overlaps=(
        lambda x, sizes: ops.yolo_box(
            x, sizes, ANCHORS, 1, 0.5, 16, iou_aware=True, iou_aware_factor=0.25
        ),
        typed("float64", (2, 1, 3), 21, 3, 4),
        SIZES,
    ),
    encode=(
        lambda prior, spread, boxes: [
            ops.box_coder(prior, spread, boxes),
            ops.box_coder(prior, [0.1, 0.1, 0.2, 0.3], boxes, box_normalized=False),
        ],
        f32((7, 1), 4),
        f32((7, 1), 4, low=0.1),
        f32((3, 10), 4),
    ),
    decode=(decoded, f32((7, 1), 4), f32((7, 1), 4, low=0.1), f32((3, 10), (7, 1), 4)),
)
