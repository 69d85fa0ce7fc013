"""Custom ops and py_func."""

import gc
import pickle
import re
import weakref

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, TensorType, UnsupportedError, pd_op, prims, register_op
from samples import FIXTURES, assert_close, compile_text, expected_of, inputs_of, lowered

X = np.arange(-2, 4, dtype=np.float32).reshape(2, 3)


@pytest.fixture(autouse=True)
def own_registry():
    before = dict(prims.host.HOST_FUNCTIONS)
    yield
    prims.host.HOST_FUNCTIONS.clear()
    prims.host.HOST_FUNCTIONS.update(before)


def calling(function, shape_rule=lambda x: x):
    with paddle_mlir.build() as program:
        for result in pd_op.py_func(function, [pd_op.data("x", [-1, 3])], shape_rule):
            pd_op.fetch(pd_op.add(result, result))
    return program


@pytest.mark.parametrize("pipeline", ["", "pd-op-to-kernel", "pd-cpu-pipeline"])
def test_the_custom_op_program(pipeline):
    @register_op("shift", lambda x: x)
    def shift(x, *, by):
        return x + by

    model = compile_text(lowered("custom_op", pipeline))
    assert_close(model.run(inputs_of("custom_op")), expected_of("custom_op"))


@pytest.mark.parametrize("file", ["program.pir", "kernel.pir"])
def test_the_py_func_program(file):
    register_op("square_plus", lambda x, y: x)(lambda x, y: x * x + y)
    model = paddle_mlir.compile(FIXTURES / "py_func" / file)
    assert_close(model.run(inputs_of("py_func")), expected_of("py_func"))


def test_an_op_that_is_not_registered_is_refused_with_the_way_out():
    with pytest.raises(UnsupportedError, match=r"custom_op.shift: define it with .*register_op"):
        paddle_mlir.compile(FIXTURES / "custom_op")


def test_sizes_from_the_rule_and_from_data():
    def rule(x):
        return TensorType((2 * x.shape[0], 3), x.dtype), TensorType((-1,), "int64")

    program = calling(lambda x: (np.tile(x, (2, 1)), np.flatnonzero(x > 0)), rule)
    assert '(py_func)"' in paddle_mlir.dumps(_kernels(program), "pir")
    for x in (X, X[:1]):
        want = [2 * np.tile(x, (2, 1)), 2 * np.flatnonzero(x > 0)]
        assert_close(paddle_mlir.compile(program).run({"x": x}), want)


def _kernels(program):
    paddle_mlir.run_pipeline(program := program.copy(), "pd-op-to-kernel")
    return program


def test_attributes_reach_the_function_and_the_rule():
    @register_op("first", lambda x, *, count: TensorType((count,), x.dtype))
    def first(x, *, count, scale=1.0):
        return x.ravel()[:count] * scale

    with paddle_mlir.build() as program:
        x = pd_op.data("x", [2, 3])
        pd_op.fetch(*pd_op.custom_op("first", x, count=2))
        pd_op.fetch(*pd_op.custom_op("first", x, count=4, scale=0.5))
    assert_close(paddle_mlir.compile(program).run({"x": X}), [X[0, :2], X.ravel()[:4] / 2])


@pytest.mark.parametrize("error", [KeyError("mine"), Error("mine"), KeyboardInterrupt("mine")])
def test_an_exception_reaches_the_caller_intact(error):
    def fussy(x):
        if len(x) > 1:
            raise error
        return x

    model = paddle_mlir.compile(calling(fussy))
    with pytest.raises(type(error)) as caught:
        model.run({"x": X})
    assert caught.value is error
    assert error.args == ("mine",)
    assert caught.traceback[-1].name == "fussy"
    assert_close(model.run({"x": X[:1]}), [2 * X[:1]])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[:1], r"result 0 is float32\[1, 3\], but the program needs float32\[2, 3\]"),
        (lambda x: x.astype(int), r"result 0 is int64\[2, 3\], but"),
        (lambda x: x.sum(), r"result 0 is float32\[\], but the program needs float32\[\?, 3\]"),
        (lambda x: (x, x), "it gave 2 results, not 1"),
        (lambda x: None, "it gave 0 results, not 1"),
    ],
)
def test_results_are_held_to_the_shape_rule(function, message):
    with pytest.raises(Error, match=rf"py_op.lambda_\d+: {message}"):
        paddle_mlir.compile(calling(function)).run({"x": X})


def test_a_function_cannot_change_its_operands():
    with pytest.raises(ValueError, match="read-only"):
        paddle_mlir.compile(calling(lambda x: np.negative(x, out=x))).run({"x": X.copy()})


def test_a_bad_shape_rule():
    with pytest.raises(Error, match="its shape rule must give a TensorType for each result"):
        calling(np.abs, lambda x: "same")


def _fused_text(program):
    paddle_mlir.run_pipeline(program := program.copy(), "pd-cpu-pipeline")
    return str(program)


STORES = {
    "pickle": (lambda program: pickle.dumps(paddle_mlir.compile(program)), pickle.loads),
    "mlir": (str, compile_text),
    "pir": (lambda program: paddle_mlir.dumps(program, "pir"), compile_text),
    "json": (lambda program: paddle_mlir.dumps(program, "json"), compile_text),
    "fused": (_fused_text, compile_text),
}


@pytest.mark.parametrize(("store", "restore"), STORES.values(), ids=STORES)
def test_a_stored_py_func_finds_its_own_function_or_none(store, restore):
    program = calling(lambda x: x + 1)
    stored = store(program)
    assert_close(restore(stored).run({"x": X}), [2 * (X + 1)])
    del program
    gc.collect()
    _other = calling(lambda x: x * 100)
    register_op("lambda", lambda x: x)(np.negative)
    with pytest.raises(UnsupportedError, match=r"register_op\('lambda_\d+'") as raised:
        restore(stored)
    register_op(re.search(r"lambda_\d+", str(raised.value))[0], lambda x: x)(lambda x: x + 1)
    assert_close(restore(stored).run({"x": X}), [2 * (X + 1)])


def test_a_py_func_lives_as_long_as_a_program_or_a_model_holds_it():
    def double(x):
        return 2 * x

    holder, function = calling(double), weakref.ref(double)
    del double
    for derive in (
        paddle_mlir.Program.copy,
        lambda x: paddle_mlir.loads(str(x)),
        paddle_mlir.compile,
    ):
        holder = derive(holder)
        gc.collect()
    assert_close(holder.run({"x": X}), [4 * X])
    del holder
    gc.collect()
    assert function() is None


def test_one_name_does_not_stand_for_two_numbered_functions():
    with paddle_mlir.build() as program:
        (y,) = pd_op.py_func(np.abs, [pd_op.data("x", [2, 3])], lambda x: x)
        pd_op.fetch(*pd_op.py_func(np.negative, [y], lambda x: x))
    text = re.sub(r"negative_\d+", "f_1", re.sub(r"absolute_\d+", "f_0", str(program)))
    register_op("f", lambda x: x)(np.abs)
    with pytest.raises(UnsupportedError, match="register_op for both 'f_0' and 'f_1'"):
        compile_text(text)
    register_op("f_1", lambda x: x)(np.negative)
    assert_close(compile_text(text).run({"x": X}), [-abs(X)])
