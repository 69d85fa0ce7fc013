"""The reference device, and finding where two runs begin to differ."""

import pickle

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import pd_op
from paddle_mlir.codegen import arithmetic
from samples import FIXTURES, ROOT, assert_close, built, expected_of, inputs_of

DIGITS = ROOT / "examples" / "digits"


@pytest.mark.parametrize("pipeline", ["", "pd-op-to-kernel", "pd-cpu-pipeline", "pd-gpu-pipeline"])
@pytest.mark.parametrize(
    "fixture",
    ["conv_bn_relu_pool", "if_else", "while_tensor_array", "embedding_grad_sparse_sgd"],
)
def test_any_stage_gives_paddles_results(fixture, pipeline):
    program = paddle_mlir.load(FIXTURES / fixture)
    paddle_mlir.run_pipeline(program, pipeline)
    model = paddle_mlir.compile(program, "reference")
    assert_close(model.run(inputs_of(fixture)), expected_of(fixture))
    if (after := FIXTURES / fixture / "after.npz").exists():
        for name, weight in np.load(after).items():
            assert_close([model.parameters()[name]], [weight])


def test_it_checks_sizes_and_indices_and_can_be_pickled():
    def function(x, y, ids):
        return pd_op.gather(pd_op.matmul(x, y), ids, 0)

    x, ids = np.arange(6.0).reshape(2, 3), np.array([1, 0])
    program = built(function, [x, x.T, ids], [x.T, x, ids])
    model = pickle.loads(pickle.dumps(paddle_mlir.compile(program, "reference")))
    assert_close(model.run({"x0": x, "x1": x.T, "x2": ids}), [(x @ x.T)[::-1]])
    with pytest.raises(paddle_mlir.Error, match="the model cannot take"):
        model.run({"x0": x, "x1": x, "x2": ids})
    with pytest.raises(paddle_mlir.Error, match="index 5 is out of range"):
        model.run({"x0": x, "x1": x.T, "x2": ids + 4})


@pytest.fixture
def digits():
    return paddle_mlir.load(DIGITS), {"image": np.load(DIGITS / "inputs.npz")["image"][:4]}


def test_a_changed_weight_is_traced_to_its_layer(digits):
    program, feed = digits
    assert paddle_mlir.first_divergence(program, program, feed, ("cpu", "reference")) is None
    changed = program.copy()
    changed.parameters["conv2d_1.w_0"] = program.parameters["conv2d_1.w_0"][::-1]
    found = paddle_mlir.first_divergence(changed, program, feed, ("reference", "reference"))
    assert (found.op, found.layer) == ("pd_op.conv2d", "/Sequential/Conv2D_1/")
    assert "the largest error is" in found.difference


def test_a_difference_that_is_undone_is_passed_over():
    def function(factor, last):
        def forward(x):
            scaled = pd_op.scale(pd_op.scale(pd_op.abs(x), factor), 1 / factor)
            return pd_op.exp(last(pd_op.sqrt(scaled)))

        return built(forward, [x])

    x = np.arange(5, dtype=np.float32)
    programs = function(2.0, pd_op.tanh), function(4.0, pd_op.sigmoid)
    found = paddle_mlir.first_divergence(*programs, {"x0": x}, ("reference", "reference"))
    assert found.op == "pd_op.tanh"


def test_a_fault_of_one_device_is_traced_to_its_op(monkeypatch):
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    monkeypatch.setitem(arithmetic._ON_FLOATS, "cos", arithmetic._ON_FLOATS["sin"])
    x = np.arange(5, dtype=np.float32)
    program = built(lambda x: pd_op.abs(pd_op.cos(pd_op.sqrt(x))), [x])
    found = paddle_mlir.first_divergence(program, program, {"x0": x}, ("cpu", "reference"))
    assert found.op == "pd_op.cos"
