"""Norms, distances and measures of spread."""

import math

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import DType
from paddle_mlir.ops.arguments import Ints, normalize_axes
from paddle_mlir.ops.arithmetic import sign
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.reduction import average, p_norm, reduce_sum
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.autodiff import vjp


@op
def l1_norm(x: Tensor) -> Tensor:
    return reduce_sum(prims.absolute(x), (), dtype=None, keepdim=False)


@op
def frobenius_norm(x: Tensor, axis: Ints, *, keep_dim: bool, reduce_all: bool) -> Tensor:
    # Paddle squares a complex number too, and not its magnitude.
    return prims.sqrt(reduce_sum(x * x, () if reduce_all else axis, dtype=None, keepdim=keep_dim))


@op
def frobenius_norm_grad(
    x: Tensor, out: Tensor, out_grad: Tensor, axis: Ints, *, keep_dim: bool, reduce_all: bool
) -> Tensor:
    def norm(x: Tensor) -> list[Tensor]:
        return [frobenius_norm(x, axis, keep_dim=keep_dim, reduce_all=reduce_all)]

    # The root of a sum of zeros has no finite slope.
    return prims.select(prims.equal(x, 0), 0, vjp(norm, [x], [out_grad])[0])


def _whole_norm(x: Tensor, p: float) -> Tensor:
    return p_norm(x, porder=p, axis=0, keepdim=False, asvector=True)


@op
def dist(x: Tensor, y: Tensor, *, p: float) -> Tensor:
    return _whole_norm(x - y, p)


@op
def dist_grad(
    x: Tensor, y: Tensor, out: Tensor, out_grad: Tensor, *, p: float
) -> tuple[Tensor, ...]:
    difference = x - y
    if math.isinf(p):
        # Each of the elements that tie for the extreme gets all of the gradient.
        is_extreme = prims.equal(prims.absolute(difference), prims.reshape(out, ()))
        grad = prims.select(is_extreme, sign(difference) * prims.reshape(out_grad, ()), 0)
    else:
        (grad,) = vjp(lambda each: [_whole_norm(each, p)], [difference], [out_grad])
    # The root of a sum of zeros has no finite slope.
    grad = prims.select(prims.equal(difference, 0), 0, grad)
    return tuple(vjp(lambda a, b: [a - b], [x, y], [grad]))


@op
def nansum(x: Tensor, *, axis: Ints, dtype: DType | None, keepdim: bool) -> Tensor:
    return reduce_sum(prims.select(prims.equal(x, x), x, 0), axis, dtype=dtype, keepdim=keepdim)


@op
def var(x: Tensor, *, axis: Ints, keepdim: bool, correction: float) -> Tensor:
    # The kernel ignores `unbiased`, which the Python API turns into the correction.
    axes = normalize_axes(axis, x.rank)
    deviations = x - average(x, axes)
    spread = average(deviations * deviations, axes)
    if correction != 0:
        count = prims.scalar(dims.product(x.shape[each] for each in axes), x.dtype)
        freedom = count - correction
        spread = spread * prims.select(freedom < 0, 0, count / freedom)
    return spread if keepdim else drop_axes(spread, axes)


@op
def variance(x: Tensor, *, axis: Ints, keepdim: bool) -> Tensor:
    return var(x, axis=axis, keepdim=keepdim, correction=0)


@op
def std(x: Tensor, *, axis: Ints, keepdim: bool, correction: float) -> Tensor:
    return prims.sqrt(var(x, axis=axis, keepdim=keepdim, correction=correction))


@op
def std_grad(
    x: Tensor, out: Tensor, out_grad: Tensor, *, axis: Ints, keepdim: bool, correction: float
) -> Tensor:
    def spread(x: Tensor) -> list[Tensor]:
        return [var(x, axis=axis, keepdim=keepdim, correction=correction)]

    # Equal elements have no spread, and the root has no finite slope there.
    grad = prims.select(prims.equal(out, 0), 0, out_grad / (2 * out))
    return vjp(spread, [x], [grad])[0]
