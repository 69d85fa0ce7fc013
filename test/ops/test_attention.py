import numpy as np
import paddle
import scipy.special

import paddle_mlir
from oracle import f32, sampled_table, table, typed
from paddle_mlir import pd_op
from samples import assert_close, built

ops = paddle._C_ops


def encoded(x):
    return ops.add_position_encoding(x, 0.5, 2.0)


test_op = table(
    position_encoding=(encoded, f32(2, (5, 40), (8, 2))),
    masked=(ops.fused_softmax_mask, f32(2, 3, 4, (32, 5)), f32(2, 1, 4, (32, 5), low=-99)),
)

test_variant = sampled_table(float64=(encoded, typed("float64", 1, 7, 6)))


def test_causal_softmax():
    """Paddle has no CPU kernel for it."""
    x = np.random.default_rng(0).standard_normal((2, 3, 5, 5), np.float32)
    model = paddle_mlir.compile(built(pd_op.fused_softmax_mask_upper_triangle, [x]))
    want = scipy.special.softmax(np.where(np.tri(5), x, -np.inf), -1)
    assert_close(model.run({"x0": x}), [want])
