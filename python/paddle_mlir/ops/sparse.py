"""COO and CSR tensors. Paddle names an op for each format, and one function defines both."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT32, INT64, DType, is_float
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops import activation, arithmetic, transcendental
from paddle_mlir.ops.arguments import Ints, checked_shape, normalize_axis
from paddle_mlir.ops.indexing import with_axes_merged
from paddle_mlir.ops.normalization import softmax
from paddle_mlir.ops.registry import Function, op, op_named
from paddle_mlir.ops.selection import nonzero
from paddle_mlir.ops.sparse_tensors import (
    Coo,
    Csr,
    Sparse,
    coordinates_in,
    distinct,
    joined,
    ranks,
    totals,
    zeros,
)
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import pick


def _in_both(pattern: str) -> Callable[[Function], Function]:
    return op_named(pattern.replace("*", "coo"), pattern.replace("*", "csr"))


def _require_scalars(x: Sparse) -> None:
    require(x.depth == len(x.shape), f"each of the axes of {x.type} must be sparse")


# Creation and conversion.


@op
def sparse_coo_tensor_sp(values: Tensor, indices: Tensor, *, shape: Ints) -> Coo:
    require(indices.rank == 2, f"the indices must be a matrix, not {indices.type}")
    depth, count = indices.shape
    if not isinstance(depth, int):
        raise UnsupportedError(f"the first size of the indices, {indices.type}, must be fixed")
    message = f"{indices.type} and {values.type} do not make a tensor of the shape {list(shape)}"
    require(0 < depth <= len(checked_shape(shape)), message)
    prims.unify(values.shape, wanted := (count, *shape[depth:]), message)
    coordinates = coordinates_in(indices, shape)
    return Coo(shape, coordinates, prims.reshape(values, wanted), False, indices.dtype)


@op
def dense_to_coo_sp(x: Tensor, *, sparse_dim: int) -> Coo:
    require(0 < sparse_dim <= x.rank, f"sparse_dim is {sparse_dim}; use 1 to {x.rank}")
    is_kept = prims.reduce("maximum", prims.convert(x, BOOL), range(sparse_dim, x.rank))
    indices = prims.transpose(nonzero(prims.reshape(is_kept, x.shape[:sparse_dim])), (1, 0))
    values = zeros((indices.shape[1], *x.shape[sparse_dim:]), x.dtype)
    return _mask_as(x, Coo(x.shape, coordinates_in(indices, x.shape), values, True))


@op
def dense_to_csr_sp(x: Tensor) -> Csr:
    return coo_to_csr_sp(dense_to_coo_sp(x, sparse_dim=x.rank))


@op
def coo_to_csr_sp(x: Coo) -> Csr:
    require(len(x.shape) in (2, 3), f"a CSR tensor has 2 or 3 axes, unlike {x.type}")
    _require_scalars(x)
    return Csr(**vars(x.coalesced()))


@op
def csr_to_coo_sp(x: Csr) -> Coo:
    return Coo(**vars(x))


@_in_both("*_to_dense_sp")
def _to_dense(x: Sparse) -> Tensor:
    # As in Paddle, the last entry of a place stays.
    start = with_axes_merged(zeros(x.shape, x.values.dtype), x.depth)
    return prims.reshape(prims.scatter("replace", start, x.offsets(), x.values, 0), x.shape)


@op
def coalesce_sp(x: Coo) -> Coo:
    return x.coalesced()


@op
def indices_sp(x: Coo) -> Tensor:
    return prims.convert(x.indices, x.index_dtype)


@_in_both("values_*_sp")
def _values(x: Sparse) -> Tensor:
    return x.values


@_in_both("mask_as_*_sp")
def _mask_as(x: Tensor, mask: Sparse) -> Any:
    prims.unify(x.shape, mask.shape, f"the mask {mask.type} does not suit {x.type}")
    return mask.holding(prims.gather(with_axes_merged(x, mask.depth), mask.offsets(), 0))


@_in_both("full_like_*_sp")
def _full_like(x: Sparse, *, value: float, dtype: DType | None) -> Sparse:
    element = prims.known(value, x.values.dtype if dtype is None else dtype)
    return x.holding(prims.broadcast_to(element, x.values.shape))


@_in_both("cast_*_sp")
def _cast(x: Sparse, *, index_dtype: DType | None, value_dtype: DType | None) -> Sparse:
    if index_dtype is not None:
        require(index_dtype in (INT32, INT64), f"indices are int32 or int64, not {index_dtype}")
        for size in x.shape[: x.depth] if index_dtype == INT32 else ():
            require(Condition(2**31, ">=", size), f"int32 cannot index {x.type}")
        x = replace(x, index_dtype=index_dtype)
    return x if value_dtype is None else x.holding(prims.convert(x.values, value_dtype))


@_in_both("transpose_*_sp")
def _transpose(x: Sparse, *, perm: Ints) -> Sparse:
    _require_scalars(x)
    require(sorted(perm) == list(range(x.depth)), f"{list(perm)} does not reorder {x.type}")
    shape, coordinates = pick(x.shape, perm), pick(x.coordinates, perm)
    out = replace(x, shape=shape, coordinates=coordinates, is_coalesced=False)
    return out.coalesced() if isinstance(x, Csr) else out


# Ops on each stored value. The other places stay zero, whatever the function gives for zero.


def _define_unary(name: str, function: Callable[..., Tensor]) -> None:
    @_in_both(f"{name}_*_sp")
    def unary(x: Sparse) -> Sparse:
        return x.holding(function(x.values))


_UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    "abs": arithmetic.absolute,
    "acos": transcendental.acos,
    "acosh": transcendental.acosh,
    "asin": transcendental.asin,
    "asinh": transcendental.asinh,
    "atan": transcendental.atan,
    "atanh": transcendental.atanh,
    "expm1": transcendental.expm1,
    "isnan": arithmetic.isnan,
    "log1p": transcendental.log1p,
    "relu": activation.relu,
    "relu6": activation.relu6,
    "sin": arithmetic.sin,
    "sinh": transcendental.sinh,
    "sqrt": arithmetic.sqrt,
    "square": arithmetic.square,
    "tan": transcendental.tan,
    "tanh": activation.tanh,
}

for _name, _function in _UNARY.items():
    _define_unary(_name, _function)


@_in_both("leaky_relu_*_sp")
def _leaky_relu(x: Sparse, *, alpha: float) -> Sparse:
    return x.holding(activation.leaky_relu(x.values, negative_slope=alpha))


@_in_both("pow_*_sp")
def _power(x: Sparse, *, factor: float) -> Sparse:
    return x.holding(arithmetic.power(x.values, y=factor))


@_in_both("scale_*_sp")
def _scale(x: Sparse, *, scale: float, bias: float, bias_after_scale: bool) -> Sparse:
    factor = prims.known(scale, FLOAT32)
    return x.holding(
        arithmetic.scale(x.values, factor, bias=bias, bias_after_scale=bias_after_scale)
    )


@_in_both("divide_scalar_*_sp")
def _divide_scalar(x: Sparse, *, scalar: float) -> Sparse:
    return x.holding(x.values / scalar)


@_in_both("softmax_*_sp")
def _softmax(x: Sparse, *, axis: int) -> Sparse:
    """Places that hold no entry count as minus infinity."""
    require(is_float(dtype := x.values.dtype), f"it takes floats, not {dtype}")
    x, axis = x.coalesced(), normalize_axis(axis, len(x.shape))
    if axis >= x.depth:
        return x.holding(softmax(x.values, axis=axis - x.depth + 1))
    others = [each for each in range(x.depth) if each != axis]
    lines = ranks(x.offsets(others), is_sorted=axis == x.depth - 1)
    lowest = prims.broadcast_to(prims.known(-math.inf, dtype), x.values.shape)
    peaks = prims.scatter("maximum", lowest, lines, x.values, 0)
    weights = prims.exp(x.values - prims.gather(peaks, lines, 0))
    return x.holding(weights / prims.gather(totals(weights, lines, x.count), lines, 0))


# Ops on two sparse tensors. As in Paddle, the result has an entry wherever either of them has.


def _define_binary(name: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    @_in_both(f"{name}_*_*_sp")
    def binary(x: Sparse, y: Sparse) -> Sparse:
        both = joined([x, y])
        union = distinct(both, numbers := ranks(both.offsets()))
        left = totals(x.values, prims.take_range(numbers, 0, 0, x.count), union.count)
        right = totals(y.values, prims.take_range(numbers, 0, x.count, y.count), union.count)
        return union.holding(function(left, right))


_define_binary("add", arithmetic.add)
_define_binary("subtract", arithmetic.subtract)
_define_binary("multiply", arithmetic.multiply)


@op
def add_coo_dense_sp(x: Coo, y: Tensor) -> Coo:
    """As in Paddle, `y` is a bias for the entries that are stored."""
    require(x.depth < len(x.shape), f"the last axis of {x.type} must be dense")
    prims.unify(y.shape, x.shape[-1:], f"{y.type} is not a bias for the last axis of {x.type}")
    return x.holding(arithmetic.add(x.values, y))


# Products with dense matrices, which may come in a batch.


def _rows(x: Sparse, axis: int, matrices: Tensor) -> Tensor:
    """For each entry, the row of its own matrix that its coordinate on this axis names."""
    offsets = x.offsets([*range(x.depth - 2), x.depth + axis])
    return prims.gather(with_axes_merged(matrices, x.depth - 1), offsets, 0)


@_in_both("matmul_*_dense_sp")
def _matmul(x: Sparse, y: Tensor) -> Tensor:
    _require_scalars(x)
    message = f"cannot multiply {x.type} by {y.type}"
    require(x.depth >= 2 and x.values.dtype == y.dtype, message)
    prims.unify((*x.shape[:-2], x.shape[-1]), y.shape[:-1], message)
    products = prims.reshape(x.values, (x.count, 1)) * _rows(x, -1, y)
    out = totals(products, x.offsets(range(x.depth - 1)), dims.product(x.shape[:-1]))
    return prims.reshape(out, (*x.shape[:-1], y.shape[-1]))


@_in_both("mv_*_sp")
def _mv(x: Sparse, vec: Tensor) -> Tensor:
    require((len(x.shape), vec.rank) == (2, 1), f"cannot multiply {x.type} by {vec.type}")
    return prims.reshape(_matmul(x, prims.reshape(vec, (*vec.shape, 1))), x.shape[:1])


@_in_both("addmm_*_dense_sp")
def _addmm(input: Tensor, x: Sparse, y: Tensor, *, beta: float, alpha: float) -> Tensor:
    product = _matmul(x, y)
    prims.unify(input.shape, product.shape, f"cannot add {input.type} to {product.type}")
    return beta * input + alpha * product


@op
def masked_matmul_sp(x: Tensor, y: Tensor, mask: Csr) -> Csr:
    message = f"the product of {x.type} and {y.type} does not suit the mask {mask.type}"
    require(x.rank == y.rank == mask.depth and x.dtype == y.dtype, message)
    prims.unify((*x.shape[:-2], x.shape[-1]), y.shape[:-1], message)
    prims.unify((*x.shape[:-1], y.shape[-1]), mask.shape, message)
    columns = prims.materialize(prims.transpose(y, (*range(y.rank - 2), y.rank - 1, y.rank - 2)))
    products = _rows(mask, -2, x) * _rows(mask, -1, columns)
    return mask.holding(prims.reshape(prims.reduce("add", products, (1,)), (mask.count,)))
