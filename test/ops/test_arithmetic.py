import numpy as np
import paddle

from oracle import f32, given, table, typed

N = (3, 37, 1)
SPECIAL = given([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -2.5, 3e9, -3e9, 300.7, -1.2])
ops = paddle._C_ops


def comparisons(x, y):
    return [x == y, x != y, x < y, x <= y, x > y, x >= y]


test_op = table(
    add=(paddle.add, f32(N, 19), f32(N, 19)),
    broadcast=(lambda x, y: x * y - y, f32(N, 1, 5), f32(4, 1)),
    broadcast_of_a_dynamic_1=(paddle.add, f32((4, 1, 4), (9, 9, 1)), f32((1, 5, 4), (9, 1, 20))),
    dynamic_against_static=(paddle.subtract, f32((6, 1), 3), f32(6, 3)),
    scalars=(lambda x, y: x / y + x, f32(), f32(low=1)),
    empty=(paddle.add, f32((0, 2), 3), f32(3)),
    large=(paddle.multiply, f32(3, (700, 1)), f32(3, (700, 1))),
    float64=(
        lambda x, y: x / y + paddle.exp(x),
        typed("float64", N, 3),
        typed("float64", 3, low=1),
    ),
    integers=(lambda x, y: paddle.abs(x * y - x), typed("int32", N), typed("int32", N)),
    add_bools=(ops.add, typed("bool", N, 9, low=0), typed("bool", 9, low=0)),
    add_n=(lambda *xs: paddle.add_n(list(xs)), *[f32(2, 3)] * 11),
    extremes=(lambda x, y: [paddle.maximum(x, y), paddle.minimum(x, y)], f32(N, 9), f32(9)),
    extremes_keep_nan=(lambda x, y: [paddle.maximum(x, y), paddle.minimum(y, x)], SPECIAL, f32(11)),
    scale=(lambda x: [paddle.scale(x, 3, 2), paddle.scale(x, 3, 2, False)], f32(N)),
    scale_bools=(
        lambda x: [ops.scale(x, 0.0, 2.0, after) for after in (True, False)],
        typed("bool", 9, low=0),
    ),
    scale_by_tensor=(paddle.scale, f32(N), f32(1)),
    scale_truncates_for_integers=(lambda x: paddle.scale(x, 2.5, 1.7), typed("int64", 9, high=9)),
    clip=(lambda x: [paddle.clip(x, -1, 0.5), paddle.clip(x, min=0)], f32(N, 4)),
    clip_keeps_nan=(lambda x: paddle.clip(x, -1, 2), SPECIAL),
    powers=(lambda x: [paddle.pow(x, y) for y in (0, 1, 2, 3, 0.5, -1.5)], f32(N, low=0.1)),
    integer_powers=(lambda x: [paddle.pow(x, y) for y in (2, 5)], typed("int64", 9, high=9)),
    zero_to_a_negative_power=(
        ops.elementwise_pow,
        given([0, 0, 2, -1], "int64"),
        given([-1, 0, -1, -3], "int64"),
    ),
    exp_and_log_of_integers=(lambda x: [x.exp(), x.log()], typed("int32", 9, low=1, high=9)),
    roots=(lambda x: [paddle.sqrt(x), paddle.rsqrt(x), paddle.log(x)], f32(N, 5, low=0.1)),
    unary=(lambda x: [f(x) for f in (paddle.abs, paddle.square, paddle.floor)], f32(N, 5)),
    transcendental=(
        lambda x: [f(x) for f in (paddle.exp, paddle.erf, paddle.sin, paddle.cos)],
        f32(N, 5),
    ),
    erf_float64=(paddle.erf, typed("float64", N)),
    casts=(lambda x: [x.cast(t) for t in ("bool", "int32", "int64", "float64")], SPECIAL),
    cast_wraps_to_uint8=(lambda x: x.cast("uint8"), given([1.9, 255.2, 300.0, -1.0])),
    divide_bools=(ops.divide, typed("bool", 9, low=0), given([True], "bool")),
    casts_from_integers=(
        lambda x: [x.cast(t) for t in ("bool", "int8", "float32")],
        typed("int64", N, low=-300),
    ),
    casts_from_unsigned=(
        lambda x: [x.cast("int32"), x.cast("float32")],
        typed("uint8", N, low=0, high=255),
    ),
    cast_from_bool=(lambda x: [x.cast("int64"), x.cast("float32")], typed("bool", N, low=0)),
    compare_floats=(comparisons, SPECIAL, given([1.5])),
    compare_integers=(comparisons, typed("int64", N, 3), typed("int64", 3)),
    logic=(
        lambda x, y: [paddle.logical_and(x, y), paddle.logical_or(x, y), paddle.logical_not(x)],
        typed("bool", N, 5, low=0),
        typed("bool", 5, low=0),
    ),
    exclusive_or=(
        lambda x, y: [paddle.logical_xor(x, y), x ^ y, (x > 0) ^ (y > 0)],
        typed("int32", N, 5, low=-3, high=4),
        typed("int32", 5, low=-3, high=4),
    ),
    where=(lambda x, y: paddle.where(x > y, x, 2 * y), f32(3, 21), f32(3, 21)),
    triangles=(lambda x: [paddle.triu(x, 1), paddle.tril(x, -2)], f32(2, N, (5, 20, 3))),
    in_place=(lambda x: ops.add_(y := x * 2, x) * y, f32(N, 2)),
    integer_division=(
        lambda x, y: [x // y, x % y, paddle._C_ops.divide(x, y)],
        typed("int64", 3, (11, 2), low=-99, high=99),
        given([[-7], [2], [-1]], "int64"),
    ),
    integer_division_of_a_dynamic_row=(
        lambda x, y: [x // y, x % y],
        typed("int32", (11, 3), low=-99, high=99),
        typed("int32", (11, 3), low=1, high=9),
    ),
    division_of_sizes=(lambda x: x.reshape([paddle.shape(x)[0] // 2, -1]), f32((4, 10))),
    float_division=(lambda x, y: [x // y, x % y, x.reciprocal()], f32(37), f32(37)),
    float_division_at_the_ends=(
        lambda x, y: [x // y, x % y],
        given([1, -1, 0, np.inf, 5, 6, 1, 7.5]),
        given([0, 0, 0, 2, np.inf, -3, 0.1, -np.inf]),
    ),
    signs_of_zeros=(
        lambda x, y: [1 / -x, 1 / (x * 2), 1 / (x // y)],
        given([0.0, -0.0, 0.0, -0.0, 1.0, -1.0]),
        given([-1, -1, 1, 1, 3, -3]),
    ),
    floats_that_are_nearly_equal=(
        lambda x, y: [x == y, x != y, x.astype("float64") == y.astype("float64")],
        given([1e-20, 9e-16, 2e-15, np.inf, np.inf, np.nan, 1]),
        given([0, 0, 0, np.inf, -np.inf, np.nan, 1]),
    ),
    elementwise_pow=(paddle.pow, f32(9, low=0), f32(3, 9)),
    elementwise_pow_of_integers=(
        paddle.pow,
        typed("int64", 9, high=9),
        typed("int64", 9, low=0, high=5),
    ),
    classes_of_floats=(
        lambda x: [x.isnan(), x.isinf(), x.isfinite(), x.ceil()],
        given([float("nan"), float("inf"), -float("inf"), -0.5, 1.25, 3e38]),
    ),
    bits=(lambda x, y: [x & y, x | y, ~x], *[typed("int32", 19, low=-999, high=999)] * 2),
    bits_of_bools=(lambda x, y: [x & y, x | y, ~x], *[typed("bool", 19, low=0)] * 2),
    masked_fill=(lambda x, m: paddle.masked_fill(x, m, 2.5), f32(3, 9), typed("bool", 9, low=0)),
)
