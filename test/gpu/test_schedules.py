"""Each schedule and each of its variants, beside NumPy in float64. These need no Paddle."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import paddle_mlir
from paddle_mlir import Error, pd_op
from paddle_mlir.backends.gpu.emulator import Emulator
from samples import assert_close, built, feed_of


def run(device, function, *feeds, tf32=False):
    """For each list of arrays, the outputs. A size that differs among the lists is dynamic."""
    model = paddle_mlir.compile(built(function, *feeds), device, tf32=tf32)
    results = []
    for feed in feeds:
        # The second run makes the graph, and the third only replays it.
        runs = 3 if device == "gpu" else 1
        first, *others = (model.run(feed_of(feed)) for _ in range(runs))
        for other in others:
            np.testing.assert_equal(other, first)
        results.append(first)
    return results


def check(device, function, reference, *feeds, tf32=False):
    for got, feed in zip(run(device, function, *feeds, tf32=tf32), feeds, strict=True):
        wide = map(np.asarray, reference(*(array.astype(np.float64) for array in feed)))
        want = [x.astype(feed[0].dtype) if x.dtype.kind == "f" else x for x in wide]
        assert_close(got, want, 2e-3 if tf32 else None)


def windows(x, size, strides, paddings, dilation=1, fill=0.0):
    """Of an NCHW image, with the window's rows and columns as two more axes."""
    padded = np.pad(x, [(0, 0), (0, 0), *((n, n) for n in paddings)], constant_values=fill)
    spans = [(n - 1) * dilation + 1 for n in size]
    every = sliding_window_view(padded, spans, axis=(2, 3))
    return every[:, :, :: strides[0], :: strides[1], ::dilation, ::dilation]


def convolve(x, filter, strides, paddings, dilation=1, groups=1):
    patches = windows(x, filter.shape[2:], strides, paddings, dilation)
    pairs = zip(np.split(patches, groups, 1), np.split(filter, groups), strict=True)
    return np.concatenate([np.einsum("nchwij,ocij->nohw", *x, optimize=True) for x in pairs], 1)


def arrays(*shapes, dtype="float32"):
    rng = np.random.default_rng(0)
    return [(8 * rng.standard_normal(shape)).astype(dtype) for shape in shapes]


def in_11_bits(array):
    """Tensor cores multiply such elements exactly, so a stray term cannot hide in their noise."""
    return array.astype(np.float16).astype(array.dtype)


@pytest.mark.parametrize("tf32", [False, True], ids=["fma", "tf32"])
def test_products_of_each_tile(device, tf32):
    """From many large tiles down to one whose depth several blocks split."""
    feeds = [arrays((rows, 132), (132, 1100)) for rows in (2050, 300, 70, 1)]
    feeds = [list(map(in_11_bits, feed)) for feed in (*feeds, arrays((0, 132), (132, 1100)))]
    for (got,), (a, b) in zip(run(device, pd_op.matmul, *feeds, tf32=tf32), feeds, strict=True):
        assert_close([got], [a @ b])


@pytest.mark.parametrize("tf32", [False, True], ids=["fma", "tf32"])
def test_products_of_odd_and_deep_shapes(device, tf32):
    def products(a, b, c, d):
        return pd_op.tanh(pd_op.scale(pd_op.matmul(a, b, True, True), 1e-3)), pd_op.matmul(c, d)

    def reference(a, b, c, d):
        return np.tanh(1e-3 * a.mT @ b.mT), c @ d

    sizes = [(37, 3, 5), (1, 70, 33), (515, 9, 2), (0, 2, 2)]
    feeds = [arrays((2, k, m), (2, n, k), (5, 4000), (4000, 24)) for k, m, n in sizes]
    check(device, products, reference, *feeds, tf32=tf32)


def test_products_without_async_copies(monkeypatch):
    """An sm_75 takes its operands through registers, and has no TF32 to round them to."""
    monkeypatch.setattr(Emulator, "architecture", "sm_75")
    monkeypatch.setattr(Emulator, "multiprocessors", 40)

    def layer(x, filter):
        return pd_op.conv2d(x, filter, [1, 1], [1, 1])

    def reference(x, filter):
        return convolve(x, filter, [1, 1], [1, 1])

    feeds = [arrays((1, 12, height, 40), (136, 12, 3, 3)) for height in (50, 5, 1)]
    for (got,), feed in zip(run("gpu-emulator", layer, *feeds, tf32=True), feeds, strict=True):
        assert_close([got], [reference(*(x.astype(np.float64) for x in feed)).astype(np.float32)])
    a, b = arrays((5, 1001), (1001, 7))
    check("gpu-emulator", pd_op.matmul, lambda a, b: [a @ b], [a, b])


def test_tensor_cores_keep_small_integers_and_nan(device):
    a, b = (np.round(x) for x in arrays((20, 16), (16, 24)))
    a[3, 5] = np.array(0x7FFFFFFF, np.int32).view(np.float32)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(run(device, pd_op.matmul, [a, b], tf32=True)[0][0], a @ b)


@pytest.mark.parametrize("dtype", ["float64", "int32", "int64"])
def test_products_of_other_dtypes(device, dtype):
    a, b = arrays((45, 300), (300, 38), dtype=dtype)
    assert_close(run(device, pd_op.matmul, [a, b])[0], [a @ b])


@pytest.mark.parametrize("tf32", [False, True], ids=["fma", "tf32"])
def test_convolutions(device, tf32):
    def layers(x, stem, grouped):
        x = pd_op.relu(pd_op.conv2d(x, stem, [2, 1], [2, 1]))
        return x, pd_op.conv2d(x, grouped, [1, 1], [2, 2], dilations=[2, 2], groups=2)

    def reference(x, stem, grouped):
        x = np.maximum(convolve(x, stem, [2, 1], [2, 1]), 0)
        return x, convolve(x, grouped, [1, 1], [2, 2], dilation=2, groups=2)

    feeds = [arrays((n, 3, h, 19), (64, 3, 5, 3), (24, 32, 3, 3)) for n, h in [(1, 5), (3, 40)]]
    check(device, layers, reference, *(list(map(in_11_bits, x)) for x in feeds), tf32=tf32)


def test_windows(device):
    def layers(x, filter):
        pool = pd_op.pool2d
        return (
            pd_op.depthwise_conv2d(x, filter, [2, 1], [2, 2], groups=12),
            pool(x, [3, 3], [2, 2], [1, 1], pooling_type="max"),
            pool(x, [2, 11], [1, 1], [1, 5], pooling_type="avg"),
        )

    def reference(x, filter):
        return (
            convolve(x, filter, [2, 1], [2, 2], groups=12),
            windows(x, [3, 3], [2, 2], [1, 1], fill=-np.inf).max((4, 5)),
            np.nanmean(windows(x, [2, 11], [1, 1], [1, 5], fill=np.nan), (4, 5)),
        )

    feeds = [arrays((2, 12, h, w), (12, 1, 5, 5)) for h, w in [(3, 1), (17, 23)]]
    check(device, layers, reference, *feeds)


def test_windows_of_padding_alone(device):
    def layer(x, filter):
        return pd_op.depthwise_conv2d(x, filter, [1, 1], [2, 2], groups=512)

    feeds = [arrays((1, 512, height, 3), (512, 1, 3, 3)) for height in (2, 0)]
    np.testing.assert_array_equal(run(device, layer, *feeds)[1][0], np.zeros((1, 512, 2, 5)))


def test_reductions(device):
    def reductions(x):
        return pd_op.softmax(x), pd_op.max(x, [0]), pd_op.sum(x), pd_op.argmax(x, 1)

    def reference(x):
        return np.exp(x) / np.exp(x).sum(1, keepdims=True), x.max(0), x.sum(), x.argmax(1)

    feeds = [arrays(shape) for shape in [(3, 5), (130, 33), (2, 9001)]]
    check(device, reductions, reference, *feeds)
    check(device, reductions, reference, arrays((70, 768)))
    check(device, reductions, reference, arrays((5, 100), dtype="float64"))


def test_maps_scans_and_sorts(device):
    def others(x, y):
        joined = pd_op.concat([pd_op.exp(pd_op.sin(x)), pd_op.transpose(y, [1, 0])], 1)
        return joined, pd_op.cumsum(x, 0), pd_op.cumsum(x, 1), *pd_op.topk(x, 3), *pd_op.argsort(y)

    def reference(x, y):
        joined, top = np.concatenate([np.exp(np.sin(x)), y.T], 1), np.argsort(-x)[:, :3]
        orders = np.take_along_axis(x, top, 1), top, np.sort(y), np.argsort(y)
        return joined, x.cumsum(0), x.cumsum(1), *orders

    check(device, others, reference, *(arrays((m, n), (8, m)) for m, n in [(1, 4), (70, 131)]))


def rows(table, ids, updates):
    return pd_op.gather(table, ids), pd_op.embedding_grad(ids, table, updates)


def test_gathers_and_scatters(device):
    table, updates = arrays((50, 12), (300, 12))
    ids, total = np.random.default_rng(0).integers(50, size=300), np.zeros(table.shape)
    np.add.at(total, ids, updates)
    want = [table[ids], total.astype(np.float32)]
    np.testing.assert_equal(run(device, rows, [table, ids, updates])[0], want)


def test_a_bad_index_is_reported_and_the_model_goes_on(device):
    table, updates = arrays((5, 4), (2, 4))
    model = paddle_mlir.compile(built(rows, [table, np.array([0, 1]), updates]), device)
    for _ in range(2):
        with pytest.raises(Error, match=r"index 77 is out of range.* 5"):
            model.run({"x0": table, "x1": np.array([1, 77]), "x2": updates})
        got, _ = model.run({"x0": table, "x1": np.array([4, 2]), "x2": updates})
        np.testing.assert_array_equal(got, table[[4, 2]])
