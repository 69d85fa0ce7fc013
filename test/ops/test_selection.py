import numpy as np
import paddle

import paddle_mlir
from oracle import f32, given, run_saved, sampled_table, table, typed
from paddle_mlir import pd_op
from samples import assert_close

X = f32((3, 1, 0, 2), 4, (5, 1, 2, 40))


def unique(x, **options):
    return paddle.unique(x, True, True, True, **options)


test_op = table(
    nonzero=(lambda x: [paddle.nonzero(x > 0), paddle.nonzero(x > 9), x.flatten().nonzero()], X),
    nonzero_of_each_kind=(
        lambda *inputs: [paddle.nonzero(x) for x in inputs],
        typed("int64", 3, 7),
        typed("int16", 9),
        given([0, np.nan, -0.0, 1e-30, np.inf], "float64"),
    ),
    masked_select=(lambda x: [x.masked_select(x > 0), x.masked_select(x > 9)], X),
    masked_select_broadcasts=(
        lambda x, y: x.masked_select(y > 0),
        typed("int32", (3, 1), 1, 5, high=99),
        f32(4, (1, 5)),
    ),
    masked_select_of_a_scalar=(lambda x: [x.masked_select(x == x), x.masked_select(x != x)], f32()),
    the_count_is_a_size=(
        lambda x: [x.gather_nd(paddle.nonzero(x > 1)).exp(), paddle.shape(x[x > 0])],
        f32((3, 9), 8),
    ),
    repeats_and_runs=(
        lambda x, counts: paddle.unique_consecutive(x.repeat_interleave(counts, 0), True, True, 0),
        typed("int64", (9, 2), 2, low=0),
        typed("int32", (9, 2), low=0, high=4),
    ),
    unique=(unique, typed("int64", (3, 1), (9, 1), high=9)),
    unique_floats=(lambda x: unique(x.floor(), dtype="int32"), f32(20)),
    unique_slices=(
        lambda x: [*unique(x, axis=0), *unique(x, axis=1)],
        typed("int32", 12, 2, low=0),
    ),
)


def runs(x, **options):
    return paddle.unique_consecutive(x, True, True, **options)


test_variant = sampled_table(
    runs=(lambda x: [*runs(x.floor(), dtype="int32"), x.unique_consecutive()], X),
    runs_along_the_last_axis=(lambda x: runs(x, axis=-1), typed("int32", 2, (30, 1), low=0)),
    unique_along_the_last_axis=(lambda x: unique(x, axis=-1), typed("int32", 2, 2, 9, low=0)),
    runs_of_a_scalar=(runs, f32()),
    runs_of_nan=(runs, given([1, 1, np.nan, np.nan, 0, -0.0])),
    repeats_of_a_flat_tensor=(
        paddle.repeat_interleave,
        f32((3, 1), 2),
        typed("int64", (6, 2), low=1, high=20),
    ),
    no_repeats=(lambda x, n: x.repeat_interleave(n, -1), f32(3, 2), given([0, 0], "int64")),
    repeats_with_their_total=(
        lambda x, n: x.repeat_interleave(n, 1, output_size=5),
        f32(2, 3),
        given([2, 0, 3], "int32"),
    ),
)


def test_unique_sorts_even_if_not_asked_to(tmp_path):
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.unique(pd_op.data("x", [4], "int64"), is_sorted=False)[0])
    paddle_mlir.save(program, tmp_path)
    feed = {"x": np.array([5, 3, 5, 1])}
    assert_close(paddle_mlir.compile(program).run(feed), run_saved(tmp_path, feed))
