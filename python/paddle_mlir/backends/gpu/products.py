"""The schedule for matrix products, and for convolutions as implicit ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Self

from mlir import ir
from mlir.dialects import arith, gpu, nvvm

from paddle_mlir.backends.gpu.code import COUNTERS
from paddle_mlir.backends.gpu.schedule import Schedule, split_count
from paddle_mlir.backends.gpu.staging import Corner, Stager, Store
from paddle_mlir.backends.gpu.threads import Thread, await_last_kernel, unroll, vector_width
from paddle_mlir.backends.gpu.warp_tiles import FmaTile, TensorCoreTile, WarpTile
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Buffer, Lanes, lanes_at
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import FLOAT32
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.stages import Strip
from paddle_mlir.target.gpu import LARGE, RESIDENT, WARP, BlockTile, Gpu, block_tiles, strip_tile

# A block takes at least so many steps of the depth, or meeting the others costs more than it saves.
MIN_STEPS = 4
# How many results a thread computes before it stores any, so that their loads overlap.
BURST = 4


@dataclass
class ProductSchedule(Schedule):
    """Each block has a tile of the result, and streams its operands through shared memory.

    Where there are too few tiles to fill the GPU, several blocks split the depth of each. The last
    to finish adds their sums, in a fixed order.
    """

    tile: BlockTile

    has_a_head_start = True

    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator[Self]:
        assert cluster.anchor is not None
        product = Product.of(op := cluster.anchor)
        for tile in block_tiles(gpu, op.type.dtype, product.columns, product.full_depth):
            yield cls(cluster, gpu, tile)

    @classmethod
    def as_stage(cls, cluster: KernelCluster, gpu: Gpu, rows: int) -> Self:
        assert cluster.anchor is not None
        type = cluster.anchor.type
        return cls(cluster, gpu, strip_tile(gpu, type.dtype, rows, type.shape[-1]), is_stage=True)

    @cached_property
    def product(self) -> Product:
        return Product.of(self.anchor)

    @cached_property
    def tiles(self) -> Shape:
        rows = dims.ceil_divide(dims.product(self.product.rows), self.tile.rows)
        columns = dims.ceil_divide(self.product.columns, self.tile.columns)
        return (*self.product.batch, rows, columns)

    @cached_property
    def steps(self) -> Dim:
        return dims.ceil_divide(self.product.full_depth, self.tile.depth)

    @cached_property
    def splits(self) -> Dim:
        if self.tile.slices == 1:
            return 1
        room = min(RESIDENT * self.gpu.multiprocessors, COUNTERS)
        return split_count(dims.product(self.tiles), room, self.steps // MIN_STEPS)

    @property
    def margin(self) -> Dim:
        filled = (
            self.gpu.multiprocessors if self.tile.slices == 1 else self.gpu.multiprocessors // 6
        )
        return dims.product(self.tiles) - filled

    @property
    def threads(self) -> int:
        return self.tile.threads

    @property
    def blocks(self) -> Dim:
        return dims.product(self.tiles) * self.splits

    @property
    def scratch_bytes(self) -> Dim:
        size = self.tile.rows * self.tile.columns * self.anchor.type.dtype.itemsize
        return dims.minimum(self.splits - 1, 1) * self.blocks * size

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        code, splits = kernel.code, thread.named(self.splits)
        number, split, corner = self._locate(thread, splits)
        first, end = (thread.named(self.steps * (split + n) // splits) for n in range(2))
        sums = self._multiply(kernel, thread, corner, first, end, is_first=True)
        totals = self._share(thread, sums)
        if splits == 1:
            self._finish(kernel, thread, totals, corner)
            return

        def join() -> Carried:
            return [self._join(thread, totals, number, splits)]

        is_alone = code.is_below(splits, 2)
        (is_last,) = code.update_if(code.is_below(1, splits), join, [is_alone])
        code.branch(is_last, partial(self._finish, kernel, thread, totals, corner))

    def emit_strip(self, kernel: KernelContext, thread: Thread, strip: Strip) -> None:
        product, tile, shape = self.product, self.tile, self.anchor.type.shape[:-1]
        batch, outer = strip.outer[: len(product.batch)], strip.outer[len(product.batch) :]
        if product.conv:
            batch, outer = (0,), strip.outer
        first = thread.named(strip.start * dims.product(shape[len(strip.outer) + 1 :]))
        end = thread.named(first + strip.size(shape))

        def one_tile(place: Index, nothing: Carried) -> Carried:
            row, column = first + place[0] * tile.rows, place[1] * tile.columns
            corner = Corner(batch, outer, row, column, end)
            sums = self._multiply(kernel, thread, corner, 0, self.steps, is_first=False)
            self._finish(kernel, thread, self._share(thread, sums), corner)
            gpu.barrier()
            return nothing

        down = dims.ceil_divide(strip.size(shape), tile.rows)
        kernel.code.nest((down, self.tiles[-1]), one_tile, [])

    def _locate(self, thread: Thread, splits: Dim) -> tuple[Dim, Dim, Corner]:
        """The number of this block's tile, its share of the depth, and where the tile starts."""
        number, split = dims.divide(thread.block, splits)
        number, split = thread.named(number, dims.product(self.tiles)), thread.named(split)
        *batch, row, column = map(thread.named, dims.unravel(number, self.tiles), self.tiles)
        corner = Corner(tuple(batch), (), row * self.tile.rows, column * self.tile.columns)
        return number, split, corner

    def _warp(self, thread: Thread) -> tuple[Dim, WarpTile]:
        """This warp's slice of each step, and its share of the tile."""
        tile, dtype, sizes = self.tile, self.anchor.type.dtype, (*self.tile.warps, WARP)
        part, down, across, lane = map(thread.named, dims.unravel(thread.number, sizes), sizes)
        kind = TensorCoreTile if self.gpu.uses_tensor_cores and dtype == FLOAT32 else FmaTile
        row, column = down * tile.warp_rows, across * tile.warp_columns
        return part, kind(thread.code, tile, dtype, row, column, lane)

    def _share(self, thread: Thread, sums: Carried) -> Buffer:
        """Through shared memory, the slices meet, and each warp gets whole rows to store."""
        tile, (part, warp) = self.tile, self._warp(thread)
        (totals,) = thread.shared(warp.dtype, (tile.slices, tile.rows, tile.columns + 8))
        for (place, lanes), value in zip(warp.places, sums, strict=True):
            totals.store((part, place, lanes.position), lanes, value)
        gpu.barrier()
        return totals

    def _multiply(
        self,
        kernel: KernelContext,
        thread: Thread,
        corner: Corner,
        first: Dim,
        end: Dim,
        is_first: bool,
    ) -> Carried:
        """The steps from `first` to `end`. The copies run ahead of them by all stages but one.

        If this `is_first` in its kernel, it must wait for the kernel before.
        """
        code, tile, (part, warp) = kernel.code, self.tile, self._warp(thread)
        stages, share = tile.stages, tile.depth // tile.slices
        shapes = (
            (stages, tile.rows, tile.depth + warp.padding),
            (stages, tile.depth, tile.columns + 4),
        )
        left, right = thread.shared(warp.dtype, *shapes)
        is_async = self.gpu.has_async_copies and warp.dtype.itemsize >= 4
        stager = Stager(kernel, thread, self.anchor, tile, corner, is_async)
        saves_registers = self._limit_registers(thread, stager)
        fetches = stager.left(left, saves_registers), stager.right(right)
        count, zeros = share // warp.depth, warp.zeros()
        additions = count * warp.additions
        long_sums = LongSums(code, "add", warp.dtype, zeros, self.steps * additions)

        def stage_of(iteration: Dim) -> Dim:
            # As a `Dim`, this would be a difference, and LLVM would keep a counter for each term.
            return code.variable(arith.remui(code.index(iteration), code.index(stages)), stages)

        def fetch(iteration: Dim, step: Dim) -> list[Store]:
            step, stage = thread.named(step), stage_of(iteration)
            return [store for each in fetches for store in each(step, stage)]

        def fetch_if_there(iteration: Dim) -> None:
            def start() -> None:
                for store in fetch(iteration, first + iteration):
                    store()

            code.branch(code.is_below(first + iteration, end), start)
            if stager.is_async:
                nvvm.cp_async_commit_group()

        def step(iteration: Dim, sums: Carried) -> Carried:
            ahead, stores = iteration + stages - 1, []
            if stager.is_async:
                nvvm.cp_async_wait_group(stages - 2)
            gpu.barrier()
            if stager.is_async:
                fetch_if_there(ahead)
            else:
                # The loads arrive while the warp multiplies. The last steps repeat one, in vain.
                stores = fetch(ahead, thread.clamped(first + ahead, end))
            stage = stage_of(iteration)
            sums = long_sums.make_room(additions, sums)

            def advance(at: Dim, sums: Carried) -> Carried:
                return warp.accumulate(left, right, stage, part * share + at * warp.depth, sums)

            sums = unroll(code.loop(count, advance, sums), count)
            for store in stores:
                store()
            return sums

        def begin(iteration: Dim) -> None:
            # In the loop, so that the arithmetic that LLVM moves out of it comes before the wait.
            if is_first:
                await_last_kernel(self.gpu)
            fetch_if_there(iteration)

        if is_first and tile.slices > 1 and self.gpu.overlaps_launches:
            depths = first * tile.depth, (end - first) * tile.depth
            code.branch(code.is_below(corner.row, 1), partial(stager.prefetch_right, *depths))
        code.each(stages - 1, begin)
        sums = code.loop(thread.named(end - first), step, zeros)
        gpu.barrier()
        return long_sums.totals(sums)

    def _limit_registers(self, thread: Thread, stager: Stager) -> bool:
        """Ask for the tile's blocks on each multiprocessor. Tell whether registers are then short.

        Two blocks of 256 threads leave each 128 registers. Copies of single elements need many
        for their addresses, and beside the sums of the largest tile those would spill.
        """
        tile, is_large = self.tile, self.tile.columns == LARGE.columns
        if tile.resident == 1 or (is_large and min(stager.widths) == 1):
            return False
        thread.resident_blocks = tile.resident
        return is_large or (tile.threads == LARGE.threads and stager.widths[0] == 1)

    def _add(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return arithmetic.apply("add", self.anchor.type.dtype, a, b)

    def _total(self, totals: Buffer, row: Dim, column: Dim, lanes: Lanes) -> ir.Value:
        slices = range(self.tile.slices)
        return reduce(self._add, (totals.load((n, row, column), lanes) for n in slices))

    def _join(self, thread: Thread, totals: Buffer, number: Dim, splits: Dim) -> ir.Value:
        """Whether this block is the last of its tile. If so, `totals` get the sums of them all."""
        code, tile, dtype = thread.code, self.tile, self.anchor.type.dtype
        width = min(vector_width(dtype, tile.columns), tile.rows * tile.columns // tile.threads)
        height = tile.threads * width // tile.columns
        first, across = dims.divide(thread.number, tile.columns // width)
        rows = [first + at for at in range(0, tile.rows, height)]
        lanes = lanes_at(code, across * width, width, width)
        parts = thread.scratch(TensorType((self.blocks, tile.rows, tile.columns), dtype))
        for row in rows:
            total = self._total(totals, row, lanes.position, lanes)
            parts.store((thread.block, row, lanes.position), lanes, total)

        def add(split: Dim, sums: Carried) -> Carried:
            at = ((number * splits + split, row, lanes.position) for row in rows)
            return list(map(self._add, sums, (parts.load(each, lanes) for each in at)))

        def block(start: Dim, stop: Dim, sums: Carried) -> Carried:
            return unroll(code.loop(stop, add, sums, start=start), 4)

        def gather() -> None:
            zero = arithmetic.splat(arithmetic.constant(0, dtype), width)
            zeros = [zero] * len(rows)
            long_sums = LongSums(code, "add", dtype, zeros, self.splits)
            sums = long_sums.totals(long_sums.in_blocks(splits, block, zeros))
            for row, total in zip(rows, sums, strict=True):
                for part in range(tile.slices):
                    totals.store((part, row, lanes.position), lanes, zero if part else total)
            gpu.barrier()

        code.branch(is_last := thread.arrives_last(number, splits), gather)
        return is_last

    def _finish(
        self, kernel: KernelContext, thread: Thread, totals: Buffer, corner: Corner
    ) -> None:
        """Take the tile through the ops after the product."""
        code, tile, product, left = kernel.code, self.tile, self.product, corner.column
        width = vector_width(self.anchor.type.dtype, product.columns)
        height = tile.threads * width // tile.columns
        down, across = dims.divide(thread.number, tile.columns // width)
        vector = thread.clamped(left // width + across, product.columns // width)
        lanes = lanes_at(code, vector * width, width, width)
        burst = max(min(BURST, tile.rows // height), 1)

        def compute(inside: Dim) -> tuple[Index, list[tuple[Buffer, ir.Value]]]:
            row, position = corner.find_row(thread, product, inside % tile.rows)
            at = product.out(corner.batch, position, lanes.position)
            total = self._total(totals, row, lanes.position - left, lanes)
            reader = ElementReader(kernel, lanes, {self.anchor.result: total})
            at = self.cluster.root_position(at)
            return at, reader.results(at)

        def iteration(number: Dim) -> None:
            computed = [compute((number * burst + n) * height + down) for n in range(burst)]
            for at, results in computed:
                for buffer, value in results:
                    buffer.store(at, lanes, value)

        code.each(dims.ceil_divide(tile.rows, burst * height), iteration)
