"""The schedule for pooling, and for convolutions whose groups are narrower than a vector."""

import itertools
from functools import cached_property, partial

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule, span
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Lanes, for_vectors, lanes_at, stored_type
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.reduction import identity
from paddle_mlir.prims.stages import Strip
from paddle_mlir.prims.windows import RUNNING_MAXIMUM, Sliding
from paddle_mlir.target import Tile, window_tile
from paddle_mlir.target.tiles import LINE_BYTES

MAX_UNROLLED_TAPS = 9
_BAND = 4


class WindowSchedule(Schedule):
    """Each item is a run of pixels in a few rows. Neighbouring windows share their loads."""

    @cached_property
    def sliding(self) -> Sliding:
        assert isinstance(self.anchor.primitive, Sliding)
        return self.anchor.primitive

    @cached_property
    def combiner(self) -> str:
        return self.sliding.combiner if isinstance(self.sliding, prims.ReduceWindow) else "add"

    @cached_property
    def unrolled_taps(self) -> int:
        across = self.sliding.window[-1]
        return across if across <= MAX_UNROLLED_TAPS else 1

    @cached_property
    def tile(self) -> Tile:
        *_, width, channels = self.anchor.type.shape
        return window_tile(self.cpu, self.anchor.type.dtype, channels, width, self.unrolled_taps)

    @cached_property
    def depth(self) -> int:
        """How many channels go into each output."""
        is_conv = isinstance(self.sliding, prims.Conv)
        return self.anchor.operand_types[1].static_shape[-2] if is_conv else 1

    @cached_property
    def band(self) -> int:
        """How many rows an item has. Where one row's cells overflow L1, the next could not share
        them, so a vector of channels goes down a few rows at once."""
        *_, height, _, channels = self.anchor.type.shape
        window = self.sliding.window
        if len(window) < 2 or window[-2] <= 3 or not isinstance(channels, int):
            return 1
        cells = window[-2] * (self.tile.rows + window[-1])
        if cells * channels * self.anchor.type.dtype.itemsize <= self.cpu.l1_bytes:
            return 1
        if not isinstance(height, int):
            return _BAND
        # An even number of bands suits two threads, and any other even number.
        return max(-(-height // (2 * -(-height // (2 * _BAND)))), 1)

    @property
    def grid(self) -> Shape:
        *outer, height, width, _ = self.anchor.type.shape
        return (*outer, *map(dims.ceil_divide, (height, width), (self.band, self.tile.rows)))

    @property
    def operations(self) -> Dim:
        return 2 * self.anchor.type.size * dims.product(self.sliding.window) * self.depth

    def emit(self, kernel: KernelContext, item: Index) -> None:
        *outer, band, tile = item
        start, count = span(band, self.band, self.anchor.type.shape[-3])
        self._column(kernel, Strip(tuple(outer), start, count), tile)

    def emit_strip(self, kernel: KernelContext, strip: Strip) -> None:
        kernel.code.each(self.grid[-1], partial(self._column, kernel, strip))

    def _column(self, kernel: KernelContext, strip: Strip, number: Dim) -> None:
        """One tile of each row of a strip."""
        code, sliding, last = kernel.code, self.sliding, len(self.sliding.window) - 1
        *_, width, channels = self.anchor.type.shape
        first = number * self.tile.rows

        def run(is_border: bool) -> None:
            def panel(vectors: list[Lanes]) -> None:
                def one_row(step: Dim) -> None:
                    row = (*strip.outer, strip.start + step)
                    self._prefetch(kernel, row, first, vectors[0].start)
                    self._tile(kernel, row, first, vectors, is_border)

                code.each(strip.count, one_row)

            def group(number: Dim) -> None:
                starts = (number * tile.columns + n * tile.lanes for n in range(tile.vectors))
                panel([lanes_at(code, start, tile.lanes, tile.lanes) for start in starts])

            def single(lanes: Lanes, _: int, nothing: Carried) -> Carried:
                panel([lanes])
                return nothing

            if (tile := self.tile).vectors > 1:
                code.each(channels // tile.columns, group)
            else:
                for_vectors(code, 0, channels, tile.lanes, single, [])

        if not sliding.is_padded(last) and width % self.tile.rows == 0:
            run(is_border=False)
        elif isinstance(tiles := self.grid[-1], int) and tiles <= 2:
            run(is_border=True)
        else:
            # Most tiles lie wholly inside the image, and need no test for each cell.
            size, end = self.anchor.operand_types[0].shape[-2], first + self.tile.rows - 1
            leftmost = sliding.source(last, first, 0)
            rightmost = sliding.source(last, end, sliding.window[-1] - 1)
            is_inside = code.all_below([(leftmost, size), (rightmost, size), (end, width)])
            code.branch(is_inside, partial(run, is_border=False), partial(run, is_border=True))

    def _prefetch(self, kernel: KernelContext, row: Index, first: Dim, channel: Dim) -> None:
        """A tile reads a little of many pixels, a pattern that the processor does not foresee.

        So it fetches, in memory's order, its share of the cells that are new to the next item.
        """
        sliding, image = self.sliding, kernel.buffers[self.anchor.operands[0]]
        shape, size = image.type.shape, image.type.dtype.itemsize
        is_small = isinstance(n := dims.product(shape[1:]), int) and n * size <= self.cpu.l2_bytes
        last = len(sliding.window) - 1
        if last == 0 or is_small or image.strides or max(sliding.strides) > 2:
            return
        across = sliding.strides[last]
        column = sliding.source(last, first + self.tile.rows, sliding.window[last] - across)
        pixels = self.tile.rows * across
        new_taps = [
            range(max(taps - stride, 0), taps)
            for taps, stride in zip(sliding.window[:last], sliding.strides[:last], strict=True)
        ]
        for tap in itertools.product(*new_taps):
            line = map(sliding.source, range(last), row[1:], tap)
            start = image.offset((row[0], *line, column, 0))
            for offset in range(0, self.tile.columns * pixels, LINE_BYTES // size):
                image.prefetch(start + channel * pixels + offset, level=1)

    def _of_each_group(self, channels: ir.Value, k: int) -> ir.Value:
        """In each lane, channel k of that lane's group."""
        if self.depth == 1:
            return channels
        lanes = range(self.tile.lanes)
        return arithmetic.take_lanes(channels, [lane - lane % self.depth + k for lane in lanes])

    def _tile(
        self, kernel: KernelContext, row: Index, first: Dim, vectors: list[Lanes], is_border: bool
    ) -> None:
        code, sliding, result = kernel.code, self.sliding, self.anchor.type
        image = kernel.buffers[self.anchor.operands[0]]
        shape = image.type.shape
        neutral, last = identity(self.combiner, result.dtype), len(sliding.window) - 1

        pixels, channel = self.tile.rows, vectors[0].start

        def locate(line: Index, column: Dim) -> ir.Value:
            address = image.address(image.offset((row[0], *line, column, channel)))
            if not is_border:
                return address
            padding = kernel.filled(neutral, result.dtype, self.tile.columns)
            return arith.select(code.is_below(column, shape[-2]), address, padding)

        def load(line: Index, column: Dim, lanes: Lanes) -> ir.Value:
            cell = code.once((line, column, channel), partial(locate, line, column))
            address = code.address(cell, lanes.start - channel, stored_type(result.dtype))
            return image.load_from(address, lanes)

        def slide(line: Index, tap: Index, lanes: Lanes, sums: Carried) -> Carried:
            """Add one line of the window to each pixel's sum, cell by cell from the left."""
            sums, stride, dilation = list(sums), sliding.strides[-1], sliding.dilations[-1]
            uses = [
                (p * stride + t * dilation, p, t)
                for p in range(len(sums))
                for t in range(self.unrolled_taps)
            ]
            cells: dict[tuple[int, int], ir.Value] = {}
            for k, (cell, pixel, across) in itertools.product(range(self.depth), sorted(uses)):
                column = sliding.source(last, first, tap[-1]) + cell
                if (k, cell) not in cells:
                    cells[k, cell] = self._of_each_group(load(line, column, lanes), k)
                value = cells[k, cell]
                if isinstance(sliding, prims.Conv):
                    at = (*tap[:-1], tap[-1] + across, k, lanes.position)
                    weight = ElementReader(kernel, lanes).read(self.anchor.operands[1], at)
                    value = arithmetic.apply("multiply", result.dtype, value, weight)
                total = arithmetic.apply(self.combiner, result.dtype, sums[pixel], value)
                if is_border and self.combiner == RUNNING_MAXIMUM:
                    # No number can stand for the padding, as any would replace a NaN.
                    total = arith.select(code.is_below(column, shape[-2]), total, sums[pixel])
                sums[pixel] = total
            return sums

        def one_line(tap: Index, sums: Carried) -> Carried:
            line = tuple(map(sliding.source, range(last), row[1:], tap))
            tests = [(line[a], shape[a + 1]) for a in range(last) if sliding.is_padded(a)]

            def add() -> Carried:
                parts = (sums[n * pixels : (n + 1) * pixels] for n in range(len(vectors)))
                return [
                    x for pair in zip(vectors, parts, strict=True) for x in slide(line, tap, *pair)
                ]

            return code.update_if(code.all_below(tests), add, sums) if tests else add()

        def finish(pixel: int) -> None:
            for lanes, total in zip(vectors, totals[pixel::pixels], strict=True):
                kernel.finish((*row, first + pixel, lanes.position), lanes, total)

        for pixel in range(pixels):
            kernel.prefetch_finish((*row, first + pixel, vectors[0].position), vectors[0])
        start = arithmetic.splat(arithmetic.constant(neutral, result.dtype), self.tile.lanes)
        taps = (*sliding.window[:-1], sliding.window[-1] // self.unrolled_taps)
        sums = [start] * pixels * len(vectors)
        terms = dims.product(sliding.window) * self.depth
        long_sums = LongSums(code, self.combiner, result.dtype, sums, terms)
        sums = long_sums.nest(taps, one_line, sums, self.unrolled_taps * self.depth)
        totals = long_sums.totals(sums)
        for pixel in range(pixels):
            if is_border and pixel and result.shape[-2] % pixels != 0:
                code.branch(code.is_below(first + pixel, result.shape[-2]), partial(finish, pixel))
            else:
                finish(pixel)
