import numpy as np
import paddle

from oracle import f32, given, sampled_table, table, typed

X = f32((2, 5), (7, 70))

test_op = table(
    logspace=(
        lambda x, n: [paddle.logspace(-1, 2.5, 7, 3.0), paddle.logspace(x[0], x[1], n, x[2])],
        f32(3, low=0.5),
        typed("int32", 1, low=1, high=9),
    ),
    arange_counts_in_its_dtype=(
        lambda x: [
            paddle.arange(0, 2.1, 0.7),
            paddle.arange(0, 2.1, 0.7, "float64"),
            paddle.arange(0, 5, 1.5, "int64"),
            paddle.arange(x[0], x[1], x[2], "float32"),
        ],
        given([0, 1.1, 0.1]),
    ),
    range_with_its_end=(
        lambda x: [
            paddle.range(1, 4),
            paddle.range(0, 1, 0.25),
            paddle.range(x[0], x[0] + 3.2, 0.5),
        ],
        f32(1),
    ),
    filled=(
        lambda x: [
            paddle._C_ops.fill(x, 2.5),
            paddle._C_ops.fill_(paddle.empty(paddle.shape(x), "int64"), 3),
            paddle._C_ops.fill_(paddle.empty_like(x), -1),
        ],
        f32((3, 0), 2),
    ),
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
    eye=(lambda x: [paddle.eye(9, 11) * x, paddle.eye(3, dtype="int64")], f32(1)),
    one_hot=(
        lambda x: paddle.nn.functional.one_hot(x, 11),
        typed("int64", (3, 9), 2, low=0, high=11),
    ),
    linspace=(
        lambda x: [
            paddle.linspace(x, 3.0, 11),
            paddle.linspace(9, 0, 4, "int64"),
            paddle.linspace(x, 2.0, 1),
        ],
        f32(1),
    ),
    numel=(lambda x: [x.numel(), x.reshape([x.numel()])], f32((3, 9), 2)),
    full_batch_size_like=(
        lambda x: paddle._C_ops.full_batch_size_like(
            x, [3, -1], paddle.float32, 2.0, 0, 1, paddle.CPUPlace()
        ),
        f32((3, 9), 2),
    ),
)


test_variant = sampled_table(
    logspace_of_integers=(lambda x: [x, paddle.logspace(0, 10, 5, 2, "int64")], f32(1)),
    logspace_of_one=(lambda x: [x, paddle.logspace(2, 5, 1, dtype="float64")], f32(1)),
    ranges_in_tenths=(
        lambda x: [
            x,
            *(
                paddle.range(0, n / 10, 0.1, dtype=t)
                for n in (3, 7, 9)
                for t in ("float32", "float64")
            ),
        ],
        f32(1),
    ),
    ranges_of_integers=(
        lambda x: [
            paddle.range(9, 0, -3, dtype="int32"),
            paddle.range(2, 2, dtype="int64"),
            paddle.range(0, paddle.shape(x)[0], 2, dtype="int64"),
        ],
        f32((4, 7)),
    ),
)
