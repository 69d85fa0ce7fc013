"""Resizing images."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import numbers
from paddle_mlir.ops.images import from_channels_last, to_channels_last
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


@op
def nearest_interp(
    x: Tensor,
    out_size: Shape | None,
    size_tensor: Shape | None,
    scale_tensor: Tensor | None,
    *,
    data_format: str,
    out_h: int,
    out_w: int,
    scale: tuple[float, ...],
    align_corners: bool,
) -> Tensor:
    x = to_channels_last(x, data_format)
    scales = () if size_tensor else scale if scale_tensor is None else numbers(scale_tensor)
    scales = scales * 2 if len(scales) == 1 else scales
    require(len(scales) in (0, 2), f"the scale {list(scales)} does not suit an image")
    require(all(0 < each < 2**31 for each in scales), f"the scale {list(scales)} is out of range")
    sizes = size_tensor or out_size or tuple(map(_scaled, x.shape[1:3], scales)) or (out_h, out_w)
    require(len(sizes) == 2, f"the size {list(sizes)} does not suit an image")
    for size in (*sizes, *x.shape[1:3]):
        require(Condition(size, ">=", 1), f"cannot resize {list(x.shape[1:3])} to {list(sizes)}")
    for axis, size, factor in zip((1, 2), sizes, scales or (None, None), strict=True):
        x = _nearest(x, axis, size, factor, align_corners)
    return from_channels_last(x, data_format)


def _scaled(size: Dim, scale: float) -> Dim:
    """floor(size * scale), with the product rounded to a float as Paddle does."""
    numerator, denominator = float(scale).as_integer_ratio()
    # With so few bits the product is exact, and the plain form lets sizes be proved equal.
    if numerator < 1 << 16:
        return size * numerator // denominator
    return dims.scaled(size, numerator, denominator)


def _nearest(x: Tensor, axis: int, size: Dim, scale: float | None, align_corners: bool) -> Tensor:
    old = x.shape[axis]
    for factor in () if align_corners else (1, 2, 4, 8, 16, 32):
        # These steps are exact in floating point, so integer arithmetic finds the same cells.
        if size == old * factor and scale in (None, factor):
            shape = replace(x.shape, axis, size)
            return prims.reindex(x, shape, lambda *at, by=factor: replace(at, axis, at[axis] // by))
    if align_corners:
        step = prims.scalar(old - 1, FLOAT32) / dims.maximum(size - 1, 1)
    else:
        step = prims.scalar(1 / scale, FLOAT32) if scale else prims.scalar(old, FLOAT32) / size
    steps = prims.iota((size,), dims.indices((size,))[0], FLOAT32)
    cells = prims.convert(prims.convert(steps * step, FLOAT64) + 0.5 * align_corners, INT64)
    return prims.gather(x, prims.minimum(cells, old - 1), axis)
