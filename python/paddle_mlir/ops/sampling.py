"""Reading an image at computed positions."""

import itertools

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import BOOL, INT64
from paddle_mlir.ops.arguments import checked_shape, one_of
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


@op
def affine_grid(input: Tensor, output_shape: Shape, *, align_corners: bool) -> Tensor:
    space = checked_shape(output_shape[2:])
    rank, message = len(space), f"{input.type} is no transform for the shape {list(output_shape)}"
    require(rank in (2, 3) and input.rank == 3, message)
    prims.unify(input.shape[1:], (rank, rank + 1), message)
    shape = (input.shape[0], *[1] * rank, rank)

    def column(number: int) -> Tensor:
        return prims.reshape(prims.take_range(input, 2, number, 1), shape)

    grid = column(rank)
    for axis, size in enumerate(space):
        line = (size, *[1] * (rank - axis))
        cells = prims.iota(line, dims.indices(line)[0], input.dtype)
        # With aligned corners, an axis of one cell gives NaN, as in Paddle.
        centres = cells * 2 / (size - 1) - 1 if align_corners else (cells * 2 + 1) / size - 1
        # The coordinates start with the width's.
        grid = grid + centres * column(rank - 1 - axis)
    return grid


@op
def grid_sample(
    x: Tensor, grid: Tensor, *, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    count = x.rank - 2
    message = f"{grid.type} is no grid for {x.type}"
    require(count in (2, 3) and grid.rank == x.rank, message)
    prims.unify((x.shape[0], count), (grid.shape[0], grid.shape[-1]), message)
    one_of("padding_mode", padding_mode, "zeros", "border", "reflection")
    if 0 in x.shape:
        return prims.zeros((*x.shape[:2], *grid.shape[1:-1]), x.dtype)
    space, lines = x.shape[2:], (grid.shape[0],) + (1,) * (count + 1)
    pixels = prims.transpose(x, (0, *range(2, x.rank), 1))
    pixels = prims.reshape(pixels, (x.shape[0] * dims.product(space), x.shape[1]))
    # The grid's coordinates start with the width's.
    coordinates = [prims.take_range(grid, count + 1, count - 1 - axis, 1) for axis in range(count)]
    taps = [
        _taps(_unnormalized(each, size, padding_mode, align_corners), mode)
        for each, size in zip(coordinates, space, strict=True)
    ]
    terms = []
    for corner in itertools.product(*taps):
        offset, weight = prims.iota(lines, dims.indices(lines)[0]), prims.known(1, x.dtype)
        is_inside = prims.known(True, BOOL)
        for (cell, share), size in zip(corner, space, strict=True):
            is_inside = prims.minimum(is_inside, prims.minimum(cell >= 0, cell <= size - 1))
            cell = prims.convert(prims.select(is_inside, cell, 0), INT64)
            offset, weight = offset * size + cell, weight * share
        read = prims.gather(pixels, prims.reshape(offset, offset.shape[:-1]), 0)
        terms.append(prims.select(is_inside, read * weight, 0))
    return prims.transpose(sum(terms[1:], terms[0]), (0, count + 1, *range(1, count + 1)))


def _unnormalized(coordinate: Tensor, size: Dim, padding_mode: str, align_corners: bool) -> Tensor:
    span, edge = (size - 1, 0.0) if align_corners else (size, 0.5)
    position = (coordinate + 1) * 0.5 * span
    if padding_mode == "reflection":
        period = prims.scalar(dims.maximum(2 * span, 1), position.dtype)
        folded = prims.apply("fmod", prims.absolute(position), period)
        position = prims.minimum(folded, period - folded)
    return position - edge if padding_mode == "zeros" else prims.clamp(position - edge, 0, size - 1)


def _taps(position: Tensor, mode: str) -> list[tuple[Tensor, Tensor]]:
    """The cells that a position reads, and their weights."""
    first = prims.floor(position)
    past = position - first
    if one_of("mode", mode, "bilinear", "nearest") == "bilinear":
        return [(first, 1 - past), (first + 1, past)]
    # Halves go to even.
    is_odd = prims.convert(prims.apply("fmod", first, 2), BOOL)
    is_up = prims.select(is_odd, past >= 0.5, past > 0.5)
    return [(first + prims.convert(is_up, first.dtype), prims.known(1, first.dtype))]
