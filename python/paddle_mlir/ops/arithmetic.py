"""Arithmetic, comparison and logic, element by element."""

import math

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import BOOL, FLOAT32, FLOAT64, DType, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import defined
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.ops.sparse_tensors import SelectedRows, joined
from paddle_mlir.prims import Tensor


def as_scalar(value: Tensor, dtype: DType) -> Tensor:
    """A mutable attribute that holds one number, of any shape and dtype."""
    return prims.convert(prims.reshape(value, ()), dtype)


def first_element(x: Tensor) -> Tensor:
    """Paddle reads one number from such an operand, whatever its shape."""
    prims.require(Condition(x.type.size, ">=", 1), f"{x.type} holds no number")
    return prims.reshape(prims.take_range(prims.reshape(x, (x.type.size,)), 0, 0, 1), ())


@op
def add(x: Tensor, y: Tensor) -> Tensor:
    return logical_or(x, y) if x.dtype == y.dtype == BOOL else x + y


@op
def add_n(inputs: list[Tensor | SelectedRows]) -> Tensor | SelectedRows:
    dense = [x for x in inputs if isinstance(x, Tensor)]
    sparse = [x for x in inputs if isinstance(x, SelectedRows)]
    if not dense:
        return joined(sparse)
    total = sum(dense[1:], dense[0])
    for x in sparse:
        prims.unify(total.shape, x.shape, f"cannot add {x.type} to {total.type}")
        total = prims.scatter("add", total, x.rows, x.values, 0)
    return total


@op
def subtract(x: Tensor, y: Tensor) -> Tensor:
    return x - y


@op
def multiply(x: Tensor, y: Tensor) -> Tensor:
    return logical_and(x, y) if x.dtype == y.dtype == BOOL else x * y


def _floor_quotient(x: Tensor, y: Tensor) -> Tensor:
    message = "integer division by zero"
    if y.known is not None and y.known.dtype == object:
        for size in y.known.flat:
            prims.require(Condition(size, ">=", 1), f"{message}, or by a negative size")
    else:
        y = prims.check(y, logical_not(prims.equal(y, 0)), message)
    return prims.apply("floor_divide", x, y)


@op
def divide(x: Tensor, y: Tensor) -> Tensor:
    if is_float(x.dtype):
        return x / y
    if x.dtype == y.dtype == BOOL:
        return logical_and(x, prims.check(y, y, "integer division by zero"))
    # Integers truncate.
    quotient = _floor_quotient(x, y)
    return quotient + prims.convert(logical_and(quotient < 0, x - quotient * y), x.dtype)


def _has_other_sign(rest: Tensor, y: Tensor) -> Tensor:
    return logical_and(rest, not_equal(rest < 0, y < 0))


@op(stops_gradient=True)
def floor_divide(x: Tensor, y: Tensor) -> Tensor:
    if not is_float(x.dtype):
        return _floor_quotient(x, y)
    # As in Python: x / y alone may round up to a whole number.
    rest = prims.apply("fmod", x, y)
    exact = prims.floor((x - rest) / y + 0.5) - prims.convert(_has_other_sign(rest, y), x.dtype)
    # A quotient of 0 has the sign of x / y.
    signed = prims.select(prims.equal(exact, 0), x / y * 0, exact)
    return prims.select(prims.equal(y, 0), x / y, signed)


@op
def remainder(x: Tensor, y: Tensor) -> Tensor:
    if not is_float(x.dtype):
        return x - _floor_quotient(x, y) * y
    rest = prims.apply("fmod", x, y)
    return prims.select(_has_other_sign(rest, y), rest + y, rest)


@op
def reciprocal(x: Tensor) -> Tensor:
    return 1 / x


@op
def reciprocal_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return -out_grad * out * out


@op
def elementwise_pow(x: Tensor, y: Tensor) -> Tensor:
    if is_float(x.dtype):
        return prims.apply("power", x, y)
    exact = prims.apply("power", *(prims.convert(z, FLOAT64) for z in (x, y)))
    # Paddle takes 0 to a negative power to be 0.
    return prims.select(logical_and(prims.equal(x, 0), y < 0), 0, prims.convert(exact, x.dtype))


@op
def lerp(x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return x + weight * (y - x)


@op
def maximum(x: Tensor, y: Tensor) -> Tensor:
    return prims.maximum(x, y)


@op
def minimum(x: Tensor, y: Tensor) -> Tensor:
    return prims.minimum(x, y)


@op(has_constant_derivative=True, for_selected_rows="scale_sr")
def scale(x: Tensor, scale: Tensor, *, bias: float, bias_after_scale: bool) -> Tensor:
    def shift(value: Tensor) -> Tensor:
        # Even a bias of 0 changes a float: it turns -0 into 0, which a division by it shows.
        return add(value, prims.known(bias, x.dtype)) if bias or is_float(x.dtype) else value

    factor = as_scalar(scale, x.dtype)
    return shift(multiply(x, factor)) if bias_after_scale else multiply(shift(x), factor)


@op
def clip(x: Tensor, min: Tensor, max: Tensor) -> Tensor:
    return prims.clamp(x, as_scalar(min, x.dtype), as_scalar(max, x.dtype))


@op
def clip_grad(x: Tensor, out_grad: Tensor, min: Tensor, max: Tensor) -> Tensor:
    # Paddle passes all of the gradient at a bound, where the derivative of a maximum gives half.
    is_inside = logical_and(x >= as_scalar(min, x.dtype), x <= as_scalar(max, x.dtype))
    return prims.select(is_inside, out_grad, 0)


@op_named("pow")
def power(x: Tensor, *, y: float) -> Tensor:
    exponent = y if is_float(x.dtype) else math.trunc(y)
    if exponent in (1, 2, 3, 4):
        return math.prod([x] * int(exponent - 1), start=x)
    wide = x if is_float(x.dtype) else prims.convert(x, FLOAT64)
    return prims.convert(prims.apply("power", wide, exponent), x.dtype)


@op
def sign(x: Tensor) -> Tensor:
    unit = prims.convert(x > 0, x.dtype) - prims.convert(x < 0, x.dtype)
    # NaN, which alone differs from itself, stays NaN.
    return prims.select(prims.equal(x, x), unit, x) if is_float(x.dtype) else unit


@op_named("abs")
def absolute(x: Tensor) -> Tensor:
    return prims.absolute(x) if is_float(x.dtype) or x.dtype.kind == "c" else prims.maximum(x, -x)


@op
def square(x: Tensor) -> Tensor:
    return x * x


@op
def sqrt(x: Tensor) -> Tensor:
    return prims.sqrt(x)


@op
def sqrt_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return 0.5 * out_grad / out


@op
def rsqrt(x: Tensor) -> Tensor:
    return 1 / prims.sqrt(x)


@op
def rsqrt_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return -0.5 * out_grad * out * out * out


def as_float(x: Tensor) -> Tensor:
    """A function of floats takes integers as float32."""
    return x if is_float(x.dtype) else prims.convert(x, FLOAT32)


@op
def exp(x: Tensor) -> Tensor:
    return prims.exp(as_float(x))


@op
def exp_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * out


@op
def log(x: Tensor) -> Tensor:
    return prims.log(as_float(x))


@op
def sin(x: Tensor) -> Tensor:
    return prims.apply("sin", x)


@op
def cos(x: Tensor) -> Tensor:
    return prims.apply("cos", x)


@op
def erf(x: Tensor) -> Tensor:
    return prims.erf(x)


@op(has_constant_derivative=True)
def floor(x: Tensor) -> Tensor:
    return prims.floor(x) if is_float(x.dtype) else x


@op(has_constant_derivative=True)
def ceil(x: Tensor) -> Tensor:
    return -floor(-x)


@op
def isnan(x: Tensor) -> Tensor:
    return logical_not(prims.equal(x, x))


@op
def isinf(x: Tensor) -> Tensor:
    return prims.equal(prims.absolute(x), math.inf) if is_float(x.dtype) else x < x


@op
def isfinite(x: Tensor) -> Tensor:
    return prims.equal(x - x, 0)


@op
def cast(x: Tensor, *, dtype: DType | None) -> Tensor:
    return prims.convert(x, defined(dtype))


@op
def cast_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return prims.convert(out_grad, x.dtype)


@op
def equal(x: Tensor, y: Tensor) -> Tensor:
    if not is_float(x.dtype):
        return prims.equal(x, y)
    # Paddle takes floats that are this close for equal. Two infinities have no difference.
    return logical_or(prims.equal(x, y), prims.absolute(x - y) < 1e-15)


@op
def not_equal(x: Tensor, y: Tensor) -> Tensor:
    return logical_not(equal(x, y))


@op
def less_than(x: Tensor, y: Tensor) -> Tensor:
    return x < y


@op
def less_equal(x: Tensor, y: Tensor) -> Tensor:
    return x <= y


@op
def greater_than(x: Tensor, y: Tensor) -> Tensor:
    return x > y


@op
def greater_equal(x: Tensor, y: Tensor) -> Tensor:
    return x >= y


@op
def logical_not(x: Tensor) -> Tensor:
    return prims.equal(x, 0)


@op
def logical_and(x: Tensor, y: Tensor) -> Tensor:
    return prims.minimum(prims.convert(x, BOOL), prims.convert(y, BOOL))


@op
def logical_or(x: Tensor, y: Tensor) -> Tensor:
    return prims.maximum(prims.convert(x, BOOL), prims.convert(y, BOOL))


@op
def logical_xor(x: Tensor, y: Tensor) -> Tensor:
    return not_equal(prims.convert(x, BOOL), prims.convert(y, BOOL))


@op
def bitwise_and(x: Tensor, y: Tensor) -> Tensor:
    return prims.apply("bitwise_and", x, y)


@op
def bitwise_or(x: Tensor, y: Tensor) -> Tensor:
    return prims.apply("bitwise_or", x, y)


@op
def bitwise_xor(x: Tensor, y: Tensor) -> Tensor:
    return prims.apply("bitwise_xor", x, y)


@op
def bitwise_not(x: Tensor) -> Tensor:
    prims.require(not is_float(x.dtype), f"{x.dtype} has no bits to invert")
    return logical_not(x) if x.dtype == BOOL else -x - 1


@op
def masked_fill(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    return prims.select(mask, as_scalar(value, x.dtype) if value.type.size == 1 else value, x)


@op
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return prims.select(condition, x, y)


def past_diagonal(x: Tensor) -> Tensor:
    prims.require(x.rank >= 2, f"{x.type} is not a matrix")
    row, column = dims.indices(x.shape[-2:])
    return prims.iota(x.shape[-2:], column - row)


@op(has_constant_derivative=True)
def triu(x: Tensor, *, diagonal: int) -> Tensor:
    return prims.select(past_diagonal(x) >= diagonal, x, 0)


@op(has_constant_derivative=True)
def tril(x: Tensor, *, diagonal: int) -> Tensor:
    return prims.select(past_diagonal(x) <= diagonal, x, 0)
