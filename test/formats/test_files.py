import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import paddle
import pytest

import paddle_mlir
from paddle_mlir import Error, UnsupportedError
from samples import FIXTURES, assert_close, expected_of, inputs_of

SOURCE = FIXTURES / "conv_bn_relu_pool"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SOURCE, tmp_path / "模型 1")


def edit(file, change):
    file.write_bytes(change(file.read_bytes()))


def assert_is_the_source(path):
    found, source = paddle_mlir.load(path), paddle_mlir.load(SOURCE)
    assert str(found) == str(source)
    np.testing.assert_equal(found.parameters, source.parameters)


def test_weights_are_paddles():
    paddle.enable_static()
    prefix, scope = FIXTURES / "parameter_dtypes" / "inference", paddle.static.Scope()
    with paddle.static.scope_guard(scope):
        paddle.static.load_inference_model(str(prefix), paddle.static.Executor(paddle.CPUPlace()))
    weights = paddle_mlir.load(prefix.parent).parameters
    assert len(weights) == 5
    for name, array in weights.items():
        assert array.tobytes() == np.array(scope.find_var(name).get_tensor()).tobytes()


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: json.dumps(json.loads(data), indent=2).replace("\n", "\r\n").encode(),
        lambda data: data.replace(b'"version":4', b'"version":1'),
    ],
    ids=["bom", "pretty_with_crlf", "older_version"],
)
def test_the_same_program_written_differently(folder, change):
    edit(folder / "inference.json", change)
    assert str(paddle_mlir.load(folder)) == str(paddle_mlir.load(SOURCE))


def test_another_prefix(folder):
    for suffix in ("json", "pdiparams"):
        (folder / f"inference.{suffix}").rename(folder / f"model.{suffix}")
    (folder / "config.json").write_text("{}")
    for extra in ("_optimized", "._model"):
        (folder / f"{extra}.json").touch(), (folder / f"{extra}.pdiparams").touch()
    assert_is_the_source(folder)
    assert_is_the_source(folder / "model")


def test_several_programs_in_a_folder_are_not_guessed_at(folder):
    for name in ("a", "b"):
        paddle_mlir.save(paddle_mlir.load(SOURCE), folder / "two" / f"{name}.json")
    with pytest.raises(Error, match=r"two: it holds several programs; name one of .*a\.json, "):
        paddle_mlir.load(folder / "two")


def packed(folder, mode="w", under="model_infer"):
    (folder / "._inference.json").write_bytes(b"\0\5\x16\7")
    with tarfile.open(file := folder.with_suffix(".tar"), mode) as archive:
        archive.add(folder, under)
    return file


@pytest.mark.parametrize(("mode", "under"), [("w", "模型_infer"), ("w:gz", "."), ("w", "../..")])
def test_a_tar_is_read_where_it_lies(folder, mode, under):
    before = {*folder.parent.iterdir(), file := packed(folder, mode, under)}
    assert_is_the_source(file)
    assert_close(paddle_mlir.compile(file).run(inputs_of(SOURCE.name)), expected_of(SOURCE.name))
    assert set(folder.parent.iterdir()) == before


def test_a_link_in_a_tar_is_not_followed(folder):
    (folder / "inference.pdiparams").unlink()
    (folder / "inference.pdiparams").symlink_to(SOURCE / "inference.pdiparams")
    assert paddle_mlir.load(packed(folder)).parameters == {}


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_tar_that_is_cut_off(folder, mode):
    edit(file := packed(folder, mode), lambda data: data[: len(data) // 3])
    with pytest.raises(Error, match=r"模型 1\.tar: .*download it again"):
        paddle_mlir.load(file)


def test_any_path_works_in_any_locale(folder):
    moved = folder.rename(folder.with_name(os.fsdecode(b"caf\xe9 " + "模型".encode())))
    settings = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    settings |= {"PADDLE_MLIR_CACHE": str(moved / "cache"), "TMPDIR": str(moved)}
    files = ["--inputs", moved / "inputs_0.npz", "--output", moved / "out.npz"]
    command = [sys.executable, "-c", "from paddle_mlir_tools.run import main; main()", moved]
    subprocess.run([*command, *files], env=os.environ | settings, check=True)
    assert_close(list(np.load(moved / "out.npz").values()), expected_of(SOURCE.name))
    assert any((moved / "cache").iterdir())


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("inference.pdmodel", b"\n\7", "not a sound Paddle 2 program.*download or copy it again"),
        ("__model__", b"\n\0", "the program has no outputs"),
        ("best.pdparams", pickle.dumps({}), r"training checkpoint.*paddle\.jit\.save"),
        ("inference.json", LFS, "Git LFS pointer.*git lfs pull"),
        ("inference.json", b"<!DOCTYPE html><title>404", "a web page; download"),
    ],
)
def test_each_wrong_file_has_its_way_out(tmp_path, name, data, message):
    (folder := tmp_path / "model").mkdir()
    (folder / name).write_bytes(data)
    (folder / "config.json").write_text("{}")
    for path in (folder / name, folder, packed(folder)):
        with pytest.raises(Error, match=f"/{name}: .*{message}"):
            paddle_mlir.load(path)


def test_weights_are_not_taken_for_a_program():
    with pytest.raises(Error, match="these are weights; name their folder"):
        paddle_mlir.load(SOURCE / "inference.pdiparams")


def test_a_program_with_a_tensorrt_engine(folder):
    edit(folder / "inference.json", lambda data: data.replace(b"1.relu", b"1.tensorrt_engine"))
    with pytest.raises(UnsupportedError, match=r"holds a TensorRT engine.*as it was before"):
        paddle_mlir.compile(folder)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("json", lambda data: b"", "the file is empty"),
        ("json", lambda data: data[:3000], r"1:\d+: the file is cut off"),
        ("json", lambda data: data.replace(b":[", b":(", 1), "not valid JSON"),
        ("json", lambda data: b"\x80" + data, "byte 0 is not UTF-8"),
        ("json", lambda data: b'{"a": 1}', "not a Paddle program"),
        ("json", lambda data: b"[" * 100_000, "nested too deeply"),
        (
            "json",
            lambda data: data.replace(b'"version":4', b'"version":5'),
            "format version 5.*install a newer",
        ),
        (
            "json",
            lambda data: data.replace(b'"I":[{"%":1}', b'"I":[{"%":99}'),
            "op 7: pd_op.conv2d: no earlier op defines the value %99",
        ),
        (
            "json",
            lambda data: data.replace(b'"0.a_str","D":"EXPLICIT"', b'"0.a_i32","D":1'),
            "attribute 'padding_algorithm' must be str, not 1",
        ),
        ("pdiparams", lambda data: b"", "the file ends after 0 of 6 parameters"),
        (
            "pdiparams",
            lambda data: data[:-5],
            "parameter 'conv2d_0.w_0': the file is cut off.* 5 bytes early",
        ),
        ("pdiparams", lambda data: data + b"\0", "1 bytes follow.*another model"),
        ("pdiparams", lambda data: b"PK" + data, "not a sound .pdiparams file"),
        ("pdiparams", lambda data: pickle.dumps({}), "a training checkpoint"),
        (
            "pdiparams",
            lambda data: b"version https://git-lfs.github.com/spec/v1\n",
            "Git LFS pointer",
        ),
        (
            "pdiparams",
            lambda data: (FIXTURES / "transformer_layer" / "inference.pdiparams").read_bytes(),
            r"the file has float32\[\d+\] where the program has float32\[4\]",
        ),
    ],
)
def test_a_damaged_file(folder, name, change, message):
    edit(folder / f"inference.{name}", change)
    with pytest.raises(Error, match=rf"模型 1/inference\.{name}:.*{message}"):
        paddle_mlir.load(folder)


def test_missing_files(folder):
    with pytest.raises(Error, match="nowhere: No such file"):
        paddle_mlir.load(folder / "nowhere")
    with pytest.raises(Error, match="nowhere: No such file"):
        paddle_mlir.load(folder, params=folder / "nowhere")
    (folder / "inference.pdiparams").unlink()
    with pytest.raises(Error, match=r"no weights for .*inference\.pdiparams"):
        paddle_mlir.compile(folder)
    (folder / "inference.json").unlink()
    with pytest.raises(Error, match=r"there is no inference\.json"):
        paddle_mlir.load(folder)


@pytest.mark.parametrize("name", [b"made_up", b"fft_c2c"], ids=["unknown", "other_signature"])
def test_an_unreadable_op_does_not_hide_the_other_unsupported_ones(folder, name):
    file = folder / "inference.json"
    edit(file, lambda data: data.replace(b"1.relu", b"1." + name).replace(b"1.add", b"1.batch_fc"))
    with pytest.raises(UnsupportedError, match="unsupported ops: ") as raised:
        paddle_mlir.compile(folder)
    assert all(each in str(raised.value) for each in (name.decode(), "pd_op.batch_fc"))


def test_an_op_that_fits_no_signature_is_refused_with_the_cause(folder):
    edit(folder / "inference.json", lambda data: data.replace(b'"N":"groups"', b'"N":"g"'))
    program = paddle_mlir.load(folder)
    with pytest.raises(Error, match=r"op 7: pd_op\.conv2d: attribute 'groups' is missing"):
        paddle_mlir.compile(program)


@pytest.mark.parametrize("fixture", sorted(x.parent.name for x in FIXTURES.glob("*/*.json")))
def test_mlir_text_reads_back(fixture):
    text = str(paddle_mlir.load(FIXTURES / fixture))
    assert str(paddle_mlir.loads(text)) == text


def test_a_newer_mlir_format_is_refused():
    with pytest.raises(Error, match="format version 3"):
        paddle_mlir.loads("module attributes {pir.format_version = 3} {}")
