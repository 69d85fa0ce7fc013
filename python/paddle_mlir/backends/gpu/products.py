"""The schedule for matrix products, and for convolutions as implicit ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Self

from mlir import ir
from mlir.dialects import gpu, nvvm

from paddle_mlir.backends.gpu.code import COUNTERS
from paddle_mlir.backends.gpu.schedule import Schedule
from paddle_mlir.backends.gpu.staging import Stager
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
from paddle_mlir.target.gpu import WARP, BlockTile, Gpu, block_tiles

# A block takes at least so many steps of the depth, or meeting the others costs more than it saves.
MIN_STEPS = 4
# So many blocks on each multiprocessor hide each other's waits.
RESIDENT = 2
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
        for tile in block_tiles(op.type.dtype, product.columns, product.full_depth):
            yield cls(cluster, gpu, tile)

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
        wanted = room // dims.maximum(dims.product(self.tiles), 1)
        return dims.maximum(dims.minimum(wanted, self.steps // MIN_STEPS), 1)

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
        code, tile, dtype = kernel.code, self.tile, self.anchor.type.dtype
        splits = thread.named(self.splits)
        number, split = dims.divide(thread.block, splits)
        number, split = thread.named(number, dims.product(self.tiles)), thread.named(split)
        *batch, row, column = map(thread.named, dims.unravel(number, self.tiles), self.tiles)
        corner = tuple(batch), row * tile.rows, column * tile.columns
        sizes = (*tile.warps, WARP)
        part, down, across, lane = map(thread.named, dims.unravel(thread.number, sizes), sizes)
        kind = TensorCoreTile if self.gpu.tf32 and dtype == FLOAT32 else FmaTile
        warp = kind(code, tile, dtype, down * tile.warp_rows, across * tile.warp_columns, lane)
        first, end = (thread.named(self.steps * (split + n) // splits) for n in range(2))
        sums = self._multiply(kernel, thread, warp, corner, part, first, end)

        # Through shared memory, the slices meet, and each warp gets whole rows to store.
        (totals,) = thread.shared(dtype, (tile.slices, tile.rows, tile.columns + 8))
        for (place, lanes), value in zip(warp.places, sums, strict=True):
            totals.store((part, place, lanes.position), lanes, value)
        gpu.barrier()
        if splits == 1:
            self._finish(kernel, thread, totals, corner)
            return

        def join() -> Carried:
            return [self._join(thread, totals, number, splits)]

        is_alone = code.is_below(splits, 2)
        (is_last,) = code.update_if(code.is_below(1, splits), join, [is_alone])
        code.branch(is_last, partial(self._finish, kernel, thread, totals, corner))

    def _multiply(
        self,
        kernel: KernelContext,
        thread: Thread,
        warp: WarpTile,
        corner: tuple[Index, Dim, Dim],
        part: Dim,
        first: Dim,
        end: Dim,
    ) -> Carried:
        """The steps from `first` to `end`. The copies run ahead of them by all stages but one."""
        code, tile, (batch, row, column) = kernel.code, self.tile, corner
        stages, share = tile.stages, tile.depth // tile.slices
        shapes = (
            (stages, tile.rows, tile.depth + warp.padding),
            (stages, tile.depth, tile.columns + 4),
        )
        left, right = thread.shared(warp.dtype, *shapes)
        stager = Stager(kernel, thread, self.anchor, tile, batch)
        fetches = stager.left(left, row), stager.right(right, column)
        count, zeros = share // warp.depth, warp.zeros()
        additions = count * warp.additions
        long_sums = LongSums(code, "add", warp.dtype, zeros, self.steps * additions)

        def fetch(iteration: Dim) -> None:
            def start() -> None:
                step, stage = (
                    thread.named(first + iteration),
                    thread.named(iteration % stages, stages),
                )
                for each in fetches:
                    each(step, stage)

            code.branch(code.is_below(first + iteration, end), start)
            nvvm.cp_async_commit_group()

        def step(iteration: Dim, sums: Carried) -> Carried:
            nvvm.cp_async_wait_group(stages - 2)
            gpu.barrier()
            fetch(iteration + stages - 1)
            stage = thread.named(iteration % stages, stages)
            sums = long_sums.make_room(additions, sums)

            def advance(at: Dim, sums: Carried) -> Carried:
                return warp.accumulate(left, right, stage, part * share + at * warp.depth, sums)

            return unroll(code.loop(count, advance, sums), count)

        def begin(iteration: Dim) -> None:
            # In the loop, so that the arithmetic that LLVM moves out of it comes before the wait.
            await_last_kernel(self.gpu)
            fetch(iteration)

        if tile.slices > 1 and self.gpu.overlaps_launches:
            depths = first * tile.depth, (end - first) * tile.depth
            code.branch(code.is_below(row, 1), partial(stager.prefetch_right, column, *depths))
        code.each(stages - 1, begin)
        sums = code.loop(thread.named(end - first), step, zeros)
        gpu.barrier()
        return long_sums.totals(sums)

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
        self, kernel: KernelContext, thread: Thread, totals: Buffer, corner: tuple[Index, Dim, Dim]
    ) -> None:
        """Take the tile through the ops after the product."""
        code, tile, product, (batch, top, left) = kernel.code, self.tile, self.product, corner
        width = vector_width(self.anchor.type.dtype, product.columns)
        count, height = dims.product(product.rows), tile.threads * width // tile.columns
        down, across = dims.divide(thread.number, tile.columns // width)
        vector = thread.clamped(left // width + across, product.columns // width)
        lanes = lanes_at(code, vector * width, width, width)
        burst = max(min(BURST, tile.rows // height), 1)

        def compute(inside: Dim) -> tuple[Index, ir.Value]:
            row = thread.clamped(top + inside % tile.rows, count)
            at = product.out(batch, dims.unravel(row, product.rows), lanes.position)
            total = self._total(totals, row - top, lanes.position - left, lanes)
            reader = ElementReader(kernel, lanes, {self.anchor.result: total})
            at = self.cluster.root_position(at)
            return at, reader.read(self.cluster.root.result, at)

        def iteration(number: Dim) -> None:
            for at, value in [compute((number * burst + n) * height + down) for n in range(burst)]:
                kernel.output.store(at, lanes, value)

        code.each(dims.ceil_divide(tile.rows, burst * height), iteration)
