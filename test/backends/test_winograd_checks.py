"""Winograd's method gives way to a direct convolution wherever its noise would show."""

import re

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import pd_op

DEPTH, COLUMNS, SIZE = 32, 40, 22


def convolve(x, filter):
    """In float64, with the padding that keeps the size. The image is NHWC and the filter OIHW."""
    margin = filter.shape[-1] // 2
    padded = np.pad(x.astype(float), [(0, 0), (margin, margin), (margin, margin), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, filter.shape[2:], (1, 2))
    return np.tensordot(windows, filter.astype(float).transpose(1, 2, 3, 0), 3)


def lowered_conv(filter):
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [1, -1, -1, filter.shape[1]])
        w = pd_op.get_parameter("w", "float32", filter.shape)
        paddings = [filter.shape[-1] // 2] * 2
        pd_op.fetch(pd_op.conv2d(x, w, paddings=paddings, data_format="NHWC"))
    program.parameters["w"] = filter.astype(np.float32)
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel,pd-decompose,pd-winograd")
    assert "prim.winograd" in str(program)
    return program


def compile_conv(filter):
    model = paddle_mlir.compile(lowered_conv(filter))
    return lambda x: model.run({"x": x.astype(np.float32)})[0]


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def assert_accurate(run, x, filter):
    """Each output is close, relative to the magnitudes in its own window."""
    error = abs(run(x) - convolve(x, filter))
    np.testing.assert_array_less(error, 1e-5 * convolve(abs(x), abs(filter)) + 1e-300)


@pytest.fixture(params=[3, 5, 7])
def window(request):
    return request.param


@np.errstate(invalid="ignore")
def test_an_outlier_stays_in_its_windows(window):
    filter = normal(COLUMNS, DEPTH, window, window)
    run = compile_conv(filter)
    for step, outlier in enumerate([1e3, -9999, 1e8, -1e30, 1e37, np.inf, np.nan] * 3):
        x = normal(1, SIZE, SIZE, DEPTH)
        place = (0, step, step * 5 % SIZE, 3)
        marks = np.zeros(x.shape)
        x[place], marks[place] = outlier, 1
        got, want = run(x), convolve(x, filter)
        is_reached = convolve(marks, filter) != 0
        scale = convolve(abs(x), abs(filter))
        np.testing.assert_array_less(abs(got - want)[~is_reached], 1e-5 * scale[~is_reached])
        allowed = 2e-4 * abs(outlier) if np.isfinite(outlier) else 0
        np.testing.assert_allclose(got[is_reached], want[is_reached], atol=allowed)


def test_a_window_of_zeros_gives_zero(window):
    filter, x = normal(COLUMNS, DEPTH, window, window), normal(1, SIZE, SIZE, DEPTH)
    x[:, 3:14, 6:] = 0
    assert_accurate(compile_conv(filter), x, filter)


@pytest.mark.parametrize("unit", [1, 1 / 64])
def test_small_integers_count_exactly(window, unit):
    rng = np.random.default_rng(0)
    filter = rng.integers(-100, 100, (COLUMNS, DEPTH, window, window)) * unit
    filter[1:] = normal(*filter.shape)[1:]
    x = rng.integers(0, 50, (1, SIZE, SIZE, DEPTH))
    got = compile_conv(filter)(x)
    np.testing.assert_array_equal(got[..., 0], convolve(x, filter)[..., 0])


def test_a_channel_that_a_filter_leaves_out_leaves_no_trace():
    filter, x = normal(COLUMNS, DEPTH, 3, 3), normal(1, SIZE, SIZE, DEPTH)
    filter[0, 1:] = x[:, 5:10, 5:10, 0] = 0
    assert_accurate(compile_conv(filter), x, filter)


def test_each_kind_of_tile_has_a_direct_path(cpu):
    filter, x = np.ones((COLUMNS, DEPTH, 3, 3)), normal(1, SIZE, SIZE, DEPTH) > 0
    np.testing.assert_array_equal(compile_conv(filter)(x), convolve(x, filter))


@pytest.mark.parametrize(("depth", "window"), [(2048, 3), (256, 9)])
def test_equal_terms_do_not_drift(depth, window):
    filter, x = np.full((16, depth, window, window), 0.1, np.float32), np.ones((1, 12, 12, depth))
    assert_accurate(compile_conv(filter), x * np.float32(0.9), filter)


def test_an_ordinary_image_takes_the_fast_path():
    """The two paths round differently, and one filter of ones sends all tiles the direct way."""
    filter, x = normal(COLUMNS, DEPTH, 3, 3), np.maximum(normal(1, SIZE, SIZE, DEPTH), 0)
    fast = compile_conv(filter)(x)
    filter[0] = 1
    direct = compile_conv(filter)(x)
    assert (fast != direct)[..., 1:].any(-1).all()


def test_stored_text_without_the_plain_filter_runs():
    filter, x = normal(COLUMNS, DEPTH, 3, 3), normal(1, SIZE, SIZE, DEPTH)
    program = lowered_conv(filter)
    pattern = r'("prim.winograd"\(%\w+, %\w+), %\w+(\).*), tensor<[^<]*>\) ->'
    text, count = re.subn(pattern, r"\1\2) ->", str(program))
    assert count == 1
    stored = paddle_mlir.loads(text)
    stored.parameters = program.parameters
    model = paddle_mlir.compile(stored)
    assert_accurate(lambda x: model.run({"x": x})[0], x, filter)
