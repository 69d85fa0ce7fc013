"""Determinants, inverses and powers of square matrices. LAPACK factors them, through NumPy."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.matrices import adjoint, identity, product, reporting, require_square
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.autodiff import with_pullback
from paddle_mlir.prims.complex_parts import conjugate, from_parts, parts, real_dtype


@prims.host_function("determinants")
def _determinants(x: Array) -> tuple[Array]:
    return (np.linalg.det(x),)


@opaque
def det(x: Tensor) -> Tensor:
    require_square(x)
    return prims.call(_determinants, [x], [TensorType(x.shape[:-2], x.dtype)])[0]


@prims.host_function("log_determinants")
def _log_determinants(x: Array) -> tuple[Array, ...]:
    return tuple(np.linalg.slogdet(x))


@opaque
def slogdet_v2(x: Tensor) -> tuple[Tensor, Tensor]:
    require_square(x)
    types = [TensorType(x.shape[:-2], each) for each in (x.dtype, real_dtype(x.dtype))]
    sign, logdet = prims.call(_log_determinants, [x], types)
    return sign, logdet


@opaque
def slogdet(x: Tensor) -> Tensor:
    layers = [prims.reshape(prims.convert(y, x.dtype), (1, *y.shape)) for y in slogdet_v2(x)]
    return prims.concatenate(layers, 0)


@prims.host_function("inverses")
def _inverses(x: Array) -> tuple[Array]:
    with reporting("a matrix is not invertible"):
        return (np.linalg.inv(x),)


@opaque
def inverse(x: Tensor) -> Tensor:
    require_square(x)
    return with_pullback(lambda x: prims.call(_inverses, [x], [x.type])[0], x, inverse_grad)


@op
def matrix_power(x: Tensor, *, n: int) -> Tensor:
    require_square(x)
    if n == 0:
        return prims.broadcast_to(identity(x.shape[-1], x.shape[-1], x.dtype), x.shape)
    out = base = inverse(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        out = product(out, out, base) if bit == "1" else product(out, out)
    return out


@op
def inverse_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    require_square(out)
    return -product(adjoint(out), out_grad, adjoint(out))


def _scaled_inverse(x: Tensor, scale: Tensor, is_singular: Tensor) -> Tensor:
    """The gradient of `log det(x)`, times a number for each matrix. A singular one gets 0."""
    require_square(x)
    scale, is_singular = (prims.reshape(y, (*x.shape[:-2], 1, 1)) for y in (scale, is_singular))
    regular = prims.select(is_singular, identity(x.shape[-1], x.shape[-1], x.dtype), x)
    return prims.select(is_singular, 0, adjoint(inverse(regular)) * scale)


@op
def det_grad(x: Tensor, out: Tensor, out_grad: Tensor) -> Tensor:
    return _scaled_inverse(x, conjugate(out) * out_grad, prims.equal(out, 0))


@op
def slogdet_v2_grad(
    x: Tensor, sign: Tensor, logdet: Tensor, sign_grad: Tensor, logdet_grad: Tensor
) -> Tensor:
    scale = logdet_grad
    if x.dtype.kind == "c":
        # The sign of a complex determinant turns with the imaginary part of the logarithm.
        scale = from_parts(logdet_grad, parts(conjugate(sign) * sign_grad)[1])
    return _scaled_inverse(x, scale, prims.equal(sign, 0))


@op
def slogdet_grad(x: Tensor, out: Tensor, out_grad: Tensor) -> Tensor:
    def layer(pair: Tensor, which: int) -> Tensor:
        prims.unify(pair.shape, (2, *x.shape[:-2]), f"{pair.type} does not suit {x.type}")
        return prims.reindex(pair, pair.shape[1:], lambda *at: (which, *at))

    logdet_grad = prims.convert(layer(out_grad, 1), real_dtype(x.dtype))
    return slogdet_v2_grad(x, layer(out, 0), layer(out, 1), layer(out_grad, 0), logdet_grad)
