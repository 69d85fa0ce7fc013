"""An exception from a signal handler, wherever it comes, leaves nothing held or half done.

Python runs handlers as a function starts and as a call into C returns. A profile function is told
of just those moments, so raising from it tries each in turn, with no timer.
"""

import gc
import inspect
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import paddle_mlir
from native_state import pool_of
from paddle_mlir import pd_op
from samples import FIXTURES, assert_close, expected_of, inputs_of

pytestmark = pytest.mark.cpu_only


@pytest.fixture(autouse=True)
def without_the_collector():
    """It runs finalizers at any moment, and Python drops what they raise."""
    gc.disable()
    yield
    gc.enable()


def is_interrupted(action, moment):
    """False if the action ends before this moment."""
    moments = itertools.count()

    def profile(frame, event, _):
        # A generator may be resumed only to be finalized, where the exception would be dropped.
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        if event in ("call", "c_return") and not is_generator and next(moments) == moment:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def has_all_its_workers(model):
    pool = pool_of(model)
    return not pool.leader and pool.started == pool.size


def test_a_run_leaves_the_workers_and_numpys_settings_as_they_were():
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.inverse(pd_op.relu(pd_op.data("x", [2, 2]))))
    model, feed = paddle_mlir.compile(program, threads=2), {"x": np.float32([[1, -1], [0, 2]])}
    model.run(feed)
    settings = np.geterr()
    for moment in itertools.count():
        if not is_interrupted(lambda: model.run(feed), moment):
            break
        assert has_all_its_workers(model)
        assert np.geterr() == settings
        assert model.run(feed)[0].tolist() == [[1, 0], [0, 0.5]]
    assert moment > 50


def test_a_step_changes_all_the_weights_or_none():
    with paddle_mlir.build() as program:
        program.parameters |= {"table": np.zeros((4, 2), "f"), "steps": np.zeros(1, "f")}
        table = pd_op.get_parameter("table", "float32", [4, 2])
        ids, ones = pd_op.data("ids", [1], "int64"), pd_op.full([1, 2], 1, "float32")
        grad = pd_op.embedding_grad(ids, table, ones, sparse=True)
        pd_op.sgd_(table, pd_op.full([1], -1, "float32"), grad)
        pd_op.increment_(pd_op.get_parameter("steps", "float32", [1]))
    model, feed = paddle_mlir.compile(program), {"ids": np.int64([2])}
    assert model._artifact.compiled.signature.journaled
    model.run(feed)
    with ThreadPoolExecutor(1) as another_thread:
        for moment in itertools.count():
            if not is_interrupted(lambda: model.run(feed), moment):
                break
            weights = another_thread.submit(model.parameters).result(timeout=60)
            assert weights["table"][2, 0] == weights["steps"][0]
            del weights  # So that the next step writes in place.
    assert moment > 20


def test_a_compile_leaves_the_compiler_usable(monkeypatch):
    name = "matmul_add_tanh"
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    kept = paddle_mlir.compile(FIXTURES / name)  # Nothing is imported or loaded after this.
    compile = partial(paddle_mlir.compile, FIXTURES / name)
    moments = (10, 300, 1000, 3000, 6000, 10_000, 15_000)
    # One may fall inside a finalizer, or past the end.
    assert sum(is_interrupted(compile, moment) for moment in moments) > 3
    for model in (kept, compile()):
        assert_close(model.run(inputs_of(name)), expected_of(name))
