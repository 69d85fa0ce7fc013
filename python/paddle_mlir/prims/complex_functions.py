"""The elementwise functions of complex numbers, over their parts."""

import math
from collections.abc import Callable

from paddle_mlir.prims.complex_parts import from_parts, parts
from paddle_mlir.prims.elementwise import (
    absolute,
    apply,
    equal,
    exp,
    log,
    maximum,
    minimum,
    select,
    sqrt,
)
from paddle_mlir.prims.tracing import Tensor


def _on_each_part(function: str) -> Callable[..., Tensor]:
    def compute(*operands: Tensor) -> Tensor:
        reals, imags = zip(*map(parts, operands), strict=True)
        return from_parts(apply(function, *reals), apply(function, *imags))

    return compute


def _select(holds: Tensor, x: Tensor, y: Tensor) -> Tensor:
    (a, b), (c, d) = parts(x), parts(y)
    return from_parts(select(holds, a, c), select(holds, b, d))


def _multiply(x: Tensor, y: Tensor) -> Tensor:
    (a, b), (c, d) = parts(x), parts(y)
    return from_parts(a * c - b * d, a * d + b * c)


def _divide(x: Tensor, y: Tensor) -> Tensor:
    # Smith's method squares nothing, so large and small numbers stay in range.
    (a, b), (c, d) = parts(x), parts(y)
    is_wide = absolute(c) >= absolute(d)
    large, small = select(is_wide, c, d), select(is_wide, d, c)
    ratio = small / large
    scale = large + small * ratio
    real = select(is_wide, a + b * ratio, a * ratio + b)
    imag = select(is_wide, b - a * ratio, b * ratio - a)
    return from_parts(real / scale, imag / scale)


def _equal(x: Tensor, y: Tensor) -> Tensor:
    (a, b), (c, d) = parts(x), parts(y)
    return minimum(equal(a, c), equal(b, d))


def _ordering(function: str) -> Callable[..., Tensor]:
    """The real parts decide, unless they are equal."""

    def compare(x: Tensor, y: Tensor) -> Tensor:
        (a, b), (c, d) = parts(x), parts(y)
        return select(equal(a, c), apply(function, b, d), a < c)

    return compare


def _magnitude(x: Tensor) -> Tensor:
    a, b = map(absolute, parts(x))
    # Squaring only a ratio keeps large and small numbers in range.
    large, small = maximum(a, b), minimum(a, b)
    ratio = select(small < large, small / large, 1)
    is_infinite = maximum(equal(a, math.inf), equal(b, math.inf))
    return select(is_infinite, math.inf, large * sqrt(1 + ratio * ratio))


def phase(x: Tensor) -> Tensor:
    real, imag = parts(x)
    return apply("atan2", imag, real)


def from_polar(radius: Tensor, angle: Tensor) -> Tensor:
    """A radius of 0 gives 0 at any angle, and an angle of 0 a real number at any radius."""
    real = radius * apply("cos", angle)
    imag = select(equal(angle, 0), angle, radius * apply("sin", angle))
    is_zero = equal(radius, 0)
    return from_parts(select(is_zero, 0, real), select(is_zero, 0, imag))


def _exp(x: Tensor) -> Tensor:
    real, imag = parts(x)
    return from_polar(exp(real), imag)


def _expm1(x: Tensor) -> Tensor:
    real, imag = parts(x)
    half = apply("sin", 0.5 * imag)
    return from_parts(apply("expm1", real) * apply("cos", imag) - 2 * half * half, parts(exp(x))[1])


def _logarithm(base: float) -> Callable[..., Tensor]:
    def compute(x: Tensor) -> Tensor:
        return from_parts(log(absolute(x)) / math.log(base), phase(x) / math.log(base))

    return compute


def _log1p(x: Tensor) -> Tensor:
    a, b = parts(x)
    shifted = from_parts(1 + a, b)
    near = 0.5 * apply("log1p", a * (2 + a) + b * b)
    return from_parts(select(absolute(x) < 0.5, near, log(absolute(shifted))), phase(shifted))


def _sqrt(x: Tensor) -> Tensor:
    a, b = parts(x)
    large = select(equal(absolute(b), math.inf), math.inf, sqrt(absolute(a) / 2 + absolute(x) / 2))
    small = select(equal(large, 0), 0, absolute(b) / large / 2)
    small = select(equal(absolute(b), math.inf), math.inf, small)
    # The sign of a zero says on which side of the cut a negative number lies.
    return from_parts(
        select(a < 0, small, large), apply("copysign", select(a < 0, large, small), b)
    )


def _cosh_and_sinh(x: Tensor) -> tuple[Tensor, Tensor]:
    """Of real numbers."""
    root = exp(0.5 * absolute(x))
    cosh = 0.5 * root * root + 0.5 / root / root
    return cosh, apply("tanh", x) * cosh


def _sin(x: Tensor) -> Tensor:
    a, b = parts(x)
    cosh, sinh = _cosh_and_sinh(b)
    return from_parts(select(equal(a, 0), a, apply("sin", a) * cosh), apply("cos", a) * sinh)


def _cos(x: Tensor) -> Tensor:
    a, b = parts(x)
    cosh, sinh = _cosh_and_sinh(b)
    return from_parts(apply("cos", a) * cosh, select(equal(a, 0), 0, -apply("sin", a) * sinh))


def _tanh(x: Tensor) -> Tensor:
    a, b = parts(x)
    tanh, sin, cos = apply("tanh", a), apply("sin", b), apply("cos", b)
    cosh, _ = _cosh_and_sinh(a)
    scale = cos * cos + tanh * tanh * sin * sin
    return from_parts(tanh / scale, sin * cos / cosh / cosh / scale)


COMPLEX_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "add": _on_each_part("add"),
    "subtract": _on_each_part("subtract"),
    "negate": _on_each_part("negate"),
    "round_even": _on_each_part("round_even"),
    "select": _select,
    "multiply": _multiply,
    "divide": _divide,
    "equal": _equal,
    "less": _ordering("less"),
    "less_equal": _ordering("less_equal"),
    "abs": _magnitude,
    "exp": _exp,
    "expm1": _expm1,
    "log": _logarithm(math.e),
    "log2": _logarithm(2),
    "log10": _logarithm(10),
    "log1p": _log1p,
    "sqrt": _sqrt,
    "power": lambda x, y: exp(y * log(x)),
    "sin": _sin,
    "cos": _cos,
    "tanh": _tanh,
}
"""Their results are complex, but for comparisons and `abs`."""
