"""The cache on disk, and the form that it stores."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import compiler, pd_op
from paddle_mlir.backends.cpu import units
from paddle_mlir.core.cache import Cache, compiler_version
from paddle_mlir.target import instructions
from samples import FIXTURES, assert_close, expected_of, inputs_of

NAME = "matmul_add_tanh"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PADDLE_MLIR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def work(monkeypatch):
    """Lists "passes" for each program that is lowered, and "emit" and "llvm" for each kernel."""
    done, lower, emit, generate = [], compiler.compile_program, units.emit, units.generate
    monkeypatch.setattr(units, "_supports", {})
    monkeypatch.setattr(units, "generate", lambda *x: done.append("emit") or generate(*x))
    monkeypatch.setattr(compiler, "compile_program", lambda *x: done.append("passes") or lower(*x))
    monkeypatch.setattr(units, "emit", lambda *x: done.append("llvm") or emit(*x))
    return done


def check(program=FIXTURES / NAME, name=NAME, **options):
    model = paddle_mlir.compile(program, **options)
    assert_close(model.run(inputs_of(name)), expected_of(name))
    return model


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )


def test_processes_share_it_and_a_warm_start_imports_no_mlir(folder):
    script = """
import sys, numpy as np, paddle_mlir
(got,) = paddle_mlir.compile(sys.argv[1]).run(dict(np.load(sys.argv[1] + "/inputs_0.npz")))
(want,) = np.load(sys.argv[1] + "/expected_0.npz").values()
print(np.allclose(got, want, atol=1e-5), "mlir" in sys.modules)
"""
    cold = [python(script, FIXTURES / NAME) for _ in range(2)]
    assert [each.communicate()[0].split()[0] for each in cold] == ["True", "True"]
    assert python(script, FIXTURES / NAME).communicate()[0] == "True False\n"
    assert {file.suffix for file in folder.iterdir()} == {".pdc"}


@pytest.mark.parametrize("name", ["conv_bn_relu_pool", "while_tensor_array", "if_else"])
@pytest.mark.parametrize("read", [Path, paddle_mlir.load])
def test_a_stored_model_equals_a_new_one(work, name, read):
    first = check(read(FIXTURES / name), name)
    work.clear()
    second = check(read(FIXTURES / name), name)
    assert work == []
    assert (first.inputs, first.output_names) == (second.inputs, second.output_names)
    np.testing.assert_equal(first.parameters(), second.parameters())


def test_a_copy_compiles_nothing_and_its_messages_name_the_copy(folder, work, tmp_path):
    with paddle_mlir.build() as program:
        x, ids = pd_op.data("x", [-1, -1]), pd_op.data("ids", [1], "int64")
        pd_op.fetch(pd_op.gather(pd_op.matmul(x, x), ids, 0))
    for name in ("first", "second"):
        paddle_mlir.save(program, tmp_path / f"{name}.json")
        work.clear()
        model = paddle_mlir.compile(tmp_path / f"{name}.json")
        for shape, index in [((2, 3), 0), ((2, 2), 5)]:
            with pytest.raises(paddle_mlir.Error, match=rf"/{name}\.json: op "):
                model.run({"x": np.ones(shape, np.float32), "ids": np.int64([index])})
    assert work == []
    assert not any(b"first.json" in file.read_bytes() for file in folder.iterdir())


def test_the_log_says_what_was_compiled_and_why(folder, caplog):
    def logged():
        caplog.clear()
        with caplog.at_level("INFO", "paddle_mlir"):
            check()
        return caplog.text

    assert re.search(r"as the cache has none.*\n.*compiling 1 kernels; 0 more", logged())
    assert "the model came from the cache" in logged()
    for file in folder.iterdir():
        file.write_bytes(b"")
    assert re.search(r"entry .*\.pdc is not used: the file is damaged", logged())


def test_other_weights_compile_nothing(work, tmp_path):
    name = "conv_bn_relu_pool"
    program, saved = paddle_mlir.load(FIXTURES / name), tmp_path / "m.json"
    paddle_mlir.save(program, saved)
    for each in (program, saved):
        check(each, name)
    work.clear()
    program.parameters = {key: 0 * x for key, x in program.parameters.items()}
    paddle_mlir.save(program, saved)
    for each in (program, saved):
        assert not paddle_mlir.compile(each).run(inputs_of(name))[0].any()
    assert work == []


def test_an_edited_program_generates_only_its_new_kernels(work):
    for last in (pd_op.sin, pd_op.cos):
        with paddle_mlir.build() as program:
            x = pd_op.data("x", [-1, 8])
            pd_op.fetch(last(pd_op.matmul(pd_op.softmax(x, -1), x, transpose_y=True)))
        work.clear()
        paddle_mlir.compile(program)
    assert work == ["passes", "emit", "llvm"]


def test_entries_hold_no_weights(folder):
    with paddle_mlir.build() as program:
        weight = pd_op.get_parameter("w", "float32", [1024, 1024])
        pd_op.fetch(pd_op.matmul(pd_op.data("x", [1, 1024]), weight))
    program.parameters["w"] = np.ones((1024, 1024), np.float32)
    paddle_mlir.compile(program)
    assert sum(file.stat().st_size for file in folder.iterdir()) < 200_000


def test_code_that_holds_a_weights_value_is_not_used_for_another(work):
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.cast(pd_op.get_parameter("w", "float8_e5m2", [2]), "float32"))
    for value in (1, 1, 2):
        program.parameters["w"] = np.full(2, value, ml_dtypes.float8_e5m2)
        assert paddle_mlir.compile(program).run({})[0].tolist() == [value, value]
    assert work.count("passes") == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-70] + bytes([data[-70] ^ 1]) + data[-69:],
        lambda data: data[:8] + bytes([data[8] + 1]) + data[9:],
        lambda data: data[:16] + b"\xff" * 8 + data[24:],
    ],
    ids=["empty", "cut", "bit", "version", "length"],
)
def test_damaged_entries_are_rebuilt(folder, work, damage):
    check()
    cold = sorted(work)
    for file in folder.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    work.clear()
    units._supports.clear()
    check()
    check()
    assert sorted(work) == cold


def test_an_entry_under_another_name_is_a_miss(folder):
    cache = Cache(folder)
    cache.put_object("a", b"first")
    shutil.copy(cache._path("a"), cache._path("b"))
    assert (cache.get_object("a"), cache.get_object("b")) == (b"first", None)


def test_another_cpu_gets_its_own_code(work, monkeypatch):
    check()
    work.clear()
    host = instructions._host()
    other = replace(host, flags=host.flags[1:])
    monkeypatch.setattr(instructions, "_host", lambda: other)
    check()
    assert set(work) == {"passes", "emit", "llvm"}


def test_the_version_follows_the_source(tmp_path):
    root = Path(paddle_mlir.__file__).parent
    copy = shutil.copytree(root, tmp_path / "paddle_mlir")
    shutil.copytree(
        paddle_mlir.dialects.DEFINITIONS, copy / "dialects/definitions", dirs_exist_ok=True
    )
    script = "from paddle_mlir.core.cache import compiler_version as v; print(v())"
    before = python(script, PYTHONPATH=str(tmp_path)).communicate()[0]
    with (copy / "passes" / "fuse.py").open("a") as file:
        file.write("\n")
    after = python(script, PYTHONPATH=str(tmp_path)).communicate()[0]
    assert before != after
    assert len(before) == len(after) == len(compiler_version()) + 1


def test_a_custom_op_is_compiled_afresh(work):
    for step in (1, 2):
        paddle_mlir.register_op("cached", lambda x: x)(lambda x, step=step: x + step)
        program = paddle_mlir.loads("""{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(cpu),shape:[2]} : () -> tensor<2xf32>
    (%1) = "custom_op.cached" (%0) {} : (tensor<2xf32>) -> tensor<2xf32>
    (%2) = "pd_op.fetch" (%1) {col:0,name:"y"} : (tensor<2xf32>) -> tensor<2xf32>
}""")
        (got,) = paddle_mlir.compile(program).run({"x": np.zeros(2, np.float32)})
        assert got.tolist() == [step, step]
    assert work.count("passes") == 2


def test_the_least_recently_used_entries_go_and_other_files_stay(folder):
    cache = Cache(folder, limit=100_000)
    folder.mkdir()
    (folder / "notes.txt").write_bytes(bytes(200_000))
    for number in range(40):
        cache.put_object(str(number), bytes(9_000))
        os.utime(cache._path(str(number)), (number, number))
        assert cache.get_object("0") is not None
        assert sum(file.stat().st_size for file in folder.glob("*.pdc")) <= cache.limit
    cache.put_object("huge", bytes(100_000))
    kept = [key for key in ("0", "1", "20", "39", "huge") if cache.get_object(key)]
    assert kept == ["0", "39"]
    assert (folder / "notes.txt").exists()


def test_a_folder_that_cannot_be_written_is_no_error(tmp_path, monkeypatch):
    (tmp_path / "home").write_text("Not even root can make a folder in a file.")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("PADDLE_MLIR_CACHE")
    assert Cache.from_environment().folder == tmp_path / "home/.cache/paddle-mlir"
    check()


def test_settings(folder, monkeypatch):
    monkeypatch.setenv("PADDLE_MLIR_CACHE_MB", "3")
    assert Cache.from_environment() == Cache(folder, 3 << 20)
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    assert Cache.from_environment().folder is None
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "")
    monkeypatch.setenv("XDG_CACHE_HOME", "/x")
    assert Cache.from_environment().folder == Path("/x/paddle-mlir")
    monkeypatch.setenv("PADDLE_MLIR_CACHE_MB", "1 GB")
    with pytest.raises(paddle_mlir.Error, match="must be a whole number, not '1 GB'"):
        Cache.from_environment()
