import json
import shutil

import numpy as np
import paddle
import pytest

import paddle_mlir
from paddle_mlir import Error, UnsupportedError
from samples import FIXTURES

SOURCE = FIXTURES / "conv_bn_relu_pool"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SOURCE, tmp_path / "模型 1")


def edit(file, change):
    file.write_bytes(change(file.read_bytes()))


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
    assert len(paddle_mlir.load(folder).parameters) == 6


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("json", lambda data: b"", "the file is empty"),
        ("json", lambda data: data[:3000], r"1:\d+: the file is cut off"),
        ("json", lambda data: data.replace(b":[", b":(", 1), "not valid JSON"),
        ("json", lambda data: b"\x80" + data, "byte 0 is not UTF-8"),
        ("json", lambda data: b'{"a": 1}', "not a Paddle program"),
        ("json", lambda data: b"[" * 100_000, "nested too deeply"),
        ("json", lambda data: data.replace(b'"version":4', b'"version":5'), "format version 5"),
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
    (folder / "inference.pdmodel").write_bytes(b"\n\x00")
    with pytest.raises(UnsupportedError, match="Paddle 2's format"):
        paddle_mlir.load(folder)


@pytest.mark.parametrize("name", [b"made_up", b"fft_c2c"], ids=["unknown", "other_signature"])
def test_an_unreadable_op_does_not_hide_the_other_unsupported_ones(folder, name):
    file = folder / "inference.json"
    edit(file, lambda data: data.replace(b"1.relu", b"1." + name).replace(b"1.add", b"1.kron"))
    with pytest.raises(UnsupportedError, match="unsupported ops: ") as raised:
        paddle_mlir.compile(folder)
    assert all(each in str(raised.value) for each in (name.decode(), "pd_op.kron"))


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
    with pytest.raises(Error, match="format version 2"):
        paddle_mlir.loads("module attributes {pir.format_version = 2} {}")
