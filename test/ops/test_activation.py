import numpy as np
import paddle
import paddle.nn.functional as F

from oracle import check_built, f32, given, sampled_table, table, typed, weight
from paddle_mlir import pd_op

X = f32((3, 1), 43, low=-9, high=9)
SPECIAL = given([np.nan, -100.0, 100.0, 0.0, -3.0, 3.0])


def shrinking(x):
    return [
        *(function(x) for function in (F.log_sigmoid, F.softsign, F.tanhshrink, F.selu)),
        F.celu(x, 0.7),
        F.hardshrink(x, 3.0),
        F.softshrink(x, 3.0),
        F.hardtanh(x, -3.0, 0.5),
        F.thresholded_relu(x, 3.0, 0.25),
        F.rrelu(x, training=False),
        paddle.stanh(x),
    ]


def logits(x):
    return [paddle.logit(x), paddle.logit(x, 0.1), paddle.logit(x, 0.7)]


test_op = table(
    shrinking=(lambda x: shrinking(x) + logits(x * 0.07 + 0.5), X),
    relu=(F.relu, X),
    relu6=(F.relu6, X),
    leaky_relu=(lambda x: F.leaky_relu(x, 0.3), X),
    hardsigmoid=(lambda x: [F.hardsigmoid(x), F.hardsigmoid(x, 0.2, 0.4)], X),
    hardswish=(F.hardswish, X),
    sigmoid=(F.sigmoid, X),
    silu=(lambda x: [F.silu(x), F.swish(x)], X),
    mish=(F.mish, X),
    sign=(lambda x: [x.sign(), x.cast("int32").sign()], X),
    sign_keeps_nan=(lambda x: [x.sign(), x.cast("float64").sign()], SPECIAL),
    tanh=(paddle.tanh, X),
    gelu=(lambda x: [F.gelu(x), F.gelu(x, approximate=True)], X),
    float64=(lambda x: [F.gelu(x), F.sigmoid(x), paddle.tanh(x)], typed("float64", 19)),
    nan_and_extremes=(
        lambda x: [f(x) for f in (F.relu, F.relu6, F.leaky_relu, F.sigmoid, paddle.tanh)],
        SPECIAL,
    ),
    elu=(lambda x: F.elu(x * 3, 0.7), f32(37)),
    softplus=(lambda x: [F.softplus(x * 20), F.softplus(x - 30), F.softplus(x, 3, 2)], f32(37)),
    prelu=(
        lambda x: [F.prelu(x, weight(1)), F.prelu(x, weight(3)), F.prelu(x, weight(5), "NHWC")],
        f32((2, 1), 3, 4, 5),
    ),
    swiglu=(lambda x: [paddle._C_ops.swiglu(x, None), paddle._C_ops.swiglu(x, -x)], f32(3, 18)),
)

test_variant = sampled_table(
    shrinking_at_the_edges=(shrinking, SPECIAL),
    shrinking_float64=(lambda x: shrinking(x) + logits(x), typed("float64", 19, low=-4, high=4)),
    logit_at_the_edges=(logits, given([0, 1, -1, 2, np.nan])),
    negative_alpha=(lambda x: F.celu(x, -2.0), X),
)


def test_soft_relu():
    check_built(lambda x: [pd_op.soft_relu(x, 4.0)], X)
