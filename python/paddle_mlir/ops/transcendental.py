"""Functions of floats that no primitive computes, to a few units in the last place."""

import math

from paddle_mlir import prims
from paddle_mlir.prims import Tensor

# Above this, x * x + 1 is x * x in every float.
_LARGE = 2.0**28


def log1p(x: Tensor) -> Tensor:
    return prims.log1p(x)


def expm1(x: Tensor) -> Tensor:
    return prims.expm1(x)


def cosh(x: Tensor) -> Tensor:
    # In two factors, as exp overflows before cosh does.
    root = prims.exp(0.5 * prims.absolute(x))
    return 0.5 * root * root + 0.5 / root / root


def sinh(x: Tensor) -> Tensor:
    return prims.tanh(x) * cosh(x)


def asinh(x: Tensor) -> Tensor:
    size = prims.absolute(x)
    near = log1p(size + x * x / (1 + prims.sqrt(1 + x * x)))
    return prims.copysign(prims.select(size > _LARGE, prims.log(size) + math.log(2), near), x)


def acosh(x: Tensor) -> Tensor:
    near = log1p(x - 1 + prims.sqrt(x - 1) * prims.sqrt(x + 1))
    return prims.select(x > _LARGE, prims.log(x) + math.log(2), near)


def atanh(x: Tensor) -> Tensor:
    size = prims.absolute(x)
    return prims.copysign(0.5 * log1p(2 * size / (1 - size)), x)


def tan(x: Tensor) -> Tensor:
    return prims.apply("sin", x) / prims.apply("cos", x)


def atan(x: Tensor) -> Tensor:
    return prims.atan2(x, 1)


def asin(x: Tensor) -> Tensor:
    return prims.atan2(x, prims.sqrt((1 - x) * (1 + x)))


def acos(x: Tensor) -> Tensor:
    return 2 * prims.atan2(prims.sqrt(1 - x), prims.sqrt(1 + x))
