"""The derivatives of convolution and pooling. Convolution's are products, so they are as fast."""

from dataclasses import replace
from functools import reduce as fold

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.contraction import contract
from paddle_mlir.prims.elementwise import equal, minimum, select
from paddle_mlir.prims.movement import cut_or_pad, pad, reindex, reshape, take_range, transpose
from paddle_mlir.prims.reduction import reduce
from paddle_mlir.prims.sources import iota
from paddle_mlir.prims.tracing import Tensor, bind
from paddle_mlir.prims.transposed_conv import transposed_conv
from paddle_mlir.prims.windows import Conv, ReduceWindow, Sliding

# From so many pixels on, each image gets a product of its own, whose operands stay in cache.
LARGE_IMAGE = 128


def _spans(sliding: Sliding) -> tuple[int, ...]:
    pairs = zip(sliding.window, sliding.dilations, strict=True)
    return tuple((taps - 1) * step + 1 for taps, step in pairs)


def _spaced(x: Tensor, axis: int, step: int) -> Tensor:
    """With `step - 1` zeros between its elements along an axis."""
    if step == 1:
        return x
    leading, size, trailing = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    cells = pad(reshape(x, (*leading, size, 1, *trailing)), axis + 1, 0, step - 1)
    whole = reshape(cells, (*leading, size * step, *trailing))
    return take_range(whole, axis, 0, (size - 1) * step + 1)


def image_gradient(conv: Conv, grad: Tensor, x: Tensor, weights: Tensor) -> Tensor:
    height, width, depth, outputs = weights.type.static_shape
    columns = outputs // conv.groups
    if max(conv.strides) > 1 and (depth, columns) != (1, 1):
        filter = transpose(weights, (3, 2, 0, 1))
        out = transposed_conv(grad, filter, conv.strides, conv.dilations, conv.groups)
        for axis, margin in enumerate(conv.before, 1):
            out = cut_or_pad(out, axis, margin, x.shape[axis])
        return out
    # The filter runs the other way: in space, and from its outputs to its inputs.
    turned = reindex(
        weights,
        (height, width, columns, conv.groups, depth),
        lambda i, j, o, g, c: (height - 1 - i, width - 1 - j, c, g * columns + o),
    )
    before, after = [], []
    for axis, span in enumerate(_spans(conv), 1):
        grad = _spaced(grad, axis, conv.strides[axis - 1])
        low = span - 1 - conv.before[axis - 1]
        high = x.shape[axis] + span - 1 - low - grad.shape[axis]
        if not (dims.is_nonnegative(low) and dims.is_nonnegative(high)):
            grad, low, high = cut_or_pad(grad, axis, -low, x.shape[axis] + span - 1), 0, 0
        before.append(low)
        after.append(high)
    back = replace(conv, strides=(1, 1), before=tuple(before), after=tuple(after))
    return bind(back, grad, reshape(turned, (height, width, columns, conv.groups * depth)))


def filter_gradient(conv: Conv, grad: Tensor, x: Tensor, weights: Tensor) -> Tensor:
    (batch, *space, outputs), groups = grad.shape, conv.groups
    depth, columns = weights.shape[-2], outputs // groups
    for axis, span in enumerate(_spans(conv)):
        reach = (space[axis] - 1) * conv.strides[axis] + span
        x = cut_or_pad(x, axis + 1, -conv.before[axis], reach)
    source = replace(conv, before=(0, 0)).source
    if (depth, columns) == (1, 1):
        shape = (*conv.window, batch, *space, outputs)
        cells = reindex(x, shape, lambda i, j, n, p, q, c: (n, source(0, p, i), source(1, q, j), c))
        return reshape(reduce("add", reduce("add", cells * grad, (3, 4)), (2,)), weights.shape)
    cells = reindex(
        x,
        (batch, *space, groups, *conv.window, depth),
        lambda n, p, q, g, i, j, c: (n, source(0, p, i), source(1, q, j), g * depth + c),
    )
    pixels = dims.product(space)
    is_large = not isinstance(pixels, int) or pixels >= LARGE_IMAGE
    parts = (batch, pixels, groups) if is_large else (1, batch * pixels, groups)
    left = transpose(reshape(cells, (*parts, dims.product(conv.window) * depth)), (0, 2, 3, 1))
    right = transpose(reshape(grad, (*parts, columns)), (0, 2, 1, 3))
    total = reduce("add", contract(left, right), (0,))
    return reshape(transpose(total, (0, 2, 1, 3)), weights.shape)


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
    _, p, q, i, j, _ = dims.indices(shape)
    cell = [(pool.source(0, p, i), x.shape[1]), (pool.source(1, q, j), x.shape[2])]
    cells = reindex(x, shape, lambda n, *at: (n, *(_clamped(*each) for each in cell), at[-1]))
    is_best = equal(cells, reshape(out, (*out.shape[:-1], 1, 1, out.shape[-1])))
    if (is_inside := _all_within(shape, cell)) is not None:
        is_best = minimum(is_best, is_inside)
    taps = select(is_best, iota(shape, i * pool.window[1] + j, x.dtype), dims.product(pool.window))
    return reshape(reduce("minimum", taps, (3, 4)), out.shape)


def pool_gradient(pool: ReduceWindow, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
    """Each cell sums over the windows that cover it, so no two threads write to one place."""
    covering = [-(-span // step) for span, step in zip(_spans(pool), pool.strides, strict=True)]
    shape = (*x.shape[:-1], *covering, x.shape[-1])
    at = dims.indices(shape)
    windows: list[tuple[Dim, Dim]] = []
    taps: list[tuple[Dim, Dim]] = []
    gaps: list[tuple[Dim, Dim]] = []
    for axis, stride in enumerate(pool.strides):
        last, past = dims.divide(at[1 + axis] + pool.before[axis], stride)
        tap, gap = dims.divide(past + at[3 + axis] * stride, pool.dilations[axis])
        windows.append((last - at[3 + axis], out.shape[1 + axis]))
        taps.append((tap, pool.window[axis]))
        gaps.append((gap, 1))

    def window(n: Dim, *rest: Dim) -> Index:
        return (n, *(_clamped(*each) for each in windows), rest[-1])

    shares = reindex(grad, shape, window)
    if pool.combiner != "add":
        own = iota(shape, taps[0][0] * pool.window[1] + taps[1][0], x.dtype)
        winners = reindex(_first_extremes(pool, out, x), shape, window)
        shares = select(equal(winners, own), shares, 0)
    if (is_covered := _all_within(shape, windows + taps + gaps)) is not None:
        shares = select(is_covered, shares, 0)
    return reshape(reduce("add", shares, (3, 4)), x.shape)
