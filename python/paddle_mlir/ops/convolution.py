"""Convolutions."""

from paddle_mlir import prims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.images import (
    from_channels_last,
    margins,
    pair,
    room_for_one_window,
    to_channels_last,
)
from paddle_mlir.ops.registry import op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.transposed_conv import transposed_conv


def _window(filter: Tensor) -> Ints:
    require(filter.rank == 4, f"the filter must have 4 axes, not {filter.type}")
    if not filter.type.is_static:
        raise UnsupportedError(f"a filter of dynamic shape, {filter.type}, is not supported")
    return filter.type.static_shape[2:]


def _spans(window: Ints, dilations: Ints) -> Ints:
    return tuple((taps - 1) * step + 1 for taps, step in zip(window, dilations, strict=True))


@op_named("conv2d", "depthwise_conv2d")
def conv2d(
    input: Tensor,
    filter: Tensor,
    *,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
) -> Tensor:
    x = to_channels_last(input, data_format)
    window, strides = _window(filter), pair("strides", strides)
    dilations = (1, 1) if padding_algorithm == "SAME" else pair("dilations", dilations)
    before, after = margins(x.shape[1:3], window, strides, paddings, padding_algorithm)
    after = room_for_one_window(x.shape[1:3], _spans(window, dilations), strides, before, after)
    conv = prims.Conv(window, strides, dilations, before, after, groups)
    return from_channels_last(
        prims.bind(conv, x, prims.transpose(filter, (2, 3, 1, 0))), data_format
    )


@op_named("conv2d_transpose", "depthwise_conv2d_transpose")
def conv2d_transpose(
    x: Tensor,
    filter: Tensor,
    output_size: Shape,
    *,
    strides: Ints,
    paddings: Ints,
    output_padding: Ints,
    padding_algorithm: str,
    groups: int,
    dilations: Ints,
    data_format: str,
) -> Tensor:
    x, window, strides = to_channels_last(x, data_format), _window(filter), pair("strides", strides)
    dilations = (1, 1) if padding_algorithm == "SAME" else pair("dilations", dilations)
    require({len(output_size), len(output_padding)} <= {0, 2}, "sizes must come in pairs")
    require(groups > 0 and filter.shape[0] % groups == 0, f"{filter.type} has no {groups} groups")
    before, after = margins(x.shape[1:3], window, strides, paddings, padding_algorithm)
    out = transposed_conv(x, filter, strides, dilations, groups)
    for i, span in enumerate(_spans(window, dilations)):
        least = (x.shape[i + 1] - 1) * strides[i] + span - before[i] - after[i]
        size = output_size[i] if output_size else least + (output_padding or (0, 0))[i]
        require(Condition(before[i], ">=", 0), "paddings must not be negative")
        require(Condition(size, ">=", least), f"the output size {size} is under {least}")
        require(Condition(size, ">=", 0), f"the paddings {list(paddings)} leave no output")
        out = prims.cut_or_pad(out, i + 1, before[i], size)
    return from_channels_last(out, data_format)
