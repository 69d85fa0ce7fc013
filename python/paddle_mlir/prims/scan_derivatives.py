"""The derivative of a scan: each element's gradient is a scan of those after it."""

import math

from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.prims.elementwise import convert, equal, exp, log, minimum, select
from paddle_mlir.prims.movement import take_range
from paddle_mlir.prims.reduction import LOG_SUM, Scan, scan
from paddle_mlir.prims.tracing import Tensor


def scan_derivative(primitive: Scan, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
    if primitive.combiner == "add":
        return _scan_from_end("add", grad, primitive.axis)
    if primitive.combiner == "multiply":
        return _of_products(grad, out, x, primitive.axis)
    if primitive.combiner == LOG_SUM:
        return _of_log_sums(grad, out, x, primitive.axis) - _of_log_sums(
            -grad, out, x, primitive.axis
        )
    raise UnsupportedError(f"{primitive} has no derivative")


def flipped(x: Tensor, axis: int) -> Tensor:
    return take_range(x, axis, x.shape[axis] - 1, x.shape[axis], step=-1)


def _scan_from_end(combiner: str, x: Tensor, axis: int) -> Tensor:
    return flipped(scan(combiner, flipped(x, axis), axis), axis)


def _of_products(grad: Tensor, out: Tensor, x: Tensor, axis: int) -> Tensor:
    """Dividing a product by a factor gives the other factors, unless that one is 0."""
    is_zero = equal(x, 0)
    is_first_zero = minimum(is_zero, equal(scan("add", convert(is_zero, INT64), axis), 1))
    without_it = scan("multiply", select(is_first_zero, 1, x), axis)
    at_first_zero = _scan_from_end("add", grad * without_it, axis)
    elsewhere = _scan_from_end("add", grad * out, axis) / select(is_zero, 1, x)
    return select(is_first_zero, at_first_zero, elsewhere)


def _of_log_sums(grad: Tensor, out: Tensor, x: Tensor, axis: int) -> Tensor:
    """What the positive gradients contribute. Summing their logarithms cannot overflow."""
    terms = select(grad <= 0, -math.inf, log(grad) - out)
    return exp(_scan_from_end(LOG_SUM, terms, axis) + x)
