"""Kernels of several stages, beside NumPy in float64."""

import numpy as np
import pytest

import paddle_mlir
from gpu.test_schedules import arrays, check, convolve, windows
from paddle_mlir import pd_op
from paddle_mlir.backends.gpu.emulator import Emulator
from paddle_mlir.backends.gpu.kernels import generate
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.passes.fusion import fuse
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


def conv(x, filter, stride=1, padding=0, dilation=1, groups=1):
    """The op, or NumPy in float64 if it gets arrays."""
    if isinstance(x, np.ndarray):
        return convolve(x, filter, [stride] * 2, [padding] * 2, dilation, groups)
    geometry = {"strides": [stride] * 2, "paddings": [padding] * 2, "dilations": [dilation] * 2}
    return pd_op.conv2d(x, filter, groups=groups, **geometry)


@pytest.fixture
def every_stage(monkeypatch):
    """Join all the kernels that can be stages, and not only those of attention."""
    monkeypatch.setattr(fuse, "gains_on_gpu", lambda *_: True)
    monkeypatch.setattr(Emulator, "multiprocessors", 3)


def kernel_names(function, *feeds):
    paddle_mlir.run_pipeline(program := built(function, *feeds), "pd-gpu-pipeline")
    return " ".join(read_plan(program).kernels)


@pytest.mark.parametrize(
    ("filter", "window"),
    [
        pytest.param((12, 1, 3, 3), {"padding": 1, "groups": 12}, id="depthwise"),
        pytest.param((12, 1, 2, 2), {"stride": 3, "padding": 4, "groups": 12}, id="wide-padding"),
        pytest.param((12, 12, 3, 3), {"stride": 2, "padding": 2, "dilation": 2}, id="dense"),
    ],
)
@pytest.mark.usefixtures("every_stage")
def test_a_window_between_pointwise_layers(device, filter, window):
    def layers(x, first, middle, last):
        return (conv(conv(conv(x, first), middle, **window), last),)

    filters = (12, 5, 1, 1), filter, (7, 12, 1, 1)
    feeds = [arrays(image, *filters) for image in [(2, 5, 14, 9), (1, 5, 2, 35), (0, 5, 3, 3)]]
    assert "conv_conv_conv" in kernel_names(layers, *feeds)
    check(device, layers, layers, *feeds)


@pytest.mark.usefixtures("every_stage")
def test_a_concatenation_a_pooling_and_a_softmax(device):
    def layers(x):
        joined = pd_op.concat([x, pd_op.abs(x)], 3)
        pooled = pd_op.pool2d(
            joined, [3, 3], [2, 2], [1, 1], data_format="NHWC", pooling_type="max"
        )
        return pd_op.softmax(pooled)

    def in_numpy(x):
        joined = np.concatenate([x, np.abs(x)], 3).transpose(0, 3, 1, 2)
        pooled = windows(joined, [3, 3], [2, 2], [1, 1], fill=-np.inf).max((4, 5))
        weights = np.exp(pooled.transpose(0, 2, 3, 1))
        return [weights / weights.sum(3, keepdims=True)]

    feed = arrays((2, 19, 6, 3))
    assert "concatenate_reduce_window_reduce" in kernel_names(layers, feed)
    check(device, layers, in_numpy, feed)


@pytest.mark.usefixtures("every_stage")
def test_a_residual_block_and_its_norm(device):
    def layers(x, up, down):
        hidden = pd_op.relu(pd_op.matmul(pd_op.sin(x), up))
        return pd_op.layer_norm(pd_op.add(pd_op.matmul(hidden, down), x), None, None, 1e-5, 2)

    def in_numpy(x, up, down):
        total = np.maximum(np.sin(x) @ up, 0) @ down + x
        return [(total - total.mean(2, keepdims=True)) / total.std(2, keepdims=True)]

    feeds = [arrays(x, (10, 70), (70, 10)) for x in [(2, 67, 10), (1, 3, 10)]]
    assert "sin_contract_contract_reduce" in kernel_names(layers, *feeds)
    check(device, layers, in_numpy, *feeds)
