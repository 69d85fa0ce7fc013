import itertools

import numpy as np
import paddle
import pytest

import paddle_mlir
from oracle import f32, given, sampled_table, table, typed
from paddle_mlir import pd_op
from samples import built, feed_of

ops = paddle._C_ops

N = (3, 37, 1)
HALVES = [0.5, 1.5, 2.5, -0.5, -2.5, 0.49999997, 8388607.5, 3e9, 125.0, -0.0, np.inf, np.nan]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 3.4028235e38, np.inf, -np.inf, np.nan]


def rounded(x):
    return [ops.rint(x), x.trunc(), *(paddle.round(x, decimals) for decimals in (0, 1, -1))]


def shifts(x, y):
    functions = paddle.bitwise_left_shift, paddle.bitwise_right_shift
    return [
        function(x, y, is_arithmetic) for function in functions for is_arithmetic in (True, False)
    ]


def pairs(dtype):
    return [
        given(column, dtype) for column in zip(*itertools.product(SPECIAL, SPECIAL), strict=True)
    ]


def shifted_rows(dtype, width):
    low = 0 if dtype == "uint8" else -100
    counts = np.arange(-2, width + 3).astype(dtype)
    return shifts, typed(dtype, 9, 1, low=low, high=100), given(counts, dtype)


test_op = table(
    rounded=(lambda x, y: rounded(x * 40) + rounded(y), f32(N, 5), given(HALVES)),
    of_two=(
        lambda x, y: [paddle.copysign(x, y), ops.trunc_divide(x * 9, y), paddle.nextafter(x, y)],
        f32(N, 5),
        f32(5),
    ),
    shifts=shifted_rows("int32", 32),
)

test_variant = sampled_table(
    float64=(rounded, given(HALVES, "float64")),
    integers=(rounded, typed("int64", N, low=-99, high=99)),
    signs_of_zeros=(lambda x: [1 / each for each in rounded(x)], given([-0.04, 0.04, -0.0])),
    of_two_integers=(
        lambda x, y: [ops.copysign(x, y), ops.trunc_divide(x, y)],
        typed("int32", 3, N, low=-99, high=99),
        given([[-7], [2], [-1]], "int32"),
    ),
    copysign_of_bools=(ops.copysign, typed("bool", 5, low=0), typed("bool", 2, 1, low=0)),
    copysign_at_the_edges=(lambda x, y: 1 / paddle.copysign(x, y), *pairs("float32")),
    shifts_of_int8=shifted_rows("int8", 8),
    shifts_of_uint8=shifted_rows("uint8", 8),
    shifts_of_int16=shifted_rows("int16", 16),
    shifts_of_int64=shifted_rows("int64", 64),
)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nextafter_is_exact(dtype):
    with np.errstate(all="ignore"):
        feed = [np.array(each.values).astype(dtype) for each in pairs(dtype)]
        want = np.nextafter(*feed)
    (got,) = paddle_mlir.compile(built(pd_op.nextafter, feed)).run(feed_of(feed))
    np.testing.assert_array_equal(got, want, strict=True)
