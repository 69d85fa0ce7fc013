"""Convolution by Winograd's minimal filtering, which trades multiplications for additions."""

from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, Array
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.tracing import require, unify
from paddle_mlir.prims.windows import Conv, Sliding

# By the number of points, those that come as a pair ±p. 0 and infinity are points too.
PAIRS = {4: (1.0,), 6: (0.625, 1.5), 8: (0.5, 1.0, 2.0)}
FORMS = ((1, 1), (2, 3), (4, 3), (4, 5))
"""The F(m, r) on offer: m outputs of a filter of r taps take m + r - 1 products."""


@dataclass(frozen=True)
class Transforms:
    """outputs = `outputs` @ ((`filters` @ taps) * (`inputs` @ cells))"""

    inputs: Array
    filters: Array
    outputs: Array


@cache
def transforms(outputs: int, taps: int) -> Transforms:
    """Toom-Cook. The points are in the order 0, p, -p, q, -q, ..., infinity."""
    if (count := outputs + taps - 1) == 1:
        return Transforms(*[np.ones((1, 1))] * 3)
    points = np.array([0, *(sign * each for each in PAIRS[count] for sign in (1, -1))])

    def powers(number: int) -> Array:
        return np.vstack([np.vander(points, number, increasing=True), np.eye(number)[-1]])

    others = [np.delete(points, at) for at in range(count - 1)]
    polynomials = [np.poly(roots)[::-1] for roots in (*others, points)]
    inputs = np.array([np.pad(each, (0, count - len(each))) for each in polynomials])
    scales = [*(np.prod(point - rest) for point, rest in zip(points, others, strict=True)), 1]
    return Transforms(inputs.round(12), powers(taps) / np.c_[scales], powers(outputs).T)


@dataclass(frozen=True)
class Axis:
    """F(outputs, taps) along one axis. A longer window is several blocks of taps, which add up.

    With a stride or a dilation, a tile takes every so many cells, and its neighbours the others.
    """

    outputs: int
    taps: int
    window: int
    stride: int
    dilation: int

    @property
    def points(self) -> int:
        return self.outputs + self.taps - 1

    @property
    def blocks(self) -> int:
        return min(self.stride, self.window) * -(-self.window // (self.stride * self.taps))

    @property
    def transforms(self) -> Transforms:
        return transforms(self.outputs, self.taps)

    def tiles(self, size: Dim) -> Dim:
        return self.dilation * dims.ceil_divide(size, self.dilation * self.outputs)

    def count(self, size: int) -> int:
        return cast(int, self.tiles(size))

    def position(self, tile: Dim, output: Dim) -> Dim:
        """Where one of a tile's outputs lies."""
        run, phase = dims.divide(tile, self.dilation)
        return phase + self.dilation * (run * self.outputs + output)

    @property
    def reach(self) -> int:
        """The cells of a tile whose `tap` is this or more lie in none of its windows."""
        return self.window + self.stride * (self.outputs - 1)

    @property
    def is_padded(self) -> bool:
        """Whether a block has taps past the window's end."""
        return self.blocks * self.taps > self.window

    def tap(self, block: Dim, number: Dim) -> Dim:
        """Which tap of the window a block's tap is. Past the window's end, it counts as 0."""
        run, phase = dims.divide(block, min(self.stride, self.window))
        return phase + self.stride * (run * self.taps + number)


@dataclass(frozen=True)
class Winograd(Sliding):
    """Convolve an image with a transformed filter of `[*blocks, *points, in, out]`.

    The third operand is the plain filter. A tile whose results are uneven or not finite is computed
    again from that, so a transformed filter of NaN means a direct convolution. Without that
    operand, each tile's results stand.
    """

    outputs: tuple[int, ...]
    block: tuple[int, ...]

    @property
    def axes(self) -> list[Axis]:
        return list(map(Axis, self.outputs, self.block, self.window, self.strides, self.dilations))

    @property
    def direct(self) -> Conv:
        return Conv(self.window, self.strides, self.dilations, self.before, self.after, groups=1)

    def cell(self, axis: int, tile: Dim, block: Dim, point: Dim) -> Dim:
        """One of the input cells of a tile. It may lie outside the image, and then counts as 0."""
        along = self.axes[axis]
        return self.source(axis, along.position(tile, 0), along.tap(block, point))

    def infer(self, *operands: TensorType) -> TensorType:
        x, weights, *plain = operands
        space, forms = self.positions(x), list(zip(self.outputs, self.block, strict=False))
        is_offered = len(space) == len(self.outputs) == len(self.block) == 2
        require(is_offered and set(forms) <= set(FORMS), f"each axis must be one of {FORMS}")
        require(all(1 in (a.stride, a.dilation) for a in self.axes), "an axis strides and dilates")
        require(x.dtype == weights.dtype == FLOAT32, "it takes float32")
        leading = (*(each.blocks for each in self.axes), *(each.points for each in self.axes))
        fits = weights.is_static and weights.shape[:-2] == leading and 0 not in weights.shape
        require(fits, f"bad filter {weights}")
        unify(x.shape[-1:], weights.shape[-2:-1], f"{weights} does not suit {x}")
        for filter in plain:
            expected = TensorType((*self.window, *weights.shape[-2:]), FLOAT32)
            require(filter == expected, f"the plain filter must be {expected}, not {filter}")
        return TensorType((x.shape[0], *space, weights.shape[-1]), x.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        (x, weights, *plain), (down, across) = operands, self.axes
        if plain:
            return self.direct.evaluate(result, x, *plain)
        cells, places = np.pad(x, [(0, 0), (0, 1), (0, 1), (0, 0)]), []
        for axis, (along, size) in enumerate(zip(self.axes, result.static_shape[1:], strict=False)):
            grid = (along.count(size), along.blocks, along.points)
            at = np.reshape([self.cell(axis, *each) for each in np.ndindex(*grid)], grid)
            is_inside = (at >= 0) & (at < x.shape[axis + 1])
            cells = cells.take(np.where(is_inside, at, -1), 1 + 3 * axis)
            order = [along.position(*each) for each in np.ndindex(grid[0], along.outputs)]
            places.append(np.argsort(np.array(order))[:size])
        inputs = (down.transforms.inputs, across.transforms.inputs)
        spectra = np.einsum("pi,qj,nyaixbjc->nyxabpqc", *inputs, cells, optimize=True)
        products = np.einsum("nyxabpqc,abpqco->nyxpqo", spectra, weights, optimize=True)
        outputs = (down.transforms.outputs, across.transforms.outputs)
        tiles = np.einsum("ip,jq,nyxpqo->nyixjo", *outputs, products, optimize=True)
        batch, rows, _, columns, _, channels = tiles.shape
        image = tiles.reshape(batch, rows * down.outputs, columns * across.outputs, channels)
        return image[:, places[0]][:, :, places[1]].astype(FLOAT32)
