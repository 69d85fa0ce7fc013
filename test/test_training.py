"""Whole training steps: those that Paddle exports, and those that are built here."""

import shutil
from functools import partial

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

import paddle_mlir
from oracle import f32, run_saved, typed
from paddle_mlir import pd_op, training
from paddle_mlir.formats import saving
from samples import FIXTURES, ROOT, assert_close, blocks
from training import check_steps

DIGITS = ROOT / "examples" / "digits"


def cnn(image, label):
    stem = nn.Sequential(
        nn.Conv2D(3, 8, 3, padding=1, bias_attr=False), nn.BatchNorm2D(8), nn.ReLU()
    )
    x = F.max_pool2d(stem(image), 2)
    x = x + F.hardswish(nn.Conv2D(8, 8, 3, padding=1, groups=8)(x))
    x = F.adaptive_avg_pool2d(nn.Conv2D(8, 6, 3, stride=2)(x), 1)
    return F.cross_entropy(nn.Linear(6, 4)(x.flatten(1)), label)


def transformer(ids, label):
    # The keys' bias has no gradient, so from zero it would hold nothing but rounding errors.
    biases = paddle.ParamAttr(initializer=nn.initializer.Uniform())
    layer = nn.TransformerEncoderLayer(16, 2, 24, dropout=0, activation="gelu", bias_attr=biases)
    return F.cross_entropy(nn.Linear(16, 4)(layer(nn.Embedding(11, 16)(ids))[:, 0]), label)


def unet(image, label):
    fine = F.silu(nn.GroupNorm(2, 4)(nn.Conv2D(3, 4, 1)(image)))
    coarse = F.avg_pool2d(fine, 2)
    x = nn.Conv2DTranspose(4, 4, 2, 2)(coarse) * F.interpolate(coarse, None, 2, "bilinear")
    return F.cross_entropy(x.mean([2, 3]), label)


def lstm(ids, label):
    return F.cross_entropy(nn.LSTM(6, 4)(nn.Embedding(11, 6)(ids))[0][:, -1], label)


IMAGES = f32((4, 3), 3, 12, 12), typed("int64", (4, 3), 1, low=0, high=4)
WORDS = typed("int64", 3, 5, low=0, high=11), typed("int64", 3, 1, low=0, high=4)
CLIP = nn.ClipGradByGlobalNorm(0.1)


@pytest.mark.parametrize(
    ("network", "optimizer", "inputs"),
    [
        (cnn, partial(paddle.optimizer.Momentum, 0.05), IMAGES),
        (transformer, partial(paddle.optimizer.SGD, 0.05), WORDS),
        (unet, partial(paddle.optimizer.Adam, 0.01), IMAGES),
        (lstm, partial(paddle.optimizer.AdamW, 0.01, grad_clip=CLIP), WORDS),
    ],
)
def test_five_steps_match_paddle(network, optimizer, inputs):
    check_steps(network, optimizer, *inputs, tolerance=1e-4)


def test_the_manuals_example_fine_tunes_a_model_that_paddle_loads(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(*blocks("training.md", "python"), names := {})
    model, batch, losses = (names[each] for each in ("model", "batch", "losses"))
    assert losses[-1] < losses[0] / 2

    before = model.parameters()
    with pytest.raises(paddle_mlir.Error, match="out of range"):
        model.run(batch | {"label": np.array([[3], [1], [4], [10]])})
    assert all(np.array_equal(x, before[name]) for name, x in model.parameters().items())

    (scores,) = run_saved(tmp_path / "tuned", {"image": batch["image"]})
    assert scores.argmax(1).tolist() == [3, 1, 4, 1]


def test_an_interrupted_save_leaves_the_old_files_whole(tmp_path, monkeypatch):
    def write_a_part(file, _):
        file.write(b"half")
        raise KeyboardInterrupt

    folder = shutil.copytree(FIXTURES / "train_step", tmp_path / "model")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    monkeypatch.setattr(saving, "write_pdiparams", write_a_part)
    with pytest.raises(KeyboardInterrupt):
        paddle_mlir.save(paddle_mlir.load(DIGITS), folder)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_paddle_runs_what_the_pass_adds(tmp_path):
    with paddle_mlir.build() as program:
        x, w = pd_op.data("x", [3]), pd_op.data("w", [3])
        zero, count = pd_op.full([1], 0, "int64"), pd_op.full([1], 3, "int64")

        def turn(left, y):
            left = pd_op.increment(left, -1)
            return pd_op.greater_than(left, zero), left, pd_op.tanh(pd_op.multiply(y, w))

        pd_op.fetch(pd_op.while_(pd_op.greater_than(count, zero), [count, x], turn)[1])
    paddle_mlir.run_pipeline(program, "pd-differentiate{inputs=x,w}")
    paddle_mlir.save(program, tmp_path)
    model, feed = (
        paddle_mlir.compile(program),
        {"x": np.float32([1, 2, -1]), "w": np.float32([1, -2, 3])},
    )
    assert model.output_names[1:] == ["x@GRAD", "w@GRAD"]
    assert_close(model.run(feed), run_saved(tmp_path, feed))


@pytest.mark.parametrize(
    ("optimizer", "second"),
    [
        (training.SGD(0.25), 0.25),
        (training.Momentum(0.25, 0.5), 0),
        (training.Adam(0.25, beta1=0.5, beta2=0), 1 - 0.25 - 0.25 * (1.25 / 0.75) / 1.5),
    ],
)
def test_an_optimizer_keeps_its_state_and_leaves_other_weights(optimizer, second, tmp_path):
    with paddle_mlir.build() as program:
        w, frozen = (pd_op.get_parameter(name, "float64", [1]) for name in ("w", "frozen"))
        optimizer.minimize(program, pd_op.multiply(pd_op.square(w), frozen), ["w"])
    program.parameters |= {"w": np.ones(1), "frozen": np.ones(1)}
    model = paddle_mlir.compile(program)
    model.run({})
    # The second step is taken by a model that was saved and loaded.
    program.parameters |= model.parameters()
    paddle_mlir.save(program, tmp_path)
    (model := paddle_mlir.compile(tmp_path)).run({})
    assert model.parameters()["w"] == pytest.approx(second)
    assert model.parameters()["frozen"] == 1


def changed_from_a_branch(x):
    y = pd_op.sin(x)
    pd_op.if_(pd_op.data("c", [], "bool"), lambda: pd_op.exp_(y) and [], list)
    return y


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: pd_op.unique(x)[0], "pd_op.unique: it has no gradient"),
        (lambda x: training.gradients(pd_op.erf(x), x, x), "erf_grad: it has no gradient"),
        (lambda x: training.gradients(x, x, pd_op.tile(x, [2])), "cannot be the seed of"),
        (changed_from_a_branch, "a value that is changed in place"),
        (lambda x: pd_op.cast(x, "int32"), "the outputs must be dense tensors of floats"),
    ],
)
def test_what_has_no_gradient_is_refused(function, message):
    with paddle_mlir.build(), pytest.raises(paddle_mlir.Error, match=message):
        training.gradients(function(x := pd_op.data("x", [3])), [x])
