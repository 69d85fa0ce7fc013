"""The complex forms of the elementwise ops whose definitions suit only real numbers."""

import math
from collections.abc import Callable
from functools import partial

from paddle_mlir import prims
from paddle_mlir.ops import activation, arithmetic, transcendental
from paddle_mlir.ops.gradients import gradient_function
from paddle_mlir.ops.registry import complex_form, definition
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.autodiff import with_derivative
from paddle_mlir.prims.complex_parts import conjugate, from_parts, parts

Unary = Callable[[Tensor], Tensor]


@complex_form("divide", "fused_elementwise_div")
def divide(x: Tensor, y: Tensor) -> Tensor:
    return x / y


@complex_form("remainder")
def remainder(x: Tensor, y: Tensor) -> Tensor:
    # Each part of the quotient goes to the nearest whole number, and a half away from zero.
    rounded = (prims.copysign(prims.floor(prims.absolute(n) + 0.5), n) for n in parts(x / y))
    return x - from_parts(*rounded) * y


@complex_form("elementwise_pow")
def elementwise_pow(x: Tensor, y: Tensor) -> Tensor:
    return prims.apply("power", x, y)


@complex_form("pow")
def power(x: Tensor, *, y: complex) -> Tensor:
    # Paddle drops the imaginary part of the exponent.
    if y.real == 0:
        return prims.broadcast_to(prims.known(1, x.dtype), x.shape)
    if y.real in (1, 2, 3, 4):
        return math.prod([x] * int(y.real - 1), start=x)
    return prims.apply("power", x, y.real)


@complex_form("sign")
def sign(x: Tensor) -> Tensor:
    return prims.select(prims.equal(x, 0), 0, x / prims.absolute(x))


@complex_form("round")
def round_parts(x: Tensor, *, decimals: int) -> Tensor:
    real_form = definition("pd_op.round")
    assert real_form is not None
    return from_parts(*(real_form.function(each, decimals=decimals) for each in parts(x)))


@complex_form("isinf")
def isinf(x: Tensor) -> Tensor:
    return arithmetic.logical_or(*map(arithmetic.isinf, parts(x)))


@complex_form("equal")
def equal(x: Tensor, y: Tensor) -> Tensor:
    reals, imags = zip(parts(prims.convert(x, y.dtype)), parts(y), strict=True)
    return arithmetic.logical_and(arithmetic.equal(*reals), arithmetic.equal(*imags))


@complex_form("not_equal")
def not_equal(x: Tensor, y: Tensor) -> Tensor:
    return arithmetic.logical_not(equal(x, y))


def _times_i(x: Tensor) -> Tensor:
    real, imag = parts(x)
    return from_parts(-imag, real)


def _rotated(function: Unary, x: Tensor) -> Tensor:
    """`function(i x) / i`, which turns a circular function into a hyperbolic one, and back."""
    real, imag = parts(function(_times_i(x)))
    return from_parts(imag, -real)


def _root(real: Tensor, imag: Tensor) -> tuple[Tensor, Tensor]:
    return parts(prims.sqrt(from_parts(real, imag)))


# The inverse functions follow Kahan's "Branch cuts for complex elementary functions". They keep
# the sign of a zero, which says on which side of a cut a number lies.


def _asin(x: Tensor) -> Tensor:
    real, imag = parts(x)
    (a, b), (c, d) = _root(1 - real, -imag), _root(1 + real, imag)
    return from_parts(prims.atan2(real, a * c - b * d), transcendental.asinh(a * d - b * c))


def _acos(x: Tensor) -> Tensor:
    real, imag = parts(x)
    (a, b), (c, d) = _root(1 - real, -imag), _root(1 + real, imag)
    return from_parts(2 * prims.atan2(a, c), transcendental.asinh(b * c - a * d))


def _acosh(x: Tensor) -> Tensor:
    real, imag = parts(x)
    (a, b), (c, d) = _root(real - 1, imag), _root(real + 1, imag)
    return from_parts(transcendental.asinh(a * c + b * d), 2 * prims.atan2(b, c))


def _atanh(x: Tensor) -> Tensor:
    real, imag = parts(x)
    size = prims.absolute(real)
    stretch = 0.25 * prims.log1p(4 * size / ((1 - size) * (1 - size) + imag * imag))
    turn = 0.5 * prims.atan2(2 * imag, (1 - size) * (1 + size) - imag * imag)
    return from_parts(prims.copysign(stretch, real), turn)


def asin(x: Tensor) -> Tensor:
    return with_derivative(_asin, x, lambda x: 1 / prims.sqrt(1 - x * x))


def acos(x: Tensor) -> Tensor:
    return with_derivative(_acos, x, lambda x: -1 / prims.sqrt(1 - x * x))


def acosh(x: Tensor) -> Tensor:
    return with_derivative(_acosh, x, lambda x: 1 / (prims.sqrt(x - 1) * prims.sqrt(x + 1)))


def atanh(x: Tensor) -> Tensor:
    return with_derivative(_atanh, x, lambda x: 1 / (1 - x * x))


def hardswish(x: Tensor) -> Tensor:
    # Paddle orders complex numbers by their real parts first.
    shifted = x + 3
    return x * prims.select(shifted < 0, 0, prims.select(shifted > 6, 6, shifted)) / 6


def logsigmoid(x: Tensor) -> Tensor:
    # The shift keeps exp in range, and decides which branch of the logarithm Paddle gives.
    shift = prims.select(x < 0, -x, 0)
    return -shift - prims.log(prims.exp(-shift) + prims.exp(-x - shift))


_sin = partial(prims.apply, "sin")
_cos = partial(prims.apply, "cos")

_FUNCTIONS: dict[str, Unary] = {
    "abs": prims.absolute,
    "exp": prims.exp,
    "expm1": prims.expm1,
    "log": prims.log,
    "log1p": prims.log1p,
    "log2": partial(prims.apply, "log2"),
    "log10": partial(prims.apply, "log10"),
    "sqrt": prims.sqrt,
    "sin": _sin,
    "cos": _cos,
    "tan": partial(_rotated, prims.tanh),
    "sinh": partial(_rotated, _sin),
    "cosh": lambda x: _cos(_times_i(x)),
    "tanh": prims.tanh,
    "asin": asin,
    "acos": acos,
    "atan": partial(_rotated, atanh),
    "asinh": partial(_rotated, asin),
    "acosh": acosh,
    "atanh": atanh,
    "reciprocal": lambda x: 1 / x,
    "sigmoid": activation.sigmoid,
    "silu": lambda x: x / (1 + prims.exp(-x)),
    "logsigmoid": logsigmoid,
    "softsign": lambda x: x / (1 + prims.absolute(x)),
    "hardswish": hardswish,
}

# These gradient ops get the result and not the operand. This is the slope, given the result.
_SLOPES: dict[str, Unary] = {
    "exp": lambda out: out,
    "expm1": lambda out: out + 1,
    "sqrt": lambda out: 0.5 / out,
    "tanh": lambda out: 1 - out * out,
    "reciprocal": lambda out: -out * out,
    "sigmoid": lambda out: out * (1 - out),
}


def _define(name: str, function: Unary) -> None:
    @complex_form(name)
    def forward(x: Tensor) -> Tensor:
        return function(x)

    def backward(out: Tensor, out_grad: Tensor) -> Tensor:
        return out_grad * conjugate(_SLOPES[name](out))

    gradient = backward if name in _SLOPES else gradient_function(forward, f"pd_op.{name}")
    complex_form(f"{name}_grad")(gradient)


for _name, _function in _FUNCTIONS.items():
    _define(_name, _function)


@complex_form("softplus")
def softplus(x: Tensor, *, beta: float, threshold: float) -> Tensor:
    return prims.select(x * beta > threshold, x, prims.log1p(prims.exp(x * beta)) / beta)


complex_form("softplus_grad")(gradient_function(softplus, "pd_op.softplus"))
