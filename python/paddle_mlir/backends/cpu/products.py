"""The schedule for matrix products and for convolutions that mix channels."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

from mlir import ir
from mlir.dialects import arith, llvm

from paddle_mlir.backends.cpu.register_tiles import (
    accumulate,
    dot_add,
    multiply_add,
    next_panel,
    one_for_each_line,
    paced,
)
from paddle_mlir.backends.cpu.schedule import INTERLEAVED, Schedule, Strip, span
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried, Emitter
from paddle_mlir.codegen.lanes import SCALAR, Lanes, for_panel, lanes_at, on_stack, stored_type
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims import Reindex
from paddle_mlir.target import Tile
from paddle_mlir.target.estimates import TYPICAL_SIZE
from paddle_mlir.target.micro_kernels import MULTIPLY_ADD, MicroKernel

# From this depth on, finding each row's pixel by division costs little beside its products.
DEEP = 256
# In images under this wide, the pixels left over at the end of each row would cost more.
NARROW = 32
# From this many products for each sum, storing and loading the sum costs under 1%.
_LEAST_FOR_MEMORY = 100
# With this few channels, a test for padding at each tap would cost a good part of its products.
_SHALLOW = 16
# So many rows make up for fetching the weights from L3, and twice as many from memory. With no
# more than that, a thread tends to get the rows that it computed in the layer before.
_STREAMED_ROWS = 96

_Counts: TypeAlias = list[tuple[int, Dim]]
_Sums: TypeAlias = Callable[[Dim, int, Dim], Carried]
_Finish: TypeAlias = Callable[[Dim, Lanes, Dim, ir.Value], None]


@dataclass(frozen=True)
class _Rows:
    """A range of the row axes after `outer`, which count as one."""

    batch: Index
    outer: Index
    start: Dim
    count: Dim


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
        return self.product.tile(self.cpu)

    @cached_property
    def micro_kernel(self) -> MicroKernel:
        return self.product.micro_kernel(self.cpu)

    @cached_property
    def weight_bytes(self) -> int:
        size = _estimate(self.product.full_depth) * _estimate(self.product.columns)
        return size * self.anchor.type.dtype.itemsize

    @cached_property
    def is_streamed(self) -> bool:
        """Whether the panels push each other out of L2, so that each chunk fetches them anew."""
        is_wide = _estimate(self.product.columns) > self.tile.columns
        return is_wide and self.weight_bytes > self.cpu.l2_bytes // 2

    @property
    def is_shallow(self) -> bool:
        return self.product.conv is not None and _estimate(self.product.depth) <= _SHALLOW

    @cached_property
    def is_deep(self) -> bool:
        """Whether a tile's products take so long that its sums can go through memory for free.

        One loop over the rows then serves tiles of all heights, with all the registers to itself.
        """
        return not self.is_shallow and _estimate(self.product.full_depth) >= _LEAST_FOR_MEMORY

    @cached_property
    def chunk(self) -> Dim:
        """Rows per item. They stay in cache while all panels pass over them."""
        height = self.tile.rows
        tile_bytes = height * _estimate(self.product.depth) * self.anchor.type.dtype.itemsize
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

        def multiply(outer: Index, first: Dim, count: Dim) -> None:
            length = self.chunk if isinstance(self.chunk, int) else _STREAMED_ROWS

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

    def _tile_counts(self, count: Dim, is_whole: bool) -> list[tuple[int, Dim]]:
        """The heights of the tiles that cover so many rows, and how many there are of each."""
        height, conv = self.tile.rows, self.product.conv
        if conv and self.seldom_padded_axes:
            # So small an image goes a row at a time, and whole tiles need not test these axes.
            padding = sum(conv.after[axis - 1] for axis in self.seldom_padded_axes)
            whole = count // height * (1 - dims.minimum(padding, 1))
            return [(height, whole), (1, count - whole * height)]
        if is_whole:
            return [(height, count // height)]
        if not self.is_streamed or height < 3:
            # If half a tile is left over, it is faster to do some rows of the last tile again.
            whole = (count + height // 2) // height
            whole *= dims.minimum(count // height, 1)
            return [(height, whole), (1, dims.maximum(count - whole * height, 0))]
        # A single row takes twice its share of time, and a tile that is one row short does not.
        tiles = dims.ceil_divide(count, height)
        are_enough = dims.minimum(dims.maximum(count + 1 - tiles * (height - 1), 0), 1)
        short = (tiles * height - count) * are_enough
        whole, single = dims.divide(count - short * (height - 1), height)
        return [(height, whole), (height - 1, short), (1, single)]

    def _multiply(self, kernel: KernelContext, rows: _Rows, panel: Dim, is_whole: bool) -> None:
        """`is_whole` says that whole tiles cover the rows."""
        code, product = kernel.code, self.product
        counts = [(height, code.named(n)) for height, n in self._tile_counts(rows.count, is_whole)]

        def sweep(vectors: list[Lanes]) -> None:
            prefetch = self._next_weights(kernel, rows.batch, vectors[0])
            prefetch = prefetch or self._next_rows(kernel, rows, panel)

            def sums(first: Dim, height: int, tile: Dim) -> Carried:
                places = [self._row(rows, first + row) for row in range(height)]
                ahead = prefetch if height > 1 else None
                return self._sums(kernel, rows.batch, places, vectors, ahead, tile)

            def finish(row: Dim, lanes: Lanes, column: Dim, value: ir.Value) -> None:
                position = product.out(rows.batch, self._row(rows, row), column)
                kernel.finish(position, lanes, value)

            cover = self._cover_through_memory if self.is_deep else self._cover_in_registers
            cover(code, rows, counts, vectors, sums, finish)

        for_panel(code, panel, product.columns, self.tile.vectors, self.tile.lanes, sweep)

    def _cover_in_registers(
        self,
        code: Emitter,
        rows: _Rows,
        counts: _Counts,
        vectors: list[Lanes],
        sums: _Sums,
        finish: _Finish,
    ) -> None:
        def one_tile(start: Dim, height: int, tile: Dim) -> None:
            first = start + tile * height
            if height > 1 and len(counts) > 1:
                first = code.named(dims.minimum(first, rows.start + rows.count - height))
            totals = sums(first, height, tile)
            places = itertools.product(range(height), vectors)
            for (row, lanes), total in zip(places, totals, strict=True):
                finish(first + row, lanes, lanes.position, total)

        start = rows.start
        for height, count in counts:
            code.each(count, partial(one_tile, start, height))
            start += count * height

    def _cover_through_memory(
        self,
        code: Emitter,
        rows: _Rows,
        counts: _Counts,
        vectors: list[Lanes],
        sums: _Sums,
        finish: _Finish,
    ) -> None:
        lanes, dtype = self.tile.lanes, self.anchor.type.dtype
        width = len(vectors) * lanes
        memory = on_stack(code, TensorType((self.tile.rows, width), dtype))
        slots = [lanes_at(code, start, lanes, lanes) for start in range(0, width, lanes)]
        counts = [(height, count) for height, count in counts if count != 0]

        def one_tile(tile: Dim) -> None:
            # Each kind of tile is so many rows lower than the one before it.
            first, height, passed = rows.start + tile * counts[0][0], counts[0][0], 0
            for (higher, count), (lower, _) in itertools.pairwise(counts):
                passed += count
                first -= (higher - lower) * dims.maximum(tile - passed, 0)
                height -= (higher - lower) * dims.minimum(dims.maximum(tile + 1 - passed, 0), 1)
            height = code.named(height)
            first = code.named(dims.minimum(first, rows.start + rows.count - height))

            def compute(kind: int) -> None:
                def store() -> None:
                    places = itertools.product(range(counts[kind][0]), slots)
                    totals = sums(first, counts[kind][0], tile)
                    for (row, each), total in zip(places, totals, strict=True):
                        memory.store((row, each.position), each, total)

                if kind + 1 == len(counts):
                    store()
                else:
                    is_lower = code.is_below(height, counts[kind][0])
                    code.branch(is_lower, partial(compute, kind + 1), store)

            def one_row(row: Dim) -> None:
                for slot, each in zip(slots, vectors, strict=True):
                    finish(
                        first + row, each, each.position, memory.load((row, slot.position), slot)
                    )

            def two_rows(pair: Dim) -> None:
                # The last row of an odd number is finished twice.
                both = lanes_at(code, 0, 2 * width, 2 * width)
                row = dims.minimum(2 * pair + both.lane // width, height - 1)
                column = both.lane % width
                value = memory.load((row, column), both)
                finish(first + row, both, vectors[0].start + column, value)

            compute(0)
            is_full = all(each.count == lanes for each in vectors)
            if self.has_long_chains and is_full and 2 * len(vectors) <= INTERLEAVED:
                code.each(dims.ceil_divide(height, 2), two_rows, extent=self.tile.rows)
            else:
                code.each(height, one_row, extent=self.tile.rows)

        code.each(sum(count for _, count in counts), one_tile)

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

    def _sums(
        self,
        kernel: KernelContext,
        batch: Index,
        rows: list[Index],
        vectors: list[Lanes],
        prefetch: Callable[[Dim], None] | None,
        tile: Dim,
    ) -> Carried:
        """The sums of one tile, row by row. So many tiles have prefetched before it."""
        product, dtype, weights = self.product, self.anchor.type.dtype, self.anchor.operands[1]
        code = kernel.code
        instruction = partial(multiply_add, dtype)
        if self.micro_kernel != MULTIPLY_ADD:
            instruction = partial(dot_add, self.micro_kernel, self.anchor.operand_types[0].dtype)
        untested = self.seldom_padded_axes if len(rows) > 1 else []
        tested = [axis for axis in self.padded_axes if axis not in untested]

        def one_tap(
            tested: list[int], long_sums: LongSums | None, tap: Index, sums: Carried
        ) -> Carried:
            lefts = [self._left(kernel, batch, row, tap, tested) for row in rows]

            def rights(k: Dim) -> list[ir.Value]:
                at = partial(product.right, batch, tap, k)
                return [
                    ElementReader(kernel, each).read(weights, at(each.position)) for each in vectors
                ]

            steps = tile * product.full_depth + dims.ravel(tap, product.taps) * product.depth
            return accumulate(
                kernel.code,
                dtype,
                instruction,
                product.depth,
                lambda k: (left(k) for left in lefts),
                rights,
                sums,
                prefetch,
                steps,
                long_sums,
            )

        zero = arithmetic.splat(arithmetic.constant(0, dtype), self.tile.lanes)
        for row, lanes in itertools.product(rows, one_for_each_line(vectors, dtype)):
            kernel.prefetch_finish(product.out(batch, row, lanes.position), lanes)
        start = [zero] * len(rows) * len(vectors)
        long_sums = LongSums(kernel.code, "add", dtype, start, product.full_depth)

        def unrolled_line(outer: Index, sums: Carried) -> Carried:
            sums = long_sums.make_room(product.taps[-1] * product.depth, sums)
            for tap in range(product.taps[-1]):
                sums = one_tap([], None, (*outer, tap), sums)
            return sums

        anywhere = partial(code.nest, product.taps, partial(one_tap, tested, long_sums), start)
        is_short = _estimate(product.depth) * dims.product(product.taps[-1:]) <= 2 * _SHALLOW
        inside = partial(code.nest, product.taps, partial(one_tap, [], long_sums), start)
        if self.is_shallow and is_short and len(rows) > 1:
            inside = partial(code.nest, product.taps[:-1], unrolled_line, start)
        if not tested:
            return long_sums.totals(inside())
        if not self.is_shallow or len(rows) == 1:
            return long_sums.totals(anywhere())
        is_inside = self._is_inside(code, batch, rows, tested)
        return long_sums.totals(code.choose(is_inside, inside, anywhere, start))

    def _is_inside(
        self, code: Emitter, batch: Index, rows: list[Index], axes: list[int]
    ) -> ir.Value:
        """Whether no window of a tile reaches into the padding."""
        product, shape = self.product, self.anchor.operand_types[0].shape
        ends = (0,) * len(product.taps), tuple(taps - 1 for taps in product.taps)
        is_one_line = rows[0][:-1] == rows[-1][:-1]
        corners = itertools.product([rows[0], rows[-1]] if is_one_line else rows, ends)
        cells = [product.left(batch, row, tap, 0) for row, tap in corners]
        return code.all_below(dict.fromkeys((x[axis], shape[axis]) for x in cells for axis in axes))

    def _left(
        self, kernel: KernelContext, batch: Index, row: Index, tap: Index, padded_axes: list[int]
    ) -> Callable[[Dim], ir.Value]:
        """How to load one row of the left operand at each k."""
        code, left = kernel.code, self.anchor.operands[0]
        at = partial(self.product.left, batch, row, tap)
        if not padded_axes and self.micro_kernel == MULTIPLY_ADD:
            return lambda k: ElementReader(kernel, SCALAR).read(left, at(k))
        buffer, (*pixel, first), dtype = kernel.buffers[left], at(0), self.anchor.type.dtype
        start = buffer.address(buffer.offset((*pixel, first * self.micro_kernel.depth)))
        if padded_axes:
            # A pixel in the padding reads zeros, so the loop over k needs no test.
            is_inside = code.all_below((pixel[n], buffer.type.shape[n]) for n in padded_axes)
            zeros = kernel.filled(0, dtype, _estimate(self.product.depth))
            start = arith.select(is_inside, start, zeros)
        element, alignment = stored_type(dtype), buffer.type.dtype.itemsize
        return lambda k: llvm.load(element, code.address(start, k, element), alignment=alignment)
