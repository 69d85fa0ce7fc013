"""The transposed convolution, as a plain one."""

from typing import TypeAlias

from paddle_mlir.prims.movement import pad, reindex, replace, reshape, take_range, transpose
from paddle_mlir.prims.tracing import Tensor, bind
from paddle_mlir.prims.windows import Conv

Steps: TypeAlias = tuple[int, ...]


def spaced(x: Tensor, axis: int, step: int) -> Tensor:
    """With `step - 1` zeros between its elements along an axis."""
    if step == 1:
        return x
    size = x.shape[axis]
    cells = reshape(x, (*x.shape[: axis + 1], 1, *x.shape[axis + 1 :]))
    whole = reshape(pad(cells, axis + 1, 0, step - 1), replace(x.shape, axis, size * step))
    return take_range(whole, axis, 0, (size - 1) * step + 1)


def transposed_conv(
    x: Tensor, filter: Tensor, strides: Steps, dilations: Steps, groups: int
) -> Tensor:
    """The whole transposed convolution, with nothing cropped. The filter is `[in, out, *window]`.

    Each input pixel owns a block of `strides` output pixels. One plain convolution computes all
    places in the block as extra channels, so nothing is multiplied by the zeros between pixels.
    """
    # A dilation by whole blocks is left to the plain convolution. Any other becomes zeros.
    skips = tuple(
        1 if d % stride else d // stride for d, stride in zip(dilations, strides, strict=True)
    )
    filter = spaced(spaced(filter, 2, dilations[0] // skips[0]), 3, dilations[1] // skips[1])
    (inputs, outputs, height, width), (down, across) = filter.type.static_shape, strides
    rows, columns, depth = -(-height // down), -(-width // across), inputs // groups
    filter = pad(pad(filter, 2, 0, rows * down - height), 3, 0, columns * across - width)
    by_place = reindex(
        filter,
        (rows, columns, depth, groups, down, across, outputs),
        lambda r, c, i, g, p, q, o: (
            g * depth + i,
            o,
            (rows - 1 - r) * down + p,
            (columns - 1 - c) * across + q,
        ),
    )
    weights = reshape(by_place, (rows, columns, depth, groups * down * across * outputs))
    margin = ((rows - 1) * skips[0], (columns - 1) * skips[1])
    blocks = bind(Conv((rows, columns), (1, 1), skips, margin, margin, groups), x, weights)
    batch, tall, wide, _ = blocks.shape
    blocks = reshape(blocks, (batch, tall, wide, groups, down, across, outputs))
    pixels = transpose(blocks, (0, 1, 4, 2, 5, 3, 6))
    return reshape(pixels, (batch, tall * down, wide * across, groups * outputs))
