"""Ops that move the elements of an image between its channels, its pixels and its frames."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.images import from_channels_last, to_channels_last
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


@op
def pixel_shuffle(x: Tensor, *, upscale_factor: int, data_format: str) -> Tensor:
    x, side = to_channels_last(x, data_format), upscale_factor
    require(side > 0, f"the factor must be positive, not {side}")
    batch, height, width, depth = *x.shape[:3], x.shape[3] // side**2
    blocks = prims.reshape(x, (batch, height, width, depth, side, side))
    pixels = prims.transpose(blocks, (0, 1, 4, 2, 5, 3))
    out = prims.reshape(pixels, (batch, height * side, width * side, depth))
    return from_channels_last(out, data_format)


@op
def pixel_unshuffle(x: Tensor, *, downscale_factor: int, data_format: str) -> Tensor:
    x, side = to_channels_last(x, data_format), downscale_factor
    require(side > 0, f"the factor must be positive, not {side}")
    batch, height, width, depth = x.shape
    pixels = prims.reshape(x, (batch, height // side, side, width // side, side, depth))
    blocks = prims.transpose(pixels, (0, 1, 3, 5, 2, 4))
    out = prims.reshape(blocks, (*blocks.shape[:3], depth * side**2))
    return from_channels_last(out, data_format)


@op
def pixel_shuffle_grad(out_grad: Tensor, *, upscale_factor: int, data_format: str) -> Tensor:
    return pixel_unshuffle(out_grad, downscale_factor=upscale_factor, data_format=data_format)


@op
def pixel_unshuffle_grad(out_grad: Tensor, *, downscale_factor: int, data_format: str) -> Tensor:
    return pixel_shuffle(out_grad, upscale_factor=downscale_factor, data_format=data_format)


def _dealt(x: Tensor, groups: int, data_format: str, is_undone: bool) -> Tensor:
    """Take a channel from each group in turn."""
    x = to_channels_last(x, data_format)
    *pixels, channels = x.shape
    message = f"{channels} channels do not split into {groups} groups"
    require(groups > 0 and Condition(channels % groups, "==", 0), message)
    table = (channels // groups, groups) if is_undone else (groups, channels // groups)
    dealt = prims.transpose(prims.reshape(x, (*pixels, *table)), (0, 1, 2, 4, 3))
    return from_channels_last(prims.reshape(dealt, x.shape), data_format)


@op
def channel_shuffle(x: Tensor, *, groups: int, data_format: str) -> Tensor:
    return _dealt(x, groups, data_format, is_undone=False)


@op
def channel_shuffle_grad(out_grad: Tensor, *, groups: int, data_format: str) -> Tensor:
    return _dealt(out_grad, groups, data_format, is_undone=True)


@op
def shuffle_channel(x: Tensor, *, group: int) -> Tensor:
    return _dealt(x, group, "NCHW", is_undone=False)


@op
def shuffle_channel_grad(out_grad: Tensor, *, group: int) -> Tensor:
    return _dealt(out_grad, group, "NCHW", is_undone=True)


def _shifted(x: Tensor, length: int, ratio: float, data_format: str, lag: int) -> Tensor:
    """A share of the channels comes from `lag` frames before, and another from as many after."""
    x = to_channels_last(x, data_format)
    frames, channels = x.shape[0], x.shape[3]
    message = f"{frames} frames do not split into clips of {length}"
    require(length > 0 and Condition(frames % length, "==", 0), message)
    require(0 <= ratio <= 0.5, f"shift_ratio must be from 0 to 0.5, not {ratio}")
    channel = prims.iota((channels,), dims.indices((channels,))[0])
    step = prims.iota((frames, 1, 1, 1), dims.indices((frames,))[0] % length)

    def neighbour(offset: int) -> Tensor:
        def source(frame: Dim, *rest: Dim) -> tuple[Dim, ...]:
            return (dims.minimum(dims.maximum(frame + offset, 0), frames - 1), *rest)

        is_in_clip = prims.minimum(step + offset >= 0, step + offset < length)
        return prims.select(is_in_clip, prims.reindex(x, x.shape, source), 0)

    # Paddle works the shares out in float32.
    first, second = (
        prims.convert(prims.scalar(n * channels, FLOAT32) * ratio, INT64) for n in (1, 2)
    )
    out = prims.select(
        channel < first, neighbour(-lag), prims.select(channel < second, neighbour(lag), x)
    )
    return from_channels_last(out, data_format)


@op
def temporal_shift(x: Tensor, *, seg_num: int, shift_ratio: float, data_format: str) -> Tensor:
    return _shifted(x, seg_num, shift_ratio, data_format, lag=1)


@op
def temporal_shift_grad(
    out_grad: Tensor, *, seg_num: int, shift_ratio: float, data_format: str
) -> Tensor:
    return _shifted(out_grad, seg_num, shift_ratio, data_format, lag=-1)
