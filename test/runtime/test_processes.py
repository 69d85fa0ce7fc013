"""What a model does to its process: forks, Ctrl-C, and being dropped."""

import os
import subprocess
import sys
import textwrap

from samples import ROOT

PRELUDE = """
import gc, os, signal, sys, threading, time
import numpy as np
import paddle_mlir
from native_state import pool_of
from paddle_mlir import pd_op

def wide(threads=2):
    with paddle_mlir.build() as program:
        x = pd_op.exp(pd_op.data("x", [-1, 256]))
        pd_op.fetch(pd_op.sum(pd_op.matmul(x, x, transpose_y=True), [1]))
    return paddle_mlir.compile(program, threads=threads)

def workers():
    # They are the threads that Python does not know of. NumPy's own are turned off.
    return len(os.listdir("/proc/self/task")) - threading.active_count()

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096

def is_right(model, rows=200):
    return (model.run({"x": np.zeros((rows, 256), np.float32)})[0] == 256 * rows).all()
"""


def printed(script):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(command, cwd=ROOT / "test", env=environment, timeout=300)
    return output.decode().split()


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
            is_fine = is_right(model) and workers() == 1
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
    gc.collect(), gc.disable()
    assert is_right(model := wide(4), rows=4000)
    print(workers())
    before = resident()
    del model
    print(before - resident() > 60e6)
    while workers():  # The system lists a thread for a moment after it has been joined.
        time.sleep(0.01)
    """
    assert printed(script) == ["3", "True"]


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

    def interrupt():
        while not pool_of(model).leader:  # The run has begun once it has claimed the pool.
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Thread(target=interrupt).start()
    try:
        model.run({"x": np.float32([5]), "step": np.float32([0])})
    except KeyboardInterrupt:
        print(*model.run({"x": np.float32([5]), "step": np.float32([2])}))
    """
    assert printed(script) == ["[-1.]"]
