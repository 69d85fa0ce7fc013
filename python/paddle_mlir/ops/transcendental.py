"""Functions of floats that no primitive computes, to a few units in the last place."""

import math

from paddle_mlir import prims
from paddle_mlir.prims import Tensor

# Above this, x * x + 1 is x * x in every float.
_LARGE = 2.0**28


def _with_sign_of(x: Tensor, magnitude: Tensor) -> Tensor:
    return prims.select(x < 0, -magnitude, magnitude)


def log1p(x: Tensor) -> Tensor:
    # The quotient makes up for the rounding of the sum.
    total = 1 + x
    corrected = prims.select(x > _LARGE, prims.log(x), prims.log(total) * (x / (total - 1)))
    return prims.select(prims.equal(total, 1), x, corrected)


def expm1(x: Tensor) -> Tensor:
    half = prims.tanh(0.5 * x)
    return prims.select(prims.absolute(x) < 1, 2 * half / (1 - half), prims.exp(x) - 1)


def sinh(x: Tensor) -> Tensor:
    # In two factors, as exp overflows before sinh does.
    root = prims.exp(0.5 * prims.absolute(x))
    cosh = 0.5 * root * root + 0.5 / root / root
    return prims.tanh(x) * cosh


def asinh(x: Tensor) -> Tensor:
    size = prims.absolute(x)
    near = log1p(size + x * x / (1 + prims.sqrt(1 + x * x)))
    return _with_sign_of(x, prims.select(size > _LARGE, prims.log(size) + math.log(2), near))


def acosh(x: Tensor) -> Tensor:
    near = log1p(x - 1 + prims.sqrt(x - 1) * prims.sqrt(x + 1))
    return prims.select(x > _LARGE, prims.log(x) + math.log(2), near)


def atanh(x: Tensor) -> Tensor:
    size = prims.absolute(x)
    return _with_sign_of(x, 0.5 * log1p(2 * size / (1 - size)))


def tan(x: Tensor) -> Tensor:
    return prims.apply("sin", x) / prims.apply("cos", x)


def _angle(rise: Tensor, run: Tensor) -> Tensor:
    """Of a vector whose run is not negative. Each step cubes the error, which starts at 0.07."""
    angle = math.pi / 2 * rise / (prims.absolute(rise) + run)
    for _ in range(3):
        sin, cos = prims.apply("sin", angle), prims.apply("cos", angle)
        angle = angle + (rise * cos - run * sin) / (run * cos + rise * sin)
    return angle


def atan(x: Tensor) -> Tensor:
    return _angle(prims.clamp(x, -1, 1), 1 / prims.maximum(prims.absolute(x), 1))


def asin(x: Tensor) -> Tensor:
    return _angle(x, prims.sqrt((1 - x) * (1 + x)))


def acos(x: Tensor) -> Tensor:
    return 2 * _angle(prims.sqrt(1 - x), prims.sqrt(1 + x))
