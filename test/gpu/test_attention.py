"""Kernels of several stages, beside NumPy in float64."""

import numpy as np
import pytest

import paddle_mlir
from gpu.test_schedules import arrays, check
from paddle_mlir import UnsupportedError, pd_op
from paddle_mlir.backends.gpu.emulator import Emulator
from paddle_mlir.backends.gpu.kernels import generate
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.target.gpu import gpu_named
from samples import built


def attention(queries, keys, values, mask):
    scores = pd_op.scale(pd_op.matmul(queries, keys, transpose_y=True), 1 / 512)
    mixed = pd_op.matmul(pd_op.softmax(pd_op.add(scores, mask)), values)
    return pd_op.transpose(mixed, [0, 2, 1, 3])


def reference(queries, keys, values, mask):
    weights = np.exp(queries @ keys.mT / 512 + mask)
    return [(weights / weights.sum(-1, keepdims=True) @ values).transpose(0, 2, 1, 3)]


def feed(queries, keys, size=40, dtype="float32"):
    lengths = (queries, keys, keys)
    *operands, mask = arrays(*((1, 3, n, size) for n in lengths), (keys,), dtype=dtype)
    return [*operands, np.where(mask > 12, -np.inf, mask / 8)]


def staged_kernel(program):
    paddle_mlir.run_pipeline(program, "pd-gpu-pipeline")
    kernels = read_plan(program).kernels
    (name,) = (each for each in kernels if each.startswith("contract_reduce_contract"))
    return kernels[name]


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_attention_of_any_lengths(device, monkeypatch, architecture):
    """With few multiprocessors, the emulator has strips of each height, and several in a block."""
    monkeypatch.setattr(Emulator, "architecture", architecture)
    monkeypatch.setattr(Emulator, "multiprocessors", 4)
    feeds = [feed(*sizes) for sizes in [(150, 131), (9, 1), (5, 0), (0, 3)]]
    staged_kernel(built(attention, *feeds))
    check(device, attention, reference, *feeds)


@pytest.mark.parametrize(("dtype", "tf32"), [("float32", True), ("float64", False)])
def test_attention_of_fixed_lengths(device, dtype, tf32):
    inputs = feed(24, 72, size=16, dtype=dtype)
    staged_kernel(built(attention, inputs))
    check(device, attention, reference, inputs, tf32=tf32)


def test_memory_grows_with_the_length_and_not_its_square():
    program = built(attention, feed(2, 2), feed(3, 3))
    tall = next(generate(staged_kernel(program), gpu_named("sm_90"), program.context))
    symbols = {
        size for type in read_plan(program).plan.signature.inputs.values() for size in type.shape
    }

    def scratch(length):
        lengths = {str(size): length for size in symbols if not isinstance(size, int)}
        return Sizes(lengths)[tall.geometry.scratch_bytes]

    assert scratch(1 << 16) == 8 * scratch(1 << 13)
    assert scratch(1 << 16) < 3 * 4 * (1 << 32) / 10


def test_stages_that_are_for_cpus_are_refused(device):
    def layers(x, first, second):
        for filter in (first, second):
            x = pd_op.relu(pd_op.conv2d(x, filter, data_format="NHWC"))
        return x

    program = built(layers, arrays((1, 128, 128, 8), (64, 8, 1, 1), (8, 64, 1, 1)))
    steps = "pd-op-to-kernel,pd-decompose,pd-channels-last,pd-fuse{stages cpu=avx2}"
    paddle_mlir.run_pipeline(program, steps)
    with pytest.raises(UnsupportedError, match=r"a GPU cannot run prim\.conv as a stage"):
        paddle_mlir.compile(program, device)
