"""Convolution, pooling and resizing in three dimensions."""

import paddle.nn.functional as F
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paddle import _C_ops

import paddle_mlir
from oracle import check, export, f32, sampled_table, table, typed, weight

B, D, H, W = (1, 2), (5, 4), (6, 9), (11, 7)
X, LAST = f32(B, 4, D, H, W), f32(B, D, H, W, 4)


def conv(*shape, **options):
    return lambda x: F.conv3d(x, weight(*shape), **options)


def transposed(*shape, **options):
    return lambda x: F.conv3d_transpose(x, weight(*shape), **options)


def normalized(x, channels, data_format="NCDHW"):
    mean, variance = weight(channels), weight(channels, low=0.5, high=2)
    return F.batch_norm(x, mean, variance, variance, mean, data_format=data_format)


def u_net(x):
    x = F.relu(normalized(F.conv3d(x, weight(8, 4, 3, 3, 3), weight(8), padding=1), 8))
    x = normalized(transposed(8, 3, 2, 2, 2, stride=2)(F.max_pool3d(x, 2)), 3)
    return F.interpolate(x, scale_factor=1.5, mode="trilinear", data_format="NCDHW")


def resized(dtype, *settings):
    def run(x):
        options = {"mode": "trilinear", "data_format": "NCDHW"}
        return [F.interpolate(x, **options, **each) for each in settings]

    return run, typed(dtype, B, 3, D, H, W, low=0, high=200)


test_op = table(
    u_net=(u_net, X),
    with_index=(
        lambda x: F.max_unpool3d(*F.max_pool3d(x.floor(), 2, return_mask=True), 2),
        f32(2, 3, 4, 6, 4),
    ),
)

test_variant = sampled_table(
    deep=(conv(20, 32, 3, 3, 3, padding=1), f32(B, 32, D, H, W)),
    pointwise=(conv(40, 4, 1, 1, 1), X),
    same_padding=(conv(8, 4, 2, 4, 3, padding="SAME", stride=(1, 2, 3)), X),
    valid_padding=(conv(8, 4, 2, 3, 3, padding="VALID", dilation=(2, 1, 2)), X),
    channels_last=(conv(9, 4, 2, 3, 2, padding=[1, 0, 2, 3, 0, 1], data_format="NDHWC"), LAST),
    groups=(conv(6, 2, 3, 3, 3, groups=2, padding=1, stride=2), X),
    depthwise=(conv(19, 1, 3, 3, 3, groups=19, padding=1), f32(B, 19, D, H, W)),
    float64=(F.conv3d, typed("float64", B, 2, D, H, W), typed("float64", 3, 2, 2, 2, 2)),
    transpose_overlaps=(transposed(4, 5, 3, 4, 3, stride=2, padding=1, output_padding=1), X),
    transpose_dilated=(transposed(4, 3, 2, 3, 2, stride=[1, 3, 2], dilation=2, groups=2), X),
    transpose_to_a_size=(
        transposed(4, 4, 3, 3, 3, stride=3, output_size=[7, 16, 14]),
        f32(B, 4, 2, 5, 4),
    ),
    transpose_same_padding=(transposed(4, 3, 3, 3, 3, stride=2, padding="SAME"), X),
    transpose_channels_last=(
        lambda x: normalized(
            transposed(4, 3, 1, 3, 3, padding=[0, 0, 1, 0, 2, 1], data_format="NDHWC")(x),
            3,
            "NDHWC",
        ),
        LAST,
    ),
    pool_channels_last=(
        lambda x: [
            F.avg_pool3d(x, 3, 2, "SAME", data_format="NDHWC"),
            F.max_pool3d(x, 2, 2, "VALID", data_format="NDHWC"),
            F.adaptive_avg_pool3d(x, [3, 1, 4], "NDHWC"),
        ],
        LAST,
    ),
    pool_all=(
        lambda x: [
            _C_ops.pool3d(
                x, [2, 1, 3], [1] * 3, [1] * 3, False, True, "NCDHW", kind, *flags, "EXPLICIT"
            )
            for kind in ("max", "avg")
            for flags in ((True, False), (False, True), (True, True))
        ],
        typed("float64", 2, 3, 4, 5, 6),
    ),
    index_variants=(
        lambda x: [
            *F.max_pool3d(x.floor(), 3, 2, 1, return_mask=True, ceil_mode=True),
            *F.adaptive_max_pool3d(x, [2, 4, 3], return_mask=True),
        ],
        X,
    ),
    empty=(
        lambda x: [
            F.max_pool3d(x, 2, 2, 1),
            F.avg_pool3d(x, 2, 2, 1),
            F.adaptive_avg_pool3d(x, 2),
            conv(2, 3, 1, 1, 1, padding=1)(x),
        ],
        f32(2, 3, 0, 4, 4),
    ),
    trilinear=resized(
        "float32",
        {"size": [3, 13, 1]},
        {"size": [7, 4, 9], "align_corners": True},
        {"scale_factor": [2, 0.7, 1.3], "align_mode": 1},
    ),
    trilinear_float64=resized("float64", {"size": [3, 13, 5]}, {"scale_factor": 1.7}),
    trilinear_bytes=resized("uint8", {"scale_factor": 2}),
)


def test_a_network_has_its_batch_norms_folded(tmp_path):
    export(u_net, [X], tmp_path)
    program = paddle_mlir.load(tmp_path)
    paddle_mlir.run_pipeline(program, "pd-fold-conv-bn")
    assert not any("batch_norm" in op.name for op in program.walk())


@pytest.mark.sampled
@given(st.data(), st.sampled_from(["max", "avg"]), st.booleans(), st.booleans())
def test_random_windows(data, kind, ceil_mode, exclusive):
    def triple(low, high):
        return [data.draw(st.integers(low, high)) for _ in range(3)]

    window, strides, channels = triple(1, 4), triple(1, 3), data.draw(st.integers(1, 20))
    paddings = [data.draw(st.integers(0, size // 2)) for size in window for _ in range(2)]
    geometry = window, strides, paddings, ceil_mode, exclusive
    check(
        lambda x: _C_ops.pool3d(x, *geometry, "NCDHW", kind, False, False, "EXPLICIT"),
        f32(2, channels, *((n, n + 3) for n in triple(4, 9))),
    )
