import numpy as np
import paddle
import pytest
import scipy.special

import paddle_mlir
from oracle import f32, given, sampled_table, table, typed
from paddle_mlir import pd_op
from samples import built, feed_of

N = (3, 37, 1)
EDGES = given([np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 2, -2, 0.5, 1e-20, 1e20, -1e20])

ELEMENTARY = "log2 log10 log1p expm1 tan asin acos atan sinh cosh asinh acosh atanh"
BESSEL = "i0 i0e i1 i1e"


def each(names):
    return lambda x: [getattr(paddle, name)(x) for name in names.split()]


def gammas(x):
    return [*each("lgamma gammaln digamma")(x), paddle.polygamma(x, 1), paddle.polygamma(x, 4)]


test_op = table(
    elementary=(each(ELEMENTARY), f32(N, 5)),
    atan2=(paddle.atan2, f32(N, 5), f32(N, 5)),
    gammas=(gammas, f32(N, low=0.1, high=30)),
    gammaincc=(paddle._C_ops.gammaincc, f32(N, low=0, high=9), f32(N, low=0, high=9)),
    bessel_and_erfinv=(lambda x: [*each(BESSEL)(x * 30), x.erfinv()], f32(N, low=-1, high=1)),
)

test_variant = sampled_table(
    elementary_at_the_edges=(each(ELEMENTARY), EDGES),
    gammas_at_the_edges=(each("lgamma digamma"), EDGES),
    erfinv_at_the_edges=(paddle.erfinv, EDGES),
    polygamma_at_poles=(
        lambda x: [paddle.polygamma(x, n) for n in (1, 2)],
        given([0, -1, -2, -2.25, 3]),
    ),
    float64=(each(f"{ELEMENTARY} {BESSEL} lgamma digamma erfinv"), typed("float64", N)),
    float16=(each("log1p expm1"), typed("float16", N, low=0)),
    integers=(each("log2 log10 log1p expm1"), typed("int64", N, low=0, high=9)),
    atan2_of_integers=(paddle.atan2, typed("int32", 19), typed("int32", 19)),
    scalar_and_empty=(lambda x, y: [*gammas(x), *gammas(y)], f32(low=1), f32(0, 3)),
    gammaincc_at_zero=(paddle._C_ops.gammaincc, given([0, 0, 2, 1]), given([0, 2, 0, 1])),
    gammaincc_of_nothing=(paddle._C_ops.gammaincc, f32((0, 2), low=1), f32((0, 2), low=1)),
)


def spread(low, high):
    """Numbers of all magnitudes and both signs, and many of middling size."""
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 2000), 1 - np.geomspace(1e-16, 1, 500)])
    x = np.concatenate([sizes, -sizes, 2 - sizes, np.linspace(-100, 100, 5003)])
    return x[(x > low) & (x < high)]


# The exact function, its domain, and the error that is allowed in units of the last place.
EXACT = {
    "log1p": (np.log1p, -1, np.inf, 4),
    "expm1": (np.expm1, -np.inf, np.inf, 4),
    "tan": (np.tan, -np.inf, np.inf, 4),
    "asin": (np.arcsin, -1, 1, 4),
    "acos": (np.arccos, -1, 1, 4),
    "atan": (np.arctan, -np.inf, np.inf, 4),
    "sinh": (np.sinh, -np.inf, np.inf, 8),
    "cosh": (np.cosh, -np.inf, np.inf, 8),
    "asinh": (np.arcsinh, -np.inf, np.inf, 4),
    "acosh": (np.arccosh, 1, np.inf, 4),
    "atanh": (np.arctanh, -1, 1, 4),
    "erfinv": (scipy.special.erfinv, -1, 1, 8),
    **{name: (getattr(scipy.special, name), -700, 700, 16) for name in ("i0", "i1")},
    **{name: (getattr(scipy.special, name), -np.inf, np.inf, 16) for name in ("i0e", "i1e")},
}


def evaluate(function, *arrays):
    program = built(function, arrays)
    return paddle_mlir.compile(program).run(feed_of(arrays))


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.sampled)])
def test_error_is_a_few_units_in_the_last_place(dtype):
    def all_of_them(*inputs):
        return tuple(getattr(pd_op, name)(x) for name, x in zip(EXACT, inputs, strict=True))

    inputs = [spread(low, high).astype(dtype) for _, low, high, _ in EXACT.values()]
    results = evaluate(all_of_them, *inputs)
    for (name, (exact, *_, units)), x, got in zip(EXACT.items(), inputs, results, strict=True):
        with np.errstate(all="ignore"):
            want = exact(x.astype(float)).astype(dtype)
        np.testing.assert_allclose(got, want, rtol=units * np.finfo(dtype).eps, err_msg=name)


@pytest.mark.sampled
def test_gamma_functions_match_scipy():
    def function(x):
        return pd_op.lgamma(x), pd_op.digamma(x), *(pd_op.polygamma(x, n) for n in (1, 2, 9))

    x = spread(-100, np.inf)
    x = x[(x > 0) | (np.abs(x - np.round(x)) > 0.01)]
    lgamma, digamma, *derivatives = evaluate(function, x)
    # SciPy's own error is absolute near the zeros, and its digamma loses digits below 0.
    np.testing.assert_allclose(lgamma, scipy.special.gammaln(x), rtol=4e-15, atol=2e-15)
    for chosen, tolerance in ((x > 0, 4e-15), (x < 0, 1e-12)):
        want = scipy.special.digamma(x[chosen])
        np.testing.assert_allclose(digamma[chosen], want, rtol=tolerance, atol=tolerance)
    for n, got in zip((1, 2, 9), derivatives, strict=True):
        np.testing.assert_allclose(got, scipy.special.polygamma(n, x), rtol=1e-12)


@pytest.mark.sampled
def test_gammaincc_matches_scipy():
    shapes = np.geomspace(1e-2, 1e9, 60)[:, None]
    # Further below a large mean, SciPy cuts its series short.
    around = np.abs(shapes + np.sqrt(shapes) * np.linspace(-4, 9, 31))
    x = np.hstack([around, np.tile(np.geomspace(1e-9, 1e12, 40), (60, 1))])
    a = np.broadcast_to(shapes, x.shape).copy()
    (got,) = evaluate(pd_op.gammaincc, a, x)
    np.testing.assert_allclose(got, scipy.special.gammaincc(a, x), rtol=1e-10, atol=1e-300)
