"""A GPU runs a quantised program in float arithmetic, and refuses the CPU's integer products."""

import pytest

import paddle_mlir
from gpu.test_schedules import arrays
from paddle_mlir import UnsupportedError, pd_op
from samples import assert_close, built

LAYERS = {
    "integer_contract": (pd_op.matmul, (50, 128), (128, 128)),
    "integer_conv": (pd_op.conv2d, (2, 128, 4, 3), (128, 128, 3, 3)),
}


def quantized(name):
    layer, *shapes = LAYERS[name]
    x, weight = arrays(*shapes)
    program = built(lambda x: layer(x, pd_op.get_parameter("w", "float32", list(shapes[1]))), [x])
    program.parameters["w"] = weight
    int8 = paddle_mlir.quantize(program, [{"x0": x}], cpu="avx2", report=lambda _: None)
    assert "pd_op.quantize_linear" in str(int8)
    return int8, {"x0": x}


@pytest.mark.parametrize("name", LAYERS)
def test_results_match_numpy_and_integer_products_are_refused(device, name):
    program, feed = quantized(name)
    want = paddle_mlir.compile(program, "reference").run(feed)
    assert_close(paddle_mlir.compile(program, device).run(feed), want)
    steps = "pd-op-to-kernel,pd-decompose,pd-channels-last,pd-integer-products{cpu=avx2}"
    paddle_mlir.run_pipeline(program, steps)
    with pytest.raises(UnsupportedError, match=f"a GPU cannot run prim.{name}, which is for CPUs"):
        paddle_mlir.compile(program, device)
