"""Convolutions of images and of volumes."""

from paddle_mlir import prims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.images import (
    from_channels_last,
    margins,
    per_axis,
    room_for_one_window,
    to_channels_last,
)
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.patches import convolve, patches
from paddle_mlir.prims.transposed_conv import transposed_conv
from paddle_mlir.prims.windows import spans


def _window(filter: Tensor) -> Shape:
    """As in Paddle, the filter says how many spatial axes there are, and not the op's name."""
    require(filter.rank in (4, 5), f"the filter must have 4 or 5 axes, not {filter.type}")
    return filter.shape[2:]


def _dilations(dilations: Ints, padding_algorithm: str, rank: int) -> Ints:
    return (1,) * rank if padding_algorithm == "SAME" else per_axis("dilations", dilations, rank)


@op_named("conv2d", "depthwise_conv2d", "conv3d")
def conv(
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
    window = _window(filter)
    rank = len(window)
    x, strides = to_channels_last(input, data_format, rank), per_axis("strides", strides, rank)
    space, dilations = x.shape[1:-1], _dilations(dilations, padding_algorithm, rank)
    before, after = margins(space, window, strides, paddings, padding_algorithm)
    after = room_for_one_window(space, spans(window, dilations), strides, before, after)
    weights = prims.transpose(filter, (*range(2, filter.rank), 1, 0))
    if filter.shape[1] == 0:
        # Paddle gives no output channels if there are no input channels.
        weights = prims.take_range(weights, rank + 1, 0, 0)
    out = convolve(x, weights, strides, dilations, before, after, groups)
    return from_channels_last(out, data_format)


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
    window = _window(filter)
    rank = len(window)
    x, strides = to_channels_last(x, data_format, rank), per_axis("strides", strides, rank)
    dilations = _dilations(dilations, padding_algorithm, rank)
    message = f"output_size and output_padding must be empty or {rank} numbers"
    require({len(output_size), len(output_padding)} <= {0, rank}, message)
    has_groups = groups > 0 and Condition(filter.shape[0] % groups, "==", 0)
    require(has_groups, f"{filter.type} has no {groups} groups")
    before, after = margins(x.shape[1:-1], window, strides, paddings, padding_algorithm)
    out = transposed_conv(x, filter, strides, dilations, groups)
    for i, span in enumerate(spans(window, dilations)):
        least = (x.shape[i + 1] - 1) * strides[i] + span - before[i] - after[i]
        size = output_size[i] if output_size else least + (output_padding or (0,) * rank)[i]
        require(Condition(size, ">=", least), f"the output size {size} is under {least}")
        require(Condition(size, ">=", 0), f"the paddings {list(paddings)} leave no output")
        out = prims.cut_or_pad(out, i + 1, before[i], size)
    return from_channels_last(out, data_format)


@op
def conv3d_transpose(
    x: Tensor,
    filter: Tensor,
    *,
    strides: Ints,
    paddings: Ints,
    output_padding: Ints,
    output_size: Ints,
    padding_algorithm: str,
    groups: int,
    dilations: Ints,
    data_format: str,
) -> Tensor:
    return conv2d_transpose(
        x,
        filter,
        output_size,
        strides=strides,
        paddings=paddings,
        output_padding=output_padding,
        padding_algorithm=padding_algorithm,
        groups=groups,
        dilations=dilations,
        data_format=data_format,
    )


@op
def row_conv(x: Tensor, filter: Tensor) -> Tensor:
    """Each feature of a step is weighted with those of the steps after it.

    `x` is `[batch, step, feature]`, or a single sequence.
    """
    require(x.rank in (2, 3) and filter.rank == 2, f"{filter.type} is no filter for {x.type}")
    prims.unify(x.shape[-1:], filter.shape[1:], f"{filter.type} is no filter for {x.type}")
    taps, features = filter.shape
    sequences = x if x.rank == 3 else prims.reshape(x, (1, *x.shape))
    ahead = patches(sequences, (taps,), (1,), (1,), (0,), (taps - 1,))
    return prims.reshape(prims.reduce("add", ahead * filter, (2,)), (*x.shape[:-1], features))
