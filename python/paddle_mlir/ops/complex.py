"""Complex numbers. Kernels see them as pairs of floats on a last axis."""

import math

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, Array, DType
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.registry import op, op_named, opaque
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.elementwise import require_full_width


def complex_dtype(x: Tensor) -> DType:
    """The dtype whose parts are the elements of `x`."""
    require_full_width(x.dtype)
    require(x.dtype in (FLOAT32, FLOAT64), f"{x.type} must hold real floats")
    return np.dtype(f"c{2 * x.dtype.itemsize}")


def part_dtype(x: Tensor) -> DType:
    require(x.dtype.kind == "c", f"{x.type} must hold complex numbers")
    return np.dtype(f"f{x.dtype.itemsize // 2}")


@prims.host_function("split_complex")
def _split_complex(x: Array) -> tuple[Array, ...]:
    return (x[..., None].view(x.real.dtype),)


@prims.host_function("join_complex")
def _join_complex(x: Array) -> tuple[Array, ...]:
    return (x.view(f"c{2 * x.itemsize}")[..., 0],)


@opaque
def as_real(x: Tensor) -> Tensor:
    return prims.call(_split_complex, [x], [TensorType((*x.shape, 2), part_dtype(x))])[0]


@opaque
def as_complex(x: Tensor) -> Tensor:
    prims.unify(x.shape[-1:], (2,), f"the last axis of {x.type} must have size 2")
    return prims.call(_join_complex, [x], [TensorType(x.shape[:-1], complex_dtype(x))])[0]


def _part(pairs: Tensor, which: int) -> Tensor:
    return prims.reindex(pairs, pairs.shape[:-1], lambda *at: (*at, which))


@op
def real(x: Tensor) -> Tensor:
    return _part(as_real(x), 0)


@op
def imag(x: Tensor) -> Tensor:
    return _part(as_real(x), 1)


def _paired(real: Tensor, imag: Tensor) -> Tensor:
    shape = prims.broadcast_shapes(real.shape, imag.shape)
    parts = [prims.reshape(prims.broadcast_to(each, shape), (*shape, 1)) for each in (real, imag)]
    return prims.concatenate(parts, len(shape))


@op_named("complex")
def from_parts(real: Tensor, imag: Tensor) -> Tensor:
    return as_complex(_paired(real, imag))


@op
def conj(x: Tensor) -> Tensor:
    if x.dtype.kind != "c":
        return x
    return as_complex(as_real(x) * prims.known((1, -1), part_dtype(x)))


@op
def as_real_grad(out_grad: Tensor) -> Tensor:
    return as_complex(out_grad)


@op
def as_complex_grad(out_grad: Tensor) -> Tensor:
    return as_real(out_grad)


@op
def real_grad(out_grad: Tensor) -> Tensor:
    return from_parts(out_grad, prims.known(0, out_grad.dtype))


@op
def imag_grad(out_grad: Tensor) -> Tensor:
    return from_parts(prims.known(0, out_grad.dtype), out_grad)


@op
def complex_grad(real: Tensor, imag: Tensor, out_grad: Tensor) -> tuple[Tensor, ...]:
    return tuple(vjp(lambda a, b: [_paired(a, b)], [real, imag], [as_real(out_grad)]))


@op
def conj_grad(out_grad: Tensor) -> Tensor:
    return conj(out_grad)


def magnitude(x: Tensor) -> Tensor:
    pairs = prims.absolute(as_real(x))
    a, b = _part(pairs, 0), _part(pairs, 1)
    # Squaring only a ratio keeps large and small numbers in range.
    large, small = prims.maximum(a, b), prims.minimum(a, b)
    ratio = prims.select(small < large, small / large, 1)
    is_infinite = prims.maximum(prims.equal(a, math.inf), prims.equal(b, math.inf))
    return prims.select(is_infinite, math.inf, large * prims.sqrt(1 + ratio * ratio))
