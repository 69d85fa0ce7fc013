"""The schedule for matrix products and for convolutions that mix channels."""

import itertools
from collections.abc import Callable
from functools import cached_property, partial

from mlir import ir
from mlir.dialects import arith

from paddle_mlir.backends.cpu.register_tiles import accumulate, next_panel, paced
from paddle_mlir.backends.cpu.schedule import Schedule, span
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR, Lanes, for_panel, stored_type
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims import Reindex
from paddle_mlir.target import Tile, gemm_tile
from paddle_mlir.target.estimates import TYPICAL_SIZE
from paddle_mlir.target.tiles import LINE_BYTES

# From this depth on, finding each row's pixel by division costs little beside its products.
DEEP = 256
# In images under this wide, the pixels left over at the end of each row would cost more.
NARROW = 32


def _estimate(size: Dim) -> int:
    return max(size, 1) if isinstance(size, int) else TYPICAL_SIZE


class ProductSchedule(Schedule):
    """Each item multiplies a chunk of rows by one panel of columns, a register tile at a time."""

    @cached_property
    def product(self) -> Product:
        return Product.of(self.anchor)

    @cached_property
    def padded_axes(self) -> list[int]:
        if (conv := self.product.conv) is None:
            return []
        return [axis + 1 for axis in range(len(conv.window)) if conv.is_padded(axis)]

    @cached_property
    def seldom_padded_axes(self) -> list[int]:
        """Those that have padding only in an image that is smaller than the window."""
        conv, shape = self.product.conv, self.anchor.operand_types[0].shape
        if conv is None:
            return []
        return [n for n in self.padded_axes if conv.is_padded_only_if_small(n - 1, shape[n])]

    @cached_property
    def outer_rank(self) -> int:
        """How many row axes index items. The rest are flattened, so tiles run over their ends.

        That leaves fewer rows over, but a row's position then takes divisions to find.
        """
        product = self.product
        is_transposed = any(isinstance(step.detail, Reindex) for step in self.cluster.anchor_path)
        if self.product.is_pointwise and not is_transposed:
            return 0
        is_deep = product.conv is not None and _estimate(product.full_depth) >= DEEP
        is_narrow = _estimate(product.rows[-1]) < NARROW
        return len(product.rows) - (2 if is_deep or is_narrow else 1) if product.rows[1:] else 0

    @cached_property
    def row_count(self) -> Dim:
        return dims.product(self.product.rows[self.outer_rank :])

    @cached_property
    def tile(self) -> Tile:
        return gemm_tile(self.cpu, self.anchor.type.dtype, self.product.columns)

    @cached_property
    def is_streamed(self) -> bool:
        """Whether the panels push each other out of L2, so that each chunk fetches them anew."""
        columns = _estimate(self.product.columns)
        size = _estimate(self.product.full_depth) * columns * self.anchor.type.dtype.itemsize
        return columns > self.tile.columns and size > self.cpu.l2_bytes // 2

    @cached_property
    def chunk(self) -> int:
        """Rows per item. They stay in cache while all panels pass over them."""
        row_bytes = _estimate(self.product.depth) * self.anchor.type.dtype.itemsize
        tile_bytes = self.tile.rows * row_bytes
        if self.is_streamed:
            tiles = max(self.cpu.l2_bytes // 2 // tile_bytes, 200 // self.tile.rows + 1)
        else:
            tiles = min(max(self.cpu.l1_bytes // 2 // tile_bytes, 1), 8)
        return tiles * self.tile.rows

    @property
    def grid(self) -> Shape:
        return (
            *self.product.batch,
            *self.product.rows[: self.outer_rank],
            dims.ceil_divide(self.row_count, self.chunk),
            dims.ceil_divide(self.product.columns, self.tile.columns),
        )

    @property
    def operations(self) -> Dim:
        # However few the rows, loading the weights takes as long as several.
        weights = self.anchor.operand_types[1].size
        return self.anchor.type.size * self.product.full_depth + 4 * weights

    def emit(self, kernel: KernelContext, item: Index) -> None:
        code, height, split = kernel.code, self.tile.rows, len(self.product.batch)
        batch, outer, (chunk, panel) = item[:split], item[split:-2], item[-2:]
        start, count = span(chunk, self.chunk, self.row_count)
        tiles = count // height
        if (conv := self.product.conv) and self.seldom_padded_axes:
            # So small an image goes a row at a time, and whole tiles need not test these axes.
            padding = sum(conv.after[axis - 1] for axis in self.seldom_padded_axes)
            tiles *= 1 - dims.minimum(padding, 1)

        def sweep(vectors: list[Lanes]) -> None:
            prefetch = self._next_weights(kernel, batch, vectors[0]) or self._next_rows(
                kernel, item
            )

            def multiply(first: Dim, number: int, earlier: Dim) -> None:
                inner = self.product.rows[self.outer_rank :]
                rows = [(*outer, *dims.unravel(first + row, inner)) for row in range(number)]
                ahead = prefetch if number == height else None
                self._tile(kernel, batch, rows, vectors, ahead, earlier * self.product.full_depth)

            code.each(tiles, lambda tile: multiply(start + tile * height, height, tile))
            if self.row_count % height != 0 or self.seldom_padded_axes:
                code.each(
                    start + count,
                    lambda row: multiply(row, 1, 0),
                    start=start + tiles * height,
                    extent=self.row_count,
                )

        for_panel(code, panel, self.product.columns, self.tile.vectors, self.tile.lanes, sweep)

    def _next_rows(self, kernel: KernelContext, item: Index) -> Callable[[Dim], None] | None:
        """Fetch the next chunk of the left operand, a share with each panel."""
        product, left = self.product, kernel.buffers.get(self.anchor.operands[0])
        *_, chunk, panel = item
        panels, depth = self.grid[-1], product.depth
        is_flat = product.is_pointwise and self.outer_rank == 0 and dims.product(product.batch) == 1
        if left is None or self.is_streamed or not is_flat or not isinstance(panels, int):
            return None
        pace = -(-self.tile.rows // max(panels, 1))
        steps = self.chunk // self.tile.rows * depth
        return paced(left, (chunk + 1) * self.chunk * depth + panel * steps * pace, pace, level=1)

    def _next_weights(
        self, kernel: KernelContext, batch: Index, lanes: Lanes
    ) -> Callable[[Dim], None] | None:
        product = self.product
        if not self.is_streamed:
            return None
        start = product.right(batch, (0,) * len(product.taps), 0, lanes.position)
        tiles = dims.maximum(dims.minimum(self.row_count, self.chunk) // self.tile.rows, 1)
        return next_panel(kernel, self.anchor.operands[1], start, lanes, product.full_depth, tiles)

    def _tile(
        self,
        kernel: KernelContext,
        batch: Index,
        rows: list[Index],
        vectors: list[Lanes],
        prefetch: Callable[[Dim], None] | None,
        earlier: Dim,
    ) -> None:
        product, dtype, weights = self.product, self.anchor.type.dtype, self.anchor.operands[1]
        untested = self.seldom_padded_axes if len(rows) > 1 else []
        tested = [axis for axis in self.padded_axes if axis not in untested]

        def one_tap(tap: Index, sums: Carried) -> Carried:
            lefts = [self._left(kernel, batch, row, tap, tested) for row in rows]

            def rights(k: Dim) -> list[ir.Value]:
                at = partial(product.right, batch, tap, k)
                return [
                    ElementReader(kernel, each).read(weights, at(each.position)) for each in vectors
                ]

            steps = earlier + dims.ravel(tap, product.taps) * product.depth
            return accumulate(
                kernel.code,
                dtype,
                product.depth,
                lambda k: (left(k) for left in lefts),
                rights,
                sums,
                prefetch,
                steps,
                long_sums,
            )

        zero = arithmetic.splat(arithmetic.constant(0, dtype), self.tile.lanes)
        places = list(itertools.product(rows, vectors))
        if self.grid[-1] != 1:
            # The processor foresees only rows that are written from end to end.
            for row, lanes in itertools.product(
                rows, vectors[:: -(-LINE_BYTES // self.cpu.vector_bytes)]
            ):
                kernel.prefetch_finish(product.out(batch, row, lanes.position), lanes)
        start = [zero] * len(places)
        long_sums = LongSums(kernel.code, "add", dtype, start, product.full_depth)
        sums = long_sums.totals(kernel.code.nest(product.taps, one_tap, start))
        for (row, lanes), total in zip(places, sums, strict=True):
            kernel.finish(product.out(batch, row, lanes.position), lanes, total)

    def _left(
        self, kernel: KernelContext, batch: Index, row: Index, tap: Index, padded_axes: list[int]
    ) -> Callable[[Dim], ir.Value]:
        """How to load one row of the left operand at each k."""
        code, left = kernel.code, self.anchor.operands[0]
        at = partial(self.product.left, batch, row, tap)
        if not padded_axes:
            return lambda k: ElementReader(kernel, SCALAR).read(left, at(k))
        # A pixel in the padding reads zeros, so the loop over k needs no test.
        buffer, first = kernel.buffers[left], at(0)
        shape, dtype = buffer.type.shape, buffer.type.dtype
        is_inside = code.all_below((first[axis], shape[axis]) for axis in padded_axes)
        zeros = kernel.filled(0, dtype, _estimate(self.product.depth))
        pixel = arith.select(is_inside, buffer.address(dims.ravel(first, shape)), zeros)
        return lambda k: buffer.load_from(code.address(pixel, k, stored_type(dtype)), SCALAR)
