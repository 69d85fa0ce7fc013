import subprocess
import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import export, f32, weight
from paddle_mlir import Error, PaddleOp, pd_op
from samples import assert_close, built

pytestmark = pytest.mark.cpu_only

IMAGE = f32((2, 1), 3, (12, 10), 12)
FEEDS = [{"x0": IMAGE.sample(turn, np.random.default_rng(turn))} for turn in range(2)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    def network(x):
        x = F.relu(F.conv2d(x, weight(128, 3, 3, 3), padding=1))
        x = F.relu(F.conv2d(x, weight(128, 1, 3, 3), padding=1, groups=128))
        x = F.hardswish(F.conv2d(x, weight(160, 128, 1, 1), weight(160)))
        x = x.flatten(2).transpose([0, 2, 1])
        scores = x @ weight(160, 96) + paddle.matmul(x, weight(96, 160), transpose_y=True)
        return scores, scores.argmax(2)

    folder = tmp_path_factory.mktemp("float32")
    return folder, export(network, [IMAGE], folder)


def quantized(program, feeds=FEEDS, **options):
    reports = []
    return paddle_mlir.quantize(
        program, feeds, cpu="avx2", report=reports.append, **options
    ), *reports


def count(program, name):
    return sum(op is not None and op.name == name for op in map(PaddleOp.of, program.walk()))


def mean_error(got, want):
    distance = sum(np.abs(x - y).sum() for x, y in zip(got, want, strict=True))
    return distance / sum(np.abs(each).sum() for each in want)


def test_the_report_tells_the_error_and_what_was_left(exported):
    folder, run_in_paddle = exported
    before = str(program := paddle_mlir.load(folder))
    int8, report = quantized(program)
    assert str(program) == before
    assert len(report.quantized) == 3
    assert [reason for _, reason in report.left] == [
        "int8 would be slower",
        "it is a depthwise or grouped convolution",
    ]
    # The two matmuls share the rounding of their input.
    assert count(int8, "pd_op.quantize_linear") == 2
    assert count(int8, "pd_op.dequantize_linear") == 5
    model = paddle_mlir.compile(int8)
    error = mean_error([model.run(x)[0] for x in FEEDS], [run_in_paddle(x)[0] for x in FEEDS])
    assert 0.001 < error < 0.03
    assert report.error == pytest.approx(error, rel=0.02)


def test_integers_give_what_the_pairs_mean(exported):
    int8, _ = quantized(paddle_mlir.load(exported[0]))
    simulated = paddle_mlir.compile(int8, "reference").run(FEEDS[0])
    paddle_mlir.run_pipeline(int8, "pd-op-to-kernel,pd-decompose,pd-channels-last")
    paddle_mlir.run_pipeline(int8, "pd-integer-products{cpu=avx2}")
    assert str(int8).count('"prim.integer_') == 3
    # A value near a tie may round either way.
    assert mean_error(paddle_mlir.compile(int8).run(FEEDS[0])[:1], simulated[:1]) < 2e-4


def test_the_command_saves_what_paddle_runs(exported, tmp_path):
    files = []
    for number, feed in enumerate(FEEDS):
        np.savez(file := tmp_path / f"{number}.npz", **feed)
        files += ["--inputs", file]
    command = [Path(sys.executable).with_name("pd-quantize"), exported[0], *files, "--cpu", "avx2"]
    printed = subprocess.check_output([*command, "--list", "-o", f"{tmp_path}/int8/"], text=True)
    assert printed.startswith("3 of 5 layers are int8")
    assert ": int8 would be slower" in printed
    want = paddle_mlir.compile(quantized(paddle_mlir.load(exported[0]))[0]).run(FEEDS[0])
    assert_close(paddle_mlir.compile(tmp_path / "int8").run(FEEDS[0]), want)
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        path = f"{tmp_path}/int8/inference"
        loaded, _, fetches = paddle.static.load_inference_model(path, executor)
        theirs = executor.run(loaded, FEEDS[0], fetches)
    assert mean_error(want[:1], theirs[:1]) < 2e-4
    config = paddle.inference.Config(f"{path}.json", f"{path}.pdiparams")
    config.disable_glog_info()
    config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle("x0").copy_from_cpu(FEEDS[0]["x0"])
    predictor.run()
    # The predictor drops the rounding of the activations.
    predicted = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    assert mean_error(want[:1], [predicted]) < 0.03
    assert str(loaded).count('"pd_op.quantize_linear"') == 2


def two_layers(feed):
    """The second reads one huge column beside small ones, and its weights ignore that column."""
    rng = np.random.default_rng(0)
    weights = {name: rng.standard_normal((128, 128), np.float32) for name in ("mild", "touchy")}
    weights["mild"][:, 0] *= 1000
    weights["touchy"][0] = 0

    def function(x):
        for name in weights:
            x = pd_op.matmul(x, pd_op.get_parameter(name, "float32", [128, 128]))
        return x

    program = built(function, [feed["x0"]])
    program.parameters.update(weights)
    return program


ROWS = {"x0": np.random.default_rng(1).standard_normal((50, 128), np.float32)}


def test_a_layer_that_costs_too_much_accuracy_stays():
    _, report = quantized(two_layers(ROWS), [ROWS])
    assert report.quantized == ("mild",)
    assert report.left == (("touchy", "int8 would cost too much accuracy"),)
    assert report.error < 0.05
    assert quantized(two_layers(ROWS), [ROWS], max_error=np.inf)[1].error > 0.5
    assert quantized(two_layers(ROWS), [ROWS], max_error=0)[1].quantized == ()


@pytest.mark.parametrize("value", [0, np.inf, np.nan])
def test_inputs_with_no_range_calibrate_nothing(value, capsys):
    program = paddle_mlir.quantize(two_layers(ROWS), [{"x0": np.full((50, 128), value, "f")}])
    assert count(program, "pd_op.quantize_linear") == 0
    assert "2 left in float32: its inputs were all zero, or not finite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("feeds", "options", "message"),
    [
        ([], {}, "feeds must be a list of dicts"),
        ([ROWS["x0"]], {}, "feeds must be a list of dicts"),
        ([ROWS, {}], {}, "feed 1: .*'x0'"),
        ([ROWS], {"max_error": -1}, "max_error must be a number of 0 or more"),
    ],
)
def test_bad_arguments(feeds, options, message):
    with pytest.raises(Error, match=message):
        quantized(two_layers(ROWS), feeds, **options)
