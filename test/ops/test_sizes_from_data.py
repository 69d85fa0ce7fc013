"""Shapes, counts and bounds that are the program's data, not constants."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import _C_ops

from fences import fenced
from oracle import check, compiled, export, f32, typed
from paddle_mlir import Error, compile
from samples import assert_close

X = f32(4, 6)

CASES = {
    "reshape": (paddle.reshape, [[3, 8], [-1, 2], [0, -1], [24, 1]]),
    "reshape_partly": (lambda x, n: x.reshape([n[0], -1, 2]), [[3], [0], [12]]),
    "expand": (lambda x, n: x[:1].expand(n), [[2, 3, 6], [1, -1, -1]]),
    "tile_and_full": (lambda x, n: [x.tile(n), paddle.full(n, 2.0)], [[2, 1], [1, 3]]),
    "split": (lambda x, n: paddle.split(x, [n[0], n[1], 1], 1), [[2, 3], [-1, 4], [5, 0]]),
    "roll": (lambda x, n: paddle.roll(x, n, [0, 1]), [[1, -2], [-9, 14]]),
    "slice": (lambda x, n: [x[n[0] : n[1]], x[:, : n[1]], x[n[0]]], [[1, 3], [-3, 9], [2, -3]]),
    "strided_slice": (
        lambda x, n: paddle.strided_slice(x, [1], [n[0]], [n[1]], [n[2]]),
        [[0, 6, 2], [5, 0, -2], [-1, -7, -1], [1, 100, 4]],
    ),
    "set_value": (
        lambda x, n: paddle.static.setitem(x + 0, (n[0], slice(n[1], None)), 7.0),
        [[1, 2], [-2, -2]],
    ),
    "arange": (lambda x, n: [x + 0, paddle.arange(n[0], n[1], n[2])], [[-2, 3, 1], [9, 0, -4]]),
    "arange_of_floats": (
        lambda x, n: x[0, 0] + paddle.arange(0.5, n[0].astype("float32"), 0.75, "float32"),
        [[2], [5]],
    ),
    "counts": (
        lambda x, n: [
            *paddle.topk(x, n[0]),
            F.one_hot(n * 0, n[0]),
            paddle.eye(n[0], n[1]),
            paddle.linspace(0, 1, n[1].astype("int32")),
        ],
        [[2, 3], [6, 2]],
    ),
    "resize": (
        lambda x, n: F.interpolate(x[None, None], n.astype("int32"), mode="bilinear"),
        [[3, 9], [8, 2]],
    ),
    "pad": (lambda x, n: F.pad(x[None, None], n.astype("int32")), [[1, 2, 0, 3], [0, 0, 1, 0]]),
}


@pytest.mark.parametrize(("function", "values"), CASES.values(), ids=CASES)
def test_sizes_from_data(function, values, tmp_path):
    run_in_paddle = export(function, [X, typed("int64", len(values[0]))], tmp_path)
    model = compile(tmp_path)
    for sizes in values:
        feed = {"x0": X.sample(0, np.random.default_rng(0)), "x1": np.array(sizes)}
        got = model.run({name: fenced(feed[name]) for name in model.inputs})
        assert_close(got, run_in_paddle(feed))


@pytest.mark.parametrize(
    ("function", "sizes", "message"),
    [
        (paddle.reshape, [5, 5], r"cannot reshape float32\[4, 6\] to \[5, 5\]"),
        (paddle.reshape, [-1, -1], "pd_op.reshape: a size is negative|cannot reshape"),
        (paddle.tile, [2, -3], r"pd_op.tile: a size is negative: \[2, -3\]"),
        (paddle.tile, [1 << 40, 1 << 40], "not enough memory"),
        (lambda x, n: x[n[0], n[1]], [0, 6], "index 6 is out of range"),
    ],
)
def test_bad_sizes_from_data(function, sizes, message):
    model = compiled(function, X, typed("int64", 2))
    with pytest.raises(Error, match=message):
        model.run({"x0": np.ones((4, 6), np.float32), "x1": np.array(sizes)})


@pytest.mark.parametrize("axis", [[0], []])
def test_an_output_is_squeezed_only_in_runs_where_its_size_is_one(axis):
    check(lambda x: _C_ops.squeeze(x + 1, axis), f32((1, 3), 1, (2, 1)))
