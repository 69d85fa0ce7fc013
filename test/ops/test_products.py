import numpy as np
import paddle
import pytest
from paddle import _C_ops as C

from oracle import compiled, f32, given, sampled_table, table, typed, weight
from paddle_mlir import Error
from raw_ops import raw

N = (3, 1, 9)


def legacy(x, y, transpose_x=False, transpose_y=False, alpha=1.0):
    return raw("legacy_matmul", x, y, transpose_x=transpose_x, transpose_y=transpose_y, alpha=alpha)


def batched(x, w, bias):
    return [
        legacy(x, w, alpha=0.5),
        C.matmul_with_flatten(x, w.reshape([2, 2, 10]), 2, 2),
        paddle.baddbmm(bias.unsqueeze(1), x, w, 0.5, 2.0),
    ]


def flat(x, y, v):
    return [
        paddle.dot(x, x),
        paddle.mv(x, v),
        paddle.kron(x, y),
        paddle.addmm(y[0], x, y, 2.0, 0.5),
        paddle.linalg.multi_dot([x, y, y.T, v]),
        C.linear_v2(x, y, y[1], False),
        paddle.nn.functional.bilinear(x, x, weight(3, 4, 4), weight(1, 3)),
    ]


def fused(x, y):
    settings = {"fuse_activation": "", "fuse_alpha": 0.0, "fuse_beta": 0.0}
    settings |= {"fused_output_scale": 1.0, "fused_unsqueeze2_axes": []}
    settings |= {"scale_x": 1.0, "scale_y": 1.0, "scale_out": 1.0}
    names = ("add", "sub", "mul", "div")
    return [raw(f"fused_elementwise_{name}", x, y, axis=-1, **settings) for name in names]


test_op = table(
    batched=(batched, f32(2, N, 4), f32(2, 4, 5), f32(2, 5)),
    flat=(flat, f32(N, 4), f32(4, 5), f32(4)),
    fused=(fused, f32(N, 4), f32(4, low=1)),
)

test_variant = sampled_table(
    legacy_transposed=(lambda x, y: legacy(x, y, True, True), f32(2, 4, N), f32(5, 4)),
    legacy_vectors=(
        lambda x, v: [legacy(x, v), legacy(v, x, False, True), legacy(v, v, alpha=3.0)],
        f32(2, N, 4),
        f32(4),
    ),
    flatten_rows=(lambda x, y: C.matmul_with_flatten(x, y, 1, 1), f32(N, 2, 3), f32(6, 2, 2)),
    dot=(paddle.dot, *[typed("int32", (5, 0), low=-9, high=9)] * 2),
    kron_ranks=(
        lambda x, y, z: [paddle.kron(x, y), paddle.kron(y, x), paddle.kron(z, y)],
        typed("int64", N, 2, 3),
        typed("int64", (2, 1, 4)),
        typed("int64"),
    ),
    addmm_ignores_input=(
        lambda a, x, y: paddle.addmm(a, x, y, 0.0),
        given([np.nan]),
        f32(N, 3),
        f32(3, 2),
    ),
    addmm_in_place=(lambda a, x, y: C.addmm_(a * 2, x, y, 1, 1), f32(N, 2), f32(N, 3), f32(3, 2)),
    baddbmm_of_a_matrix=(lambda *x: C.baddbmm(*x, 1, 1), f32(N, 2), f32(N, 3, 4), f32(N, 4, 2)),
    linear_transposed=(
        lambda x, w, b: [C.linear_v2(x, w, b, True), C.linear_v2(x[0, 0], w, b[:1], True)],
        typed("float64", 2, N, 4),
        typed("float64", 5, 4),
        typed("float64", 5),
    ),
    bilinear_without_bias=(paddle.nn.functional.bilinear, f32(N, 3), f32(N, 5), f32(2, 3, 5)),
    multi_dot_of_vectors=(lambda v, x: paddle.linalg.multi_dot([v, x, x, v]), f32(4), f32(4, 4)),
    fused_integers=(fused, typed("int64", 2, 3, low=-9), typed("int64", 3, low=1, high=4)),
)


def test_sizes_that_do_not_fit_are_reported():
    model = compiled(paddle.dot, f32(N), f32(N))
    with pytest.raises(Error, match="cannot take the dot product"):
        model.run({"x0": np.ones(3, np.float32), "x1": np.ones(1, np.float32)})
