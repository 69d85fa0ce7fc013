import numpy as np
import paddle
from paddle import _C_ops as ops

from oracle import compiled, f32, given, sampled_table, table, typed

X = f32((2, 1), (9, 40, 1), 6)
SPECIAL = given([[-np.inf, -np.inf, 1, 0, 1, np.inf, 2], [3, 3, -0.0, np.nan, 5, np.nan, 1]])
WAYS = [(exclusive, reverse) for exclusive in (False, True) for reverse in (False, True)]


def products(x, axis=-1):
    return [ops.cumprod(x, axis, *way) for way in WAYS]


def log_sums(x, axis=-1, flatten=False):
    return [ops.logcumsumexp(x, axis, flatten, *way) for way in WAYS]


def extremes(x, axis=-1, dtype="int64"):
    return [*paddle.cummax(x, axis, dtype), *paddle.cummin(x, axis, dtype)]


test_op = table(
    cumprod_and_logcumsumexp=(lambda x: [x.cumprod(1), paddle.logcumsumexp(x * 90, 1)], X),
    cummax_and_cummin=(lambda x: extremes(x.floor(), 1), X),
)

test_variant = sampled_table(
    cumprod=(products, X),
    cumprod_of_integers=(lambda x: products(x, 0), typed("int32", (5, 0, 1), 3, high=4)),
    cumprod_of_special_values=(products, SPECIAL),
    cumprod_in_place=(lambda x: ops.cumprod_(x + 1, 0, False, False), X),
    logcumsumexp=(log_sums, X),
    logcumsumexp_flattened=(lambda x: log_sums(x, 0, True), typed("float64", (3, 1, 0), (4, 1, 2))),
    logcumsumexp_of_infinities=(log_sums, given([-np.inf, -np.inf, 1, -np.inf, np.inf, 2])),
    extremes_of_special_values=(extremes, SPECIAL),
    extremes_of_integers=(lambda x: extremes(x, None, "int32"), typed("int64", (4, 0), 9)),
    a_scalar=(lambda x: [*products(x, 0), *log_sums(x), *extremes(x)], f32()),
)


def test_a_long_log_sum_keeps_growing():
    model = compiled(lambda x: paddle.logcumsumexp(x, 0), f32((1, 2)))
    (got,) = model.run({"x0": np.full(300_000, 50, "float32")})
    np.testing.assert_allclose(got, 50 + np.log(np.arange(1, 300_001)), rtol=1e-6)
