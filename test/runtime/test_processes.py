"""What a model does to its process: forks, Ctrl-C, and being dropped."""

import subprocess
import sys
import textwrap

from samples import ROOT

PRELUDE = """
import gc, os, signal, sys, threading, tracemalloc
import numpy as np
import paddle_mlir
from paddle_mlir import pd_op

def wide(threads=2):
    with paddle_mlir.build() as program:
        x = pd_op.exp(pd_op.data("x", [-1, 256]))
        pd_op.fetch(pd_op.sum(pd_op.matmul(x, x, transpose_y=True), [1]))
    return paddle_mlir.compile(program, threads=threads)

def is_right(model, rows=200):
    return (model.run({"x": np.zeros((rows, 256), np.float32)})[0] == 256 * rows).all()
"""


def printed(script):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script)]
    return subprocess.check_output(command, cwd=ROOT / "test", text=True, timeout=300).split()


def test_a_model_works_after_a_fork_in_the_middle_of_a_run():
    script = """
    model, is_done, has_run = wide(), False, threading.Event()
    assert is_right(model)  # No import is then under way at the fork.

    def serve():
        while not is_done:
            assert is_right(model)
            has_run.set()

    (server := threading.Thread(target=serve)).start()
    for number in range(10):
        has_run.clear(), has_run.wait()
        if not (child := os.fork()):
            is_fine = is_right(model) and threading.active_count() == 2
            del model
            sys.exit(not (is_fine and (number or is_right(wide(3)))))
        print(os.waitpid(child, 0)[1], flush=True)
    is_done = True
    server.join()
    """
    assert printed(script) == ["0"] * 10


def test_dropping_a_model_frees_its_threads_and_memory_at_once():
    script = """
    assert is_right(wide())
    gc.collect(), gc.disable(), tracemalloc.start()
    assert is_right(model := wide(4), rows=2000)
    print(threading.active_count(), tracemalloc.get_traced_memory()[0] > 16e6)
    del model
    print(threading.active_count(), tracemalloc.get_traced_memory()[0] < 2e6)
    """
    assert printed(script) == ["4", "True", "1", "True"]


def test_a_process_exits_while_a_daemon_thread_runs_a_model():
    script = """
    model, has_run = wide(), threading.Event()

    def serve():
        while is_right(model):
            has_run.set()

    threading.Thread(target=serve, daemon=True).start()
    print(has_run.wait())
    """
    assert printed(script) == ["True"]


def test_ctrl_c_stops_an_endless_loop_and_the_model_stays_usable():
    script = """
    with paddle_mlir.build() as program:
        x, step = pd_op.data("x", [1]), pd_op.data("step", [1])
        zero = pd_op.full([1], 0)

        def turn(x):
            return pd_op.greater_than(x := pd_op.subtract(x, step), zero), x

        pd_op.fetch(*pd_op.while_(pd_op.greater_than(x, zero), [x], turn))
    model = paddle_mlir.compile(program)
    team = model._executable.team
    lead = team._lead

    def lead_and_signal(*arguments):
        team._lead = lead
        row = lead(*arguments)  # It returns only because the loop is out of fuel.
        signal.raise_signal(signal.SIGINT)
        return row

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    team._lead = lead_and_signal
    try:
        model.run({"x": np.float32([5]), "step": np.float32([0])})
    except KeyboardInterrupt:
        print(*model.run({"x": np.float32([5]), "step": np.float32([2])}))
    """
    assert printed(script) == ["[-1.]"]
