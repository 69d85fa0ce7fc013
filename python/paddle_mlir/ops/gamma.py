"""The logarithm of the gamma function, its derivatives, and the incomplete gamma function."""

import math
from fractions import Fraction
from functools import cache

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL, FLOAT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.ops.series import as_float64, polynomial
from paddle_mlir.prims import Tensor, require, select

_EULER_GAMMA = 0.5772156649015329
# From here on, the asymptotic series reach full precision with so many terms.
_FAR, _TERMS = 10, 9
_LARGEST_FACTORIAL = 170


@cache
def _bernoulli(n: int) -> Fraction:
    if n == 0:
        return Fraction(1)
    earlier = sum((math.comb(n + 1, k) * _bernoulli(k) for k in range(n)), Fraction(0))
    return -earlier / (n + 1)


def _euler_maclaurin(s: int) -> list[float]:
    """The corrections to the integral of w**-s, as multiples of w**-(s + 1), w**-(s + 3), ..."""
    return [
        float(_bernoulli(2 * k) * math.perm(s + 2 * k - 2, 2 * k - 1) / math.factorial(2 * k))
        for k in range(1, _TERMS + 1)
    ]


@cache
def _taylor_series_at_two() -> list[float]:
    """Of lgamma(2 + z) / z. Its term for a power s of z is (zeta(s) - 1) / s, but for the sign."""
    coefficients = [1 - _EULER_GAMMA]
    for s in range(2, 28):
        terms = [k**-s for k in range(2, _FAR)] + [_FAR ** (1 - s) / (s - 1), _FAR**-s / 2]
        terms += (each * _FAR ** -(s + 1 + 2 * k) for k, each in enumerate(_euler_maclaurin(s)))
        coefficients.append((-1) ** s * math.fsum(terms) / s)
    return coefficients


def _stirling_error(x: Tensor) -> Tensor:
    """What lgamma(x) has beyond (x - 1/2) log(x) - x + log(2 pi) / 2."""
    series = [float(_bernoulli(n) / (n * (n - 1))) for n in range(2, 2 * _TERMS, 2)]
    return polynomial(1 / (x * x), series) / x


def log_gamma_of_positive(x: Tensor) -> Tensor:
    """For float64. It keeps its relative precision at the zeros, 1 and 2."""
    whole = prims.round_even(x)
    z = x - whole
    # gamma(x + 1) = x * gamma(x) leads from 2 + z to x.
    product = prims.known(1, FLOAT64)
    for k in range(2, _FAR):
        product = select(whole > k, product * (z + k), product)
    is_tiny = whole < 1
    logarithm = prims.log(select(is_tiny, x * (1 + x), select(whole < 2, x, product)))
    near = z * polynomial(z, _taylor_series_at_two()) + select(whole < 2, -logarithm, logarithm)
    far = (x - 0.5) * (prims.log(x) - 1) + (math.log(math.tau) - 1) / 2 + _stirling_error(x)
    return select(x < _FAR, near, far)


def _cot_pi(x: Tensor) -> Tensor:
    """cot(pi * x). Both sines have small arguments near their zeros."""
    rest = x - prims.round_even(x)
    cosine = prims.apply("sin", math.pi * (0.5 - prims.absolute(rest)))
    return cosine / prims.apply("sin", math.pi * rest)


def _is_pole(x: Tensor) -> Tensor:
    return prims.minimum(x <= 0, prims.equal(x, prims.floor(x)))


@op_named("lgamma", "gammaln")
def lgamma(x: Tensor) -> Tensor:
    wide = as_float64(x)
    direct = log_gamma_of_positive(select(wide < 0, 1 - wide, wide))
    # gamma(x) * gamma(1 - x) = pi / sin(pi * x)
    sine = prims.apply("sin", math.pi * prims.absolute(wide - prims.round_even(wide)))
    result = select(wide < 0, math.log(math.pi) - prims.log(sine) - direct, direct)
    return prims.convert(select(_is_pole(wide), math.inf, result), x.dtype)


@op_named("lgamma_grad", "gammaln_grad")
def lgamma_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * digamma(x)


@op
def digamma(x: Tensor) -> Tensor:
    wide = as_float64(x)
    positive = select(wide < 0, 1 - wide, wide)
    inverse = 1 / (positive + _FAR)
    square = inverse * inverse
    result = -prims.log(inverse) - 0.5 * inverse - square * polynomial(square, _euler_maclaurin(1))
    for k in reversed(range(1, _FAR)):
        result = result - 1 / (positive + k)
    result = result - 1 / positive
    reflected = select(_is_pole(wide), math.nan, result - math.pi * _cot_pi(wide))
    return prims.convert(select(wide < 0, reflected, result), x.dtype)


@op
def digamma_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * polygamma(x, n=1)


def _power(x: Tensor, n: int) -> Tensor:
    if n == 1:
        return x
    half = _power(x, n // 2)
    return half * half * x if n % 2 else half * half


def _hurwitz_zeta(s: int, x: Tensor) -> Tensor:
    """The sum of (x + k)**-s over k = 0, 1, ..., for a positive x."""
    inverse = 1 / (x + _FAR)
    square = inverse * inverse
    tail = 1 / (s - 1) + 0.5 * inverse + square * polynomial(square, _euler_maclaurin(s))
    total = _power(inverse, s - 1) * tail
    for k in reversed(range(_FAR)):
        total = total + _power(1 / (x + k), s)
    return total


def _two_sided_zeta(s: int, x: Tensor) -> Tensor:
    """The same over all integers k. That is pi * cot(pi * x), or one of its derivatives."""
    coefficients = [0.0, math.pi]
    for order in range(1, s):
        slopes = [power * each * math.pi / order for power, each in enumerate(coefficients)][1:]
        coefficients = [a + b for a, b in zip([*slopes, 0, 0], [0, 0, *slopes], strict=True)]
    return polynomial(_cot_pi(x), coefficients)


@op
def polygamma(x: Tensor, *, n: int) -> Tensor:
    require(n >= 0, f"n must not be negative, but it is {n}")
    if n == 0:
        return digamma(x)
    if n > _LARGEST_FACTORIAL:
        raise UnsupportedError(f"n may be at most {_LARGEST_FACTORIAL}, not {n}")
    wide, s = as_float64(x), n + 1
    zeta = _hurwitz_zeta(s, select(wide < 0, 1 - wide, wide))
    zeta = select(wide < 0, _two_sided_zeta(s, wide) - (-1) ** s * zeta, zeta)
    zeta = select(_is_pole(wide), math.inf, zeta)
    return prims.convert(zeta * float((-1) ** s * math.factorial(n)), x.dtype)


@op
def polygamma_grad(x: Tensor, out_grad: Tensor, *, n: int) -> Tensor:
    return out_grad * polygamma(x, n=n + 1)


# The incomplete gamma function Q(a, x): the share of the integral for gamma(a) that lies past x.

# The iterations take about 8 * sqrt(a) steps, so a larger `a` gets Temme's uniform expansion.
_HUGE = 1e5
_TEMME = (
    (-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515),
    (-1 / 540, -1 / 288, 1 / 378, -77 / 77760),
    (25 / 6048,),
)
_PRECISION = 2.0**-51


def _deviation(a: Tensor, x: Tensor) -> Tensor:
    """x / a - 1 - log(x / a)"""
    excess = (x - a) / a
    return excess - select(excess < -0.5, prims.log(x / a), prims.log1p(excess))


def gamma_weight(a: Tensor, x: Tensor) -> Tensor:
    """x**a * exp(-x) / gamma(a). For a large `a`, its three logarithms would cancel."""
    near = a * prims.log(x) - x - log_gamma_of_positive(a)
    far = 0.5 * prims.log(a / math.tau) - a * _deviation(a, x) - _stirling_error(a)
    return prims.exp(select(a < _FAR, near, far))


def _by_expansion(a: Tensor, x: Tensor) -> Tensor:
    deviation = prims.maximum(_deviation(a, x), 0)
    # Past these bounds the result is 0 or 1 already.
    eta = prims.clamp(prims.copysign(prims.sqrt(2 * deviation), x - a), -1, 1)
    first, second, third = (polynomial(eta, each) for each in _TEMME)
    density = prims.exp(-a * deviation) / prims.sqrt(math.tau * a)
    normal_tail = 0.5 * prims.apply("erfc", eta * prims.sqrt(0.5 * a))
    return normal_tail + density * (first + (second + third / a) / a)


def _by_iteration(a: Tensor, x: Tensor) -> Tensor:
    """A power series for 1 - Q up to x = a + 1, and Legendre's continued fraction past it."""
    is_low = x < a + 1
    base = x + 1 - a

    def step(n: Tensor, is_busy: Tensor, total: Tensor, c: Tensor, d: Tensor) -> list[Tensor]:
        # The series keeps its term in `c`. The fraction is evaluated by Lentz's method.
        numerator, denominator = n * (a - n), base + 2 * n
        c = select(is_low, c * x / (a + n), denominator + numerator / c)
        d = 1 / (denominator + numerator * d)
        change = select(is_low, c, total * (c * d - 1))
        total = select(is_busy, total + change, total)
        is_busy = prims.minimum(is_busy, prims.absolute(change) > total * _PRECISION)
        return [prims.reduce("maximum", is_busy, range(x.rank)), n + 1, is_busy, total, c, d]

    yes = prims.known(True, BOOL)
    start = [
        prims.known(1, FLOAT64),
        prims.broadcast_to(yes, base.shape),
        select(is_low, 1 / a, 1 / base),
        select(is_low, 1 / a, math.inf),
        1 / base,
    ]
    part = prims.while_loop(yes, start, step)[2] * gamma_weight(a, x)
    return select(is_low, 1 - part, part)


@op
def gammaincc(x: Tensor, y: Tensor) -> Tensor:
    shape = prims.broadcast_shapes(x.shape, y.shape)
    a, bound = (prims.broadcast_to(as_float64(each), shape) for each in (x, y))
    is_huge = a > _HUGE
    # Paddle gives 1 wherever an operand is not positive.
    is_whole = prims.maximum(prims.maximum(a <= 0, bound <= 0), prims.equal(a, math.inf))
    iterated = _by_iteration(select(prims.maximum(is_huge, is_whole), 1, a), prims.absolute(bound))
    result = select(is_huge, _by_expansion(a, bound), iterated)
    result = select(is_whole, 1, select(prims.equal(bound, math.inf), 0, result))
    return prims.convert(result, x.dtype)


@op
def gammaincc_grad(x: Tensor, y: Tensor, out_grad: Tensor) -> Tensor:
    a, bound = as_float64(x), as_float64(y)
    at_zero = prims.apply("power", bound, a - 1)
    density = select(prims.equal(bound, 0), at_zero, gamma_weight(a, bound) / bound)
    return -out_grad * prims.convert(density, y.dtype)
