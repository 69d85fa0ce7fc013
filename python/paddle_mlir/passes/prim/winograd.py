"""Choose Winograd's method for the convolutions that it speeds up."""

import itertools
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen.products import Product
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import FLOAT32, INT32
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.program import Program, entry_block
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.prim.load_time import load_time_values
from paddle_mlir.passes.prim.pack_weights import packed_in_panels
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Conv, Tensor, Winograd
from paddle_mlir.prims.winograd import FORMS, Axis
from paddle_mlir.target import Cpu, cpu_named, gemm_tile
from paddle_mlir.target.estimates import TYPICAL_IMAGE_SIDE
from paddle_mlir.target.winograd import direct_cycles, winograd_blocking, winograd_cycles

# It rounds a little worse, so it must gain this much.
_MARGIN = 0.85
# Training leaves some channels with nothing but zeros and subnormals, which any method can take.
_DEAD = 1e-30


@dataclass(frozen=True)
class UseWinograd(FlatPass):
    """Replace a float32 convolution by `prim.winograd` where a cost model finds that faster.

    Its filter is transformed and packed once, at load. The plain filter stays too, for the
    tiles and the filters that the method would get wrong.
    """

    name: ClassVar[str] = "pd-winograd"

    cpu: str = "host"

    def __post_init__(self) -> None:
        cpu_named(self.cpu)

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        cpu, weights = cpu_named(self.cpu), load_time_values(entry_block(function))

        @pattern("prim.conv")
        def use_winograd(op: PrimOp) -> Tensor | None:
            if op.result in weights or op.operands[1] not in weights:
                return None
            assert isinstance(op.primitive, Conv)
            method, _ = _fastest(cpu, op.primitive, op.operand_types[1].static_shape, op.type.shape)
            if method is None or op.type.dtype != FLOAT32:
                return None
            image, filter = op.tensors
            transformed = _transformed(filter, method)
            # A NaN makes the kernel take its direct path. So the code and the IR are the same
            # whatever the weights hold.
            transformed = prims.select(_needs_exactness(filter), np.nan, transformed)
            width = gemm_tile(cpu, FLOAT32, filter.shape[-1]).columns
            plain = packed_in_panels(filter, Product.of(op), width)
            return prims.bind(method, image, _packed(transformed, cpu), plain)

        rewrite_once(function, program, [use_winograd])


def float_share(cpu: Cpu, conv: Conv, filter: tuple[int, ...], result: Shape) -> float:
    """The time of a float32 convolution as we compute it, over that of its direct products."""
    return _fastest(cpu, conv, filter, result)[1]


def _fastest(
    cpu: Cpu, conv: Conv, filter: tuple[int, ...], result: Shape
) -> tuple[Winograd | None, float]:
    *window, depth, columns = filter
    is_regular = all(1 in pair for pair in zip(conv.strides, conv.dilations, strict=True))
    if (conv.groups, len(window)) != (1, 2) or not is_regular or max(window) < 3 or 0 in filter:
        return None, 1
    space = [size if isinstance(size, int) else TYPICAL_IMAGE_SIDE for size in result[1:-1]]

    def cycles(method: Winograd) -> float:
        tiles = math.prod(map(Axis.count, method.axes, space))
        points = math.prod(each.points for each in method.axes)
        blocks = math.prod(each.blocks for each in method.axes)
        return winograd_cycles(cpu, tiles, points, blocks, depth, columns)

    geometry = conv.window, conv.strides, conv.dilations, conv.before, conv.after
    forms = (zip(*pair, strict=True) for pair in itertools.product(FORMS, repeat=2))
    best = min((Winograd(*geometry, *form) for form in forms), key=cycles)
    share = cycles(best) / direct_cycles(cpu, math.prod(space), math.prod(window), depth, columns)
    return (best, share) if share < _MARGIN else (None, 1)


def _needs_exactness(filter: Tensor) -> Tensor:
    """For each output channel, whether its filter was made to give exact results.

    One of small integers, or of such multiples of a power of two, counts exactly. One with many
    zeros at a tap picks out some pixels or channels, and the others must leave no trace.
    """
    size, depth = prims.absolute(filter), filter.shape[2]
    largest = prims.reduce("maximum", size, (0, 1, 2))
    # Adding this rounds a weight to about 2^-15 of the largest.
    offset = largest * 256
    is_round = prims.reduce("minimum", prims.equal(size + offset - offset, size), (0, 1, 2))
    zero_count = prims.reduce("add", prims.convert(prims.equal(size, 0), INT32), (2,))
    is_sparse = prims.reduce("maximum", zero_count * 2 >= depth, (0, 1))
    return prims.minimum(prims.maximum(is_round, is_sparse), largest > _DEAD)


def _transformed(filter: Tensor, method: Winograd) -> Tensor:
    """From `[*window, in, out]` to `[*blocks, *points, in, out]`, as one product."""
    down, across = map(_filter_transform, method.axes)
    matrix = np.einsum("api,bqj->abpqij", down, across).astype(FLOAT32)
    leading, channels = matrix.shape[:4], filter.shape[2:]
    left = prims.known(matrix.reshape(math.prod(leading), -1), FLOAT32)
    right = prims.reshape(filter, (left.shape[1], channels[0] * channels[1]))
    return prims.reshape(prims.contract(left, right), (*leading, *channels))


def _filter_transform(axis: Axis) -> np.ndarray:
    """For each block and point, the factor of each tap of the window."""
    matrix = np.zeros((axis.blocks, axis.points, axis.window))
    for block, number in np.ndindex(axis.blocks, axis.taps):
        if isinstance(tap := axis.tap(block, number), int) and tap < axis.window:
            matrix[block, :, tap] = axis.transforms.filters[:, number]
    return matrix


def _packed(weights: Tensor, cpu: Cpu) -> Tensor:
    """The same weights, stored in the order that an item reads them."""
    *leading, depth, columns = weights.type.static_shape
    blocking = winograd_blocking(cpu, leading[2] * leading[3], depth, columns)
    width, step, grouped = blocking.register.columns, blocking.depth, blocking.columns
    groups = -(-columns // grouped)
    padded = prims.pad(weights, 5, 0, groups * grouped - columns)
    cut = prims.reshape(padded, (*leading, depth // step, step, groups, grouped // width, width))
    stored = prims.materialize(prims.transpose(cut, (6, 0, 1, 4, 2, 3, 7, 5, 8)))

    def locate(*at: Dim) -> Index:
        k, column = at[4:]
        panel = column % grouped // width
        return (column // grouped, *at[:2], k // step, *at[2:4], panel, k % step, column % width)

    return prims.reindex(stored, weights.shape, locate)
