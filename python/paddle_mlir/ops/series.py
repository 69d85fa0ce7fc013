"""What the special functions share: they sum series in float64, and round the result once."""

from collections.abc import Sequence

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT64, is_float
from paddle_mlir.prims import Tensor, require


def as_float64(x: Tensor) -> Tensor:
    require(is_float(x.dtype), f"it takes real floats, not {x.dtype}")
    return prims.convert(x, FLOAT64)


def polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """The constant term comes first."""
    total = prims.known(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient if coefficient else total * x
    return total
