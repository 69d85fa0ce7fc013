"""Find the tiles that Winograd's method would spoil, and convolve those directly.

The transforms mix all the cells of a tile, so each output gets a rounding error in proportion to
the largest of them. That is harmless while the tile's pixels are of similar size. It is not beside
a huge value, an infinity or a NaN, or where a window holds only zeros and the result must be 0.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.cpu.register_tiles import multiply_add
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR, Buffer, Lanes, lanes_at
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.core.dtypes import FLOAT32, INT32
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.target import Tile

# No pixel of a trusted tile is more than this many times as large as another.
MAX_RATIO = 32

_LARGEST_INT32 = 2**31 - 1
_INFINITY = 0x7F800000

# A magnitude is held as the bits of a float without its sign. They order as the numbers do, with
# infinity and then NaN above all others.
larger = partial(arithmetic.apply, "maximum", INT32)
smaller = partial(arithmetic.apply, "minimum", INT32)


def magnitude(value: ir.Value) -> ir.Value:
    bits = arith.bitcast(arithmetic.retyped(value, arithmetic.scalar_type(INT32)), value)
    return arith.andi(bits, arithmetic.like(bits, _LARGEST_INT32))


def empty_range() -> Carried:
    """The least and the greatest magnitude of no pixels. A dilated tile may well have none."""
    return [arithmetic.constant(each, INT32) for each in (_INFINITY, 0)]


def is_spoilt(least: ir.Value, greatest: ir.Value) -> ir.Value:
    """Whether a tile with pixels of these magnitudes must be computed again."""
    least, greatest = (arith.bitcast(ir.F32Type.get(), each) for each in (least, greatest))
    ceiling = arith.mulf(least, arithmetic.like(least, MAX_RATIO))
    is_uneven = arith.cmpf(arithmetic.Float.UGT, greatest, ceiling)
    is_infinite = arith.cmpf(arithmetic.Float.OEQ, greatest, arithmetic.like(greatest, math.inf))
    return arith.ori(is_uneven, is_infinite)


@dataclass(frozen=True)
class DirectConvolution:
    """Computes one tile of a Winograd convolution from the plain filter, a row at a time."""

    kernel: KernelContext
    op: Equation
    register: Tile

    @property
    def method(self) -> prims.Winograd:
        assert isinstance(self.op.primitive, prims.Winograd)
        return self.op.primitive

    def emit(
        self,
        tile: Index,
        first_channel: Dim,
        channels: int,
        store: Callable[[Dim, int, Lanes, ir.Value], None],
    ) -> None:
        """`store` takes a row and a column of the tile, and lanes that count from the first."""
        code, register, (down, across) = self.kernel.code, self.register, self.method.axes
        filter, depth = self.op.operands[2], self.op.operand_types[1].static_shape[-2]

        def one_row(at: Index, nothing: Carried) -> Carried:
            panel, row = at
            starts = range(0, register.columns, register.lanes)
            vectors = [
                lanes_at(code, panel * register.columns + each, register.lanes, register.lanes)
                for each in starts
            ]
            y = down.position(tile[1], row)
            xs = [across.position(tile[2], column) for column in range(across.outputs)]

            def one_tap(tap: Index, sums: Carried) -> Carried:
                pixels = [self._pixel(tile[0], (y, x), tap) for x in xs]

                def step(k: Dim, sums: Carried) -> Carried:
                    lefts = (pixel.load((k,), SCALAR) for pixel in pixels)
                    rights = [
                        ElementReader(self.kernel, x).read(
                            filter, (*tap, k, first_channel + x.position)
                        )
                        for x in vectors
                    ]
                    return multiply_add(FLOAT32, lefts, rights, sums)

                return long_sums.loop()(depth, step, sums)

            places = list(itertools.product(range(across.outputs), vectors))
            zero = arithmetic.splat(arithmetic.constant(0, FLOAT32), register.lanes)
            start, terms = [zero] * len(places), math.prod(self.method.window) * depth
            long_sums = LongSums(code, "add", FLOAT32, start, terms)
            sums = long_sums.totals(code.nest(self.method.window, one_tap, start))
            for (column, lanes), total in zip(places, sums, strict=True):
                store(row, column, lanes, total)
            return nothing

        code.nest((channels // register.columns, down.outputs), one_row, [])

    def _pixel(self, number: Dim, position: Index, tap: Index) -> Buffer:
        """The channels under a tap. A pixel outside the image reads zeros."""
        code, image = self.kernel.code, self.kernel.buffers[self.op.operands[0]]
        _, height, width, _ = image.type.shape
        depth = self.op.operand_types[1].static_shape[-2]
        y, x = map(self.method.source, (0, 1), position, tap)
        address = arith.select(
            code.all_below([(y, height), (x, width)]),
            image.address(image.offset((number, y, x, 0))),
            self.kernel.filled(0, FLOAT32, depth),
        )
        return Buffer(code, address, TensorType((depth,), FLOAT32))
