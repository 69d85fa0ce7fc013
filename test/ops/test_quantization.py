import numpy as np
import paddle
import pytest

import paddle_mlir
from oracle import check, check_built, f32, given, sampled_table, table, typed, weight
from paddle_mlir import pd_op
from samples import assert_close, built, feed_of

ops = paddle._C_ops

N = (3, 1, 9)
IMAGE = f32(N, 4, 5, 3)
ONE = f32(1, low=0.5)
# With a scale of 1, these lie at or next to the ties between levels.
TIES = (np.arange(-135, 135, dtype="float32") + 0.5) / np.float32(127)
NEAR_TIES = given(np.stack([np.nextafter(TIES, -9), TIES, np.nextafter(TIES, 9)]))


def linear(x, scale, axis=-1, qmax=127, round_type=0, only_observer=False):
    one = paddle.ones([1])
    options = axis, 8, -qmax - 1, qmax, round_type, True, only_observer
    return [ops.quantize_linear(x, scale, scale * 0, one, one, *options)[0]]


def by_peak(x, bits=8, round_type=1):
    return [
        *ops.fake_quantize_abs_max(x, bits, round_type),
        *ops.fake_quantize_dequantize_abs_max(x, bits, round_type),
    ]


def by_channel(x, axis, bits=8, round_type=1):
    return [
        *ops.fake_channel_wise_quantize_abs_max(x, bits, round_type, axis, False),
        *ops.fake_channel_wise_quantize_dequantize_abs_max(x, bits, round_type, axis),
    ]


def frozen(x, scale, round_type=1):
    operands = x, scale, None, None, 0.9, 8, True, round_type
    return [
        ops.fake_quantize_moving_average_abs_max(*operands)[0],
        ops.fake_quantize_dequantize_moving_average_abs_max(*operands)[0],
        ops.fake_quantize_range_abs_max(x, scale, None, 10, 8, True, round_type)[0],
        ops.moving_average_abs_max_scale(x, scale, scale, 0.9, True)[0],
    ]


def training(x, scale, accum, state):
    operands = x, scale, accum, state
    step, one = pd_op.full([1], 7, "int64"), pd_op.full([4], 1, "float32")
    own_scale = pd_op.scale(scale, 2)
    return [
        *pd_op.fake_quantize_moving_average_abs_max(*operands, 0.8),
        *pd_op.fake_quantize_dequantize_moving_average_abs_max_(x, own_scale, accum, state, 0.7),
        *pd_op.moving_average_abs_max_scale(x, accum, state, 0.8),
        *pd_op.fake_quantize_range_abs_max(x, scale, step, window_size=1),
        *pd_op.quantize_linear(
            x, scale, zero_point=scale, in_accum=accum, in_state=state, quant_axis=-1, is_test=False
        ),
        pd_op.quantize_linear(
            x, one, zero_point=one, in_accum=accum, in_state=state, quant_axis=1, is_test=False
        )[0],
    ]


def from_levels(x, codes, scale):
    return [
        ops.fake_dequantize_max_abs(x, scale, 127.0),
        ops.fake_channel_wise_dequantize_max_abs(x, [weight(4)], [8], 1, 1),
        ops.fake_channel_wise_dequantize_max_abs(x, [weight(5), scale], [8, 4], 0, 2),
        ops.dequantize_abs_max(codes, scale, 127.0),
        ops.dequantize_log(codes, weight(128)),
    ]


CODES = typed("int8", N, 4, low=-128, high=128)

test_op = table(
    linear=(lambda x, scale: linear(x, scale) + linear(x, weight(4, low=0.5), 1), IMAGE, ONE),
    by_peak=(lambda x: by_peak(x) + by_channel(x, 1), IMAGE),
    frozen=(frozen, IMAGE, ONE),
    from_levels=(from_levels, IMAGE, CODES, ONE),
    packed_table=(
        lambda ids: ops.lookup_table_dequant(weight(6, 5), ids, 2),
        typed("int64", N, 2, 1, low=0, high=6),
    ),
)

test_variant = sampled_table(
    few_bits=(lambda x: by_peak(x, 4, 0) + by_channel(x, 0, 3, 0) + by_peak(x, 16), IMAGE),
    scale_of_zero=(lambda x: by_peak(x * 0) + linear(x * 1e-6, paddle.zeros([1])), f32(7)),
    scalar=(lambda x, scale: linear(x, scale), f32(), f32(low=1)),
    observer=(lambda x, scale: linear(x, scale, only_observer=True), IMAGE, ONE),
    first_axis=(lambda x: linear(x, weight(6, low=0.2), 0, 7, 1), f32(6, N)),
    float8=(
        lambda x, scale: linear(x**7, scale, qmax=448) + linear(x**15, scale, qmax=57344),
        f32(999, low=-1.01, high=1.01),
        given([1.2]),
    ),
    float64=(
        lambda x, scale: ops.fake_dequantize_max_abs(x, scale, 7.0),
        typed("float64", N),
        typed("float64", 1),
    ),
    stored_as_int16=(
        lambda x, scale: ops.dequantize_abs_max(x, scale, 32767.0),
        typed("int16", N, low=-9999, high=9999),
        ONE,
    ),
)


def test_training():
    # Paddle sets is_test as it exports a program.
    check_built(training, IMAGE, ONE, ONE, ONE)


def test_ties_fall_as_in_paddle():
    def both_ways(x, scale):
        return [
            *linear(x * scale, scale, round_type=0),
            *linear(x * scale, scale, round_type=1),
            *linear(x, paddle.ones([1])),
            *frozen(x, paddle.ones([1])),
        ]

    check(both_ways, NEAR_TIES, given([0.7]), tolerance=1e-30)


def dequantized_by_paddle(x, scale, options):
    """Only the executor of Paddle 2 programs reaches this kernel. Its successor quantises."""
    feed = {"X": x, "Scale": scale, "ZeroPoint": scale * 0}
    with paddle.pir_utils.OldIrGuard():
        program = paddle.static.Program()
        block = program.global_block()
        inputs = {
            name: block.create_var(name=name, shape=array.shape, dtype=array.dtype, is_data=True)
            for name, array in feed.items()
        }
        y = block.create_var(name="y", dtype=scale.dtype)
        block.append_op(type="dequantize_linear", inputs=inputs, outputs={"Y": y}, attrs=options)
        return paddle.static.Executor(paddle.CPUPlace()).run(program, feed, [y])


@pytest.mark.parametrize(
    ("stored", "dtype", "channels", "options"),
    [
        ("int8", "float32", 4, {"quant_axis": 1}),
        ("float32", "float32", 3, {"quant_axis": 0, "qmax": 7}),
        ("float64", "float64", 1, {"quant_axis": -1}),
        ("float32", "float32", 1, {"quant_axis": -1, "only_observer": True}),
    ],
)
def test_dequantize_linear(stored, dtype, channels, options):
    def function(x, scale):
        return pd_op.dequantize_linear(x, scale, zero_point=scale, **options)[0]

    rng = np.random.default_rng(0)
    feed = rng.integers(-128, 128, (3, 4, 5)).astype(stored), rng.random(channels).astype(dtype)
    got = paddle_mlir.compile(built(function, feed)).run(feed_of(feed))
    assert_close(got, dequantized_by_paddle(*feed, options), tolerance=1e-30)


def test_scales_must_match_the_channels():
    with paddle_mlir.build(), pytest.raises(paddle_mlir.Error, match="a scale for each index"):
        x, scale = pd_op.data("x", [2, 3]), pd_op.data("scale", [2])
        pd_op.dequantize_linear(x, scale, zero_point=scale, quant_axis=1)
