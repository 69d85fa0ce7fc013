"""Legacy kernels in one process, and the files that `load_combine` can reach."""

import os
import pickle
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import paddle
import pytest

import oracle  # noqa: F401 (it puts Paddle in static mode)
import paddle_mlir
from paddle_mlir import Error, pd_op, pir
from paddle_mlir.formats.files.pdiparams import write_pdiparams
from samples import FIXTURES, assert_close

TENSORS = [np.float32([[1, 2, 3], [4, 5, 6]]), np.int64([7])]
EITHER_FORM = "load_combine,c_concat,c_allreduce_sum"


def write(file, tensors=TENSORS):
    file.parent.mkdir(exist_ok=True)
    with file.open("wb") as opened:
        write_pdiparams(opened, dict(zip("ab", tensors, strict=False)))


def loading(path):
    with paddle_mlir.build() as program:
        declared = pir.VectorType([pir.DenseTensorType(x.dtype, x.shape) for x in TENSORS])
        x, n = pd_op.load_combine(str(path), False, False, result_types=[declared])
        x = pd_op.c_concat(pd_op.c_allreduce_sum(x, 0, True, False), 0, 1, 0, True, True)
        pd_op.fetch(pd_op.broadcast(pd_op.all_reduce(x)))
        pd_op.fetch(n)
    return program


@pytest.fixture
def folder(tmp_path):
    paddle_mlir.save(loading("data/tensors"), folder := tmp_path / "model")
    write(folder / "data" / "tensors")
    return folder


@pytest.mark.parametrize(("legacy_ops", "count"), [("send_v2", 0), (EITHER_FORM, 3)])
def test_the_kind_of_op_picks_the_dispatch(folder, legacy_ops, count):
    program = paddle_mlir.load(folder)
    paddle_mlir.run_pipeline(program, f"pd-op-to-kernel{{legacy-ops={legacy_ops}}}")
    paddle_mlir.save(program, folder / "kernel.pir")
    assert_close(paddle_mlir.compile(folder / "kernel.pir").run({}), TENSORS)
    paddle_mlir.run_pipeline(program, "pd-decompose")
    assert str(program).count('callee = "legacy_kernel"') == count


def test_it_reads_what_paddle_wrote(folder):
    tensors = [paddle.base.core.DenseTensor() for _ in TENSORS]
    for tensor, array in zip(tensors, TENSORS, strict=True):
        tensor.set(2 * array, paddle.CPUPlace())
    paddle.core.save_combine_func(tensors, ["a", "b"], f"{folder}/data/tensors", True, False, False)
    assert_close(paddle_mlir.compile(paddle_mlir.load(folder)).run({}), [2 * x for x in TENSORS])


def test_one_process_needs_no_mpi(folder):
    script = "import sys, paddle_mlir as p; sys.modules['mpi4py'] = None\n"
    script += "print(p.compile(sys.argv[1]).run({})[1], p.distributed.get_world_size())"
    assert subprocess.check_output([sys.executable, "-c", script, folder]) == b"[7] 1\n"


def test_a_cached_model_reads_its_own_folder(folder, monkeypatch):
    shutil.copytree(folder, other := folder.with_name("other"))
    write(other / "data" / "tensors", negated := [-x for x in TENSORS])
    models = []
    for each in (folder, other):
        monkeypatch.chdir(each)
        models.append(paddle_mlir.compile("inference.json"))
    assert_close([x for model in models for x in model.run({})], TENSORS + negated)


@pytest.mark.parametrize(
    "path", ["../secret", "{}/secret", "../model2/secret", "link", "up/secret", "../missing"]
)
def test_a_path_cannot_leave_the_folder(folder, path):
    write(folder.parent / "secret")
    write(folder.parent / "model2" / "secret")
    (folder / "link").symlink_to("../secret")
    (folder / "up").symlink_to(folder.parent)
    paddle_mlir.save(loading(path.format(folder.parent)), folder)
    with pytest.raises(Error, match=r"load_combine.*outside the model's folder"):
        paddle_mlir.compile(folder).run({})


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        (lambda file: None, "No such file"),
        (os.mkfifo, "not a plain file"),
        (lambda file: file.symlink_to(file), "symbolic links"),
        (lambda file: write(file, TENSORS[:1]), "ends after 1 of 2"),
        (lambda file: write(file, TENSORS[::-1]), "where the program has"),
    ],
)
def test_an_unsuitable_file_is_an_error(folder, replace, message):
    (file := folder / "data" / "tensors").unlink()
    replace(file)
    with pytest.raises(Error, match=f"'data/tensors'.*{message}"):
        paddle_mlir.compile(folder).run({})


def test_a_model_with_no_folder_reads_nothing(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (model := paddle_mlir.compile(folder)).save("compiled")
    with tarfile.open("model.tar", "w") as archive:
        archive.add("inference.json")
    for each in (
        paddle_mlir.compile("model.tar"),
        paddle_mlir.compile(loading("data/tensors")),
        paddle_mlir.load_compiled("compiled"),
        pickle.loads(pickle.dumps(model)),
    ):
        with pytest.raises(Error, match="the model has no folder"):
            each.run({})


def test_sending_needs_another_process():
    with pytest.raises(Error, match=r"send_v2.*only one process"):
        paddle_mlir.compile(FIXTURES / "legacy_kernel").run({"x": TENSORS[0]})


def test_sending_has_no_phi_kernel():
    text = (FIXTURES / "legacy_kernel" / "kernel.pir").read_text()
    with pytest.raises(Error, match=r"send_v2.*it has no phi kernel"):
        paddle_mlir.compile(paddle_mlir.loads(text.replace("legacy_kernel", "phi_kernel")))


def test_several_processes_need_mpi(folder, monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(Error, match=r"need MPI; install paddle-mlir\[mpi\]"):
        paddle_mlir.compile(folder).run({})
