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
from paddle_mlir.mpi import ranks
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
# Rank 0 starts only once rank 1 has given up waiting for it, and is about to end MPI.
LATE = """
import atexit
from mpi4py import MPI
if MPI.COMM_WORLD.rank == 0:
    MPI.COMM_WORLD.recv()
else:
    atexit.register(MPI.COMM_WORLD.send, "ending", 0)
from paddle_mlir.mpi import ranks
ranks._GRACE_SECONDS = 0.1
"""


@pytest.mark.parametrize(
    ("start", "failure", "message"),
    [
        ("", "paddle_mlir.compile('missing')", "missing: No such file"),
        ("from mpi4py import MPI", "paddle_mlir.compile('missing')", "missing: No such file"),
        ("", "load(); sys.exit()", "rank 1 has ended"),
        (LATE, "load(); sys.exit()", "rank 1 has ended"),
        ("", "load().run({})", "rank 1 failed: input 'x' is missing"),
    ],
    ids=[
        "before-mpi-starts",
        "before-any-exchange",
        "leaves-early",
        "leaves-before-the-other-joins",
        "bad-input",
    ],
)
def test_a_rank_that_fails_leaves_none_waiting(saved, start, failure, message):
    job = on_ranks("-c", SCRIPT.format(start, failure), saved)
    assert job.returncode not in (0, 124)
    assert message in job.stderr


def test_a_rank_that_never_uses_the_package_gets_no_message_and_holds_up_none(saved):
    script = """
import sys
from mpi4py import MPI
if MPI.COMM_WORLD.rank == 0:
    import atexit
    atexit.register(MPI.COMM_WORLD.send, "the caller's", 1)
    import paddle_mlir.mpi.ranks
    paddle_mlir.mpi.ranks._GRACE_SECONDS = 0
    paddle_mlir.load_compiled(sys.argv[1], threads=1)
else:
    print(MPI.COMM_WORLD.recv())
"""
    job = on_ranks("-c", script, saved)
    assert (job.returncode, job.stdout) == (0, "the caller's\n")


def test_a_tensor_is_sent_although_the_receiver_joins_later():
    script = """
import paddle_mlir
from mpi4py import MPI
from paddle_mlir import pd_op
everyone = MPI.COMM_WORLD
if everyone.rank == 1:
    print(everyone.recv())
with paddle_mlir.build() as program:
    if everyone.rank == 0:
        pd_op.send_v2(pd_op.full([1], 7, "int32"), peer=1)
    else:
        pd_op.fetch(pd_op.recv_v2([1], "int32", 0))
received = paddle_mlir.compile(program, threads=1).run({})
if everyone.rank == 0:
    everyone.send("sent", 1)
else:
    print(*received)
everyone.barrier()
"""
    job = on_ranks("-c", script)
    assert (job.returncode, job.stdout, job.stderr) == (0, "sent\n[7]\n", "")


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
