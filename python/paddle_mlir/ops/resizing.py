"""Resizing images."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, INT64, DType, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import as_shape, numbers, one_of
from paddle_mlir.ops.images import CHANNELS_LAST, from_channels_last, to_channels_last
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import inverse, replace

_SPATIAL_AXES = {
    "nearest": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}
_SIZE_OPERANDS = ("out_size", "size_tensor", "scale_tensor")

Scale: TypeAlias = float | Tensor
"""One that is computed at run time is a scalar of float64."""


@dataclass(frozen=True)
class _Target:
    """What becomes of one spatial axis of a channels-last tensor."""

    axis: int
    old: Dim
    size: Dim
    scale: Scale | None
    is_resized: Dim
    """0 if no axis changes its size. Paddle then copies the input, whatever the scale."""
    is_of_image: bool

    def step(self, align_corners: bool, dtype: DType) -> Tensor:
        """How far apart the cells of the result lie in the input."""
        if align_corners:
            return prims.scalar(self.old - 1, dtype) / dims.maximum(self.size - 1, 1)
        if self.scale is None:
            return prims.scalar(self.old, dtype) / self.size
        step = prims.convert(prims.scalar(1 / self.scale, dtype), dtype)
        return step * self.is_resized + (1 - self.is_resized)

    def longest_step(self, align_corners: bool) -> Dim:
        """A bound on the step."""
        if align_corners or self.scale is None:
            return dims.ceil_divide(self.old, dims.maximum(self.size - align_corners, 1))
        return self.old if isinstance(self.scale, Tensor) else math.ceil(1 / self.scale)

    def positions(self, align_corners: bool, is_centred: bool, dtype: DType = FLOAT32) -> Tensor:
        """Where each cell of the result lies in the input.

        Paddle computes it in float32. Only cells that are centred may use another `dtype`.
        """
        step = self.step(align_corners, FLOAT32)
        if self.is_of_image:
            # There a size of 1 has no step. In a line or a volume it reads the middle.
            step = step * dims.maximum(dims.minimum(self.size - 1, 1), 1 - self.is_resized)
        dtype = dtype if is_centred else FLOAT32
        step = prims.convert(step, dtype)
        cells = prims.iota((self.size,), dims.indices((self.size,))[0], dtype)
        return (cells + 0.5) * step - 0.5 if is_centred else cells * step


def _scales(operand: Tensor | None, attribute: tuple[float, ...], rank: int) -> tuple[Scale, ...]:
    """One for each spatial axis, or none. A single one serves them all."""
    if operand is not None and operand.known is None:
        flat = prims.reshape(prims.convert(operand, FLOAT64), (count := operand.type.size,))
        message = f"the scale {operand.type} does not suit the input"
        require(Condition((count - 1) * (count - rank), "==", 0), message)
        flat = prims.check(flat, prims.minimum(flat > 0, flat < 2**31), "the scale is out of range")
        places = (dims.minimum(axis, count - 1) for axis in range(rank))
        return tuple(prims.reshape(prims.take_range(flat, 0, at, 1), ()) for at in places)
    scales = attribute if operand is None else numbers(operand)
    scales = scales * rank if len(scales) == 1 else scales
    require(len(scales) in (0, rank), f"the scale {list(scales)} does not suit the input")
    require(all(0 < each < 2**31 for each in scales), f"the scale {list(scales)} is out of range")
    return scales


def _scaled_sizes(space: Shape, scales: tuple[Scale, ...]) -> Shape:
    sizes = [
        prims.convert(scale * size, INT64) if isinstance(scale, Tensor) else _scaled(size, scale)
        for size, scale in zip(space, scales, strict=False)
    ]
    return as_shape(sizes)


def _targets(
    space: Shape,
    out_size: Shape | None,
    size_tensor: Shape | None,
    scale_tensor: Tensor | None,
    scale: tuple[float, ...],
    fixed: Shape,
) -> list[_Target]:
    scales = () if size_tensor else _scales(scale_tensor, scale, len(space))
    sizes = size_tensor or out_size or _scaled_sizes(space, scales) or fixed
    require(len(sizes) == len(space), f"the size {list(sizes)} does not suit the input")
    for size in (*sizes, *space):
        require(Condition(size, ">=", 1), f"cannot resize {list(space)} to {list(sizes)}")
    changes = (dims.maximum(new - old, old - new) for old, new in zip(space, sizes, strict=True))
    is_resized = dims.minimum(sum(changes), 1)
    axes = zip(space, sizes, scales or [None] * len(space), strict=True)
    return [_Target(axis, *each, is_resized, len(space) == 2) for axis, each in enumerate(axes, 1)]


@op_named(
    *(f"{method}_interp" for method in _SPATIAL_AXES),
    size_operands=_SIZE_OPERANDS,
)
def interpolate(
    x: Tensor,
    out_size: Shape | None,
    size_tensor: Shape | None,
    scale_tensor: Tensor | None,
    *,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: tuple[float, ...],
    interp_method: str,
    align_corners: bool,
    align_mode: int,
) -> Tensor:
    # As in Paddle, the attribute decides, and not the name of the op.
    method, count = one_of("interp_method", interp_method, *_SPATIAL_AXES), x.rank - 2
    require(count in _SPATIAL_AXES[method], f"{x.type} does not suit the method {method!r}")
    # Paddle says NCHW for any rank, and models converted from Paddle 1 say AnyLayout.
    one_of("data_format", data_format, "NCHW", "NCDHW", "AnyLayout", *CHANNELS_LAST)
    is_last = data_format in CHANNELS_LAST
    order = range(x.rank) if is_last else (0, *range(2, x.rank), 1)
    out, fixed = prims.transpose(x, order), (out_d, out_h, out_w)[-count:]
    if method in ("bilinear", "trilinear") and not is_float(x.dtype):
        out = prims.convert(out, FLOAT32)
    for target in _targets(out.shape[1:-1], out_size, size_tensor, scale_tensor, scale, fixed):
        if method == "nearest":
            out = _nearest(out, target, align_corners)
        elif method == "bicubic":
            out = _cubic(out, target, align_corners)
        else:
            out = _linear(out, target, align_corners, align_mode)
    return prims.transpose(prims.convert(out, x.dtype), inverse(order))


def _scaled(size: Dim, scale: float) -> Dim:
    """floor(size * scale), with the product rounded to a float as Paddle does."""
    numerator, denominator = float(scale).as_integer_ratio()
    # With so few bits the product is exact, and the plain form lets sizes be proved equal.
    if numerator < 1 << 16:
        return size * numerator // denominator
    return dims.scaled(size, numerator, denominator)


def _nearest(x: Tensor, target: _Target, align_corners: bool) -> Tensor:
    axis = target.axis
    for factor in () if align_corners else (1, 2, 4, 8, 16, 32):
        # These steps are exact in floating point, so integer arithmetic finds the same cells.
        if target.size == target.old * factor and target.scale in (None, factor):
            shape = replace(x.shape, axis, target.size)
            return prims.reindex(x, shape, lambda *at, by=factor: replace(at, axis, at[axis] // by))
    position = target.positions(align_corners, is_centred=False)
    cells = prims.convert(prims.convert(position, FLOAT64) + 0.5 * align_corners, INT64)
    return prims.gather(x, prims.minimum(cells, target.old - 1), axis)


def _weighted(x: Tensor, axis: int, first: Tensor, weights: list[Tensor]) -> Tensor:
    """The sum of neighbouring cells from `first` on. Past an edge, the edge repeats."""
    start, shape = prims.convert(first, INT64), first.shape + (1,) * (x.rank - axis - 1)
    terms = [
        prims.gather(x, prims.clamp(start + tap, 0, x.shape[axis] - 1), axis)
        * prims.reshape(prims.convert(weight, _float(x)), shape)
        for tap, weight in enumerate(weights)
    ]
    return sum(terms[1:], terms[0])


def _linear(x: Tensor, target: _Target, align_corners: bool, align_mode: int) -> Tensor:
    is_centred = align_mode == 0 and not align_corners
    if not is_float(x.dtype):
        # Along a line, Paddle's weights have the input's dtype. So they truncate to 1 and 0.
        cells = prims.convert(target.positions(align_corners, is_centred, FLOAT64), INT64)
        return prims.gather(x, prims.clamp(cells, 0, target.old - 1), target.axis)
    if x.rank == 5:
        step = target.step(align_corners, FLOAT32)
        cells = prims.iota((target.size,), dims.indices((target.size,))[0], FLOAT32)
        # Storing the product rounds it, as Paddle does.
        position = prims.materialize((cells + 0.5) * step) - 0.5 if is_centred else cells * step
    elif x.rank == 4:
        # Paddle rounds once down an image, and at each step across it.
        position = target.positions(
            align_corners, is_centred, FLOAT64 if target.axis == 1 else FLOAT32
        )
        position = prims.convert(position, FLOAT32)
    else:
        position = prims.convert(target.positions(align_corners, is_centred, _float(x)), x.dtype)
    position = prims.maximum(position, 0)
    past = position - (first := prims.floor(position))
    return _weighted(x, target.axis, first, [1 - past, past])


def _cubic(x: Tensor, target: _Target, align_corners: bool) -> Tensor:
    position = prims.convert(target.positions(align_corners, not align_corners, _float(x)), x.dtype)
    past = position - (first := prims.floor(position))

    def near(distance: Tensor) -> Tensor:
        return (1.25 * distance - 2.25) * distance * distance + 1

    def far(distance: Tensor) -> Tensor:
        return ((-0.75 * distance + 3.75) * distance - 6) * distance + 3

    weights = [far(past + 1), near(past), near(1 - past), far(2 - past)]
    return _weighted(x, target.axis, first - 1, weights)


def _float(x: Tensor) -> DType:
    require(is_float(x.dtype), f"this method takes floats, not {x.dtype}")
    return x.dtype


@op(size_operands=_SIZE_OPERANDS)
def interp_antialias(
    x: Tensor,
    out_size: Shape | None,
    size_tensor: Shape | None,
    scale_tensor: Tensor | None,
    *,
    data_format: str,
    out_h: int,
    out_w: int,
    scale: tuple[float, ...],
    interp_method: str,
    align_corners: bool,
) -> Tensor:
    is_cubic = one_of("interp_method", interp_method, "bilinear", "bicubic") == "bicubic"
    out = to_channels_last(x, data_format)
    if not is_float(x.dtype):
        out = prims.convert(out, FLOAT32)
    targets = _targets(out.shape[1:3], out_size, size_tensor, scale_tensor, scale, (out_h, out_w))
    for target in reversed(targets):
        out = _filtered(out, target, align_corners, is_cubic)
        if not is_float(x.dtype):
            # Paddle rounds to the input's dtype after each axis.
            limits = np.iinfo(x.dtype)
            out = prims.clamp(prims.floor(out + 0.5), limits.min, limits.max)
    return from_channels_last(prims.convert(out, x.dtype), data_format)


def _filtered(x: Tensor, target: _Target, align_corners: bool, is_cubic: bool) -> Tensor:
    """Resample one axis with a filter that widens as the image shrinks."""
    radius, axis = 2 if is_cubic else 1, target.axis
    taps = dims.minimum(2 * radius * target.longest_step(align_corners) + 1, target.old)
    step = prims.convert(target.step(align_corners, FLOAT32), x.dtype)
    if align_corners:
        step *= dims.minimum(target.size - 1, 1)
    stretch = prims.maximum(step, 1)
    cell, tap = dims.indices((target.size, taps))
    centres = (prims.iota((target.size, 1), cell, x.dtype) + 0.5) * step
    first = prims.maximum(prims.convert(centres - stretch * radius + 0.5, INT64), 0)
    end = prims.minimum(prims.convert(centres + stretch * radius + 0.5, INT64), target.old)
    sources = first + prims.iota((1, taps), tap)
    distances = prims.absolute((prims.convert(sources, x.dtype) - centres + 0.5) / stretch)
    if is_cubic:
        near = (1.5 * distances - 2.5) * distances * distances + 1
        far = (((distances - 5) * distances + 8) * distances - 4) * -0.5
        weights = prims.select(distances < 1, near, prims.select(distances < 2, far, 0))
    else:
        weights = prims.maximum(1 - distances, 0)
    weights = prims.select(sources < end, weights, 0)
    totals = prims.reduce("add", weights, (1,))
    weights = weights / prims.select(prims.equal(totals, 0), 1, totals)
    shape = (target.size, taps, *[1] * (x.rank - axis - 1))
    terms = prims.gather(x, prims.minimum(sources, target.old - 1), axis)
    terms = terms * prims.reshape(weights, shape)
    terms = prims.select(prims.reshape(sources < end, shape), terms, 0)
    return prims.reshape(
        prims.reduce("add", terms, (axis + 1,)), replace(x.shape, axis, target.size)
    )
