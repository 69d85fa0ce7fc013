"""Logarithms, and the circular and hyperbolic functions, to a few units in the last place."""

import math

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT64, is_float
from paddle_mlir.ops.arithmetic import as_float, cos, sin
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor

# Above this, x * x + 1 is x * x in every float.
_LARGE = 2.0**28


@op
def log2(x: Tensor) -> Tensor:
    return prims.apply("log2", as_float(x))


@op
def log10(x: Tensor) -> Tensor:
    return prims.apply("log10", as_float(x))


@op
def log1p(x: Tensor) -> Tensor:
    return prims.log1p(as_float(x))


@op
def expm1(x: Tensor) -> Tensor:
    return prims.expm1(as_float(x))


@op
def expm1_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * (out + 1)


@op
def tan(x: Tensor) -> Tensor:
    return sin(x) / cos(x)


def _other_leg(x: Tensor) -> Tensor:
    """sqrt(1 - x * x), without cancellation near 1."""
    return prims.sqrt((1 - x) * (1 + x))


@op
def asin(x: Tensor) -> Tensor:
    return prims.atan2(x, _other_leg(x))


@op
def asin_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad / _other_leg(x)


@op
def acos(x: Tensor) -> Tensor:
    return prims.atan2(_other_leg(x), x)


@op
def acos_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return -out_grad / _other_leg(x)


@op
def atan(x: Tensor) -> Tensor:
    return prims.atan2(x, 1)


@op
def atan2(x: Tensor, y: Tensor) -> Tensor:
    # For integers, Paddle computes in float32 and gives float64.
    angle = prims.atan2(as_float(x), as_float(y))
    return angle if is_float(x.dtype) else prims.convert(angle, FLOAT64)


@op
def cosh(x: Tensor) -> Tensor:
    # In two factors, as exp overflows before cosh does.
    root = prims.exp(0.5 * prims.absolute(x))
    return 0.5 * root * root + 0.5 / root / root


@op
def cosh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * sinh(x)


@op
def sinh(x: Tensor) -> Tensor:
    return prims.tanh(x) * cosh(x)


@op
def sinh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * cosh(x)


@op
def asinh(x: Tensor) -> Tensor:
    size = prims.absolute(x)
    near = prims.log1p(size + x * x / (1 + prims.sqrt(1 + x * x)))
    return prims.copysign(prims.select(size > _LARGE, prims.log(size) + math.log(2), near), x)


@op
def asinh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad / prims.sqrt(x * x + 1)


@op
def acosh(x: Tensor) -> Tensor:
    near = prims.log1p(x - 1 + prims.sqrt(x - 1) * prims.sqrt(x + 1))
    return prims.select(x > _LARGE, prims.log(x) + math.log(2), near)


@op
def acosh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad / prims.sqrt((x - 1) * (x + 1))


@op
def atanh(x: Tensor) -> Tensor:
    size = prims.absolute(x)
    return prims.copysign(0.5 * prims.log1p(2 * size / (1 - size)), x)


@op
def atanh_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad / ((1 - x) * (1 + x))
