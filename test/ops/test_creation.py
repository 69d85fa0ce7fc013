import numpy as np
import paddle

from oracle import f32, table, typed

X = f32((2, 5), (7, 70))

test_op = table(
    full=(lambda x: [x + paddle.full([1], 2.5), paddle.full([9, 11], -3, "int32")], X),
    full_like=(
        lambda x: [paddle.full_like(x, 2.5), paddle.full_like(x, 3, "int64") + x.cast("int64")],
        X,
    ),
    full_of_dynamic_shape=(lambda x: paddle.full([paddle.shape(x)[1], 2], 1.5), X),
    assign=(lambda x: paddle.assign(x), X),
    assign_value=(
        lambda x: x + paddle.assign(np.arange(90, dtype="float32").reshape(9, 10)),
        f32(9, 10),
    ),
    arange=(lambda x: x + paddle.arange(1, 4, 0.3, "float32"), f32(10)),
    arange_to_a_size=(
        lambda x: [paddle.arange(paddle.shape(x)[1]), paddle.arange(paddle.shape(x)[1], 0, -3)],
        X,
    ),
    shape=(
        lambda x: [paddle.shape(x), paddle.shape(x)[1:] * 2 + 1, paddle.shape(x).cast("float32")],
        X,
    ),
    shape_arithmetic=(
        lambda x: x.reshape([paddle.shape(x)[0] * paddle.shape(x)[1], 1]),
        typed("int32", (2, 3), (4, 1)),
    ),
)
