"""Comparisons within a tolerance, of whole tensors, and past NaN."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, FLOAT64, INT64
from paddle_mlir.ops.arithmetic import as_scalar, equal, isnan, logical_and, logical_or
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor


@op
def fmax(x: Tensor, y: Tensor) -> Tensor:
    return prims.select(logical_or(x >= y, isnan(y)), x, y)


@op
def fmin(x: Tensor, y: Tensor) -> Tensor:
    return prims.select(logical_or(x <= y, isnan(y)), x, y)


@op
def heaviside(x: Tensor, y: Tensor) -> Tensor:
    return prims.select(prims.equal(x, 0), y, prims.convert(x > 0, x.dtype))


@op
def isclose(x: Tensor, y: Tensor, rtol: Tensor, atol: Tensor, *, equal_nan: bool) -> Tensor:
    if x.dtype.kind in "biu":
        x, y = prims.convert(x, FLOAT64), prims.convert(y, FLOAT64)
    size, distance = prims.convert(prims.absolute(y), FLOAT64), prims.absolute(x - y)
    limit = as_scalar(atol, FLOAT64) + as_scalar(rtol, FLOAT64) * size
    limit = prims.convert(limit, distance.dtype)
    # As in Paddle, every number is close to an infinite `y`, unless rtol is 0.
    is_near = logical_or(distance <= limit, distance - limit <= 1e-15)
    is_close = logical_or(prims.equal(x, y), is_near)
    return logical_or(is_close, logical_and(isnan(x), isnan(y))) if equal_nan else is_close


def _everywhere(holds: Tensor) -> Tensor:
    return prims.reshape(prims.reduce("minimum", holds, range(holds.rank)), ())


@op
def allclose(x: Tensor, y: Tensor, rtol: Tensor, atol: Tensor, *, equal_nan: bool) -> Tensor:
    return _everywhere(isclose(x, y, rtol, atol, equal_nan=equal_nan))


def _sizes_match(a: Dim, b: Dim) -> Tensor:
    return prims.equal(prims.scalar(a, INT64), b)


@op
def equal_all(x: Tensor, y: Tensor) -> Tensor:
    if x.rank != y.rank:
        return prims.known(False, BOOL)
    # Dynamic sizes may turn out to differ, so only the part that both tensors have is read.
    common = tuple(map(dims.minimum, x.shape, y.shape))
    parts = (prims.reindex(each, common, lambda *position: position) for each in (x, y))
    result = _everywhere(equal(*parts))
    for sizes in zip(x.shape, y.shape, strict=True):
        result = logical_and(result, _sizes_match(*sizes))
    return result


@op
def is_empty(x: Tensor) -> Tensor:
    return _sizes_match(x.type.size, 0)
