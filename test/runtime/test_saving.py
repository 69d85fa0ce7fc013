"""A compiled model in a file, or in a pickle."""

import pickle
import subprocess
import sys
import tarfile
import zlib
from dataclasses import replace

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, UnsupportedError, compiler, pd_op
from paddle_mlir.core import container
from paddle_mlir.formats.files import bundle
from paddle_mlir.native import abi
from paddle_mlir.native.types import fields
from paddle_mlir.target import instructions
from samples import FIXTURES, assert_close, expected_of, inputs_of

NAME = "conv_bn_relu_pool"


@pytest.fixture
def saved(tmp_path):
    paddle_mlir.compile(FIXTURES / NAME).save(file := tmp_path / "模型.pdc")
    return file


def check(model, name=NAME):
    assert_close(model.run(inputs_of(name)), expected_of(name))


def test_it_loads_with_no_compiler(saved):
    script = """
import sys, numpy as np, paddle_mlir
(got,) = paddle_mlir.load_compiled(sys.argv[1]).run(dict(np.load(sys.argv[2] + "/inputs_0.npz")))
(want,) = np.load(sys.argv[2] + "/expected_0.npz").values()
print(np.allclose(got, want, atol=1e-5), "mlir" in sys.modules)
"""
    command = [sys.executable, "-c", script, saved, FIXTURES / NAME]
    assert subprocess.check_output(command, text=True) == "True False\n"


@pytest.mark.parametrize("name", [NAME, "while_tensor_array", "parameter_dtypes", "sparse_coo"])
@pytest.mark.parametrize("read", [str, paddle_mlir.load])
def test_a_pickle_holds_the_whole_model(name, read, monkeypatch):
    model = paddle_mlir.compile(read(FIXTURES / name))
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    monkeypatch.delattr(compiler, "compile_program")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    check(copy, name)
    np.testing.assert_equal(copy.parameters(), model.parameters())


def test_training_goes_on_from_where_it_was_saved():
    name = "embedding_grad_sparse_sgd"
    model = paddle_mlir.compile(FIXTURES / name)
    model.run(inputs_of(name))
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_equal(copy.run(inputs_of(name)), model.run(inputs_of(name)))
    np.testing.assert_equal(copy.parameters(), model.parameters())


def test_a_custom_op_is_stored_by_its_name(monkeypatch):
    paddle_mlir.register_op("stored", lambda x: x)(np.negative)
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.exp(pd_op.data("x", [1])))
    text = paddle_mlir.dumps(program, "pir").replace("pd_op.exp", "custom_op.stored")
    stored = pickle.dumps(paddle_mlir.compile(paddle_mlir.loads(text)))
    assert pickle.loads(stored).run({"x": np.float32([2])}) == [-2]
    monkeypatch.delitem(paddle_mlir.prims.host.HOST_FUNCTIONS, "custom_op.stored")
    with pytest.raises(UnsupportedError, match=r"no function is registered as 'custom_op\.stored'"):
        pickle.loads(stored)


def test_a_cpu_that_lacks_its_instructions_gets_an_error(saved, monkeypatch):
    host = instructions._host()
    monkeypatch.setattr(instructions, "_host", lambda: replace(host, flags=host.flags[1:]))
    with pytest.raises(
        UnsupportedError, match=rf"\.pdc: this CPU .* lacks {host.flags[0]}; compile"
    ):
        paddle_mlir.load_compiled(saved)


def test_code_for_another_operating_system_is_refused(saved, monkeypatch):
    host = instructions._host()
    monkeypatch.setattr(instructions, "_host", lambda: replace(host, system="Plan 9"))
    with pytest.raises(UnsupportedError, match=rf"is for {host.system}, and this is Plan 9"):
        paddle_mlir.load_compiled(saved)


def test_the_other_readers_take_its_program_and_never_its_code(saved):
    with tarfile.open(saved) as members:
        start = members.getmember("code").offset_data
    data = saved.read_bytes()
    saved.write_bytes(data[:start] + bytes(len(data) - start))
    check(paddle_mlir.compile(saved))


def test_code_of_another_version_is_compiled_again(saved, monkeypatch):
    paddle_mlir.compile(paddle_mlir.load(saved)).save(saved)
    monkeypatch.setattr(container, "VERSION", container.VERSION + 1)
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    with pytest.warns(UserWarning, match="compiled again"):
        check(paddle_mlir.load_compiled(saved))


def test_a_newer_file_is_refused(saved, monkeypatch):
    monkeypatch.setattr(bundle, "VERSION", 0)
    with pytest.raises(UnsupportedError, match=r"format version 1.*install a newer one"):
        paddle_mlir.load_compiled(saved)


@pytest.mark.parametrize("member", ["manifest", "inference.mlir", "inference.pdiparams", "code"])
def test_damage_is_noticed(saved, member):
    with tarfile.open(saved) as members:
        middle = (found := members.getmember(member)).offset_data + found.size * 2 // 3
    data = saved.read_bytes()
    for damaged in (data[:middle], data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]):
        saved.write_bytes(damaged)
        with pytest.raises(Error, match=r"\.pdc: .*(damaged|download it again)"):
            paddle_mlir.load_compiled(saved)


@pytest.mark.cpu_only
def test_the_weights_are_stored_once(tmp_path):
    with paddle_mlir.build() as program:
        filter = pd_op.get_parameter("w", "float32", [256, 256, 3, 3])
        pd_op.fetch(pd_op.conv2d(pd_op.data("x", [1, 256, 26, 26]), filter))
    program.parameters["w"] = weights = np.ones((256, 256, 3, 3), np.float32)
    paddle_mlir.compile(program).save(tmp_path / "m.pdc")
    assert (tmp_path / "m.pdc").stat().st_size < 1.1 * weights.nbytes


def test_the_structs_that_saved_code_shares_with_python_are_those_of_its_version():
    """If this fails, raise the version, and then renew the digest."""
    structs = abi.DLManagedTensor, abi.Settings, abi.Event, abi.GpuCaller
    layout = [(name, x.offset, x.type.mlir) for each in structs for name, x in fields(each).items()]
    assert (container.VERSION, zlib.crc32(str(layout).encode())) == (7, 3445473808)


def test_other_files_are_not_compiled_models():
    with pytest.raises(Error, match="this is not a compiled model; `compile` takes other models"):
        paddle_mlir.load_compiled(FIXTURES / NAME / "inference.json")
