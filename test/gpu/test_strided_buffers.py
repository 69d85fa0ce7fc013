"""Kernels that read slices and write the pieces of concatenations where those lie."""

import numpy as np
import pytest

import paddle_mlir
from gpu.test_schedules import arrays, check, convolve, windows
from paddle_mlir import pd_op
from samples import built


def lowered(function, *feeds):
    paddle_mlir.run_pipeline(program := built(function, *feeds), "pd-gpu-pipeline")
    return str(program)


@pytest.mark.parametrize("start", [4, 3], ids=["aligned", "misaligned"])
def test_products_read_slices_and_write_pieces(device, start):
    """Every row is a whole number of vectors, so only the offset decides the alignment."""

    def layers(x, first, second, third, filter):
        def conv(x, filter):
            return pd_op.conv2d(x, filter, [1, 1], [1, 1], data_format="NHWC")

        part = pd_op.slice(x, [start], [start + 8], [3])
        joined = pd_op.concat([conv(part, each) for each in (first, second, third)], 3)
        part = pd_op.flip(pd_op.slice(joined, [start], [start + 12], [3]), [1])
        options = {"strides": [1, 1], "paddings": [1, 1], "data_format": "NHWC"}
        return (
            joined,
            pd_op.depthwise_conv2d(part, filter, groups=12, **options),
            pd_op.pool2d(part, [3, 3], pooling_type="max", **options),
        )

    def reference(x, first, second, third, filter):
        part = x.transpose(0, 3, 1, 2)[:, start : start + 8]
        joined = np.hstack([convolve(part, w, [1, 1], [1, 1]) for w in (first, second, third)])
        part = joined[:, start : start + 12, ::-1]
        depthwise = convolve(part, filter, [1, 1], [1, 1], groups=12)
        pooled = windows(part, [3, 3], [1, 1], [1, 1], fill=-np.inf).max((4, 5))
        return [each.transpose(0, 2, 3, 1) for each in (joined, depthwise, pooled)]

    filters = [(n, 8, 3, 3) for n in (8 + start, 8, 12 - start)]
    feeds = [arrays((2, 5, width, 16), *filters, (12, 1, 3, 3)) for width in (1, 7)]
    text = lowered(layers, *feeds)
    assert "pd_kernel.slice" in text
    assert "pd_kernel.join" in text
    check(device, layers, reference, *feeds)


def test_other_schedules_write_pieces_at_offsets_that_vary(device):
    def pieces(x, y):
        sums = pd_op.cumsum(x, 1)
        return pd_op.concat([sums, pd_op.softmax(y), pd_op.add(y, y), pd_op.cumsum(y, 0)], 1)

    def reference(x, y):
        softmax = np.exp(y) / np.exp(y).sum(1, keepdims=True)
        return [np.hstack([x.cumsum(1), softmax, y + y, y.cumsum(0)])]

    feeds = [arrays((5, columns), (5, 16)) for columns in (0, 3, 8)]
    assert "pd_kernel.join" in lowered(pieces, *feeds)
    check(device, pieces, reference, *feeds)
