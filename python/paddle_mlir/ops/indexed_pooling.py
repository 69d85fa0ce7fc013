"""Max pooling that also tells where each maximum lies, and the unpooling that puts it back."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT32, INT64
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, checked_shape
from paddle_mlir.ops.images import (
    from_channels_last,
    per_axis,
    room_for_one_window,
    to_channels_last,
)
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.pooling import LOWEST
from paddle_mlir.ops.pooling_windows import Cells, Windows, tap_axes
from paddle_mlir.ops.random import uniform
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.reduction import REPLACE


def _spatial_rank(x: Tensor) -> int:
    require(x.rank in (4, 5), f"the input must have 4 or 5 axes, not {x.type}")
    return x.rank - 2


def _first_maxima(cells: Tensor, places: Tensor, is_covered: Tensor) -> tuple[Tensor, Tensor]:
    """The maximum of each window and its place, with the channels first. See `Cells`."""
    axes = tap_axes(cells)
    # Paddle starts from the lowest number and the index -1, and takes only what is greater.
    cells = prims.select(cells > LOWEST, cells, LOWEST)
    best = prims.reduce("maximum", cells, axes)
    # Of equals, the first wins.
    mask = prims.reduce("minimum", prims.select(cells < best, 2**31 - 1, places), axes)
    best = prims.select(is_covered, best, LOWEST)
    mask = prims.select(best > LOWEST, mask, -1)
    out, mask = (from_channels_last(drop_axes(each, axes), "NCHW") for each in (best, mask))
    return out, mask


def _of_empty_image(x: Tensor, counts: Shape) -> tuple[Tensor, Tensor]:
    """What Paddle gives for a channels-last image that has no cells."""
    shape = (x.shape[0], x.shape[-1], *counts)
    return prims.zeros(shape, x.dtype) + float("nan"), prims.zeros(shape, INT32)


@op_named("max_pool2d_with_index", "max_pool3d_with_index")
def max_pool_with_index(
    x: Tensor,
    *,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool,
) -> tuple[Tensor, Tensor]:
    rank = _spatial_rank(x)
    x = to_channels_last(x, "NCHW", rank)
    space = x.shape[1:-1]
    if global_pooling:
        # Paddle makes the window the whole image, and then may take it for the result's size.
        windows = [Windows.adaptive(size, size if adaptive else 1) for size in space]
    elif adaptive:
        windows = list(map(Windows.adaptive, space, per_axis("kernel_size", kernel_size, rank)))
    else:
        window = per_axis("kernel_size", kernel_size, rank)
        strides = per_axis("strides", strides, rank)
        require(len(paddings) >= rank, f"paddings {list(paddings)} must be {rank} numbers")
        before = paddings[:rank]
        ends = tuple(n + ceil_mode * (step - 1) for n, step in zip(before, strides, strict=True))
        after = room_for_one_window(space, window, strides, before, ends)
        windows = list(map(Windows.sliding, space, window, strides, before, after))
    if 0 in space:
        return _of_empty_image(x, tuple(each.count for each in windows))
    require(Condition(dims.product(space), ">=", 1), "cannot pool an empty image")
    cells = Cells.of(x, windows)
    places = prims.iota(cells.values.shape, dims.ravel(cells.position, space), INT32)
    return _first_maxima(cells.values, places, cells.is_covered)


@op_named("fractional_max_pool2d", "fractional_max_pool3d", effects=Effect.RANDOM)
def fractional_max_pool(
    x: Tensor, *, output_size: Ints, kernel_size: Ints, random_u: float
) -> tuple[Tensor, Tensor]:
    rank = _spatial_rank(x)
    x, counts = to_channels_last(x, "NCHW", rank), per_axis("output_size", output_size, rank)
    is_window = len(kernel_size) >= rank and min(kernel_size) >= 0
    require(is_window, f"kernel_size must be {rank} numbers that are not negative")
    require(0 <= random_u < 1, f"random_u must be at least 0 and under 1, not {random_u}")
    if 0 in x.shape[1:-1]:
        return _of_empty_image(x, counts)
    shift = prims.known(random_u, FLOAT32)
    if random_u == 0:
        shift = uniform((), shift, shift + 1, dtype=FLOAT32, seed=0)
    places, is_covered = prims.known(0, INT64), prims.known(True, BOOL)
    for axis, size in enumerate(x.shape[1:-1]):
        start, end, taps = _fractional_windows(size, counts[axis], kernel_size[axis], shift)
        # Each of these lies along its own axes of the cells.
        start, end = (
            prims.reshape(each, (counts[axis], *[1] * (2 * rank - axis))) for each in (start, end)
        )
        tap_shape = (taps, *[1] * (rank - axis))
        tap = prims.iota(tap_shape, dims.indices(tap_shape)[0])
        places = places * size + prims.maximum(prims.minimum(start + tap, end - 1), 0)
        is_covered = prims.minimum(is_covered, start < end)
    pixels = prims.reshape(x, (x.shape[0], dims.product(x.shape[1:-1]), x.shape[-1]))
    cells = prims.gather(pixels, prims.reshape(places, places.shape[:-1]), 1)
    return _first_maxima(cells, prims.convert(places, INT32), is_covered)


def _fractional_windows(
    size: Dim, count: int, taps: int, shift: Tensor
) -> tuple[Tensor, Tensor, Dim]:
    """Where the windows of an axis start and end, and the most taps of any.

    With no `taps` given, each ends where the next starts. Paddle computes these in float32.
    """
    message = f"{count} windows of {taps} do not fit a size of {size}"
    require(Condition(size, ">=", max(count - 1 + taps, 1)), message)
    step = prims.scalar(size - taps, FLOAT32) / (count - 1 if taps else count)
    if not taps:
        # The shift is scaled down so that no window is more than one cell longer than another.
        shortest = size // count
        by_first = prims.scalar(shortest + 2, FLOAT32) / step - 1
        by_last = prims.scalar(size + 1 - shortest, FLOAT32) / step - (count - 1)
        shift = shift * prims.minimum(by_first, by_last)
        # Storing the product keeps it from being fused with a sum, which would round otherwise.
        shift = prims.materialize(shift)

    def edge(offset: int) -> Tensor:
        numbers = prims.iota((count,), dims.indices((count,))[0] + offset, FLOAT32)
        return prims.convert((numbers + shift) * step, INT64) - prims.convert(shift * step, INT64)

    start = edge(0)
    end = start + taps if taps else edge(1)
    return prims.maximum(start, 0), prims.minimum(end, size), taps or size // count + 2


def _flat_places(indices: Tensor, plane: Dim) -> Tensor:
    """From places in each image's channel to those in the whole batch."""
    image, channel, *_ = dims.indices(indices.shape)
    places = prims.convert(indices, INT64)
    is_inside = prims.minimum(places >= 0, places < plane)
    places = prims.check(places, is_inside, "an index lies outside the image")
    return places + prims.iota(indices.shape, (image * indices.shape[1] + channel) * plane)


def _scattered(combiner: str, values: Tensor, indices: Tensor, space: Shape) -> Tensor:
    message = f"the indices {indices.type} do not suit {values.type}"
    require(indices.dtype.kind == "i" and values.rank == len(space) + 2, message)
    prims.unify(indices.shape, values.shape, message)
    shape = (*values.shape[:2], *checked_shape(space))
    if 0 in shape:
        return prims.zeros(shape, values.dtype)
    blank = prims.zeros((dims.product(shape),), values.dtype)
    places = _flat_places(indices, dims.product(space))
    return prims.reshape(prims.scatter(combiner, blank, places, values, 0), shape)


@op_named(
    "max_pool2d_with_index_grad",
    "max_pool3d_with_index_grad",
    "fractional_max_pool2d_grad",
    "fractional_max_pool3d_grad",
)
def max_pool_with_index_grad(x: Tensor, mask: Tensor, out_grad: Tensor) -> Tensor:
    grad = prims.select(mask < 0, 0, out_grad)  # No cell of such a window was chosen.
    return _scattered("add", grad, prims.maximum(mask, 0), x.shape[2:])


@op
def unpool(x: Tensor, indices: Tensor, output_size: Shape) -> Tensor:
    # Paddle takes the channels to be first, whatever data_format says.
    require(len(output_size) == 2, "output_size must be two numbers")
    return _scattered(REPLACE, x, indices, output_size)


@op
def unpool3d(x: Tensor, indices: Tensor, *, output_size: Ints) -> Tensor:
    require(len(output_size) == 3, "output_size must be three numbers")
    return _scattered(REPLACE, x, indices, output_size)


@op
def unpool3d_grad(x: Tensor, indices: Tensor, out: Tensor, out_grad: Tensor) -> Tensor:
    """As in Paddle, a value gets its place's gradient even if a later one overwrote it."""
    require(x.rank == out_grad.rank > 2, f"{out_grad.type} is no gradient for {x.type}")
    prims.unify(indices.shape, x.shape, f"the indices {indices.type} do not suit {x.type}")
    places = _flat_places(indices, dims.product(out_grad.shape[2:]))
    return prims.gather(prims.reshape(out_grad, (out_grad.type.size,)), places, 0)


@op
def unpool_grad(
    x: Tensor, indices: Tensor, out: Tensor, out_grad: Tensor, output_size: Shape
) -> Tensor:
    return unpool3d_grad(x, indices, out, out_grad)
