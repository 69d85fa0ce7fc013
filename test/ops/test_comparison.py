import itertools

import numpy as np
import paddle

from oracle import f32, given, sampled_table, table, typed

N = (3, 37, 1)
SPECIAL = [0.0, -1.0, 1.0, 1.00001, 1e-9, np.inf, -np.inf, np.nan]
PAIRS = [given(column) for column in zip(*itertools.product(SPECIAL, SPECIAL), strict=True)]


def choices(x, y):
    return [paddle.fmax(x, y), paddle.fmin(x, y), paddle.heaviside(x, y)]


def closeness(x, y):
    return [
        paddle.isclose(x, y),
        paddle.isclose(x, y, rtol=0.0, atol=1.0, equal_nan=True),
        paddle.allclose(x, y),
        paddle.allclose(x, x, equal_nan=True),
    ]


def wholes(x, y):
    return [
        *(paddle.equal_all(a, b) for a, b in [(x, y), (x, x), (x * 0, y * 0), (x, x[None])]),
        paddle.is_empty(x),
    ]


test_op = table(
    at_the_edges=(lambda x, y: choices(x, y) + closeness(x, y), *PAIRS),
    wholes=(wholes, f32((2, 3, 0, 0), 4), f32((2, 1, 0, 1), 4)),
    lerp=(paddle.lerp, f32(N, 5), f32(5), f32(N, 1)),
)

test_variant = sampled_table(
    integers=(choices, typed("int64", N, 5), typed("int64", 5)),
    float64=(closeness, typed("float64", N), typed("float64", N)),
    scalars=(lambda x, y: choices(x, y) + closeness(x, y) + wholes(x, y), f32(), f32()),
    empty=(closeness, f32(0, 2), f32(0, 2)),
    allclose_of_integers=(
        lambda x, y: [paddle.allclose(x, y, atol=limit) for limit in (0.5, 4.0)],
        typed("int32", N),
        typed("int32", N),
    ),
    bools=(
        lambda x, y: [paddle.allclose(x, y), paddle.allclose(x, x), paddle.equal_all(x, y)],
        typed("bool", N, low=0),
        typed("bool", N, low=0),
    ),
    static_shapes_that_differ=(wholes, typed("int32", 2, 3), typed("int32", 3, 2)),
    nan_is_unequal=(lambda x: paddle.equal_all(x, x), given([1, np.nan])),
)
