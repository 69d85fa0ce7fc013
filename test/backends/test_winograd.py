"""Every form of Winograd's method, whether or not the cost model would choose it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

import paddle_mlir
from fences import fenced
from paddle_mlir import pd_op
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.passes.prim import winograd
from paddle_mlir.prims import Winograd
from paddle_mlir.prims.winograd import FORMS
from samples import assert_close


def convolve(x, filter, strides, dilations, paddings):
    """By SciPy, in float64. The image is NHWC and the filter OIHW."""
    padded = np.pad(x.astype(float), [(0, 0), paddings[:2], paddings[2:], (0, 0)])
    spans = [(size - 1) * by + 1 for size, by in zip(filter.shape[2:], dilations, strict=True)]
    spread = np.zeros((len(filter), *spans, filter.shape[1]))
    spread[:, :: dilations[0], :: dilations[1]] = filter.transpose(0, 2, 3, 1)
    planes = [scipy.signal.correlate(padded, each[None], "valid", "fft") for each in spread]
    return np.concatenate(planes, -1)[:, :: strides[0], :: strides[1]].astype(np.float32)


def random_case(seed):
    rng = np.random.default_rng(seed)
    steps = [[(1, 1), (1, 1), (2, 1), (1, 2), (1, 3)][rng.integers(5)] for _ in range(2)]
    depth, columns = rng.choice([1, 5, 16, 65, 192]), rng.choice([1, 7, 24, 40, 200])
    filter = rng.standard_normal((columns, depth, *rng.integers(1, 8, 2)), np.float32)
    return filter, *zip(*steps, strict=True), rng.integers(0, 4, 4).tolist()


# Each pair of forms comes once, and each form meets each CPU's tiles on both axes.
CASES = [
    (seed, (down, across), ("AVX512", "AVX2", "NEON")[(row + column) % 3])
    for seed, ((row, down), (column, across)) in enumerate(
        itertools.product(enumerate(FORMS), repeat=2)
    )
]


@pytest.mark.parametrize(("seed", "forms", "cpu"), CASES, indirect=["cpu"])
def test_a_form_matches_scipy(seed, forms, cpu, monkeypatch):
    filter, strides, dilations, paddings = random_case(seed)
    geometry = filter.shape[2:], strides, dilations, tuple(paddings[::2]), tuple(paddings[1::2])
    method = Winograd(*geometry, *zip(*forms, strict=True))
    # A dynamic axis may get more padding, for a window that overhangs it.
    monkeypatch.setattr(
        winograd, "_fastest", lambda _, conv, *sizes: (replace(method, after=conv.after), 0.5)
    )
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [-1, -1, 23 if seed % 2 else -1, filter.shape[1]])
        w = pd_op.get_parameter("w", "float32", filter.shape)
        options = {"strides": strides, "dilations": dilations, "paddings": paddings}
        pd_op.fetch(pd_op.abs(pd_op.conv2d(x, w, data_format="NHWC", **options)))
    program.parameters["w"] = filter
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel,pd-decompose,pd-winograd")
    assert "prim.winograd" in str(program)
    model, rng = paddle_mlir.compile(program), np.random.default_rng(seed)
    for batch, height in [(1, 19), (3, 26)]:
        x = rng.standard_normal((batch, height, 23, filter.shape[1]), np.float32)
        want = convolve(x, filter, strides, dilations, paddings)
        assert_close(model.run({"x": fenced(x, at_start=batch > 1)}), [abs(want)], 1e-4)
    down, across = map(winograd._filter_transform, method.axes)
    transformed = np.einsum("api,bqj,ocij->abpqco", down, across, filter, optimize=True)
    evaluated = method.evaluate(TensorType(want.shape, want.dtype), x, transformed)
    assert_close([evaluated], [want])
