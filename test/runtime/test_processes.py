"""What a model does to its process: forks, Ctrl-C, and being dropped."""

import subprocess
import sys
import textwrap

from samples import ROOT

PRELUDE = """
import gc, os, signal, sys, threading, time
import numpy as np
import paddle_mlir
from paddle_mlir import pd_op
from samples import FIXTURES, resident_megabytes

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
    model, is_done = wide(), False

    def serve():
        while not is_done:
            assert is_right(model)

    (server := threading.Thread(target=serve)).start()
    for number in range(10):
        time.sleep(0.01)
        if not (child := os.fork()):
            is_fine = is_right(model) and threading.active_count() == 2
            del model
            sys.exit(not (is_fine and (number or is_right(wide(3)))))
        print(os.waitpid(child, 0)[1])
    is_done = True
    server.join()
    """
    assert printed(script) == ["0"] * 10


def test_dropping_a_model_frees_its_threads_and_memory_at_once():
    script = """
    assert is_right(wide())
    gc.collect(), gc.disable()
    before = resident_megabytes()
    assert is_right(model := wide(4), rows=5000)
    print(threading.active_count(), resident_megabytes() - before > 90)
    del model
    print(threading.active_count(), resident_megabytes() - before < 30)
    """
    assert printed(script) == ["4", "True", "1", "True"]


def test_ctrl_c_stops_an_endless_loop_and_the_model_stays_usable():
    script = """
    with paddle_mlir.build() as program:
        x, step = pd_op.data("x", [1]), pd_op.data("step", [1])
        zero = pd_op.full([1], 0)

        def turn(x):
            return pd_op.greater_than(x := pd_op.subtract(x, step), zero), x

        pd_op.fetch(*pd_op.while_(pd_op.greater_than(x, zero), [x], turn))
    model = paddle_mlir.compile(program)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        model.run({"x": np.float32([5]), "step": np.float32([0])})
    except KeyboardInterrupt:
        print(*model.run({"x": np.float32([5]), "step": np.float32([2])}))
    """
    assert printed(script) == ["[-1.]"]


def test_ctrl_c_stops_a_compile_wherever_it_is():
    script = """
    os.environ["PADDLE_MLIR_CACHE"] = "off"
    for delay in (0.01, 0.1, 0.2, 0.4, 0.8):
        try:
            threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
            while True:
                paddle_mlir.compile(FIXTURES / "transformer_layer")
        except KeyboardInterrupt:
            print("stopped")
    print(is_right(wide()))
    """
    assert printed(script) == [*["stopped"] * 5, "True"]
