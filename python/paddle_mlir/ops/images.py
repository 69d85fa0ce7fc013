"""The conventions that Paddle's convolution, pooling and resizing ops share."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, one_of
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.windows import overhang

CHANNELS_LAST = ("NHWC", "NDHWC")

_NUMERALS = {2: "two", 3: "three"}


def to_channels_last(x: Tensor, data_format: str, rank: int = 2) -> Tensor:
    """`rank` is the number of spatial axes."""
    require(x.rank == rank + 2, f"the input must have {rank + 2} axes, not {x.type}")
    # Some ops on volumes use the names for images. Paddle 1 says AnyLayout for NCHW.
    for_volumes = ("NCDHW", "NDHWC") if rank == 3 else ()
    one_of("data_format", data_format, *for_volumes, "NCHW", "NHWC", "AnyLayout")
    return x if data_format in CHANNELS_LAST else prims.transpose(x, (0, *range(2, x.rank), 1))


def from_channels_last(x: Tensor, data_format: str) -> Tensor:
    if data_format in CHANNELS_LAST:
        return x
    return prims.transpose(x, (0, x.rank - 1, *range(1, x.rank - 1)))


def check_positive(name: str, values: Shape, rank: int) -> None:
    """There must be a positive number for each spatial axis."""
    message = f"{name} must be {_NUMERALS[rank]} positive numbers"
    require(len(values) == rank, message)
    for value in values:
        require(Condition(value, ">=", 1), message)


def per_axis(name: str, values: Ints, rank: int = 2) -> Ints:
    check_positive(name, values, rank)
    return values


def margins(
    space: Shape, window: Shape, strides: Ints, paddings: Ints, algorithm: str
) -> tuple[Shape, Shape]:
    """The padding before and after each spatial axis."""
    rank = len(space)
    if one_of("padding_algorithm", algorithm, "EXPLICIT", "SAME", "VALID") == "VALID":
        return (0,) * rank, (0,) * rank
    if algorithm == "EXPLICIT":
        message = f"paddings {list(paddings)} must be {rank} or {2 * rank} numbers"
        require(len(paddings) in (rank, 2 * rank), message)
        return (paddings, paddings) if len(paddings) == rank else (paddings[::2], paddings[1::2])
    totals = [
        dims.maximum((dims.ceil_divide(size, stride) - 1) * stride + taps - size, 0)
        for size, taps, stride in zip(space, window, strides, strict=True)
    ]
    return tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)


def room_for_one_window(
    space: Shape, spans: Shape, strides: Ints, before: Shape, after: Shape
) -> Shape:
    """`after`, grown where Paddle's rounding towards zero lets one window overhang the input."""
    grown = []
    for size, span, stride, low, high in zip(space, spans, strides, before, after, strict=True):
        needed = span - low - high
        if isinstance(size, int):
            high += dims.minimum(dims.maximum(needed - size, 0), stride - 1)
        elif not dims.is_nonnegative(-needed):
            # Knowing that the axis is not empty keeps the sizes of the usual layers simple.
            message = f"a window of {span} does not fit a padded size of {low + size + high}"
            require(Condition(size, ">=", 1), message)
            # SAME padding, the only kind that depends on the size, always makes room.
            if needed != 1 and dims.symbols(low, high).isdisjoint(dims.symbols(size)):
                high += overhang(size, needed, stride)
        grown.append(high)
    return tuple(grown)
