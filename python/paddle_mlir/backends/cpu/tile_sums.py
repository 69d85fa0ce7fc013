"""The loops that compute one register tile of a matmul or a convolution."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from mlir import ir
from mlir.dialects import arith, llvm

from paddle_mlir.backends.cpu.register_tiles import accumulate, dot_add, multiply_add
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR, Lanes, stored_type
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.target.estimates import typical_size
from paddle_mlir.target.micro_kernels import MULTIPLY_ADD, MicroKernel

# With this few channels, a test for padding at each tap would cost a good part of its products.
_SHALLOW = 16
# A line of the window is unrolled if it has no more steps than this.
_MAX_UNROLLED = 32


def is_shallow(product: Product) -> bool:
    return product.conv is not None and typical_size(product.depth) <= _SHALLOW


@dataclass(frozen=True)
class TileSums:
    kernel: KernelContext
    product: Product
    micro_kernel: MicroKernel
    batch: Index
    rows: list[Index]
    vectors: list[Lanes]
    padded_axes: list[int]
    """Those along which a window of these rows may leave the image."""
    prefetch: Callable[[Dim], None] | None
    earlier_steps: Dim
    """How many steps of the depth have prefetched before this tile."""

    def emit(self) -> Carried:
        """The sums, row by row."""
        code, product, dtype = self.kernel.code, self.product, self.product.op.type.dtype
        zero = arithmetic.splat(arithmetic.constant(0, dtype), self.vectors[0].width)
        start = [zero] * len(self.rows) * len(self.vectors)
        long_sums = LongSums(code, "add", dtype, start, product.full_depth)

        def anywhere() -> Carried:
            return code.nest(product.taps, partial(self._tap, self.padded_axes, long_sums), start)

        def inside() -> Carried:
            if typical_size(product.depth * product.taps[-1]) > _MAX_UNROLLED:
                return code.nest(product.taps, partial(self._tap, [], long_sums), start)
            return code.nest(product.taps[:-1], partial(self._unrolled_line, long_sums), start)

        if not is_shallow(product) or len(self.rows) == 1:
            return long_sums.totals(anywhere())
        if not self.padded_axes:
            return long_sums.totals(inside())
        return long_sums.totals(code.choose(self._is_inside(), inside, anywhere, start))

    @cached_property
    def _instruction(self) -> Callable[..., Carried]:
        op = self.product.op
        if self.micro_kernel == MULTIPLY_ADD:
            return partial(multiply_add, op.type.dtype)
        return partial(dot_add, self.micro_kernel, op.operand_types[0].dtype)

    def _is_inside(self) -> ir.Value:
        """Whether no window of the tile reaches into the padding."""
        product, shape, rows = self.product, self.product.op.operand_types[0].shape, self.rows
        ends = (0,) * len(product.taps), tuple(taps - 1 for taps in product.taps)
        is_one_line = rows[0][:-1] == rows[-1][:-1]
        corners = itertools.product([rows[0], rows[-1]] if is_one_line else rows, ends)
        cells = [product.left(self.batch, row, tap, 0) for row, tap in corners]
        tests = ((cell[axis], shape[axis]) for cell in cells for axis in self.padded_axes)
        return self.kernel.code.all_below(dict.fromkeys(tests))

    def _unrolled_line(self, long_sums: LongSums, outer: Index, sums: Carried) -> Carried:
        taps = self.product.taps[-1]
        assert isinstance(taps, int)
        sums = long_sums.make_room(taps * self.product.depth, sums)
        for tap in range(taps):
            sums = self._tap([], None, (*outer, tap), sums)
        return sums

    def _tap(
        self, tested: list[int], long_sums: LongSums | None, tap: Index, sums: Carried
    ) -> Carried:
        product, weights = self.product, self.product.op.operands[1]
        lefts = [self._left(row, tap, tested) for row in self.rows]

        def rights(k: Dim) -> list[ir.Value]:
            at = partial(product.right, self.batch, tap, k)
            readers = (ElementReader(self.kernel, lanes) for lanes in self.vectors)
            return [each.read(weights, at(each.lanes.position)) for each in readers]

        return accumulate(
            self.kernel.code,
            product.op.type.dtype,
            self._instruction,
            product.depth,
            lambda k: (left(k) for left in lefts),
            rights,
            sums,
            self.prefetch,
            self.earlier_steps + dims.ravel(tap, product.taps) * product.depth,
            long_sums,
        )

    def _left(self, row: Index, tap: Index, tested: list[int]) -> Callable[[Dim], ir.Value]:
        """How to load one row of the left operand at each k."""
        kernel, code, op = self.kernel, self.kernel.code, self.product.op
        at = partial(self.product.left, self.batch, row, tap)
        if not tested and self.micro_kernel == MULTIPLY_ADD:
            return lambda k: ElementReader(kernel, SCALAR).read(op.operands[0], at(k))
        buffer, (*pixel, first) = kernel.buffers[op.operands[0]], at(0)
        start = buffer.address(buffer.offset((*pixel, first * self.micro_kernel.depth)))
        if tested:
            # A pixel in the padding reads zeros, so the loop over k needs no test.
            is_inside = code.all_below((pixel[n], buffer.type.shape[n]) for n in tested)
            zeros = kernel.filled(0, op.type.dtype, typical_size(self.product.depth))
            start = arith.select(is_inside, start, zeros)
        element, alignment = stored_type(op.type.dtype), buffer.type.dtype.itemsize
        return lambda k: llvm.load(element, code.address(start, k, element), alignment=alignment)
