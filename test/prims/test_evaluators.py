"""Ops whose operands are all weights: as initializers, and in the NumPy evaluators."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from fences import fenced_buffers
from oracle import export, f32, weight
from samples import assert_close

CASES = {
    "conv": lambda w: F.conv2d(w, weight(6, 2, 3, 2), None, (2, 1), [1, 0, 2, 1], (1, 2), groups=2),
    "conv_transpose": lambda w: F.conv2d_transpose(w, weight(4, 3, 3, 3), stride=2, padding=1),
    "reduce_window": lambda w: F.max_pool2d(w, 3, 2, 1) + F.avg_pool2d(w, 3, 2, 1),
    "contract": lambda w: paddle.matmul(w, w, transpose_x=True) @ weight(7, 3),
    "reduce": lambda w: F.softmax(w, 1) + w.min([0, 2], keepdim=True),
    "scan": lambda w: w.cumsum(2),
    "gather": lambda w: F.interpolate(w, size=[9, 4]),
    "scatter": lambda w: paddle._C_ops.embedding_grad(
        weight(2, 4, 6, low=0, high=5).cast("int64"), weight(5, 7), w, 1, False
    ),
    "argsort": lambda w: w.floor().argsort(2, True, stable=True).cast("float32") + w.sort(1),
    "check": lambda w: (99 // (w * 5 + 7).cast("int64")).cast("float32"),
    "reindex": lambda w: paddle.concat([w[:, 1:], w.tile([1, 2, 1, 1])], 1).transpose([3, 0, 2, 1]),
    "elementwise": lambda w: F.gelu(w) + paddle.triu(w * 9).cast("int32").cast("float32"),
}


@pytest.mark.parametrize("function", CASES.values(), ids=CASES)
def test_ops_on_weights_run_at_load(function, tmp_path):
    def program(x):
        return function(weight(2, 4, 6, 7)) + x

    want = export(program, [f32(1)], tmp_path)(feed := {"x0": np.ones(1, np.float32)})
    assert_close(paddle_mlir.compile(tmp_path, "reference").run(feed), want)
    with fenced_buffers():
        model = paddle_mlir.compile(tmp_path)
    assert_close(model.run(feed), want)
    assert len(model.profile(feed)) == 1
