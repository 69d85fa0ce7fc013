"""Inputs, outputs and weights that stay in the GPU's memory."""

import pickle

import numpy as np
import pytest

import paddle_mlir
from foreign_tensors import Foreign, consumed
from paddle_mlir import Error, pd_op
from samples import FIXTURES, assert_close, built, expected_of, feed_of, inputs_of

EMULATED = (12, 0)
X = np.random.default_rng(0).random((6, 8), np.float32)


@pytest.fixture(scope="module")
def doubler():
    program = built(lambda x: pd_op.scale(x, 2.0), [X], [X[:2, :3].copy()])
    return paddle_mlir.compile(program, "gpu-emulator")


def test_outputs_stay_and_can_be_the_next_inputs(device):
    model = paddle_mlir.compile(built(lambda x: pd_op.scale(x, 2.0), [X]), device)
    outputs = [X]
    for _ in range(4):
        outputs += model.run(feed_of(outputs[-1:]), keep_on_device=True)
    for power, output in enumerate(outputs[1:], 1):
        assert output.__dlpack_device__()[0] != 1
        np.testing.assert_array_equal(np.asarray(output), X * 2**power, strict=True)
    np.testing.assert_array_equal(model.run(feed_of(outputs[-1:]))[0], X * 32, strict=True)


@pytest.mark.parametrize(
    "view",
    [X, X[1:], X.ravel()[1:7].reshape(2, 3), X.T, X[::-2, 1:4], X[:0]],
    ids=["whole", "offset", "unaligned", "transposed", "strided", "empty"],
)
def test_another_librarys_tensors_come_and_go(doubler, view):
    (output,) = doubler.run({"x0": Foreign(view, EMULATED)}, keep_on_device=True)
    np.testing.assert_array_equal(consumed(output), 2 * view, strict=True)


def test_tensors_that_cannot_be_taken(doubler):
    with pytest.raises(Error, match="has the dtype float64, but the model takes float32"):
        doubler.run({"x0": Foreign(X.astype(np.float64), EMULATED)})
    with pytest.raises(Error, match="'x0' is not an array in this memory"):
        doubler.run({"x0": Foreign(X, (2, 1))})
    (output,) = doubler.run({"x0": X}, keep_on_device=True)
    with pytest.raises(BufferError, match="its own GPU"):
        output.__dlpack__(dl_device=(1, 0))
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(output)


@pytest.mark.parametrize("name", ["if_else", "while_tensor_array"])
def test_what_the_host_reads_or_makes_is_copied(name):
    model = paddle_mlir.compile(FIXTURES / name, "gpu-emulator")
    feed = {key: Foreign(array.copy(), EMULATED) for key, array in inputs_of(name).items()}
    assert_close(list(map(consumed, model.run(feed, keep_on_device=True))), expected_of(name))


def test_training_keeps_step_with_the_reference(device):
    feed = {
        "x": np.linspace(-1, 1, 20, dtype=np.float32).reshape(4, 5),
        "label": np.int64([[0], [1], [1], [0]]),
    }
    ours, reference = (
        paddle_mlir.compile(FIXTURES / "train_step", x) for x in (device, "reference")
    )
    history = []
    for _ in range(4):
        assert_close(ours.run(feed), reference.run(feed), 2e-4)
        history.append((ours.parameters(), reference.parameters()))
    for got, want in history:  # Later steps have not changed what was handed out.
        assert_close([got[name] for name in want], list(want.values()), 2e-4)
    assert_close(pickle.loads(pickle.dumps(ours)).run(feed), reference.run(feed), 2e-4)


def test_a_step_that_faults_changes_no_weight(device):
    with paddle_mlir.build() as program:
        table = pd_op.get_parameter("w", "float32", [6, 8])
        pd_op.fetch(pd_op.gather(table, pd_op.data("ids", [1], "int64")))
        pd_op.set_parameter(pd_op.scale(table, 2.0), "w")
    program.parameters["w"] = X
    model = paddle_mlir.compile(program, device)
    for power in range(3):
        np.testing.assert_array_equal(model.run({"ids": np.int64([1])})[0], X[1:2] * 2**power)
        with pytest.raises(Error, match="index 6 is out of range for an axis of size 6"):
            model.run({"ids": np.int64([6])})
    np.testing.assert_array_equal(model.parameters()["w"], X * 8)
