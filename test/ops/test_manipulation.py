import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

from oracle import check_built, f32, given, sampled_table, table, typed, weight
from paddle_mlir import pd_op

B, L = (2, 1, 3), (9, 20, 5)
X = f32(B, L, 12)


def embedding_grad(rows, width, padding_idx=-1):
    return lambda x, grad: paddle._C_ops.embedding_grad(
        x, weight(rows, width), grad * 2, padding_idx, False
    )


test_op = table(
    reshape=(lambda x: [x.reshape([0, 0, 3, 4]), x.reshape([-1, 6]), x.reshape([0, -1])], X),
    reshape_then_broadcast=(lambda x: x.reshape([-1, 4]) * weight(4), X),
    reshape_of_a_transpose=(lambda x: x.transpose([2, 0, 1]).reshape([4, -1]) + 1, X),
    flatten=(lambda x: [x.flatten(), x.flatten(1), x.flatten(0, -2)], X),
    unstack=(lambda x: [*x[..., :2].unbind(-1), *paddle.unstack(x[..., 9:], 2)], X),
    flatten_a_scalar=(paddle.flatten, f32()),
    squeeze=(lambda x: [x.squeeze(), x.squeeze([0, 1]), x.squeeze(-2)], f32(1, 3, 1, 2)),
    squeeze_a_dynamic_1=(lambda x: x.squeeze(0), f32((1,), 3)),
    unsqueeze=(lambda x: [x.unsqueeze([1, 2]), x.unsqueeze(-1), x.unsqueeze([3, 0])], X),
    transpose=(
        lambda x: [x.transpose([2, 0, 1]), x.transpose([0, 2, 1]), x.transpose([1, 0, 2])],
        X,
    ),
    transpose_bool=(lambda x: x.transpose([1, 0]), typed("bool", L, 11, low=0)),
    expand=(lambda x: [x.expand([2, -1, 5]), x.expand([-1, 17])], f32(L, 1)),
    tile=(lambda x: [x.tile([2, 1, 3]), x.tile([2]), x.tile([2, 1, 1, 1])], X),
    slice=(lambda x: [x[:, 1:4], x[:, -3:, 2:-1], x[:, :100], x[:, 7:]], X),
    index=(lambda x: [x[:, 0], x[:, -1], x[0, :, 3]], X),
    slice_to_a_size=(lambda x: weight(30, 12)[: paddle.shape(x)[1]] + x, X),
    split=(lambda x: [*paddle.split(x, [2, -1, 7], -1), *paddle.split(x, 3, 2)], X),
    split_a_dynamic_axis=(lambda x: paddle.split(x, [2, -1], 1), X),
    split_into_many=(lambda x: paddle.split(x, 12, 2), X),
    concat_last=(lambda x, y: paddle.concat([x, y, F.relu(x)], -1) * 2, X, f32(B, L, 5)),
    concat_dynamic=(lambda x, y: paddle.concat([x, y], 1), X, f32(B, (1, 0, 300), 12)),
    concat_dynamic_last=(
        lambda x, y: paddle.concat([x, y, x], 1),
        f32(3, (5, 1500)),
        f32(3, (17, 1)),
    ),
    concat_first=(lambda x: paddle.concat([x, x], 0), X),
    concat_many=(lambda x: paddle.concat([x[:, :, n:] + n for n in range(11)], 2), X),
    concat_nested=(lambda x: paddle.concat([paddle.concat([x, x], 2), paddle.tile(x, [2])], 1), X),
    stack=(lambda x: [paddle.stack([x, -x], axis) for axis in (0, 2, -1)], X),
    embedding=(lambda x: F.embedding(x, weight(9, 21)), typed("int64", B, L, low=0, high=9)),
    embedding_with_padding=(
        lambda x: F.embedding(x, weight(4, 8), padding_idx=2),
        typed("int32", L, low=0, high=4),
    ),
    embedding_grad=(embedding_grad(9, 12), typed("int64", B, L, low=0, high=9), X),
    embedding_grad_with_padding=(
        embedding_grad(4, 75, 2),
        typed("int32", L, low=0, high=4),
        f32(L, 75),
    ),
    embedding_grad_then_more=(
        lambda x, grad: weight(9, 12) - 0.5 * embedding_grad(9, 12)(x, grad),
        typed("int64", B, L, low=0, high=9),
        X,
    ),
    embedding_grad_of_width_1=(embedding_grad(5, 1), typed("int64", L, low=0, high=5), f32(L, 1)),
    embedding_of_width_1=(lambda x: F.embedding(x, weight(9, 1)), typed("int64", L, low=0, high=9)),
    flip=(lambda x: [x.flip([1]), x.flip([0, -1])], X),
    roll=(lambda x: [x.roll(2, 1), x.roll([-1, 30], [0, 2]), x.roll(5)], X),
    repeat_interleave=(lambda x: [x.repeat_interleave(3, 1), x.repeat_interleave(2, -1)], X),
    expand_as=(paddle.expand_as, f32(1, 12), X),
    broadcast_tensors=(lambda *x: paddle.broadcast_tensors(list(x)), f32(B, 1, 1), f32(3, 12)),
    meshgrid=(paddle.meshgrid, f32(B), f32(L), f32(3)),
    twins=(
        lambda x: [
            ops.reverse(ops.trans_layout(x, [1, 0]), [-1]),
            # Paddle's result keeps the old shape, whatever its type says.
            ops.view_shape(x, [2, 6]).flatten(),
        ],
        f32(3, 4),
    ),
)

test_variant = sampled_table(
    reshape_of_nothing=(
        lambda x: [x.reshape(shape) for shape in ([2, 0, -1], [-1, 0], [0, -1], [-1, 5])],
        f32(4, 0, 3),
    ),
)


def test_ops_of_paddle_2():
    def function(x, a, b):
        return [pd_op.legacy_reshape(x, [0, -1, 2]), pd_op.shape_broadcast(a, b)]

    check_built(function, f32(L, 6), given([3, 1, 1], "int32"), given([4, 1], "int32"))
