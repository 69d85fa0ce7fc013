import paddle.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from oracle import check, f32, table, typed, weight

B, H, W = (1, 2), (9, 14), (23, 7)


def conv(*shape, **options):
    return lambda x: F.conv2d(x, weight(*shape), **options)


def transposed(*shape, **options):
    return lambda x: F.conv2d_transpose(x, weight(*shape), **options)


test_op = table(
    pointwise=(lambda x: F.relu(F.conv2d(x, weight(40, 12, 1, 1), weight(40))), f32(B, 12, H, W)),
    deep=(conv(20, 64, 3, 3, padding=1), f32(B, 64, H, W)),
    stem=(conv(16, 3, 7, 7, padding=3, stride=2), f32(B, 3, H, W)),
    same_padding=(conv(8, 4, 4, 3, padding="SAME", stride=(2, 3)), f32(B, 4, H, W)),
    same_padding_with_a_small_window=(conv(8, 4, 1, 2, padding="SAME", stride=3), f32(B, 4, H, W)),
    valid_padding=(conv(8, 4, 3, 3, padding="VALID"), f32(B, 4, H, W)),
    channels_last=(conv(9, 5, 3, 2, padding=[1, 0, 2, 3], data_format="NHWC"), f32(B, H, W, 5)),
    groups=(conv(60, 4, 3, 3, groups=3, padding=1), f32(B, 12, H, W)),
    depthwise=(conv(19, 1, 5, 5, groups=19, padding=2), f32(B, 19, H, (40, 3))),
    depthwise_with_a_multiplier=(conv(12, 1, 3, 3, groups=4), f32(B, 4, H, W)),
    depthwise_with_a_wide_window=(conv(8, 1, 1, 11, groups=8, padding=(0, 5)), f32(B, 8, H, W)),
    one_channel=(conv(1, 1, 3, 3), f32(B, 1, H, W)),
    filter_as_input=(lambda x, w: F.conv2d(x, w, padding=1), f32(B, 4, H, W), f32(18, 4, 3, 3)),
    float64=(
        lambda x: F.conv2d(x, weight(6, 3, 3, 3, dtype="float64"), padding=1),
        typed("float64", B, 3, H, W),
    ),
    residual=(
        lambda x: F.relu(conv(8, 8, 3, 3, padding=1)(x) + conv(8, 8, 1, 1)(x)) + x,
        f32(B, 8, H, W),
    ),
    transpose_upsamples=(
        lambda x: F.sigmoid(F.conv2d_transpose(x, weight(8, 24, 2, 2), weight(24), 2)),
        f32(B, 8, H, W),
    ),
    transpose_to_one_channel=(transposed(8, 1, 2, 2, stride=2), f32(B, 8, H, W)),
    transpose_overlaps=(
        transposed(6, 5, 4, 3, stride=2, padding=1, output_padding=1),
        f32(B, 6, H, W),
    ),
    transpose_dilated=(transposed(4, 3, 3, 2, stride=[1, 2], dilation=[30, 6]), f32(B, 4, H, W)),
    transpose_to_a_size=(transposed(4, 4, 3, 3, stride=3, output_size=[16, 14]), f32(B, 4, 5, 4)),
    transpose_depthwise=(transposed(8, 1, 4, 4, stride=2, padding=1, groups=8), f32(B, 8, H, W)),
    transpose_same_padding=(transposed(4, 3, 3, 3, stride=2, padding="SAME"), f32(B, 4, H, W)),
    transpose_channels_last=(transposed(4, 3, 3, 3, stride=2, data_format="NHWC"), f32(B, H, W, 4)),
)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@st.composite
def geometries(draw):
    """A window, options for Paddle, and the spatial sizes of an image that the window fits."""
    window, stride, dilation = draw(pairs(1, 5)), draw(pairs(1, 3)), draw(pairs(1, 2))
    padding = [*draw(pairs(0, 3)), *draw(pairs(0, 3))]
    sizes = [
        (k - 1) * d + 1 + n for k, d, n in zip(window, dilation, draw(pairs(0, 24)), strict=True)
    ]
    if draw(st.booleans()):
        sizes = [(size, size + draw(st.integers(1, 9))) for size in sizes]
    return window, {"stride": stride, "dilation": dilation, "padding": padding}, sizes


@given(geometries(), st.sampled_from([1, 1, 2, 3]), st.integers(1, 20), st.integers(1, 50))
def test_random_convolutions(cpu, geometry, groups, depth, outputs):
    window, options, sizes = geometry
    check(
        conv(groups * outputs, depth, *window, groups=groups, **options),
        f32(B, groups * depth, *sizes),
    )


@given(geometries(), st.integers(2, 40))
def test_random_depthwise_convolutions(cpu, geometry, channels):
    window, options, sizes = geometry
    check(conv(channels, 1, *window, groups=channels, **options), f32(B, channels, *sizes))


@given(geometries(), st.integers(1, 2), st.integers(1, 6), st.integers(1, 9))
def test_random_transposed_convolutions(geometry, groups, depth, outputs):
    window, options, _ = geometry
    check(
        transposed(groups * depth, outputs, *window, groups=groups, **options),
        f32(B, groups * depth, (7, 10), 8),
    )
