"""Ops that make tensors from attributes and sizes."""

import math

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import FLOAT64, INT32, INT64, DType
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.arguments import Ints, checked_shape, defined, numbers
from paddle_mlir.ops.arithmetic import as_scalar
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require


@op
def full(*, shape: Ints, value: float, dtype: DType | None) -> Tensor:
    return prims.broadcast_to(prims.known(value, defined(dtype)), checked_shape(shape))


@op
def full_(output: Tensor, *, shape: Ints, value: float, dtype: DType | None) -> Tensor:
    return full(shape=shape, value=value, dtype=dtype)


@op
def full_int_array(*, value: Ints, dtype: DType | None) -> Tensor:
    return prims.known(value, defined(dtype))


@op
def full_like(x: Tensor, value: Tensor, *, dtype: DType | None) -> Tensor:
    return prims.broadcast_to(as_scalar(value, x.dtype if dtype is None else dtype), x.shape)


@op
def full_with_tensor(value: Tensor, shape: Shape, *, dtype: DType | None) -> Tensor:
    return prims.broadcast_to(as_scalar(value, defined(dtype)), checked_shape(shape))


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


@op
def arange(start: Tensor, end: Tensor, step: Tensor, *, dtype: DType | None) -> Tensor:
    first, last, stride = numbers([prims.reshape(each, ()) for each in (start, end, step)])
    require(stride != 0, "the step must not be 0")
    if not any(isinstance(each, dims.Expr) for each in (first, last, stride)):
        require(math.isfinite((last - first) / stride), "the range must be finite")
        count = math.ceil((last - first) / stride)
    elif isinstance(stride, int) and not any(isinstance(each, float) for each in (first, last)):
        count = -((first - last) // stride)
    else:
        raise UnsupportedError("a dynamic range needs integer bounds and a constant step")
    shape = (dims.maximum(count, 0),)
    wide = FLOAT64 if any(isinstance(each, float) for each in (first, stride)) else INT64
    steps = prims.iota(shape, dims.indices(shape)[0], wide)
    return prims.convert(steps * stride + first, defined(dtype))


@op
def shape64(input: Tensor) -> Tensor:
    return prims.known(np.array(input.shape, object), INT64)


@op_named("shape")
def shape32(input: Tensor) -> Tensor:
    return prims.convert(shape64(input), INT32)


@op
def assign(x: Tensor) -> Tensor:
    return x
