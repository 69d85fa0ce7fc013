"""The ways in which a model's files are laid out and packed, and what is kept of them."""

import pickle
import shutil
import zipfile
from contextlib import suppress

import numpy as np
import paddle
import pytest
from paddle import nn

import paddle_mlir
from paddle_mlir import Error, compiler, inference, pd_op
from paddle_mlir.formats import reading
from paddle_mlir.formats.files.pdiparams import write_pdiparams
from paddle_mlir.formats.files.source import Source
from samples import FIXTURES, assert_close, expected_of, inputs_of

NAME = "conv_bn_relu_pool"
SOURCE = FIXTURES / NAME
PAIR = ("inference.json", "inference.pdiparams")


@pytest.fixture(scope="module")
def program():
    return paddle_mlir.load(SOURCE)


@pytest.fixture
def folder(tmp_path, program):
    paddle_mlir.save(program, folder := tmp_path / "top" / "模型")
    return folder


def write_separately(folder, weights):
    for name, array in weights.items():
        with (folder / name).open("wb") as file:
            write_pdiparams(file, {name: array})


@pytest.fixture
def separate(folder, program):
    (folder / "inference.json").rename(folder / "__model__.json")
    (folder / "inference.pdiparams").unlink()
    (folder / "config.json").write_text("{}")
    write_separately(folder, program.parameters)
    return folder


def assert_holds(path, program, params=None):
    found = paddle_mlir.load(path, params)
    assert str(found) == str(program)
    np.testing.assert_equal(found.parameters, program.parameters)


def pack(folder, format):
    return shutil.make_archive(folder.parent.parent / "packed", format, folder.parent)


@pytest.mark.parametrize("format", ["zip", "xztar", "bztar"])
def test_archives(folder, program, format):
    assert_holds(archive := pack(folder, format), program)
    with open(archive, "r+b") as file:  # noqa: PTH123
        file.truncate(file.seek(0, 2) // 2)
    with pytest.raises(Error, match=r"packed\..*download it again"):
        paddle_mlir.load(archive)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("separator", ["/", "\\"], ids=["macos", "windows"])
def test_a_zip_from_another_system(tmp_path, program, method, separator):
    with zipfile.ZipFile(file := tmp_path / "m.zip", "w", method) as archive:
        archive.writestr(f"model{separator}", b"")
        for name in PAIR:
            archive.writestr(f"model{separator}{name}", (SOURCE / name).read_bytes())
            archive.writestr(f"__MACOSX/model/._{name}", b"\0\5\x16\7")
    assert_holds(file, program)
    data = bytearray(file.read_bytes())
    data[data.index(b"inference.pdiparams") + 200] ^= 1
    file.write_bytes(data)
    with pytest.raises(Error, match=r"m\.zip/model/inference\.pdiparams: .*not a sound \.zip"):
        paddle_mlir.load(file)


@pytest.mark.parametrize("method", [0, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_zip_is_refused_or_reads_the_same(tmp_path, method):
    with zipfile.ZipFile(file := tmp_path / "m.zip", "w", method) as archive:
        archive.write(SOURCE / PAIR[0], PAIR[0])
    sound, text = file.read_bytes(), Source.read(file).text
    for position in np.random.default_rng(0).integers(len(sound), size=60):
        damaged = bytearray(sound)
        damaged[position] ^= 0x10
        file.write_bytes(damaged)
        with suppress(Error):
            assert Source.read(file).text == text


def test_a_model_one_folder_down(folder, program):
    top = folder.parent
    (top / "config.json").write_text("{}")
    (top / "__MACOSX").mkdir()
    (top / "__MACOSX" / "._inference.json").touch()
    assert_holds(top, program)
    paddle_mlir.save(program, top / "other" / "model.json")
    with pytest.raises(Error, match=r"several programs; name one of .*other/model\.json"):
        paddle_mlir.load(top)
    shutil.copy(FIXTURES / "if_else" / "inference.json", top / "own.json")
    (top / "config.json").unlink()
    assert paddle_mlir.load(top).source.endswith("own.json")


def test_one_file_per_weight(separate, program):
    for path in (separate, separate.parent, pack(separate, "zip"), pack(separate, "tar")):
        assert_holds(path, program)
    assert_holds(SOURCE, program, params=separate)
    (separate / "conv2d_0.w_0").write_bytes((separate / "conv2d_0.w_0").read_bytes()[:-1])
    with pytest.raises(Error, match=r"模型/conv2d_0\.w_0: .*cut off"):
        paddle_mlir.load(separate)
    (separate / "conv2d_0.w_0").unlink()
    with pytest.raises(Error, match=r"5 of 6 parameters, but none for 'conv2d_0\.w_0'"):
        paddle_mlir.load(separate)


def test_the_cache_follows_each_file_of_weights(separate, program, monkeypatch):
    paddle_mlir.compile(separate)
    with monkeypatch.context() as patch:
        patch.delattr(compiler, "compile_program")
        patch.delattr(reading, "parse")
        assert_close(paddle_mlir.compile(separate).run(inputs_of(NAME)), expected_of(NAME))
    write_separately(separate, {name: 0 * x for name, x in program.parameters.items()})
    assert not paddle_mlir.compile(separate).run(inputs_of(NAME))[0].any()


@pytest.mark.parametrize("name", ["../secret", "up/secret", "{}/secret"])
def test_the_name_of_a_weight_does_not_lead_out_of_the_folder(tmp_path, name):
    write_separately(tmp_path, {"secret": np.float32([1])})
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.get_parameter(name.format(tmp_path), "float32", [1]))
    paddle_mlir.save(program, folder := tmp_path / "model")
    (folder / "up").symlink_to(tmp_path)
    assert paddle_mlir.load(folder).parameters == {}


def test_nothing_keeps_a_view_of_a_file(folder, program):
    paddle_mlir.compile(folder).save(saved := folder.parent.parent / "m.pdc")
    paths = [folder, pack(folder, "tar"), saved]
    programs = list(map(paddle_mlir.load, paths))
    models = [paddle_mlir.compile(folder), paddle_mlir.load_compiled(saved)]
    for path in (folder / "inference.pdiparams", *paths[1:]):
        with open(path, "r+b") as file:  # noqa: PTH123
            file.write(bytes(len(file.read()) + file.seek(0)))
    for weights in (*(x.parameters for x in programs), *(x.parameters() for x in models)):
        np.testing.assert_equal(weights, program.parameters)


def test_a_model_keeps_no_view_of_the_callers_arrays(program):
    mine = program.copy()
    mine.parameters = {name: x.copy() for name, x in program.parameters.items()}
    model = paddle_mlir.compile(mine)
    for array in mine.parameters.values():
        array[...] = 0
    np.testing.assert_equal(pickle.loads(pickle.dumps(model)).parameters(), program.parameters)


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 2, num_layers=2, direction="bidirect")
        self.gru, self.simple = nn.GRU(4, 2), nn.SimpleRNN(2, 2)

    def forward(self, x):
        return self.simple(self.gru(self.lstm(x)[0])[0])[0]


def predict(module, folder, x):
    predictor = module.create_predictor(module.Config(str(folder)))
    predictor.get_input_handle("x").copy_from_cpu(x)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def test_rnns_as_paddle_saves_them(tmp_path):
    x = np.random.default_rng(0).standard_normal((2, 5, 3), np.float32)
    with paddle.base.dygraph.guard():
        paddle.seed(0)
        (net := Recurrent()).eval()
        want = [net(paddle.to_tensor(x)).numpy()]
        spec = [paddle.static.InputSpec([2, 5, 3], name="x")]
        paddle.jit.save(net, f"{tmp_path}/one/inference", spec)
        paddle.jit.save(net, f"{tmp_path}/each/model", spec, separate_parameters=True)
    assert_close([predict(inference, tmp_path / "each", x)], want)

    program, weights = paddle_mlir.load(tmp_path / "one"), tmp_path / "one/inference.pdiparams"
    paddle_mlir.save(program, tmp_path / "again")
    assert (tmp_path / "again" / weights.name).read_bytes() == weights.read_bytes()

    text = paddle_mlir.dumps(program, "pir").replace('"pd_op.rnn"', '"pd_op.rnn_"')
    paddle_mlir.run_pipeline(in_place := paddle_mlir.loads(text, weights), "pd-cpu-pipeline")
    model = paddle_mlir.compile(paddle_mlir.loads(str(in_place), weights))
    assert_close(pickle.loads(pickle.dumps(model)).run({"x": x}), want)

    weights.write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(Error, match=r"the file is cut off.* 4 bytes early"):
        paddle_mlir.load(tmp_path / "one")


def test_a_value_that_was_given_to_an_unsaved_parameter_is_kept(tmp_path, program):
    text = paddle_mlir.dumps(program, "pir").replace("persistable:[true]", "persistable:[false]", 1)
    edited = paddle_mlir.loads(text)
    edited.parameters = program.parameters
    paddle_mlir.save(edited, tmp_path)
    np.testing.assert_equal(paddle_mlir.compile(tmp_path).parameters(), program.parameters)
