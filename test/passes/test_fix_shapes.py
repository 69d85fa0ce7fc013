"""A program whose shapes are fixed is static, and Paddle gives it the same answers."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import export, f32, run_saved, weight
from paddle_mlir import versions
from samples import FIXTURES, assert_close


def sizes_from_shapes(x):
    batch, _, height, width = paddle.shape(x)
    y = F.conv2d(x, weight(4, 3, 3, 3), stride=2)
    parts = paddle.split(F.interpolate(y, size=[height, width]), 2, axis=1)
    rows = F.layer_norm(paddle.concat(parts, axis=2).reshape([batch, -1, 2]), [2])
    return [
        rows + paddle.arange(paddle.shape(rows)[1]).astype("float32")[:, None],
        paddle.ones([batch, height // 2]) * width.astype("float32"),
    ]


def control_flow(x):
    def step(turn, same, growing):
        return turn + 1, paddle.tanh(same.reshape(paddle.shape(x))), paddle.concat([growing, x])

    start = [paddle.zeros([], "int64"), x * 2, x * 3]
    _, same, growing = paddle.static.nn.while_loop(lambda turn, *_: turn < 2, step, start)
    return [
        paddle.static.nn.cond(
            paddle.shape(x)[0] > 4, lambda: x.reshape([5, -1]), lambda: x.reshape([2, -1])
        ),
        paddle.static.nn.cond(x.sum() > 0, lambda: x + 1, lambda: x * x),
        same,
        growing.reshape([paddle.shape(growing)[0], -1]),
    ]


def overwriting(x):
    """Paddle declares `rows` with the shape that it starts with."""
    rows = paddle.zeros([1, 3, 7, 8])
    y = paddle.static.nn.cond(x.sum() < 1e9, lambda: (paddle.assign(x, rows), x * 2)[1], lambda: x)
    return [paddle.ones(paddle.shape(rows)[:1]), paddle.squeeze(y[1:], axis=0)]


def fixed(function, folder):
    """Check the answers here and in Paddle, and return the program with its outputs' shapes."""
    x = f32((2,), 3, (7,), (8,))
    feed = {"x0": x.sample(0, np.random.default_rng(0))}
    want = export(function, [x], folder / "old")(feed)
    program = paddle_mlir.fix_shapes(paddle_mlir.load(folder / "old"), {"x0": feed["x0"].shape})
    paddle_mlir.save(program, folder / "new")
    assert_close(run_saved(folder / "new", feed), want)
    assert_close(paddle_mlir.compile(program).run(feed), want)
    fetches = [op.result.type for op in program.walk() if op.name == "pd_op.fetch"]
    return paddle_mlir.dumps(program, "pir"), list(map(str, fetches))


def test_all_types_become_static(tmp_path):
    text, outputs = fixed(sizes_from_shapes, tmp_path)
    assert outputs == ["tensor<2x112x2xf32>", "tensor<2x3xf32>"]
    assert "-1x" not in text and "pd_op.shape" not in text


def test_sizes_decide_a_branch_and_a_growing_value_stays_dynamic(tmp_path):
    text, outputs = fixed(control_flow, tmp_path)
    assert outputs == ["tensor<2x168xf32>", *["tensor<2x3x7x8xf32>"] * 2, "tensor<?x168xf32>"]
    assert text.count("pd_op.if") == 1


def test_a_value_that_a_branch_overwrites_is_not_folded(tmp_path):
    _, outputs = fixed(overwriting, tmp_path)
    assert outputs == ["tensor<?xf32>", "tensor<3x7x8xf32>"]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"x": [1]}, "there is no input 'x'; the inputs are 'image'"),
        (
            {"image": [1, 4, 8, 8]},
            r"has the shape \[\?, 3, 8, 8\], so it cannot have \[1, 4, 8, 8\]",
        ),
        ({"image": [1, 3, 8]}, "so it cannot have"),
        ({"image": [1.5, 3, 8, -2]}, "is not a shape"),
        ([1, 3, 8, 8], "must be a dict"),
    ],
)
def test_bad_shapes_are_refused(shapes, message):
    with pytest.raises(paddle_mlir.Error, match=message):
        paddle_mlir.fix_shapes(paddle_mlir.load(FIXTURES / "conv_bn_relu_pool"), shapes)


@pytest.mark.parametrize("function", [sizes_from_shapes, control_flow])
def test_freed_axes_take_other_sizes_with_no_other_version(function, tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "has_compiler", lambda: False)
    export(function, [f32(2, 3, 5, 8)], tmp_path)
    program = paddle_mlir.load(tmp_path)
    paddle_mlir.run_pipeline(program, "pd-free-axes{inputs=2x3}")
    model = paddle_mlir.compile(program, "reference")
    assert model.inputs["x0"][0] == (2, 3, -1, -1)
    paddle_mlir.save(program, f"{tmp_path}/freed/")
    feed = {"x0": np.random.default_rng(0).random((2, 3, 6, 10), np.float32)}
    assert_close(model.run(feed), run_saved(tmp_path / "freed", feed))
