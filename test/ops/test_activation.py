import numpy as np
import paddle
import paddle.nn.functional as F

from oracle import f32, given, table, typed, weight

X = f32((3, 1), 43, low=-9, high=9)
SPECIAL = given([np.nan, -100.0, 100.0, 0.0, -3.0, 3.0])

test_op = table(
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
