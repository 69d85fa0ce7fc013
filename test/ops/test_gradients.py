import paddle
from paddle import _C_ops

from oracle import f32, given, table


def gradients(function, count=None):
    def run(*inputs):
        wanted = inputs[:count]
        for each in wanted:
            each.stop_gradient = False
        out = function(*inputs)
        return paddle.static.gradients(out, wanted, paddle.sin(out.detach() + 2))

    return run


def product(**flags):
    return gradients(lambda x, y: paddle.matmul(x, y, **flags))


test_gradients = table(
    matrices=(product(), f32((3, 1), 4), f32(4, 5)),
    transposed=(product(transpose_x=True, transpose_y=True), f32(2, 4, 3), f32(2, 5, 4)),
    shared_weight=(product(transpose_y=True), f32((2, 1), (3, 2), 4), f32(5, 4)),
    broadcast=(product(), f32((2, 1, 3), 1, 3, 4), f32((2, 2, 1), 2, 4, 5)),
    vector_left=(product(), f32(4), f32(2, 4, 5)),
    vector_right=(product(transpose_x=True), f32(2, 4, 3), f32(4)),
    vectors=(product(), f32(4), f32(4)),
    clip=(gradients(lambda x: paddle.clip(x, -1, 1)), given([-2, -1, 0, 0.5, 1, 3])),
    slice=(gradients(lambda x: x[1:-1, 2, :3]), f32((5, 2), 4, 6)),
    slice_by_data=(gradients(lambda x, n: x[n[0] : n[1]], 1), f32(6, 2), given([-5, 4], "int64")),
    reduce_as=(_C_ops.reduce_as, f32(2, (3, 4, 1), (5, 2, 2)), f32((3, 1, 1), (1, 2, 2))),
)
