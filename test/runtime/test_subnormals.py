"""Kernels flush subnormals to zero, as Paddle's predictor does. The caller never sees that mode."""

import ctypes
import ctypes.util
import platform

import ml_dtypes
import numpy as np
import paddle
import pytest
from paddle import inference

import paddle_mlir
from oracle import export, f32
from paddle_mlir import pd_op
from samples import built

pytestmark = pytest.mark.cpu_only

TINY = np.float32(1e-39)


def keeps_subnormals():
    return (TINY + TINY).view(np.int32) != 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_thread_flushes_operands_and_results(dtype):
    normal = np.finfo(dtype).tiny
    x = np.tile(dtype([normal / 4, normal, 1]), 200_000)
    y = np.tile(dtype([1024, 0.25, 3]), 200_000)
    program = built(pd_op.multiply, [x, y])
    for threads in (1, 3):
        model = paddle_mlir.compile(program, threads=threads)
        for _ in range(5):
            (got,) = model.run({"x0": x, "x1": y})
            assert (got.reshape(-1, 3) == [0, 0, 3]).all()
    assert keeps_subnormals()


def test_results_are_those_of_paddles_predictor(tmp_path):
    def function(x):
        folded = paddle.full([2], 1e-40) * 1e10  # Paddle does not flush as it folds constants.
        return [x * x, x + x, (x > 0).cast("float32"), x.cast("float64"), x.flip(0), x * 0 + folded]

    export(function, [f32(2)], tmp_path)
    x = np.float32([TINY, 1e-20])
    (config := inference.Config(str(tmp_path / "inference.json"), "")).disable_glog_info()
    predictor = inference.create_predictor(config)
    predictor.get_input_handle("x0").copy_from_cpu(x)
    predictor.run()
    got = paddle_mlir.compile(tmp_path).run({"x0": x})
    for ours, name in zip(got, predictor.get_output_names(), strict=True):
        np.testing.assert_allclose(ours, predictor.get_output_handle(name).copy_to_cpu(), 1e-6)


def test_the_callers_mode_is_back_in_host_functions_and_after_a_fault():
    seen = []

    def look(x):
        seen.append(keeps_subnormals())
        return x

    def function(x, ids):
        return pd_op.gather(pd_op.py_func(look, [pd_op.exp(x)], lambda x: x)[0], ids, 0)

    x = np.ones(3, np.float32)
    model = paddle_mlir.compile(built(function, [x, np.int64([0])]))
    with pytest.raises(paddle_mlir.Error, match="out of range"):
        model.run({"x0": x, "x1": np.int64([7])})
    assert seen == [True]
    assert keeps_subnormals()


def test_the_callers_rounding_mode_is_neither_used_nor_changed():
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    upward = 0x800 if platform.machine() == "x86_64" else 0x400000
    one, little = np.float32([1]), np.float32([1e-20])
    model = paddle_mlir.compile(built(pd_op.add, [one, little]))
    libm.fesetround(upward)
    try:
        (ours,), callers = model.run({"x0": one, "x1": little}), one + little
    finally:
        libm.fesetround(0)
    assert ours == 1 < callers


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_casts_keep_the_subnormals_of_16_bit_floats(dtype):
    def function(short, wide):
        return pd_op.cast(short, "float32"), pd_op.cast(wide, np.dtype(dtype).name)

    short = np.arange(2048, dtype=np.uint16).view(dtype)
    wide = short.astype(np.float32) * np.float32(0.75)
    got = paddle_mlir.compile(built(function, [short, wide])).run({"x0": short, "x1": wide})
    assert got[0].tobytes() == short.astype(np.float32).tobytes()
    assert got[1].tobytes() == wide.astype(dtype).tobytes()
