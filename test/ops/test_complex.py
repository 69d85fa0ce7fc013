from functools import partial

import numpy as np
import paddle
import pytest
from paddle import _C_ops as C

import paddle_mlir
from oracle import check, compiled, f32, given, sampled_table, table, typed
from paddle_mlir import Error, pd_op
from raw_ops import raw
from samples import assert_close

c64, c128 = partial(typed, "complex64"), partial(typed, "complex128")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_parts(dtype):
    def parts(pairs, x, y):
        z, w = paddle.as_complex(pairs), paddle.complex(x, y)
        return [z, z.real(), z.imag(), z.abs(), z.conj(), x.conj(), paddle.as_real(w)]

    check(parts, typed(dtype, (3, 1, 0), 5, 2), typed(dtype, (4, 1, 2), 1), typed(dtype, 3))


def test_a_complex_input_and_a_scalar():
    check(
        lambda z, w: [z.imag(), w.real()],
        given([1 + 2j, -3j], "complex64"),
        given(2 - 1j, "complex128"),
    )


def test_magnitudes_stay_in_range():
    pairs = [
        [3e30, 4e30],
        [3e-30, -4e-30],
        [0, 0],
        [np.inf, np.nan],
        [1, np.nan],
        [-np.inf, np.inf],
    ]
    model = compiled(lambda x: paddle.as_complex(x).abs(), f32(6, 2))
    want = np.hypot(*np.float32(pairs).T)
    np.testing.assert_allclose(model.run({"x0": np.float32(pairs)})[0], want, rtol=1e-6)


def test_an_op_without_a_complex_form_is_refused():
    with pytest.raises(Error, match=r"pd_op.maximum: maximum does not take complex numbers"):
        compiled(lambda z: raw("maximum", z, z), c64(8))


def test_weights_and_a_saved_model(tmp_path):
    rng = np.random.default_rng(0)
    z, w, b = (rng.normal(size=(*n, 2)).view(complex)[..., 0] for n in ((3, 4), (4, 30), (30,)))
    with paddle_mlir.build() as program:
        weight = pd_op.get_parameter("w", "complex128", w.shape)
        bias = pd_op.get_parameter("b", "complex128", b.shape)
        pd_op.fetch(pd_op.add(pd_op.matmul(pd_op.data("z", [-1, 4], "complex128"), weight), bias))
        pd_op.fetch(bias)
    program.parameters |= {"w": w, "b": b}
    paddle_mlir.save(program, tmp_path)
    assert_close(paddle_mlir.compile(tmp_path).run({"z": z}), [z @ w + b, b])


@pytest.mark.sampled
def test_each_part_of_a_random_number_is_drawn_on_its_own():
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.gaussian([40_000], mean=1.0, std=2.0, seed=1, dtype="complex64"))
        pd_op.fetch(pd_op.uniform([40_000], 1.0, 3.0, seed=1, dtype="complex128"))
    normal, even = paddle_mlir.compile(program, "reference").run({})
    for z, mean, variance in ((normal, 1, 2), (even, 2, 1 / 3)):
        assert z.mean() == pytest.approx(mean + mean * 1j, abs=0.03)
        np.testing.assert_allclose(np.cov(z.real, z.imag), np.eye(2) * variance, atol=0.05)


def arithmetic(z, w):
    return [z + w, z - w, z * w, z / w, C.scale(z, 2.0, 0.5, True), z @ w, z.angle(), z == w]


def reductions(z):
    return [z.sum(1), z.mean(), z.cumsum(0), z.prod(1), paddle.einsum("ij,kj->ik", z, z)]


def movement(z, ids):
    chosen = paddle.where(z.real() > 0, z, paddle.full_like(z, 2))
    return [
        paddle.concat([chosen, z], 1).transpose([1, 0])[1:].tile([2, 1]).flip(0),
        paddle.gather(z, ids, 1),
        C.pad(z, [1, 0, 0, 2], 1.5),
        paddle.tril(z).roll(1, 1),
    ]


def functions(*names):
    return lambda z: [getattr(C, name)(z) for name in names]


def control_flow(z, count):
    def body(step, w):
        return step + 1, paddle.static.nn.cond(step % 2 == 0, lambda: w * z, lambda: w.conj() + z)

    start = [paddle.zeros([], "int64"), z]
    return paddle.static.nn.while_loop(lambda step, w: step < count, body, start)[1]


def casts(z, x):
    others = [z.astype(each) for each in ("complex128", "float64", "int32", "bool")]
    return [*others, x.astype("complex64"), x.astype("int64").astype("complex128"), z * x]


def comparisons(z, w):
    binary = (C.less_than, C.less_equal, C.greater_than, C.greater_equal, C.equal, C.not_equal)
    logical = (C.logical_and, C.logical_or, C.logical_xor)
    tests = functions("isnan", "isinf", "isfinite", "logical_not", "nonzero")(z)
    return [*(f(z, w) for f in binary + logical), *tests, C.any(z, [], False), C.all(z, [], False)]


def constants(z):
    literal = paddle.assign(np.array([1 + 2j, -3j, 4], "complex64"))
    return [literal, z * literal, paddle.full([70, 2], 1 - 2j, "complex128"), paddle.ones_like(z)]


def gradients_of(function):
    def run(*inputs):
        *operands, seed = inputs
        for each in operands:
            each.stop_gradient = False
        return paddle.static.gradients([function(*operands)], operands, [seed])

    return run


def unary_gradients(*names):
    return lambda z, seed: [gradients_of(getattr(C, name))(z + 0, seed)[0] for name in names]


N = (3, 1, 20)
CIRCULAR = ("sin", "cos", "tan", "asin", "acos", "atan")
HYPERBOLIC = ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")
LOGARITHMIC = ("log", "log1p", "log2", "log10", "sqrt", "reciprocal", "square")
EXPONENTIAL = ("exp", "expm1", "sigmoid", "silu", "logsigmoid", "hardswish", "softsign")
ON_THE_AXES = given([2, -2, 0.5, -0.5, 2j, 0 - 2j, 0.5j, 1e-6 + 1e-6j, 30 + 1j], "complex64")

test_op = table(
    arithmetic=(arithmetic, c64(N, 4), c64(4)),
    reductions=(reductions, c64(N, 4)),
    movement=(movement, c64(N, 4), given([3, 0, 3], "int64")),
    functions=(functions("exp", "log", "sqrt", "tan", "asinh"), c64(N)),
    control_flow=(control_flow, c64(N), given(3, "int64")),
)

test_variant = sampled_table(
    **{
        f"{names[0]}_and_kin_{kind}": (functions(*names), z)
        for names in (CIRCULAR, HYPERBOLIC, (*LOGARITHMIC, "sign"))
        for kind, z in (("wide", typed("complex128", N, 5)), ("on_the_axes", ON_THE_AXES))
    },
    **{
        f"gradients_of_{names[0]}_and_kin": (unary_gradients(*names), c128(N, low=0), c128(N))
        for names in (CIRCULAR, HYPERBOLIC, LOGARITHMIC)
    },
    arithmetic_of_scalars=(lambda z, w: [z * w, z / w, z.sum(), z.log()], c128(), c128()),
    empty=(lambda z: [z * z, z.sum(0), z.T @ z], c64((0, 2), 3)),
    powers=(
        lambda z, w: [C.elementwise_pow(z, w), *(C.pow(z, y) for y in (0.0, 2.0, 2.5, -1.0))],
        c128(N),
        c128(N),
    ),
    # Paddle computes these in float32, whatever the dtype.
    exponentials=(functions(*EXPONENTIAL), c64(N, 5)),
    exponentials_on_the_axes=(functions(*EXPONENTIAL), ON_THE_AXES),
    # Paddle's gradient of a complex softsign is not the true one.
    gradients_of_exponentials=(unary_gradients(*EXPONENTIAL[:-1]), c64(N), c64(N)),
    powers_of_zero=(lambda z: [C.pow(z, 0.0), C.pow(z, 2.5), z.sqrt()], given([0], "complex64")),
    remainder=(
        C.remainder,
        given([2.5 - 1.5j, -2.5 + 1.5j, 7 + 3j, 5], "complex64"),
        given([1 + 1j, 1 + 1j, 2 - 1j, 2], "complex64"),
    ),
    softplus=(lambda z: C.softplus(z, 2.0, 3.0), c64(N)),
    casts=(casts, c64(N, low=-9, high=9), f32(N, low=-9, high=9)),
    comparisons=(
        comparisons,
        given([1 + 2j, 1 + 3j, 0, 1j, complex(np.inf, 1), complex(1, np.nan)], "complex64"),
        given([1 + 3j, 1 + 2j, 0, 2, complex(np.inf, 1), 1], "complex64"),
    ),
    closeness=(lambda z, w: C.isclose(z, w, 0.5, 1.0, False), c64(30), c64(30)),
    others=(
        lambda z: [C.round(z, 1), C.stanh(z, 0.5, 2.0), z.cumprod(1), z.trace(), z.diagonal()],
        c64(3, 4),
    ),
    constants=(constants, c64(3)),
    real_angle=(paddle.angle, given([-2, 0, -0.0, 3, np.nan])),
    products=(
        lambda z: [
            C.dot(z, z),
            C.kron(z, z),
            C.cross(z, z.conj(), 1),
            C.frobenius_norm(z, [1], False, False),
        ],
        c128(N, 3),
    ),
    gradients_of_arithmetic=(
        gradients_of(lambda z, w: (z * w + z / w - w).conj() @ w.reshape([4, 1])),
        *(c128(N, 4), c128(4), c128(N, 1)),
    ),
    gradients_of_real_results=(
        gradients_of(lambda z: z.abs() + z.angle() + z.cumsum().imag()),
        *(c128(N), typed("float64", N)),
    ),
)
