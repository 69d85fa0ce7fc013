"""The inverse error function, and the modified Bessel functions of the first kind."""

import math

from paddle_mlir import prims
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.series import as_float64, polynomial
from paddle_mlir.prims import Tensor, select

_HALF_ROOT_OF_PI = math.sqrt(math.pi) / 2
# With this constant, Winitzki's formula is within 0.2% of the inverse error function.
_WINITZKI = 0.147

# The power series serves below this, and the asymptotic one above. Each needs so many terms there.
_FAR, _NEAR_TERMS, _FAR_TERMS = 20, 35, 24


@op
def erfinv(x: Tensor) -> Tensor:
    wide = as_float64(x)
    size = prims.absolute(wide)
    logarithm = prims.log((1 - size) * (1 + size))
    middle = 2 / (math.pi * _WINITZKI) + 0.5 * logarithm
    y = prims.sqrt(prims.maximum(prims.sqrt(middle * middle - logarithm / _WINITZKI) - middle, 0))
    y = select(size < 0.01, size * _HALF_ROOT_OF_PI, y)
    # Each step of Halley's method cubes the error.
    for _ in range(3):
        excess = select(size < 0.5, prims.erf(y) - size, (1 - size) - prims.apply("erfc", y))
        step = excess * _HALF_ROOT_OF_PI * prims.exp(y * y)
        y = y - step / (1 + y * step)
    # As in Paddle, the result is infinite outside the domain too.
    return prims.convert(prims.copysign(select(size >= 1, math.inf, y), wide), x.dtype)


@op
def erfinv_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * _HALF_ROOT_OF_PI * prims.exp(out * out)


def _bessel(x: Tensor, order: int, is_scaled: bool) -> Tensor:
    """I_order(x) for the order 0 or 1. Scaled, it is divided by exp(|x|)."""
    wide = as_float64(x)
    size = prims.absolute(wide)
    series = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(_NEAR_TERMS)]
    near = polynomial(0.25 * size * size, series)
    if order == 1:
        near = near * (0.5 * size)
    asymptotic = [1 / math.sqrt(math.tau)]
    for k in range(1, _FAR_TERMS):
        asymptotic.append(asymptotic[-1] * ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k))
    far = polynomial(1 / size, asymptotic) / prims.sqrt(size)
    if is_scaled:
        near = near * prims.exp(-size)
    else:
        # In two factors, as exp overflows before the result does.
        root = prims.exp(0.5 * size)
        far = select(prims.equal(size, math.inf), size, far * root * root)
    result = select(size < _FAR, near, far)
    return prims.convert(prims.copysign(result, wide) if order == 1 else result, x.dtype)


@op
def i0(x: Tensor) -> Tensor:
    return _bessel(x, order=0, is_scaled=False)


@op
def i0e(x: Tensor) -> Tensor:
    return _bessel(x, order=0, is_scaled=True)


@op
def i1(x: Tensor) -> Tensor:
    return _bessel(x, order=1, is_scaled=False)


@op
def i1e(x: Tensor) -> Tensor:
    return _bessel(x, order=1, is_scaled=True)


def _times_sign(value: Tensor, x: Tensor) -> Tensor:
    return select(x > 0, value, select(x < 0, -value, 0))


@op
def i0_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * i1(x)


@op
def i0e_grad(x: Tensor, out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * (i1e(x) - _times_sign(out, x))


@op
def i1_grad(x: Tensor, out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * select(prims.equal(x, 0), 0.5, i0(x) - out / x)


@op
def i1e_grad(x: Tensor, out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * select(prims.equal(x, 0), 0.5, i0e(x) - _times_sign(out, x) - out / x)
