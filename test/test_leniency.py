"""What Paddle runs although it is not as the program declares."""

import logging
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import export, f32, typed, weight
from paddle_mlir import Error, pd_op, versions
from samples import assert_close

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.standard_normal(shape).astype("f")


def in_predictor(folder, feed):
    config = paddle.inference.Config(str(folder), "inference")
    config.disable_glog_info()
    config.disable_onednn()
    config.switch_ir_optim(False)
    predictor = paddle.inference.create_predictor(config)
    for name, array in feed.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return [predictor.get_output_handle(x).copy_to_cpu() for x in predictor.get_output_names()]


def check(folder, function, inputs, *feeds, device="cpu"):
    export(function, inputs, folder)
    model = paddle_mlir.compile(folder, device)
    for arrays in feeds:
        feed = {f"x{n}": np.asarray(x) for n, x in enumerate(arrays) if x is not None}
        assert_close(model.run(feed), in_predictor(folder, feed))
    return model


def versions_compiled(caplog):
    return sum("needs another version" in each.message for each in caplog.records)


def classify(x):
    features = F.adaptive_avg_pool2d(F.conv2d(x, weight(4, 3, 3, 3)), 1)
    return paddle.matmul(features.squeeze(), weight(4, 2))


def test_other_sizes_share_one_version(tmp_path, caplog):
    caplog.set_level(logging.INFO, "paddle_mlir")
    feeds = [[floats(2, 3, 8, width)] for width in (8, 11, 5, 8, 20)]
    model = check(tmp_path, classify, [f32(2, 3, 8, 8)], *feeds)
    assert versions_compiled(caplog) == 1
    declared = r"input 'x0' has the shape \[2, {}\], but the model takes \[2, 3, 8, 8\]: .*conv2d"
    for _ in range(2):
        with pytest.raises(Error, match=declared.format("5, 8, 8")):
            model.run({"x0": floats(2, 5, 8, 8)})
    assert versions_compiled(caplog) == 2
    with pytest.raises(Error, match=declared.format("3, 8, 1")):
        model.run({"x0": floats(2, 3, 8, 1)})


def test_threads_compile_a_version_once(tmp_path, caplog):
    caplog.set_level(logging.INFO, "paddle_mlir")
    model = check(tmp_path, classify, [f32(2, 3, 8, 8)], device="reference")
    feed = {"x0": floats(2, 3, 8, 9)}
    with ThreadPoolExecutor(4) as pool:
        for got in pool.map(model.run, [feed] * 4):
            assert_close(got, in_predictor(tmp_path, feed))
    assert versions_compiled(caplog) == 1


def test_another_rank(tmp_path):
    def function(x):
        return F.softmax(paddle.matmul(x, weight(4, 3)))

    check(tmp_path, function, [f32((1,), 4)], [floats(4)], [floats(2, 5, 4)], device="reference")


def test_other_sizes_go_round_a_loop(tmp_path):
    def function(x):
        count = paddle.zeros([1], "int64")
        return paddle.static.nn.while_loop(
            lambda n, _: n < 3, lambda n, y: [n + 1, y * x], [count, x]
        )

    check(tmp_path, function, [f32(2, 3)], [floats(4, 3)], [floats(5)], device="reference")


def test_ids_of_either_width(tmp_path):
    def function(ids):
        return F.embedding(ids, weight(9, 4))

    for declared, given in (("int64", "int32"), ("int32", "int64")):
        model = check(tmp_path, function, [typed(declared, 2)], [np.array([8, 1], given)])
    with pytest.raises(Error, match=r"'x0' has the dtype int64.*cannot hold 4294967296"):
        model.run({"x0": np.array([0, 1 << 32])})


@pytest.mark.parametrize("device", ["cpu", "reference", "gpu-emulator"])
def test_a_bare_squeeze_drops_a_batch_of_one(tmp_path, device, caplog):
    caplog.set_level(logging.INFO, "paddle_mlir")
    feeds = [[floats(batch, 3, 4, 4)] for batch in (1, 2, 1, 3)]
    check(tmp_path, classify, [f32((1,), 3, 4, 4)], *feeds, device=device)
    assert versions_compiled(caplog) == 1


def test_a_rank_that_depends_on_data(tmp_path):
    def function(x):
        return paddle.nonzero(x > 0).squeeze() + 1, paddle.masked_select(x, x < 0).squeeze(0) * 2

    feeds = [[np.float32(x)] for x in ([1, 1, -1], [1, -1, -1], [0, 1, -1], [0, 0, 0])]
    check(tmp_path, function, [f32(3)], *feeds, device="reference")


def test_a_saved_model_compiles_a_version_or_names_the_op(tmp_path, monkeypatch):
    model = check(tmp_path, classify, [f32((1,), 3, 4, 4)], device="reference")
    feed = {"x0": floats(1, 3, 4, 4)}
    assert_close(pickle.loads(pickle.dumps(model)).run(feed), in_predictor(tmp_path, feed))
    monkeypatch.setattr(versions, "has_compiler", lambda: False)
    with pytest.raises(Error, match=r"pd_op\.squeeze: axis 0 has size 1, which changes the rank"):
        model.run(feed)


def test_a_loop_changes_a_rank():
    with paddle_mlir.build() as program:
        x, count = pd_op.data("x", [2]), pd_op.data("count", [], "int64")

        def body(left, total):
            left = pd_op.scale(left, 1, -1)
            return pd_op.cast(left, "bool"), left, pd_op.sum(pd_op.multiply(total, x))

        start = [count, pd_op.full([1], 3.0)]
        pd_op.fetch(pd_op.while_(pd_op.cast(count, "bool"), start, body)[1])
    model = paddle_mlir.compile(program)
    for count, want in ((2, 12), (0, [3]), (1, 6), (3, 24)):
        assert_close(model.run({"x": np.ones(2, "f"), "count": count}), [np.float32(want)])


def test_branches_give_different_ranks():
    with paddle_mlir.build() as program:
        x, flag = pd_op.data("x", [2, 3]), pd_op.data("flag", [], "bool")
        (y,) = pd_op.if_(flag, lambda: [pd_op.sum(x, [0])], lambda: [pd_op.scale(x, 2)])
        pd_op.fetch(pd_op.relu(y))
    model, x = paddle_mlir.compile(program, "reference"), np.abs(floats(2, 3))
    for flag in (True, False, True):
        assert_close(model.run({"x": x, "flag": flag}), [x.sum(0) if flag else 2 * x])


def test_axes_that_are_computed(tmp_path):
    def function(x, axis, pair):
        halves = paddle.split(x, 2, axis)
        joined = paddle.concat([x, x * 2], axis)
        return *halves, joined, paddle.argmax(x, axis), x.sum(pair), x.unsqueeze(axis)

    inputs = [f32(2, 4, (6,)), typed("int64", 1), typed("int64", 2)]
    x = floats(2, 4, 6)
    feeds = [x, [1], [0, 2]], [x, [2], [-1, 1]], [x, [0], [1, 0]]
    model = check(tmp_path, function, inputs, *feeds)
    with pytest.raises(Error, match="the axes that were computed do not suit it"):
        model.run({"x0": x, "x1": [3], "x2": [0, 1]})


def test_one_axis_in_a_tensor_of_dynamic_size(tmp_path):
    def function(x, axis):
        return paddle.concat([x, -x], axis)

    inputs = [f32(2, 3), typed("int32", (1,))]
    check(tmp_path, function, inputs, [floats(2, 3), np.int32([1])], device="reference")


def test_an_input_that_is_not_read_may_be_left_out(tmp_path):
    def function(x, y):
        return paddle.static.nn.cond(x.sum() > 0, lambda: x + 1, lambda: x * y)

    x = np.abs(floats(3))
    model = check(tmp_path, function, [f32(3), f32(3)], [x, None], [-x, x])
    with pytest.raises(Error, match="input 'x1' is missing"):
        model.run({"x0": -x})
    with pytest.raises(Error, match=r"input 'x0' is missing.*every run reads it"):
        model.run({"x1": x})
