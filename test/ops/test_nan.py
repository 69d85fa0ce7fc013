"""A NaN reaches the results that it reaches in Paddle, and no others."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle._C_ops import pool2d

from oracle import check, compiled, f32, given, weight


def image_with_nans(share, *shape):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(shape)
    x[rng.random(shape) < share] = np.nan
    return given(x)


@pytest.mark.parametrize(
    ("window", "options"),
    [
        ((3, 3), {"stride": 2}),
        ((5, 4), {"stride": (3, 2), "padding": 1, "output_padding": 1}),
        ((1, 2), {"stride": 3}),
        ((3, 3), {"stride": (2, 4), "dilation": (3, 2)}),
        ((3, 2), {"stride": (2, 1), "dilation": 2, "groups": 2}),
    ],
)
def test_transposed_convolution(window, options):
    def function(x):
        return F.conv2d_transpose(x, weight(2, 3, *window), **options)

    check(function, image_with_nans(0.03, 1, 2, 9, 8))


def test_max_pooling():
    def function(x):
        whole = [[1, 1], [1, 1], [0, 0], False, True, "NCHW", "max", True, False, "EXPLICIT"]
        return [
            F.max_pool2d(x, 2),
            F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.max_pool2d(x, [2, 11], 1, [0, 5]),
            pool2d(x, *whole),
            *F.max_pool2d(x, 2, return_mask=True),
            F.adaptive_max_pool2d(x, 3),
        ]

    check(function, image_with_nans(0.3, 1, 19, 7, 30), emulates=True)


@pytest.mark.parametrize("width", [1, 3, 17, 128])
def test_a_fully_masked_row_is_uniform(width):
    def function(x):
        labels = paddle.zeros([3], "int64")
        return F.softmax(x), F.softmax(x.T, 0).T, F.cross_entropy(x, labels, reduction="none")

    x = np.zeros((3, width), np.float32)
    x[0], x[2, -1] = -np.inf, np.nan
    *probabilities, losses = compiled(function, f32((3,), (width,))).run({"x0": x})
    for each in probabilities:
        np.testing.assert_allclose(each[:2], 1 / width, rtol=1e-6)
        assert np.isnan(each[2]).all()
    np.testing.assert_allclose(losses.ravel()[:2], np.log(width), atol=1e-5)
