"""The derivatives of convolution and pooling. Convolution's are products, so they are as fast."""

from dataclasses import replace
from functools import reduce as fold

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.contraction import contract
from paddle_mlir.prims.elementwise import equal, minimum, select
from paddle_mlir.prims.movement import cut_or_pad, reindex, reshape, transpose
from paddle_mlir.prims.reduction import reduce
from paddle_mlir.prims.sources import iota
from paddle_mlir.prims.tracing import Tensor, bind
from paddle_mlir.prims.transposed_conv import reversed_filter, spaced, transposed_conv
from paddle_mlir.prims.windows import Conv, ReduceWindow

# From so many pixels on, each image gets a product of its own, whose operands stay in cache.
LARGE_IMAGE = 128


def image_gradient(conv: Conv, grad: Tensor, x: Tensor, weights: Tensor) -> Tensor:
    rank, (depth, outputs) = len(conv.window), weights.type.static_shape[-2:]
    if max(conv.strides) > 1 and (depth, outputs // conv.groups) != (1, 1):
        filter = transpose(weights, (rank + 1, rank, *range(rank)))
        out = transposed_conv(grad, filter, conv.strides, conv.dilations, conv.groups)
        for axis, margin in enumerate(conv.before, 1):
            out = cut_or_pad(out, axis, margin, x.shape[axis])
        return out
    before, after = [], []
    for axis, span in enumerate(conv.spans, 1):
        grad = spaced(grad, axis, conv.strides[axis - 1])
        low = span - 1 - conv.before[axis - 1]
        high = x.shape[axis] + span - 1 - low - grad.shape[axis]
        if not (dims.is_nonnegative(low) and dims.is_nonnegative(high)):
            grad, low, high = cut_or_pad(grad, axis, -low, x.shape[axis] + span - 1), 0, 0
        before.append(low)
        after.append(high)
    back = replace(conv, strides=(1,) * rank, before=tuple(before), after=tuple(after))
    return bind(back, grad, reversed_filter(weights, conv.groups))


def filter_gradient(conv: Conv, grad: Tensor, x: Tensor, weights: Tensor) -> Tensor:
    (batch, *space, outputs), groups = grad.shape, conv.groups
    rank, depth, columns = len(space), weights.shape[-2], outputs // groups
    for axis, span in enumerate(conv.spans):
        reach = dims.maximum((space[axis] - 1) * conv.strides[axis] + span, 0)
        x = cut_or_pad(x, axis + 1, -conv.before[axis], reach)
    unpadded = replace(conv, before=(0,) * rank)

    def under_tap(*at: Dim) -> Index:
        image, *position, channel = at[rank:]
        return (image, *map(unpadded.source, range(rank), position, at), channel)

    def in_window(image: Dim, *at: Dim) -> Index:
        group, *tap, channel = at[rank:]
        return (image, *map(unpadded.source, range(rank), at, tap), group * depth + channel)

    if (depth, columns) == (1, 1):
        cells = reindex(x, (*conv.window, batch, *space, outputs), under_tap)
        per_image = reduce("add", cells * grad, _tap_axes(rank))
        return reshape(reduce("add", per_image, (rank,)), weights.shape)
    cells = reindex(x, (batch, *space, groups, *conv.window, depth), in_window)
    pixels = dims.product(space)
    is_large = not isinstance(pixels, int) or pixels >= LARGE_IMAGE
    parts = (batch, pixels, groups) if is_large else (1, batch * pixels, groups)
    left = transpose(reshape(cells, (*parts, dims.product(conv.window) * depth)), (0, 2, 3, 1))
    right = transpose(reshape(grad, (*parts, columns)), (0, 2, 1, 3))
    total = reduce("add", contract(left, right), (0,))
    return reshape(transpose(total, (0, 2, 1, 3)), weights.shape)


def _tap_axes(rank: int) -> range:
    """The axes that follow a batch and so many spatial ones, one for each of those."""
    return range(rank + 1, 2 * rank + 1)


def _clamped(index: Dim, size: Dim) -> Dim:
    return dims.minimum(dims.maximum(index, 0), size - 1)


def _all_within(shape: Shape, pairs: list[tuple[Dim, Dim]]) -> Tensor | None:
    """Where each index is in range of its size. None if that is everywhere."""
    margins = [each for index, size in pairs for each in (index, size - 1 - index)]
    unproved = [each for each in margins if not dims.is_nonnegative(each)]
    return iota(shape, fold(dims.minimum, unproved)) >= 0 if unproved else None


def _first_extremes(pool: ReduceWindow, out: Tensor, x: Tensor) -> Tensor:
    """For each window, the number of the first tap that holds its result."""
    shape = (*out.shape[:-1], *pool.window, out.shape[-1])
    rank, position = len(pool.window), dims.indices(shape)
    tap = position[rank + 1 : -1]
    cell = [(pool.source(n, position[n + 1], tap[n]), x.shape[n + 1]) for n in range(rank)]
    cells = reindex(x, shape, lambda n, *at: (n, *(_clamped(*each) for each in cell), at[-1]))
    is_best = equal(cells, reshape(out, (*out.shape[:-1], *[1] * rank, out.shape[-1])))
    if (is_inside := _all_within(shape, cell)) is not None:
        is_best = minimum(is_best, is_inside)
    numbers = iota(shape, dims.ravel(tap, pool.window), x.dtype)
    taps = select(is_best, numbers, dims.product(pool.window))
    return reshape(reduce("minimum", taps, _tap_axes(rank)), out.shape)


def pool_gradient(pool: ReduceWindow, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
    """Each cell sums over the windows that cover it, so no two threads write to one place."""
    covering = [-(-span // step) for span, step in zip(pool.spans, pool.strides, strict=True)]
    shape = (*x.shape[:-1], *covering, x.shape[-1])
    rank, at = len(pool.window), dims.indices(shape)
    windows: list[tuple[Dim, Dim]] = []
    taps: list[tuple[Dim, Dim]] = []
    gaps: list[tuple[Dim, Dim]] = []
    for axis, stride in enumerate(pool.strides):
        last, past = dims.divide(at[1 + axis] + pool.before[axis], stride)
        tap, gap = dims.divide(past + at[1 + rank + axis] * stride, pool.dilations[axis])
        windows.append((last - at[1 + rank + axis], out.shape[1 + axis]))
        taps.append((tap, pool.window[axis]))
        gaps.append((gap, 1))

    def window(n: Dim, *rest: Dim) -> Index:
        return (n, *(_clamped(*each) for each in windows), rest[-1])

    shares = reindex(grad, shape, window)
    if pool.combiner != "add":
        numbers = (tap * dims.product(pool.window[n + 1 :]) for n, (tap, _) in enumerate(taps))
        own = iota(shape, sum(numbers), x.dtype)
        winners = reindex(_first_extremes(pool, out, x), shape, window)
        shares = select(equal(winners, own), shares, 0)
    if (is_covered := _all_within(shape, windows + taps + gaps)) is not None:
        shares = select(is_covered, shares, 0)
    return reshape(reduce("add", shares, _tap_axes(rank)), x.shape)
