"""Windows that overhang their input, and filters, windows and scales that only a run can tell."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import _C_ops
from paddle.vision import ops

from oracle import compiled, f32, given, sampled_table, table, typed, weight
from paddle_mlir import Error

# A window of 4 with a stride of 3 fits these heights, overhangs them, or misses them.
SMALL = f32(2, 3, (9, 3, 2, 1, 10), (40, 40, 5, 8, 3))
X = f32((1, 2), 4, (9, 6), (7, 12))


def pools(x, window, *, ceil_mode=False, padding=0):
    geometry = window, [3, 2], [padding] * 2, ceil_mode
    return [
        _C_ops.pool2d(x, *geometry, exclusive, "NCHW", kind, False, False, "EXPLICIT")
        for kind, exclusive in [("max", True), ("avg", True), ("avg", False)]
    ]


def scaled(mode, **options):
    return lambda x, scale: F.interpolate(x, scale_factor=scale, mode=mode, **options)


test_op = table(
    overhang=(lambda x: [F.conv2d(x, weight(5, 3, 4, 4), stride=3), *pools(x, [4, 4])[:2]], SMALL),
    dynamic_filter=(
        lambda x, w: F.conv2d(x, w, stride=2, padding=1, groups=2),
        X,
        f32((6, 2), 2, (3, 1), (2, 4)),
    ),
    computed_scale=(scaled("bilinear"), X, f32(2, low=0.4, high=3)),
)

test_variant = sampled_table(
    overhang_with_index=(lambda x: F.max_pool2d(x, 4, 3, return_mask=True), SMALL),
    overhang_depthwise=(lambda x: F.conv2d(x, weight(3, 1, 4, 4), stride=3, groups=3), SMALL),
    overhang_padded=(lambda x: F.conv2d(x, weight(5, 3, 6, 3), None, 3, [1, 0]), SMALL),
    overhang_of_patches=(lambda x: F.conv2d(x, weight(20, 3, 4, 4), stride=4), SMALL),
    overhang_of_a_deep_window=(
        lambda x: F.conv2d(x, weight(64, 64, 7, 7), stride=2),
        f32(1, 64, (6, 30, 5), (30, 6, 9)),
    ),
    negative_padding=(
        lambda x, w: [
            _C_ops.conv2d(x, w, [1, 1], [-1, 1], "EXPLICIT", [1, 1], 1, "NCHW"),
            _C_ops.conv2d_transpose(x, w, [2, 1], [-1, 1], [], [], "EXPLICIT", 1, [1, 1], "NCHW"),
        ],
        X,
        f32(4, 4, 2, 2),
    ),
    empty_image=(
        lambda x, grid, offset, boxes, counts: [
            F.grid_sample(x, grid),
            ops.deform_conv2d(x, offset, weight(3, 2, 2, 2), padding=1),
            ops.roi_align(x, boxes, counts, 2),
            _C_ops.pad3d(x.unsqueeze([2]), [1] * 6, "reflect", 1.5, "NCDHW"),
        ],
        f32(1, 2, 0, 4),
        f32(1, 2, 2, 2),
        f32(1, 8, 1, 5),
        f32(2, 4),
        given([2], "int32"),
    ),
    overhang_of_a_volume=(
        lambda x: [F.conv3d(x, weight(4, 2, 2, 2, 2), stride=2), F.avg_pool3d(x, 2)],
        f32(1, 2, (1, 4), (5, 1), (9, 20)),
    ),
    no_window_fits=(
        lambda x: [F.conv2d(x, weight(4, 3, 3, 3)), F.max_pool2d(x, 3, 1)],
        f32(1, 3, 2, 5),
    ),
    no_window_may_fit=(lambda x: F.conv2d(x, weight(32, 32, 3, 3)), f32(1, 32, (2, 9), (9, 2))),
    windows_in_the_padding=(
        lambda x: [
            *F.max_pool2d(x, 1, 1, 2, return_mask=True),
            *F.max_pool2d(x, 1, 3, return_mask=True, ceil_mode=True),
            F.max_pool2d(x, 1, 3, ceil_mode=True),
        ],
        typed("float64", 1, 2, (5, 3), 5),
    ),
    dynamic_outputs=(F.conv2d, X, f32((5, 1, 19), 4, 1, 1)),
    dynamic_channels=(
        lambda x, w: F.conv2d(x, w, padding="SAME", stride=2, data_format="NHWC"),
        f32(2, (5, 8), 6, (3, 5)),
        f32(4, (3, 5), (3, 2), 3),
    ),
    dynamic_volume_filter=(
        lambda x, w: F.conv3d(x, w, dilation=2),
        f32(1, 2, 5, 6, 7),
        f32((3, 1), 2, (2, 3), 2, (1, 2)),
    ),
    dynamic_transposed_filter=(
        lambda x, w: F.conv2d_transpose(x, w, None, 2, 1, 1, groups=2, dilation=[1, 2]),
        X,
        f32(4, (3, 1), (3, 2), (2, 4)),
    ),
    dynamic_deformable_filter=(
        lambda x, offset, w: ops.deform_conv2d(x, offset, w),
        f32(1, 4, 6, 6),
        f32(1, (8, 18), (5, 4), (5, 4)),
        f32((3, 5), 4, (2, 3), (2, 3)),
    ),
    window_from_sizes=(
        lambda x, y: pools(x, [paddle.shape(y)[0], paddle.shape(y)[1]], ceil_mode=True, padding=1),
        X,
        f32((3, 2), (2, 5)),
    ),
    window_from_data=(pools, X, given([4, 3], "int64")),
    computed_scale_nearest=(scaled("nearest"), X, f32(2, low=0.4, high=3)),
    computed_scale_cubic=(scaled("bicubic"), X, f32(1, low=0.4, high=3)),
    computed_scale_aligned=(scaled("bilinear", align_corners=True), X, f32(low=0.4, high=3)),
    computed_scale_of_a_volume=(
        scaled("trilinear", data_format="NCDHW"),
        f32(1, 2, 4, (5, 3), 6),
        f32(3, low=0.5, high=2),
    ),
)


@pytest.mark.parametrize("scale", [0, -1, np.nan, 1e30])
def test_a_bad_scale_is_an_error(scale):
    model = compiled(scaled("bilinear"), X, f32(2, low=0.4, high=3))
    with pytest.raises(Error, match="the scale is out of range"):
        model.run({"x0": np.ones((1, 4, 3, 3), "float32"), "x1": np.float32([2, scale])})
