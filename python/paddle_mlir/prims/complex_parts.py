"""A complex tensor is traced as two real ones, its parts. No kernel ever sees a complex number.

Inputs, weights and host functions hold complex numbers as pairs of floats on a last axis. Two host
functions, which copy nothing, tell the one type from the other.
"""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, Array, DType
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.elementwise import require_full_width
from paddle_mlir.prims.host import call, host_function
from paddle_mlir.prims.movement import (
    broadcast_shapes,
    broadcast_to,
    concatenate,
    reindex,
    reshape,
    zeros,
)
from paddle_mlir.prims.tracing import Tensor, known, record, recording, require

Parts: TypeAlias = tuple[Tensor, Tensor]


@host_function("split_complex")
def _split_complex(x: Array) -> tuple[Array, ...]:
    return (np.ascontiguousarray(x).view(x.real.dtype).reshape(*x.shape, 2),)


@host_function("join_complex")
def _join_complex(x: Array) -> tuple[Array, ...]:
    return (np.ascontiguousarray(x).view(f"c{2 * x.itemsize}")[..., 0],)


COMPLEX_VIEWS = (_split_complex.callee, _join_complex.callee)


def complex_dtype(x: Tensor) -> DType:
    """The dtype whose parts are the elements of `x`."""
    require_full_width(x.dtype)
    require(x.dtype in (FLOAT32, FLOAT64), f"{x.type} must hold real floats")
    return np.dtype(f"c{2 * x.dtype.itemsize}")


def real_dtype(dtype: DType) -> DType:
    """That of the parts of a complex dtype. Any other stays as it is."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def part_dtype(x: Tensor) -> DType:
    require(x.dtype.kind == "c", f"{x.type} must hold complex numbers")
    return real_dtype(x.dtype)


def parts(x: Tensor) -> Parts:
    """The real and the imaginary part."""
    with recording():
        # They are new tensors, so that differentiation finds `x` behind them.
        real, imag = map(replace, _parts(x))
    record(lambda grad: from_parts(grad, zeros((), grad.dtype)), [x], real)
    record(lambda grad: from_parts(zeros((), grad.dtype), grad), [x], imag)
    return real, imag


def _parts(x: Tensor) -> Parts:
    dtype = part_dtype(x)
    if x.parts is not None:
        return x.parts
    if x.known is not None:
        return known(x.known.real, dtype), known(x.known.imag, dtype)
    (pairs,) = call(_split_complex, [x], [TensorType((*x.shape, 2), dtype)])
    return unpaired(pairs)


def from_parts(real: Tensor, imag: Tensor) -> Tensor:
    """The parts broadcast."""
    require(real.dtype == imag.dtype, f"the parts are {real.dtype} and {imag.dtype}")
    shape = broadcast_shapes(real.shape, imag.shape)
    real, imag = broadcast_to(real, shape), broadcast_to(imag, shape)
    type = TensorType(shape, complex_dtype(real))
    if real.known is not None and imag.known is not None:
        (elements,) = _join_complex(np.stack([real.known, imag.known], -1))
        result = known(elements, type.dtype)
    else:
        result = Tensor(type, parts=(real, imag))
    record(lambda grad: parts(grad)[0], [real], result)
    record(lambda grad: parts(grad)[1], [imag], result)
    return result


def conjugate(x: Tensor) -> Tensor:
    """A real tensor stays as it is."""
    if x.dtype.kind != "c":
        return x
    real, imag = parts(x)
    return from_parts(real, -imag)


def paired(x: Tensor) -> Tensor:
    """The parts of a complex tensor, side by side on a new last axis."""
    return concatenate([reshape(each, (*x.shape, 1)) for each in parts(x)], x.rank)


def unpaired(pairs: Tensor) -> Parts:
    shape = pairs.shape[:-1]
    return reindex(pairs, shape, lambda *at: (*at, 0)), reindex(pairs, shape, lambda *at: (*at, 1))


def in_memory(x: Tensor) -> Tensor:
    """A complex tensor as one value of the program, for an output or a host function."""
    with recording():
        joined: Tensor = call(_join_complex, [paired(x)], [x.type])[0]
    return joined
