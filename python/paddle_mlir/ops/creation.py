"""Ops that make tensors from attributes and sizes."""

import math

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, DType, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, checked_shape, defined, numbers
from paddle_mlir.ops.arithmetic import as_scalar
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


@op
def full(*, shape: Ints, value: float, dtype: DType | None) -> Tensor:
    return prims.broadcast_to(prims.known(value, defined(dtype)), checked_shape(shape))


@op
def full_(output: Tensor, *, shape: Ints, value: float, dtype: DType | None) -> Tensor:
    return full(shape=shape, value=value, dtype=dtype)


@op(defaults={"dtype": "int64"})
def full_int_array(*, value: Ints, dtype: DType | None) -> Tensor:
    return prims.known(value, defined(dtype))


@op(stops_gradient=True)
def full_like(x: Tensor, value: Tensor, *, dtype: DType | None) -> Tensor:
    return prims.broadcast_to(as_scalar(value, x.dtype if dtype is None else dtype), x.shape)


@op
def full_with_tensor(value: Tensor, shape: Shape, *, dtype: DType | None) -> Tensor:
    return prims.broadcast_to(as_scalar(value, defined(dtype)), checked_shape(shape))


@op
def fill(x: Tensor, value: Tensor) -> Tensor:
    return full_like(x, value, dtype=None)


@op
def fill_grad(out_grad: Tensor, value: Tensor) -> Tensor:
    return prims.zeros(out_grad.shape, out_grad.dtype)


@op
def empty(shape: Shape, *, dtype: DType | None) -> Tensor:
    return prims.zeros(checked_shape(shape), defined(dtype))


@op(stops_gradient=True)
def empty_like(x: Tensor, *, dtype: DType | None) -> Tensor:
    return prims.zeros(x.shape, x.dtype if dtype is None else dtype)


def with_batch_size(shape: Ints, input: Tensor, input_dim_idx: int, output_dim_idx: int) -> Shape:
    has_axes = 0 <= input_dim_idx < input.rank and 0 <= output_dim_idx < len(shape)
    require(has_axes, "input_dim_idx or output_dim_idx is out of range")
    return checked_shape(replace(shape, output_dim_idx, input.shape[input_dim_idx]))


@op(stops_gradient=True)
def full_batch_size_like(
    input: Tensor,
    *,
    shape: Ints,
    dtype: DType | None,
    value: float,
    input_dim_idx: int,
    output_dim_idx: int,
) -> Tensor:
    sizes = with_batch_size(shape, input, input_dim_idx, output_dim_idx)
    return prims.broadcast_to(prims.known(value, defined(dtype)), sizes)


@op
def eye(num_rows: Shape, num_columns: Shape, *, dtype: DType | None) -> Tensor:
    require(len(num_rows) == len(num_columns) == 1, "each size must be one number")
    shape = checked_shape(num_rows + (num_rows if num_columns == (-1,) else num_columns))
    row, column = dims.indices(shape)
    return prims.convert(prims.equal(prims.iota(shape, row - column), 0), defined(dtype))


@op
def one_hot(x: Tensor, num_classes: Shape) -> Tensor:
    require(len(num_classes) == 1, "the number of classes must be one number")
    (count,) = num_classes
    require(Condition(count, ">=", 1), "there must be at least one class")
    message = f"a class is not from 0 to {count - 1 if isinstance(count, int) else 'the last'}"
    labels = prims.check(x, prims.minimum(x >= 0, x < count), message)
    classes = prims.iota(num_classes, dims.indices(num_classes)[0], x.dtype)
    return prims.convert(prims.equal(prims.reshape(labels, (*x.shape, 1)), classes), FLOAT32)


def _evenly_spaced(start: Tensor, stop: Tensor, number: Shape, dtype: DType) -> Tensor:
    """In float64, between bounds that are first converted to `dtype`."""
    require(len(number) == 1, "the count must be one number")
    (count,), (position,) = checked_shape(number), dims.indices(number)
    first, last = (prims.convert(as_scalar(each, dtype), FLOAT64) for each in (start, stop))
    step, at = (last - first) / dims.maximum(count - 1, 1), prims.iota(number, position, FLOAT64)
    # The second half counts back from the end, which is therefore exact.
    is_early = at < dims.maximum(count // 2, 1)
    return prims.select(is_early, first + step * at, last - step * (-at + (count - 1)))


@op
def linspace(start: Tensor, stop: Tensor, number: Shape, *, dtype: DType | None) -> Tensor:
    return prims.convert(_evenly_spaced(start, stop, number, defined(dtype)), defined(dtype))


@op(size_operands=("num",))
def logspace(
    start: Tensor, stop: Tensor, num: Shape, base: Tensor, *, dtype: DType | None
) -> Tensor:
    dtype = defined(dtype)
    exponents = _evenly_spaced(start, stop, num, dtype)
    powers = prims.apply("power", prims.convert(as_scalar(base, dtype), FLOAT64), exponents)
    return prims.convert(powers, dtype)


@op
def assign_value(*, shape: Ints, dtype: DType | None, values: tuple[float, ...]) -> Tensor:
    fills = math.prod(shape) == len(values) and checked_shape(shape) == shape
    require(fills, f"{len(values)} values do not fill the shape {list(shape)}")
    return prims.known(np.reshape(values, shape), defined(dtype))


@op
def assign_value_(
    output: Tensor, *, shape: Ints, dtype: DType | None, values: tuple[float, ...]
) -> Tensor:
    return assign_value(shape=shape, dtype=dtype, values=values)


def _range_length(bounds: list[Tensor], dtype: DType) -> Dim | None:
    if any(each.known is None for each in bounds):
        return None
    first, last, stride = numbers(bounds)
    require(stride != 0, "the step must not be 0")
    if isinstance(stride, int) and not any(isinstance(x, float) for x in (first, last)):
        return -((first - last) // stride)
    if any(isinstance(each, dims.Expr) for each in (first, last, stride)):
        return None
    (steps,) = numbers(_steps_between(bounds, dtype))
    require(math.isfinite(steps), "the range must be finite")
    return math.ceil(float(steps))


def _steps_between(bounds: list[Tensor], dtype: DType) -> Tensor:
    """Rounding in the range's own dtype decides whether a last step fits, as in Paddle."""
    own = FLOAT64 if dtype == FLOAT64 else FLOAT32
    first, last, stride = (prims.convert(each, own) for each in bounds)
    return (last - first) / stride


def _range_of_data(bounds: list[Tensor], dtype: DType) -> Tensor:
    wide = FLOAT64 if any(is_float(each.dtype) for each in bounds) else INT64
    first, last, stride = (prims.convert(each, wide) for each in bounds)
    stride = prims.check(stride, prims.convert(stride, BOOL), "the step must not be 0")
    if wide == INT64:
        count = -prims.apply("floor_divide", first - last, stride)
    else:
        count = -prims.floor(-_steps_between([first, last, stride], dtype))
    shape = prims.read_sizes(prims.maximum(count, 0), "the range must be finite")
    return prims.convert(prims.iota(shape, dims.indices(shape)[0], wide) * stride + first, dtype)


@op
def arange(start: Tensor, end: Tensor, step: Tensor, *, dtype: DType | None) -> Tensor:
    dtype = defined(dtype)
    # Integers stay as they are, so that sizes stay symbolic.
    bounds = [as_scalar(x, dtype if is_float(x.dtype) else x.dtype) for x in (start, end, step)]
    if (count := _range_length(bounds, dtype)) is None:
        return _range_of_data(bounds, dtype)
    first, _, stride = numbers(bounds)
    shape = (dims.maximum(count, 0),)
    wide = FLOAT64 if any(isinstance(each, float) for each in (first, stride)) else INT64
    steps = prims.iota(shape, dims.indices(shape)[0], wide)
    return prims.convert(steps * stride + first, dtype)


@op
def range_v2(start: Tensor, end: Tensor, step: Tensor, *, dtype: DType | None) -> Tensor:
    """Unlike `arange`, it includes the end."""
    dtype = defined(dtype)
    first, last, stride = (prims.widened(as_scalar(each, dtype)) for each in (start, end, step))
    stride = prims.check(stride, prims.convert(stride, BOOL), "the step must not be 0")
    if is_float(dtype):
        count = prims.floor((last - first) / stride + 1)
    else:
        count = prims.apply("floor_divide", last - first, stride) + 1
    shape = prims.read_sizes(count, "the steps must lead to a finite end")
    wide = FLOAT64 if is_float(dtype) else INT64
    steps = prims.iota(shape, dims.indices(shape)[0], wide)
    return prims.convert(steps * prims.convert(stride, wide) + prims.convert(first, wide), dtype)


@op
def shape64(input: Tensor) -> Tensor:
    return prims.known(np.array(input.shape, object), INT64)


@op_named("shape")
def shape32(input: Tensor) -> Tensor:
    return prims.convert(shape64(input), INT32)


@op
def numel(x: Tensor) -> Tensor:
    return prims.known(np.array(x.type.size, object), INT64)


@op(pure_form="assign", passes_gradient=True)
def assign_out_(x: Tensor, output: Tensor) -> Tensor:
    return x


@op(passes_gradient=True)
def increment(x: Tensor, *, value: float) -> Tensor:
    return x + value


# `share_data` is Paddle's `detach`.
@op_named("share_data", shares_memory=True, stops_gradient=True)
@op_named("memcpy", passes_gradient=True)
@op(has_constant_derivative=True)
def assign(x: Tensor) -> Tensor:
    return x
