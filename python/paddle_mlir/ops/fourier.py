"""Discrete Fourier transforms, as host functions."""

from typing import Any

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import Ints, normalize_axis, one_of
from paddle_mlir.ops.registry import opaque
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.complex_parts import complex_dtype, part_dtype, parts
from paddle_mlir.prims.movement import replace

# The normalisation that scales the opposite direction in the same way.
_OPPOSITE: dict[str, Any] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _checked(x: Tensor, axes: Ints, normalization: str) -> Ints:
    one_of("normalization", normalization, *_OPPOSITE)
    axes = tuple(normalize_axis(axis, x.rank) for axis in axes)
    is_valid = x.rank > 0 and len(set(axes)) == len(axes) > 0
    require(is_valid, f"{list(axes)} must be one or more distinct axes of {x.type}")
    for axis in axes:
        require(Condition(x.shape[axis], ">=", 1), f"axis {axis} of {x.type} is empty")
    return axes


def _resized(x: Tensor, axis: int, size: Dim, dtype: DType) -> list[TensorType]:
    return [TensorType(replace(x.shape, axis, size), dtype)]


@opaque
def fft_c2c(x: Tensor, *, axes: Ints, normalization: str, forward: bool) -> Tensor:
    require(x.dtype.kind == "c", f"{x.type} must hold complex numbers")
    axes = _checked(x, axes, normalization)
    return prims.call(_fft, [x], [x.type], axes=axes, norm=normalization, forward=forward)[0]


@opaque
def fft_r2c(x: Tensor, *, axes: Ints, normalization: str, forward: bool, onesided: bool) -> Tensor:
    axes = _checked(x, axes, normalization)
    size = x.shape[axes[-1]]
    types = _resized(x, axes[-1], size // 2 + 1 if onesided else size, complex_dtype(x))
    function = _fft_of_real if onesided else _fft
    return prims.call(function, [x], types, axes=axes, norm=normalization, forward=forward)[0]


@opaque
def fft_c2r(
    x: Tensor, *, axes: Ints, normalization: str, forward: bool, last_dim_size: int
) -> Tensor:
    axes = _checked(x, axes, normalization)
    size = last_dim_size or 2 * (x.shape[axes[-1]] - 1)
    require(Condition(size, ">=", 1), f"cannot make {size} points from {x.type}")
    types = _resized(x, axes[-1], size, part_dtype(x))
    return prims.call(
        _fft_to_real, [x], types, axes=axes, norm=normalization, forward=forward, size=last_dim_size
    )[0]


# The gradient of a transform is its adjoint: the other direction, with the same scale.


@opaque
def fft_c2c_grad(out_grad: Tensor, *, axes: Ints, normalization: str, forward: bool) -> Tensor:
    opposite = _OPPOSITE[one_of("normalization", normalization, *_OPPOSITE)]
    return fft_c2c(out_grad, axes=axes, normalization=opposite, forward=not forward)


@opaque
def fft_r2c_grad(
    x: Tensor, out_grad: Tensor, *, axes: Ints, normalization: str, forward: bool
) -> Tensor:
    last = _checked(x, axes, normalization)[-1]
    whole = prims.cut_or_pad(out_grad, last, 0, x.shape[last])
    return parts(fft_c2c_grad(whole, axes=axes, normalization=normalization, forward=forward))[0]


@opaque
def fft_c2r_grad(out_grad: Tensor, *, axes: Ints, normalization: str, forward: bool) -> Tensor:
    size = out_grad.shape[last := _checked(out_grad, axes, normalization)[-1]]
    opposite = _OPPOSITE[normalization]
    half = fft_r2c(out_grad, axes=axes, normalization=opposite, forward=not forward, onesided=True)
    # A frequency also stands for its mirror image, unless it is its own.
    frequency = prims.iota(half.shape, dims.indices(half.shape)[last])
    return prims.select(prims.minimum(frequency > 0, frequency * 2 < size), half + half, half)


@prims.host_function("fft")
def _fft(x: Array, *, axes: Ints, norm: Any, forward: bool) -> tuple[Array, ...]:
    return ((np.fft.fftn if forward else np.fft.ifftn)(x, axes=axes, norm=norm),)


@prims.host_function("fft_of_real")
def _fft_of_real(x: Array, *, axes: Ints, norm: Any, forward: bool) -> tuple[Array, ...]:
    half = np.fft.rfftn(x, axes=axes, norm=norm if forward else _OPPOSITE[norm])
    return (half if forward else half.conj(),)


@prims.host_function("fft_to_real")
def _fft_to_real(x: Array, *, axes: Ints, norm: Any, forward: bool, size: int) -> tuple[Array, ...]:
    sizes = [x.shape[axis] for axis in axes]
    sizes[-1] = size or 2 * (sizes[-1] - 1)
    x, norm = (x.conj(), _OPPOSITE[norm]) if forward else (x, norm)
    return (np.fft.irfftn(x, sizes, axes, norm),)
