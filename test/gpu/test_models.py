"""Whole programs that Paddle saved, and what a model can do beyond a run."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, UnsupportedError, pd_op
from samples import FIXTURES, assert_close, built, expected_of, feed_of, inputs_of

NAMES = {each.parent.name for each in FIXTURES.glob("*/inputs_0.npz")}
NAMES -= {"custom_op", "py_func"}  # They need functions of their own.


@pytest.mark.parametrize("name", sorted(NAMES))
def test_fixtures(device, name):
    model = paddle_mlir.compile(FIXTURES / name, device)
    assert_close(model.run(inputs_of(name)), expected_of(name), 2e-4)
    if (after := FIXTURES / name / "after.npz").exists():
        for weight, want in np.load(after).items():
            assert_close([model.parameters()[weight]], [want], 2e-4)


def test_saving_pickling_and_profiling(device, tmp_path):
    name = "matmul_add_tanh"
    model = paddle_mlir.compile(FIXTURES / name, device, tf32=True)
    want = model.run(inputs_of(name))
    model.save(tmp_path / "model")
    for copy in (paddle_mlir.load_compiled(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(copy.run(inputs_of(name)), want)
    events = model.profile(inputs_of(name))
    assert any("pd_op.matmul" in each.ops and each.duration > 0 for each in events)


def test_sizes_that_come_and_go_on_several_threads(device):
    """The arena grows under graphs that were made for it, and each thread has its own."""
    feeds = [[np.random.default_rng(n).random((n, 8), np.float32)] for n in (2, 3, 700, 5000)]
    program = built(lambda x: pd_op.exp(pd_op.cumsum(pd_op.softmax(x, 0), 1)), *feeds)
    model = paddle_mlir.compile(program, device)
    order = [feed_of(feeds[n]) for n in (0, 0, 0, 1, 2, 0, 0, 2, 2, 3, 1, 0)]
    with ThreadPoolExecutor(3) as pool:
        for mapper in (map, pool.map):
            for got, feed in zip(mapper(model.run, order), order, strict=True):
                weights = np.exp(feed["x0"].astype(np.float64))
                assert_close(got, [np.float32(np.exp((weights / weights.sum(0)).cumsum(1)))])


def test_sizes_that_do_not_fit(device):
    feeds = [[np.ones((2, n), np.float32), np.ones((n, 2), np.float32)] for n in (3, 4)]
    model = paddle_mlir.compile(built(pd_op.matmul, *feeds), device)
    with pytest.raises(Error, match=r"cannot take 'x0' of shape \[2, 3\], 'x1' of shape \[4, 2\]"):
        model.run(feed_of([feeds[0][0], feeds[1][1]]))
    assert model.run(feed_of(feeds[1]))[0].tolist() == [[4, 4], [4, 4]]


@pytest.mark.parametrize("pipeline", ["pd-op-to-kernel", "pd-cpu-pipeline", "pd-gpu-pipeline"])
def test_a_lowered_program_compiles_for_either_device(device, pipeline):
    program = paddle_mlir.load(FIXTURES / "if_else")
    paddle_mlir.run_pipeline(program, pipeline)
    for each in (device, "cpu"):
        got = paddle_mlir.compile(program, each).run(inputs_of("if_else"))
        assert_close(got, expected_of("if_else"))


def test_tf32_is_not_for_cpus():
    with pytest.raises(UnsupportedError, match="tf32 is for the devices"):
        paddle_mlir.compile(FIXTURES / "if_else", "cpu", tf32=True)


def test_a_loop_keeps_its_values_on_the_gpu(device):
    def halve(x):
        def is_large(x):
            return pd_op.greater_than(pd_op.max(x), pd_op.full([], 1))

        def turn(x):
            return [is_large(half := pd_op.scale(x, 0.5)), half]

        return pd_op.while_(is_large(x), [x], turn)[0]

    program = built(halve, feed := [np.float32([3, 100])])
    paddle_mlir.run_pipeline(program, "pd-gpu-pipeline")
    assert str(program).count('kernel_name = "memcpy') == 2
    assert paddle_mlir.compile(program, device).run(feed_of(feed))[0].tolist() == [
        3 / 128,
        100 / 128,
    ]
