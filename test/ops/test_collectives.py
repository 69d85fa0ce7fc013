"""Ops between processes, and jobs in which one rank fails."""

import os
import sys
import threading
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace

import pytest

import paddle_mlir
from paddle_mlir import Error, pd_op
from paddle_mlir.core import ranks
from processes import on_ranks


def test_the_ranks_exchange_tensors():
    job = on_ranks(Path(__file__).with_name("on_each_rank.py"))
    assert (job.returncode, job.stdout.count("passed"), job.stderr) == (0, 2, "")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.all_reduce(pd_op.data("x", [1], "float64")))
    paddle_mlir.compile(program).save(file := tmp_path_factory.mktemp("ranks") / "model")
    return file


SCRIPT = """
import os, sys, paddle_mlir
def load(): return paddle_mlir.load_compiled(sys.argv[1], threads=1)
{}
if os.environ["PMI_RANK"] == "1":
    {}
load().run(dict(x=[1.0]))
"""


@pytest.mark.parametrize(
    ("start", "failure", "message"),
    [
        ("", "paddle_mlir.compile('missing')", "missing: No such file"),
        ("from mpi4py import MPI", "paddle_mlir.compile('missing')", "missing: No such file"),
        ("", "load(); sys.exit()", "rank 1 has ended"),
        ("", "load().run({})", "rank 1 failed: input 'x' is missing"),
    ],
    ids=["before-mpi-starts", "before-any-exchange", "leaves-early", "bad-input"],
)
def test_a_rank_that_fails_leaves_none_waiting(saved, start, failure, message):
    job = on_ranks("-c", SCRIPT.format(start, failure), saved)
    assert job.returncode not in (0, 124)
    assert message in job.stderr


def test_a_job_is_stopped_only_once_the_launcher_has_read_the_cause(monkeypatch):
    events, (source, sink) = [], os.pipe()

    def read_late():
        events.append("read")
        os.read(source, 100)

    mpi = SimpleNamespace(COMM_WORLD=SimpleNamespace(Abort=sys.exit))
    monkeypatch.setattr(ranks, "_GRACE_SECONDS", 100)
    with os.fdopen(source), os.fdopen(sink, "w") as pipe, redirect_stderr(pipe):
        print("the cause", file=sys.stderr, flush=True)
        (launcher := threading.Timer(0.1, read_late)).start()
        with pytest.raises(SystemExit):
            ranks._stop_all(mpi)
        events.append("stopped")
        launcher.join()
    assert events == ["read", "stopped"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: pd_op.all_reduce(x, 0, 7), "reduce_type is 7"),
        (lambda x: pd_op.all_reduce(x, 0, 4), "a mean needs floats"),
        (lambda x: pd_op.broadcast(x, 0, 1), "root is 1, but the ranks are 0 to 0"),
        (lambda x: pd_op.c_concat(x, 0, 2, 0, True, True), "start it with mpiexec -n 2"),
    ],
)
def test_unsuitable_attributes_are_errors(function, message):
    with pytest.raises(Error, match=message):
        with paddle_mlir.build() as program:
            pd_op.fetch(function(pd_op.data("x", [1], "int64")))
        paddle_mlir.compile(program).run({"x": [1]})
