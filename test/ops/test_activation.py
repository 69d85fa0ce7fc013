import numpy as np
import paddle
import paddle.nn.functional as F

from oracle import f32, given, table, typed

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
    tanh=(paddle.tanh, X),
    gelu=(lambda x: [F.gelu(x), F.gelu(x, approximate=True)], X),
    float64=(lambda x: [F.gelu(x), F.sigmoid(x), paddle.tanh(x)], typed("float64", 19)),
    nan_and_extremes=(
        lambda x: [f(x) for f in (F.relu, F.relu6, F.leaky_relu, F.sigmoid, paddle.tanh)],
        SPECIAL,
    ),
)
