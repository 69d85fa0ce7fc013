"""Work that forked processes share."""

import gc
import os
import signal
import subprocess
import sys

import pytest

from paddle_mlir import Error
from paddle_mlir.core import processes
from paddle_mlir.core.processes import in_parallel
from paddle_mlir.formats.mlir.probe import failing_step
from samples import FIXTURES


@pytest.fixture
def children(monkeypatch):
    """Lists the processes that are started. None may be left at the end."""
    started, fork = [], os.fork
    monkeypatch.setattr(processes, "usable_cores", lambda: 3)
    monkeypatch.setattr(processes, "_has_other_threads", lambda: False)
    monkeypatch.setattr(os, "fork", lambda: started.append(fork()) or started[-1])
    yield started
    for child in started:
        with pytest.raises(ChildProcessError):
            os.waitpid(child, os.WNOHANG)


def test_each_item_comes_back_with_its_result(children):
    results = dict(in_parallel(lambda n: (n * n, os.getpid()), range(100)))
    assert {n: square for n, (square, _) in results.items()} == {n: n * n for n in range(100)}
    assert {process for _, process in results.values()} == set(children)
    assert len(children) == 3


def test_an_error_reaches_the_caller(children):
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda n: 1 / (n - 50), range(100)))


def test_a_process_that_is_killed_is_an_error(children):
    with pytest.raises(Error, match="was killed"):
        list(in_parallel(lambda n: n == 50 and os.kill(os.getpid(), signal.SIGKILL), range(100)))


def test_the_caller_works_if_it_cannot_fork(children, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert list(in_parallel(abs, range(-99, 0))) == [(n, -n) for n in range(-99, 0)]


def test_a_model_is_the_same_however_many_processes_compile_it(tmp_path):
    script = """
import os, sys, paddle_mlir
from paddle_mlir.core import processes

forks = []
os.register_at_fork(before=lambda: forks.append(1))
processes.ITEMS_PER_PROCESS = 1
for cores in (1, 3):
    processes.usable_cores = lambda: cores
    paddle_mlir.compile(sys.argv[1]).save(f"{cores}.pdc")
    print(len(forks))
"""
    command = [sys.executable, "-c", script, FIXTURES / "transformer_layer"]
    environment = os.environ | {"PADDLE_MLIR_CACHE": "off"}
    assert subprocess.check_output(command, cwd=tmp_path, env=environment).split() == [b"0", b"6"]
    assert (tmp_path / "1.pdc").read_bytes() == (tmp_path / "3.pdc").read_bytes()


def collect_in_the_probe():
    assert failing_step(gc.collect() for _ in range(1)) is None


def collect_in_a_worker():
    with processes.in_background(gc.collect) as result:
        result()


@pytest.mark.parametrize("collect_in_a_child", [collect_in_the_probe, collect_in_a_worker])
def test_a_child_leaves_the_garbage_of_its_parent_alone(collect_in_a_child, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "usable_cores", lambda: 2)
    monkeypatch.setattr(processes, "_has_other_threads", lambda: False)

    class Garbage:
        def __del__(self):
            (tmp_path / str(os.getpid())).touch()

    gc.disable()
    try:
        garbage = Garbage()
        garbage.cycle = garbage
        del garbage
        collect_in_a_child()
    finally:
        gc.enable()
    gc.collect()
    assert [each.name for each in tmp_path.iterdir()] == [str(os.getpid())]
