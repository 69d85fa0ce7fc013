"""Sums stay within 1e-5 of the sum of their terms' magnitudes, at any length."""

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import pd_op
from samples import built, feed_of


def equal_terms(shape):
    """Each addition rounds the same way, so the errors add up."""
    return np.full(shape, 0.1, np.float32)


def one_large_term(shape):
    """Beside the first term of each sum, a float32 cannot hold any other."""
    x = np.full(shape, 5e-8, np.float32)
    x.flat[:3] = 1
    return x


NHWC = {"data_format": "NHWC"}

# Each row has the shape of the input, our function and NumPy's.
CASES = {
    "row": ((2, 70_001), lambda x: pd_op.sum(x, [1]), lambda x: x.sum(1)),
    "short-rows": ((300, 200, 3), lambda x: pd_op.sum(x, [0, 1, 2]), np.sum),
    "columns": ((20_001, 3), lambda x: pd_op.mean(x, [0]), lambda x: x.mean(0)),
    "image": ((1, 150, 131, 3), lambda x: pd_op.sum(x, [1, 2]), lambda x: x.sum((1, 2))),
    "row-scan": ((1, 20_001), lambda x: pd_op.cumsum(x, 1), lambda x: x.cumsum(1)),
    "column-scan": ((9001, 3), lambda x: pd_op.cumsum(x, 0), lambda x: x.cumsum(0)),
    "matmul": (
        (7, 20_001),
        lambda x: pd_op.matmul(x, pd_op.full_like(pd_op.transpose(x, [1, 0]), 1.0)),
        lambda x: x @ np.ones(x.T.shape),
    ),
    "conv": (
        (1, 31, 31, 3),
        lambda x: pd_op.conv2d(x, pd_op.full([20, 3, 31, 31], 1.0, "float32"), **NHWC),
        lambda x: np.full((1, 1, 1, 20), x.sum()),
    ),
    "depthwise": (
        (1, 61, 61, 3),
        lambda x: pd_op.conv2d(x, pd_op.full([3, 1, 61, 61], 1.0, "float32"), groups=3, **NHWC),
        lambda x: x.sum((1, 2), keepdims=True),
    ),
    "pool": (
        (1, 99, 99, 3),
        lambda x: pd_op.pool2d(x, [99, 99], [1, 1], pooling_type="avg", **NHWC),
        lambda x: x.mean((1, 2), keepdims=True),
    ),
    "scatter": (
        (5001, 3),
        lambda x: pd_op.scatter(
            pd_op.full([1, 3], 0.0, "float32"),
            pd_op.cast(pd_op.full_like(pd_op.max(x, [1]), 0.0), "int64"),
            x,
            overwrite=False,
        ),
        lambda x: x.sum(0, keepdims=True),
    ),
}


@pytest.mark.parametrize(
    ("device", "is_dynamic"), [("cpu", False), ("cpu", True), ("gpu-emulator", True)]
)
@pytest.mark.parametrize("name", CASES)
def test_a_long_sum_is_accurate(name, device, is_dynamic):
    shape, ours, numpys = CASES[name]
    other = tuple(size + 1 if is_dynamic and size > 7 else size for size in shape)
    program = built(ours, [np.empty(shape, np.float32)], [np.empty(other, np.float32)])
    model = paddle_mlir.compile(program, device)
    for x in (equal_terms(shape), one_large_term(shape)):
        (got,) = model.run(feed_of([x]))
        np.testing.assert_allclose(got, numpys(x.astype(float)), rtol=1e-5)


def test_a_sum_does_not_saturate_or_depend_on_threads():
    with paddle_mlir.build() as program:
        shape = pd_op.data("shape", [2], "int64")
        pd_op.fetch(pd_op.sum(pd_op.expand(pd_op.data("x", [1, 2]), shape), [0]))
    feed = {"x": np.float32([[1, 0.1]]), "shape": np.array([10**8, 2])}
    one, two = (paddle_mlir.compile(program, threads=n).run(feed)[0] for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    np.testing.assert_allclose(one, [1e8, 1e7], rtol=1e-5)


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan])
def test_compensation_keeps_what_is_not_finite(special):
    x = np.ones((9000, 2), np.float32)
    x[300, 0] = special
    model = paddle_mlir.compile(built(lambda x: pd_op.sum(x, [0]), [x]))
    np.testing.assert_array_equal(model.run(feed_of([x]))[0], [special, 9000])


def test_a_sum_of_weights_is_accurate():
    with paddle_mlir.build() as program:
        total = pd_op.sum(pd_op.get_parameter("w", "float32", [50_000, 2]), [0])
        pd_op.fetch(pd_op.add(total, pd_op.data("x", [2])))
    program.parameters["w"] = equal_terms((50_000, 2))
    (got,) = paddle_mlir.compile(program).run({"x": np.zeros(2, np.float32)})
    np.testing.assert_allclose(got, 5000, rtol=1e-5)
