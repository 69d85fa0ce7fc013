"""Ops that round floats, or that work on the bits of numbers."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL, FLOAT64, is_float
from paddle_mlir.ops.arithmetic import absolute, divide, isnan, logical_and, logical_or
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require, select


@op
def rint(x: Tensor) -> Tensor:
    return prims.round_even(x) if is_float(x.dtype) else x


@op_named("round")
def round_to(x: Tensor, *, decimals: int) -> Tensor:
    # Paddle leaves integers as they are, even for negative decimals.
    if decimals == 0 or not is_float(x.dtype):
        return rint(x)
    # This is infinite where it does not fit, as in Paddle.
    unit = float(f"1e{abs(decimals)}")
    return rint(x * unit) / unit if decimals > 0 else rint(x / unit) * unit


@op
def trunc(input: Tensor) -> Tensor:
    return prims.truncate(input) if is_float(input.dtype) else input


@op_named("rint_grad", "round_grad", "trunc_grad")
def step_grad(out_grad: Tensor) -> Tensor:
    return prims.zeros(out_grad.shape, out_grad.dtype)


@op(stops_gradient=True)
def trunc_divide(x: Tensor, y: Tensor) -> Tensor:
    return trunc(divide(x, y))


@op
def copysign(x: Tensor, y: Tensor) -> Tensor:
    if is_float(x.dtype):
        return prims.copysign(x, y)
    if x.dtype == BOOL or x.dtype.kind == "u":
        return prims.broadcast_to(x, prims.broadcast_shapes(x.shape, y.shape))
    return select(y < 0, -absolute(x), absolute(x))


@op(stops_gradient=True)
def nextafter(x: Tensor, y: Tensor) -> Tensor:
    """It compares bits, as kernels take a subnormal number for 0."""
    require(is_float(x.dtype) and x.dtype == y.dtype, f"it takes floats, not {x.dtype}, {y.dtype}")
    whole = np.dtype(f"i{x.dtype.itemsize}")
    lowest = np.iinfo(whole).min
    own, goal = prims.bitcast(x, whole), prims.bitcast(y, whole)
    # These integers are in the order of the floats, and both zeros are 0.
    start, end = (select(each < 0, lowest - each, each) for each in (own, goal))
    moved = select(prims.equal(start < end, own >= 0), own + 1, own - 1)
    smallest = prims.apply("bitwise_and", goal, lowest) + 1
    bits = select(prims.equal(start, end), goal, select(prims.equal(start, 0), smallest, moved))
    has_nan = logical_or(*(isnan(prims.convert(each, FLOAT64)) for each in (x, y)))
    return select(has_nan, np.nan, prims.bitcast(bits, x.dtype))


def _is_within_width(count: Tensor) -> Tensor:
    return logical_and(count >= 0, count < 8 * count.dtype.itemsize)


@op
def bitwise_left_shift(x: Tensor, y: Tensor) -> Tensor:
    return select(_is_within_width(y), prims.apply("shift_left", x, y), 0)


@op
def bitwise_right_shift(x: Tensor, y: Tensor, *, is_arithmetic: bool) -> Tensor:
    """A count that is negative or too large shifts every bit out."""
    require(x.dtype.kind in "iu", f"{x.dtype} has no bits to shift")
    if is_arithmetic and x.dtype.kind == "i":
        count = select(_is_within_width(y), y, 8 * x.dtype.itemsize - 1)
        return prims.apply("shift_right", x, count)
    unsigned = np.dtype(f"u{x.dtype.itemsize}")
    shifted = prims.apply("shift_right", prims.bitcast(x, unsigned), prims.bitcast(y, unsigned))
    return select(_is_within_width(y), prims.bitcast(shifted, x.dtype), 0)
