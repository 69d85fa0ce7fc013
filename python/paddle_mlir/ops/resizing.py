"""Resizing images."""

from dataclasses import dataclass

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, INT64, DType, is_float
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import numbers, one_of
from paddle_mlir.ops.images import from_channels_last, to_channels_last
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import inverse, replace

_SPATIAL_AXES = {"nearest": (1, 2, 3), "linear": (1,), "bilinear": (2,), "bicubic": (2,)}


@dataclass(frozen=True)
class _Target:
    """What becomes of one spatial axis of a channels-last tensor."""

    axis: int
    old: Dim
    size: Dim
    scale: float | None
    is_resized: Dim
    """0 if no axis changes its size. Paddle then copies the input, whatever the scale."""

    def positions(self, align_corners: bool, is_centred: bool, dtype: DType = FLOAT32) -> Tensor:
        """Where each cell of the result lies in the input.

        Paddle computes it in float32. Only cells that are centred may use another `dtype`.
        """
        if align_corners:
            step = prims.scalar(self.old - 1, FLOAT32) / dims.maximum(self.size - 1, 1)
        elif self.scale:
            step = prims.scalar(1 / self.scale, FLOAT32) * self.is_resized + (1 - self.is_resized)
        else:
            step = prims.scalar(self.old, FLOAT32) / self.size
        # A size of 1 has no step.
        step = step * dims.maximum(dims.minimum(self.size - 1, 1), 1 - self.is_resized)
        dtype = dtype if is_centred else FLOAT32
        step = prims.convert(step, dtype)
        cells = prims.iota((self.size,), dims.indices((self.size,))[0], dtype)
        return (cells + 0.5) * step - 0.5 if is_centred else cells * step


def _targets(
    space: Shape,
    out_size: Shape | None,
    size_tensor: Shape | None,
    scale_tensor: Tensor | None,
    scale: tuple[float, ...],
    fixed: Shape,
) -> list[_Target]:
    scales = () if size_tensor else scale if scale_tensor is None else numbers(scale_tensor)
    scales = scales * len(space) if len(scales) == 1 else scales
    require(len(scales) in (0, len(space)), f"the scale {list(scales)} does not suit the input")
    require(all(0 < each < 2**31 for each in scales), f"the scale {list(scales)} is out of range")
    sizes = size_tensor or out_size or tuple(map(_scaled, space, scales)) or fixed
    require(len(sizes) == len(space), f"the size {list(sizes)} does not suit the input")
    for size in (*sizes, *space):
        require(Condition(size, ">=", 1), f"cannot resize {list(space)} to {list(sizes)}")
    changes = (dims.maximum(new - old, old - new) for old, new in zip(space, sizes, strict=True))
    is_resized = dims.minimum(sum(changes), 1)
    axes = zip(space, sizes, scales or [None] * len(space), strict=True)
    return [_Target(axis, *each, is_resized) for axis, each in enumerate(axes, 1)]


@op_named(
    *(f"{method}_interp" for method in _SPATIAL_AXES),
    size_operands=("out_size", "size_tensor", "scale_tensor"),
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
    is_last = one_of("data_format", data_format, "NCHW", "AnyLayout", "NHWC", "NDHWC").endswith("C")
    order = range(x.rank) if is_last else (0, *range(2, x.rank), 1)
    out, fixed = prims.transpose(x, order), (out_d, out_h, out_w)[-count:]
    if method == "bilinear" and not is_float(x.dtype):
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
    if x.rank == 4:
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
    if not is_float(x.dtype):
        raise UnsupportedError(f"interpolating {x.dtype} is not supported")
    return x.dtype


@op
def pixel_shuffle(x: Tensor, *, upscale_factor: int, data_format: str) -> Tensor:
    x, side = to_channels_last(x, data_format), upscale_factor
    require(side > 0, f"upscale_factor must be positive, not {side}")
    batch, height, width, depth = *x.shape[:3], x.shape[3] // side**2
    blocks = prims.reshape(x, (batch, height, width, depth, side, side))
    pixels = prims.transpose(blocks, (0, 1, 4, 2, 5, 3))
    out = prims.reshape(pixels, (batch, height * side, width * side, depth))
    return from_channels_last(out, data_format)


@op
def pixel_shuffle_grad(out_grad: Tensor, *, upscale_factor: int, data_format: str) -> Tensor:
    grad, side = to_channels_last(out_grad, data_format), upscale_factor
    require(side > 0, f"upscale_factor must be positive, not {side}")
    batch, height, width, depth = grad.shape
    pixels = prims.reshape(grad, (batch, height // side, side, width // side, side, depth))
    blocks = prims.transpose(pixels, (0, 1, 3, 5, 2, 4))
    out = prims.reshape(blocks, (*blocks.shape[:3], depth * side**2))
    return from_channels_last(out, data_format)
