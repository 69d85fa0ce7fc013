"""The cells under a sliding window as a tensor, and the convolution of any filter."""

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.guards import Condition
from paddle_mlir.prims.contraction import contract
from paddle_mlir.prims.movement import cut_or_pad, reindex, reshape, transpose
from paddle_mlir.prims.tracing import Tensor, bind, require, unify
from paddle_mlir.prims.windows import Conv, spans, window_count


def patches(
    x: Tensor,
    window: Shape,
    strides: tuple[int, ...],
    dilations: tuple[int, ...],
    before: Shape,
    after: Shape,
) -> Tensor:
    """From `[batch, *space, channels]` to `[batch, *positions, *window, channels]`.

    The padding holds zeros.
    """
    rank, counts = len(window), []
    for axis, span in enumerate(spans(window, dilations)):
        require(Condition(window[axis], ">=", 1), "a window must not be empty")
        padded = before[axis] + x.shape[axis + 1] + after[axis]
        counts.append(window_count(padded, span, strides[axis]))
        x = cut_or_pad(x, axis + 1, -before[axis], dims.maximum(padded, 0))

    def source(image: Dim, *at: Dim) -> Index:
        cell = (at[n] * strides[n] + at[rank + n] * dilations[n] for n in range(rank))
        return (image, *cell, at[-1])

    return reindex(x, (x.shape[0], *counts, *window, x.shape[-1]), source)


def convolve(
    x: Tensor,
    weights: Tensor,
    strides: tuple[int, ...],
    dilations: tuple[int, ...],
    before: Shape,
    after: Shape,
    groups: int,
) -> Tensor:
    """`Conv`, also for a filter of dynamic shape. That one multiplies the image's patches."""
    if weights.type.is_static:
        conv = Conv(weights.type.static_shape[:-2], strides, dilations, before, after, groups)
        return bind(conv, x, weights)
    window, (depth, outputs) = weights.shape[:-2], weights.shape[-2:]
    message = f"{outputs} output channels do not split into {groups} groups"
    require(groups > 0 and Condition(outputs % groups, "==", 0), message)
    message = f"the input has {x.shape[-1]} channels, the filter takes {depth * groups}"
    unify(x.shape[-1:], (depth * groups,), message)
    cells = patches(x, window, strides, dilations, before, after)
    pixels, taps = cells.shape[: x.rank - 1], dims.product(window)
    rows, columns = dims.product(pixels), outputs // groups
    left = transpose(reshape(cells, (rows, taps, groups, depth)), (2, 0, 1, 3))
    right = transpose(reshape(weights, (taps * depth, groups, columns)), (1, 0, 2))
    out = contract(reshape(left, (groups, rows, taps * depth)), right)
    return reshape(transpose(out, (1, 0, 2)), (*pixels, outputs))
