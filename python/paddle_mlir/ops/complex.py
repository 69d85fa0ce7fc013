"""Ops that make complex numbers and take them apart."""

import math

from paddle_mlir import prims
from paddle_mlir.core.dtypes import is_float
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.complex_functions import phase
from paddle_mlir.prims.complex_parts import conjugate, from_parts, paired, parts, unpaired


@op
def as_real(x: Tensor) -> Tensor:
    return paired(x)


@op
def as_complex(x: Tensor) -> Tensor:
    prims.unify(x.shape[-1:], (2,), f"the last axis of {x.type} must have size 2")
    return from_parts(*unpaired(x))


@op
def real(x: Tensor) -> Tensor:
    return parts(x)[0]


@op
def imag(x: Tensor) -> Tensor:
    return parts(x)[1]


@op_named("complex")
def make_complex(real: Tensor, imag: Tensor) -> Tensor:
    return from_parts(real, imag)


@op(has_constant_derivative=True)
def conj(x: Tensor) -> Tensor:
    return conjugate(x)


@op
def angle(x: Tensor) -> Tensor:
    if x.dtype.kind == "c":
        return phase(x)
    require(is_float(x.dtype), f"{x.type} must hold floats")
    half_turn = prims.convert(x < 0, x.dtype) * math.pi
    return prims.select(prims.equal(x, x), half_turn, x)


@op
def angle_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    if x.dtype.kind != "c":
        return prims.zeros(x.shape, x.dtype)
    return prims.select(prims.equal(x, 0), 0, imag_grad(out_grad) / conjugate(x))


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
