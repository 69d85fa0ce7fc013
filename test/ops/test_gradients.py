import paddle
import paddle.nn.functional as F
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


def through_an_array(x):
    array, first = paddle.tensor.create_array("float32"), paddle.full([1], 0, "int64")
    for n, item in enumerate([x * x, x.tanh()]):
        paddle.tensor.array_write(item, first + n, array)
    return array


test_gradients = table(
    array_read=(gradients(lambda x: through_an_array(x)[0]), f32((3, 1), 4)),
    array_joined=(gradients(lambda x: paddle.concat(through_an_array(x))), f32((3, 1), 4)),
    set_value=(gradients(lambda x: paddle.static.setitem(x * x, slice(1, 3), 1.0)), f32(5)),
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


def each_of(*functions):
    def run(*inputs):
        return [
            grad
            for function in functions
            for grad in gradients(function)(*map(paddle.assign, inputs))
        ]

    return run


IMAGES = f32((2, 1), 4, (7, 6), (5, 8))
TIES = given([[-3, 0, 3, 3], [0, 0, 0, 0], [6, -80, 80, 1]])

# Finite differences can tell neither what Paddle does at a kink, nor whether dynamic sizes work.
test_kinks_and_dynamic_sizes = table(
    kinks=(
        each_of(
            F.relu,
            F.relu6,
            F.leaky_relu,
            F.elu,
            F.silu,
            F.softplus,
            F.hardswish,
            paddle.abs,
            F.sigmoid,
            F.gelu,
        ),
        TIES,
    ),
    ties=(
        each_of(
            lambda x: paddle.max(x, 1),
            lambda x: paddle.min(x, 1),
            lambda x: paddle.amax(x, 1),
            lambda x: paddle.maximum(x, x.detach().abs()),
            lambda x: paddle.minimum(x.detach().abs(), x),
            lambda x: paddle.linalg.norm(x, 2, 1),
            lambda x: F.max_pool2d(x[None, None], 2, 1),
            lambda x: F.max_pool2d(x[None, None], [3, 4]),
        ),
        TIES,
    ),
    either_broadcasts=(gradients(paddle.multiply), f32((3, 1, 3), 4), f32((3, 3, 1), 1)),
    strided=(gradients(lambda x, w: F.conv2d(x, w, stride=2, padding=1)), IMAGES, f32(3, 4, 3, 3)),
    same=(
        gradients(lambda x, w: F.conv2d(x, w, None, 2, "SAME", groups=4)),
        IMAGES,
        f32(4, 1, 3, 3),
    ),
    pools=(
        each_of(
            lambda x: F.max_pool2d(x, 3, 2, 1),
            lambda x: F.avg_pool2d(x, 2, ceil_mode=True),
            lambda x: F.adaptive_avg_pool2d(x, 3),
        ),
        IMAGES,
    ),
)
