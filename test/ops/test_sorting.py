import numpy as np
import paddle
from hypothesis import given as for_all
from hypothesis import strategies as st

import paddle_mlir
from oracle import f32, given, sampled_table, table, typed
from paddle_mlir import pd_op

X = f32((2, 1), (9, 40, 3), 6)


def both(function):
    return lambda x: [each for axis in (1, -1) for each in function(x, axis)]


test_op = table(
    argsort=(lambda x: [x.argsort(1), x.argsort(0, True), x.sort(-1, True)], X),
    ties_keep_their_order=(
        lambda x: [x.argsort(descending=order, stable=True) for order in (False, True)],
        typed("int32", 3, (50, 1, 2)),
    ),
    nan_is_largest=(
        lambda x: [x.argsort(), x.argsort(descending=True), *x.topk(2)],
        given([1, np.inf, np.nan, -np.inf, 0]),
    ),
    topk=(both(lambda x, axis: x.topk(3, axis)), X),
    smallest=(both(lambda x, axis: (x * 2).topk(1, axis, largest=False)), X),
    topk_of_a_size=(lambda x: x.topk(paddle.shape(x)[1] - 1, 1), X),
    kthvalue=(both(lambda x, axis: x.kthvalue(2, axis, keepdim=axis == 1)), X),
    a_scalar=(lambda x: [x.argsort(), *x.topk(1), *x.kthvalue(1)], f32()),
    mode=(lambda x: paddle.mode(x.floor(), 1), f32((2, 1), (9, 16, 1), 6)),
    searchsorted=(
        lambda x, y: paddle.searchsorted(x.sort(), y),
        f32(3, (9, 64, 1)),
        f32(3, (5, 1)),
    ),
)


def searches(x, y):
    return [paddle.searchsorted(x, y, right, right) for right in (False, True)]


test_variant = sampled_table(
    mode_of_integers=(both(lambda x, axis: x.mode(axis, True)), typed("int64", 3, 16, 7)),
    mode_of_a_long_axis=(lambda x: x.mode()[0], typed("int32", 9, 300)),
    mode_of_nan=(paddle.mode, given([[np.nan, np.nan, 2], [np.nan, 1, 1]])),
    mode_of_a_scalar=(paddle.mode, f32()),
    mode_of_nothing=(paddle.mode, f32((0, 1, 2), (3, 0, 1))),
    topk_of_an_empty_axis=(lambda x: x.topk(2), f32(3, 0)),
    search_among_ties=(
        lambda x, y: searches(x.sort(), y),
        typed("int32", (20, 7, 0)),
        typed("int64", 4, (5, 0, 2), low=-3, high=4),
    ),
    search_an_unsorted_sequence=(searches, f32((2, 3), 2, 23), typed("float64", (2, 3), 2, 9)),
    search_for_special_values=(
        searches,
        given([1, 3, 5], "int64"),
        given([np.nan, np.inf, -np.inf, 3, 3.5]),
    ),
    search_for_a_scalar=(searches, given([-1, 0, 1]), f32()),
)


@for_all(st.integers(0, 20), st.booleans(), st.booleans())
def test_random_counts_follow_numpy(k, largest, is_dynamic):
    x = np.random.default_rng(k).integers(0, 9, (5, 20))
    with paddle_mlir.build() as program:
        data = pd_op.data("x", [5, -1 if is_dynamic else 20], "int64")
        pd_op.fetch(pd_op.topk(data, k, largest=largest)[1])
    want = np.argsort(-x if largest else x, kind="stable")[:, :k]
    np.testing.assert_array_equal(paddle_mlir.compile(program).run({"x": x})[0], want)
