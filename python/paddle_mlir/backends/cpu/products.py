"""The schedule for matrix products and for convolutions that mix channels."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from paddle_mlir.backends.cpu.register_tiles import next_panel, one_for_each_line, paced
from paddle_mlir.backends.cpu.row_tiles import Counts, RowTiles, with_overlap, with_short_tiles
from paddle_mlir.backends.cpu.schedule import INTERLEAVED, Schedule, span
from paddle_mlir.backends.cpu.tile_sums import TileSums, is_shallow
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Lanes, for_panel
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims import Reindex
from paddle_mlir.prims.stages import Strip
from paddle_mlir.target import Tile
from paddle_mlir.target.estimates import typical_size
from paddle_mlir.target.micro_kernels import MicroKernel

# From this depth on, finding each row's pixel by division costs little beside its products.
DEEP = 256
# In images under this wide, the pixels left over at the end of each row would cost more.
NARROW = 32
# From this many products for each sum, storing and loading the sum costs under 1%.
_LEAST_FOR_MEMORY = 100
# So many rows make up for fetching the weights from L3, and twice as many from memory. With no
# more than that, a thread tends to get the rows that it computed in the layer before.
_STREAMED_ROWS = 96


@dataclass(frozen=True)
class _Rows:
    """A range of the row axes after `outer`, which count as one."""

    batch: Index
    outer: Index
    start: Dim
    count: Dim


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
        is_deep = product.conv is not None and typical_size(product.full_depth) >= DEEP
        is_narrow = typical_size(product.rows[-1]) < NARROW
        return len(product.rows) - (2 if is_deep or is_narrow else 1) if product.rows[1:] else 0

    @cached_property
    def row_count(self) -> Dim:
        return dims.product(self.product.rows[self.outer_rank :])

    @cached_property
    def tile(self) -> Tile:
        return self.product.tile(self.cpu)

    @cached_property
    def micro_kernel(self) -> MicroKernel:
        return self.product.micro_kernel(self.cpu)

    @cached_property
    def weight_bytes(self) -> int:
        size = typical_size(self.product.full_depth) * typical_size(self.product.columns)
        return size * self.anchor.type.dtype.itemsize

    @cached_property
    def is_streamed(self) -> bool:
        """Whether the panels push each other out of L2, so that each chunk fetches them anew."""
        is_wide = typical_size(self.product.columns) > self.tile.columns
        return is_wide and self.weight_bytes > self.cpu.l2_bytes // 2

    @cached_property
    def is_deep(self) -> bool:
        """Whether a tile's products take so long that its sums can go through memory for free."""
        is_long = typical_size(self.product.full_depth) >= _LEAST_FOR_MEMORY
        return is_long and not is_shallow(self.product)

    @cached_property
    def chunk(self) -> Dim:
        """Rows per item. They stay in cache while all panels pass over them."""
        height = self.tile.rows
        tile_bytes = height * typical_size(self.product.depth) * self.anchor.type.dtype.itemsize
        if not self.is_streamed:
            return height * min(max(self.cpu.l1_bytes // 2 // tile_bytes, 1), 8)
        # Each chunk fetches all the weights, so none is left with only a few rows.
        about = _STREAMED_ROWS * (2 if self.weight_bytes > 8 * self.cpu.l2_bytes else 1)
        chunks = dims.maximum((self.row_count + about // 2) // about, 1)
        return height * dims.maximum(dims.ceil_divide(self.row_count, chunks * height), 1)

    @property
    def panels(self) -> Dim:
        return dims.ceil_divide(self.product.columns, self.tile.columns)

    @property
    def grid(self) -> Shape:
        outer = self.product.rows[: self.outer_rank]
        return (
            *self.product.batch,
            *outer,
            dims.ceil_divide(self.row_count, self.chunk),
            self.panels,
        )

    @property
    def operations(self) -> Dim:
        # However few the rows, loading the weights takes as long as several.
        weights = self.anchor.operand_types[1].size
        return self.anchor.type.size * self.product.full_depth + 4 * weights

    def emit(self, kernel: KernelContext, item: Index) -> None:
        code, split, (chunk, panel) = kernel.code, len(self.product.batch), item[-2:]
        start, count = span(chunk, self.chunk, self.row_count)
        rows = _Rows(item[:split], item[split:-2], code.named(start), code.named(count))
        self._multiply(kernel, rows, panel, self.row_count % self.tile.rows == 0)

    def emit_strip(self, kernel: KernelContext, strip: Strip) -> None:
        code, product = kernel.code, self.product
        split = 0 if product.conv else len(product.batch)
        batch, outer = strip.outer[:split] or (0,) * len(product.batch), strip.outer[split:]
        line = dims.product(product.rows[len(outer) + 1 :])

        length = self.chunk
        if not isinstance(length, int):
            length = _STREAMED_ROWS - _STREAMED_ROWS % self.tile.rows

        def multiply(outer: Index, first: Dim, count: Dim) -> None:
            def one_item(at: Index, nothing: Carried) -> Carried:
                start, size = span(at[0], length, count)
                rows = _Rows(batch, outer, code.named(first + start), code.named(size))
                self._multiply(kernel, rows, at[1], line % self.tile.rows == 0)
                return nothing

            code.nest((dims.ceil_divide(count, length), self.panels), one_item, [])

        if self.outer_rank > len(outer):
            code.each(strip.count, lambda row: multiply((*outer, strip.start + row), 0, line))
        else:
            multiply(outer, strip.start * line, code.named(strip.count * line))

    def _tile_counts(self, count: Dim, is_whole: bool) -> Counts:
        height, conv = self.tile.rows, self.product.conv
        if conv and self.seldom_padded_axes:
            # So small an image goes a row at a time, and whole tiles need not test these axes.
            padding = sum(conv.after[axis - 1] for axis in self.seldom_padded_axes)
            whole = count // height * (1 - dims.minimum(padding, 1))
            return {height: whole, 1: count - whole * height}
        if is_whole:
            return {height: count // height}
        # A third kind of tile takes time to compile, which pays only in the large products.
        is_large = self.is_streamed and self.is_deep and height > 2
        return with_short_tiles(count, height) if is_large else with_overlap(count, height)

    def _multiply(self, kernel: KernelContext, rows: _Rows, panel: Dim, is_whole: bool) -> None:
        """`is_whole` says that whole tiles cover the rows."""
        code, product, dtype = kernel.code, self.product, self.anchor.type.dtype
        counts = {x: code.named(n) for x, n in self._tile_counts(rows.count, is_whole).items()}

        def finish(row: Dim, lanes: Lanes, column: Dim, value: ir.Value) -> None:
            kernel.finish(product.out(rows.batch, self._row(rows, row), column), lanes, value)

        def sweep(vectors: list[Lanes]) -> None:
            prefetch = self._next_weights(kernel, rows.batch, vectors[0])
            prefetch = prefetch or self._next_rows(kernel, rows, panel)

            def sums(first: Dim, height: int, tile: Dim) -> Carried:
                places = [self._row(rows, first + row) for row in range(height)]
                for row, lanes in itertools.product(places, one_for_each_line(vectors, dtype)):
                    kernel.prefetch_finish(product.out(rows.batch, row, lanes.position), lanes)
                untested = self.seldom_padded_axes if height > 1 else []
                return TileSums(
                    kernel,
                    product,
                    self.micro_kernel,
                    rows.batch,
                    places,
                    vectors,
                    padded_axes=[axis for axis in self.padded_axes if axis not in untested],
                    prefetch=prefetch if height > 1 else None,
                    earlier_steps=tile * product.full_depth,
                ).emit()

            end = rows.start + rows.count
            tiles = RowTiles(code, rows.start, end, counts, vectors, sums, finish)
            if not self.is_deep:
                tiles.finish_from_registers()
                return
            is_full = all(each.count == each.width for each in vectors)
            in_pairs = self.has_long_chains and is_full and 2 * len(vectors) <= INTERLEAVED
            tiles.finish_from_memory(dtype, in_pairs)

        for_panel(code, panel, product.columns, self.tile.vectors, self.tile.lanes, sweep)

    def _row(self, rows: _Rows, number: Dim) -> Index:
        return (*rows.outer, *dims.unravel(number, self.product.rows[len(rows.outer) :]))

    def _next_rows(
        self, kernel: KernelContext, rows: _Rows, panel: Dim
    ) -> Callable[[Dim], None] | None:
        """Fetch the next chunk of the left operand, a share with each panel."""
        product, left = self.product, kernel.buffers.get(self.anchor.operands[0])
        is_flat = product.is_pointwise and dims.product(product.batch) == 1
        if left is None or left.strides or self.is_streamed or not is_flat:
            return None
        if not isinstance(self.panels, int):
            return None
        pace = -(-self.tile.rows // max(self.panels, 1))
        steps = self.chunk // self.tile.rows * product.depth
        first = dims.ravel(self._row(rows, rows.start), product.rows) + self.chunk
        start, word = first * product.depth + panel * steps * pace, self.micro_kernel.depth
        return paced(left, start * word, pace * word, level=1)

    def _next_weights(
        self, kernel: KernelContext, batch: Index, lanes: Lanes
    ) -> Callable[[Dim], None] | None:
        product = self.product
        if not self.is_streamed:
            return None
        start = product.right(batch, (0,) * len(product.taps), 0, lanes.position)
        tiles = dims.maximum(dims.minimum(self.row_count, self.chunk) // self.tile.rows, 1)
        return next_panel(kernel, self.anchor.operands[1], start, lanes, product.full_depth, tiles)
