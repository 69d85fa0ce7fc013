import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from samples import FIXTURES, assert_close, expected_of, inputs_of

CONV = FIXTURES / "conv_bn_relu_pool"


def command(name, *arguments, stdin=None):
    words = [Path(sys.executable).with_name(name), *arguments]
    return subprocess.run(words, input=stdin, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("flag", ["--pd-op-to-kernel", "--pd-cpu-pipeline"])
def test_lowered_text_runs(flag, tmp_path):
    (text := tmp_path / "k.mlir").write_text(
        command("pd-opt", CONV / "inference.json", flag).stdout
    )
    files = ["--params", CONV / "inference.pdiparams", "--inputs", CONV / "inputs_0.npz"]
    assert command("pd-run", text, *files, "--output", tmp_path / "out.npz").returncode == 0
    assert_close(list(np.load(tmp_path / "out.npz").values()), expected_of(CONV.name))


def test_outputs_are_saved_by_name_in_fetch_order(tmp_path):
    model = FIXTURES / "combine_split_concat"
    command(
        "pd-run",
        model,
        "--inputs",
        model / "inputs_0.npz",
        "--output",
        tmp_path / "out.npz",
        "--threads",
        "1",
    )
    saved = np.load(tmp_path / "out.npz")
    assert list(saved) == ["fetch_name_0", "fetch_name_1", "fetch_name_2"]
    assert_close(list(saved.values()), expected_of(model.name))


@pytest.mark.parametrize("prefix", ["", "image="])
def test_npy_files_go_in_and_out(tmp_path, prefix):
    np.save(tmp_path / "in.npy", np.asfortranarray(inputs_of(CONV.name)["image"]))
    command("pd-run", CONV, f"--inputs={prefix}{tmp_path}/in.npy", f"--output={tmp_path}/out.npy")
    assert_close([np.load(tmp_path / "out.npy")], expected_of(CONV.name))


def test_a_compiled_model_is_saved_and_run(tmp_path):
    assert command("pd-run", CONV, "--save-compiled", tmp_path / "m").stdout == ""
    files = ["--inputs", CONV / "inputs_0.npz", "--output", tmp_path / "out.npy"]
    assert "loaded in" in command("pd-run", "--compiled", tmp_path / "m", *files).stderr
    assert_close([np.load(tmp_path / "out.npy")], expected_of(CONV.name))


@pytest.mark.parametrize(
    ("old", "new", "unsupported"),
    [
        ("", "", " nothing"),
        ("1.relu", "1.made_up", r"\n  <stdin>: unsupported ops: pd_op\.made_up"),
        ('"max"', '"median"', r"\n  <stdin>: op \d+: pd_op\.pool2d: .*'median'"),
    ],
)
def test_a_model_is_described_without_its_weights(old, new, unsupported):
    text = (CONV / "inference.json").read_text().replace(old, new)
    printed = command("pd-run", "-", "--describe", stdin=text).stdout
    assert printed.startswith(
        "Inputs:\n  image  float32[?, 3, 8, 8]\nOutputs:\n  fetch_name_0  float32[?, 4, 4, 4]\n"
        "Weights: 6 tensors, not found\nOps:\n"
    )
    assert re.search(rf"(?s)\n  pd_op\.conv2d +1\n.*Unsupported:{unsupported}", printed)


def test_outputs_are_printed():
    assert (
        "fetch_name_0: float32[2, 4, 4, 4]"
        in command("pd-run", CONV, "--inputs", CONV / "inputs_0.npz").stdout
    )


def test_without_inputs_it_says_that_they_are_random():
    result = command("pd-run", CONV)
    assert "'image' will be random" in result.stderr
    assert "fetch_name_0: float32[1, 4, 4, 4]" in result.stdout


def test_standard_input_takes_either_format():
    text = command(
        "pd-translate", "-", "--to", "mlir", stdin=(CONV / "inference.json").read_text()
    ).stdout
    assert '"pd_op.conv2d"' in text
    assert command("pd-opt", stdin=text).stdout == text


def test_json_is_written_with_its_weights(tmp_path):
    text = command("pd-opt", CONV, "--pd-fold-conv-bn").stdout
    words = ["--to", "json", "--params", CONV / "inference.pdiparams", "-o", tmp_path / "new"]
    assert command("pd-translate", *words, stdin=text).returncode == 0
    names = sorted(file.name for file in (tmp_path / "new").iterdir())
    assert names == ["inference.json", "inference.pdiparams"]
    command(
        "pd-run", tmp_path / "new", "--inputs", CONV / "inputs_0.npz", "--output", tmp_path / "o"
    )
    assert_close(list(np.load(tmp_path / "o").values()), expected_of(CONV.name))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pd-run", "nowhere"], "nowhere: No such file"),
        (["pd-run", CONV, "--output", "out.npz"], "give --inputs an .npz file that holds 'image'"),
        (["pd-run", CONV, "--inputs", CONV / "inference.json"], "cannot read it as an .npz"),
        (["pd-run", CONV, "--inputs", CONV / "expected_0.npz"], "input 'image' is missing"),
        (["pd-run", CONV, "--threads", "two"], "invalid int value"),
        (["pd-opt", CONV, "--no-such-pass"], "'no-such-pass' does not refer to a registered pass"),
        (["pd-opt", CONV, "--pd-pack-weights=rows=2"], "has no option 'rows'; it has columns"),
        (["pd-opt", CONV, "--pd-decompose"], "run pd-op-to-kernel first"),
        (["pd-opt", CONV, "--pd-op-to-kernel=place=tpu"], "the place must be cpu, gpu or gpu:N"),
        (["pd-opt", CONV, "--pd-op-to-kernel=legacy-ops=rulu"], "Paddle has no op 'rulu'"),
        (["pd-opt", CONV, "--pass-pipeline=builtin.module(cse"], "do not match"),
        (["pd-opt", CONV, "--load-pass-plugin", "nowhere.py"], "there is no such Python file"),
        (["pd-translate", CONV, "--to", "onnx"], "invalid choice"),
        (["pd-translate", CONV, "--to", "mlir", "-o", "nowhere/out.mlir"], "No such file"),
    ],
)
def test_bad_input_gives_a_message_and_status_1(words, message):
    result = command(*words)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_failure_leaves_the_output_file_whole(tmp_path):
    (kept := tmp_path / "out.mlir").write_text("old")
    assert command("pd-opt", CONV, "--pd-decompose", "-o", kept).returncode == 1
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_external_weights_are_saved_beside_linalg(tmp_path):
    command("pd-translate", CONV, "--to=linalg", "--weights=external", "-o", tmp_path / "m.mlir")
    assert '{ml_program.identifier = "conv2d_0.w_0"}' in (tmp_path / "m.mlir").read_text()
    assert np.load(tmp_path / "m.npz")["conv2d_0.w_0"].shape == (4, 3, 3, 3)


def test_a_part_of_a_model_runs_at_a_fixed_shape():
    ran = command("pd-run", CONV, "--cut-input=%17", "--input-shape=%17=3,4,8,8")
    assert "fetch_name_0: float32[3, 4, 4, 4]" in ran.stdout
