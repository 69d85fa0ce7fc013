"""The conventions that Paddle's convolution, pooling and resizing ops share."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.ops.arguments import Ints, one_of
from paddle_mlir.prims import Tensor, require


def to_channels_last(x: Tensor, data_format: str) -> Tensor:
    require(x.rank == 4, f"the input must have 4 axes, not {x.type}")
    # Models converted from Paddle 1 say AnyLayout for NCHW.
    one_of("data_format", data_format, "NCHW", "NHWC", "AnyLayout")
    return x if data_format == "NHWC" else prims.transpose(x, (0, 2, 3, 1))


def from_channels_last(x: Tensor, data_format: str) -> Tensor:
    return x if data_format == "NHWC" else prims.transpose(x, (0, 3, 1, 2))


def pair(name: str, values: Ints) -> Ints:
    require(len(values) == 2 and min(values) > 0, f"{name} must be two positive numbers")
    return values


def margins(
    space: Shape, window: Ints, strides: Ints, paddings: Ints, algorithm: str
) -> tuple[Shape, Shape]:
    """The padding before and after each spatial axis."""
    if one_of("padding_algorithm", algorithm, "EXPLICIT", "SAME", "VALID") == "VALID":
        return (0, 0), (0, 0)
    if algorithm == "EXPLICIT":
        require(len(paddings) in (2, 4), f"paddings {list(paddings)} must be 2 or 4 numbers")
        return (paddings, paddings) if len(paddings) == 2 else (paddings[::2], paddings[1::2])
    totals = [
        dims.maximum((dims.ceil_divide(size, stride) - 1) * stride + taps - size, 0)
        for size, taps, stride in zip(space, window, strides, strict=True)
    ]
    return tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)


def room_for_one_window(
    space: Shape, spans: Ints, strides: Ints, before: Shape, after: Shape
) -> Shape:
    """`after`, grown where Paddle's rounding towards zero lets one window overhang the input."""
    grown = []
    for size, span, stride, low, high in zip(space, spans, strides, before, after, strict=True):
        overhang = span - (low + size + high)
        grown.append(
            high + overhang if isinstance(overhang, int) and 0 < overhang < stride else high
        )
    return tuple(grown)
