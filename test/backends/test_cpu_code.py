"""What the generated code is made of, and that equal kernels share it."""

import re

import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import compiled, export, f32, weight
from paddle_mlir.backends.cpu.kernels import generate
from paddle_mlir.backends.cpu.schedule import INTERLEAVED
from paddle_mlir.plan.reader import read_plan

ANY = (1,)
IMAGE = f32(ANY, ANY, ANY, 64)


def sources(function, x, cpu, folder):
    export(function, [x], folder)
    program = paddle_mlir.load(folder)
    paddle_mlir.run_pipeline(program, "pd-cpu-pipeline")
    return [
        str(generate(body, cpu, program.context)[0]) for body in read_plan(program).kernels.values()
    ]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.conv2d(x, weight(64, 64, 3, 3), padding=1, data_format="NHWC"),
        lambda x: F.conv2d(x, weight(64, 64, 2, 2), padding=1, data_format="NHWC"),
        lambda x: x @ weight(64, 1),
        lambda x: F.conv2d(x, weight(64, 1, 3, 3), padding=1, groups=64, data_format="NHWC"),
        lambda x: x @ weight(64, 128),
        lambda x: F.avg_pool2d(x, 2, data_format="NHWC"),
        lambda x: x.sum(1),
        F.softmax,
        lambda x: paddle.exp(x) + paddle.tanh(x) + paddle.erf(x),
    ],
    ids=["winograd", "conv", "dot", "depthwise", "matmul", "pool", "sum", "softmax", "elementwise"],
)
def test_one_kernel_works_on_whole_registers(function, cpu, tmp_path):
    (source,) = sources(function, IMAGE, cpu, tmp_path)
    lanes = cpu.vector_bytes // 4
    assert re.search(rf"arith\.addf .* : vector<({lanes}|{INTERLEAVED * lanes})xf32>", source)
    # These would become one call to libm per lane.
    assert not re.search(r"math\.(exp|tanh|erf)", source)


def test_equal_layers_at_different_sizes_share_code():
    def halve(x):
        return F.max_pool2d(x, 2, data_format="NHWC")

    def pyramid(x):
        return (half := halve(x)), (quarter := halve(half)), halve(quarter)

    code = compiled(pyramid, IMAGE)._artifact.compiled.code
    assert (len(code.steps), len(code.objects)) == (3, 1)
