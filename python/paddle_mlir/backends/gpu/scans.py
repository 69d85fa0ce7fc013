"""The schedules for cumulative sums."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

from mlir import ir
from mlir.dialects import gpu

from paddle_mlir import prims
from paddle_mlir.backends.gpu.code import LAUNCH
from paddle_mlir.backends.gpu.schedule import ItemSchedule, Schedule, split_count
from paddle_mlir.backends.gpu.threads import Thread, shuffle
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.movement import replace
from paddle_mlir.target.gpu import WARP, Gpu

# A split line is read twice and takes two launches. That pays from so many pieces of this length.
MIN_PIECES, MIN_PIECE_LENGTH = 8, 512
# So many warps on each multiprocessor hide each other's waits.
RESIDENT_WARPS = 16


class _ScanSchedule(Schedule):
    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator[Schedule]:
        yield SplitScanSchedule(cluster, gpu)
        yield cls(cluster, gpu)

    @property
    def scan(self) -> prims.Scan:
        assert isinstance(self.anchor.primitive, prims.Scan)
        return self.anchor.primitive

    @property
    def items(self) -> Shape:
        """The lines."""
        return replace(self.anchor.type.shape, self.scan.axis, 1)

    @property
    def length(self) -> Dim:
        return self.anchor.type.shape[self.scan.axis]

    def start(self) -> ir.Value:
        return arithmetic.neutral(self.scan.combiner, self.anchor.type.dtype)

    def long_sums(self, kernel: KernelContext, terms: Dim) -> LongSums:
        dtype = self.anchor.type.dtype
        return LongSums(kernel.code, self.scan.combiner, dtype, [self.start()], terms)

    def combine(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return arithmetic.apply(self.scan.combiner, self.anchor.type.dtype, a, b)

    def read(self, kernel: KernelContext, line: Index, along: Dim) -> ir.Value:
        position = replace(line, self.scan.axis, along)
        return ElementReader(kernel, SCALAR).read(self.anchor.operands[0], position)

    def write(self, kernel: KernelContext, line: Index, along: Dim, total: ir.Value) -> None:
        kernel.finish(replace(line, self.scan.axis, along), SCALAR, total)


class ColumnScanSchedule(_ScanSchedule, ItemSchedule):
    """The last axis is kept. Each thread walks down one column."""

    def emit_item(self, kernel: KernelContext, item: Index) -> None:
        def step(along: Dim, carried: Carried) -> Carried:
            sums = [self.combine(carried[0], self.read(kernel, item, along))]
            self.write(kernel, item, along, *long_sums.totals(sums))
            return sums

        long_sums = self.long_sums(kernel, self.length)
        long_sums.loop()(self.length, step, [self.start()])


class RowScanSchedule(_ScanSchedule):
    """The last axis is scanned. Each warp walks along one row, 32 elements at a time."""

    @property
    def warps(self) -> Dim:
        return dims.product(self.items)

    @property
    def blocks(self) -> Dim:
        return dims.ceil_divide(self.warps, self.threads // WARP)

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        number = thread.block * (self.threads // WARP) + thread.number // WARP
        kernel.code.branch(
            kernel.code.is_below(number, self.warps),
            lambda: self.emit_warp(kernel, thread, thread.named(number, self.warps)),
        )

    def emit_warp(self, kernel: KernelContext, thread: Thread, number: Dim) -> None:
        line = dims.unravel(number, self.items)
        read, write = partial(self.read, kernel, line), partial(self.write, kernel, line)
        self.walk(kernel, thread, 0, self.length, read, write)

    def walk(
        self,
        kernel: KernelContext,
        thread: Thread,
        first: Dim,
        end: Dim,
        read: Callable[[Dim], ir.Value],
        write: Callable[[Dim, ir.Value], None] | None = None,
    ) -> ir.Value:
        """A warp scans the elements from `first` to `end`. Each thread gets their total."""
        code, lane = kernel.code, thread.number % WARP
        iterations = dims.ceil_divide(end - first, WARP)
        long_sums = self.long_sums(kernel, iterations)
        select = partial(arithmetic.apply, "select", self.anchor.type.dtype)

        def step(iteration: Dim, carried: Carried) -> Carried:
            along = first + iteration * WARP + lane
            is_there, place = code.is_below(along, end), thread.clamped(along, end)
            total = select(is_there, read(place), self.start())
            total = self.combine(carried[0], thread.scan_warp(total, self.combine))
            if write:
                code.branch(is_there, partial(write, place, *long_sums.totals([total])))
            return [shuffle(total, gpu.ShuffleMode.IDX, WARP - 1)]

        (total,) = long_sums.totals(long_sums.loop()(iterations, step, [self.start()]))
        return total


class SplitScanSchedule(RowScanSchedule):
    """For a few long lines. Each warp has a piece of one, and a first launch finds its total.

    In the second, a warp combines the totals of the pieces before its own, and goes on from there.
    """

    is_for_few_items = True

    @cached_property
    def pieces(self) -> Dim:
        most = self.length // MIN_PIECE_LENGTH
        if isinstance(most, int) and most < MIN_PIECES:
            return 1
        room = RESIDENT_WARPS * self.gpu.multiprocessors
        return split_count(dims.product(self.items), room, most)

    @property
    def margin(self) -> Dim:
        return self.pieces - MIN_PIECES

    @property
    def warps(self) -> Dim:
        return dims.product(self.items) * self.pieces

    @property
    def launches(self) -> int:
        return 2

    @property
    def scratch_bytes(self) -> Dim:
        return self.warps * self.anchor.type.dtype.itemsize

    def emit_warp(self, kernel: KernelContext, thread: Thread, number: Dim) -> None:
        code, pieces = kernel.code, thread.named(self.pieces)
        row, piece = map(thread.named, dims.divide(number, pieces))
        line = dims.unravel(thread.named(row, dims.product(self.items)), self.items)
        first, end = (thread.named(self.length * (piece + n) // pieces) for n in range(2))
        totals = thread.scratch(TensorType((self.warps,), self.anchor.type.dtype))
        walk, read = partial(self.walk, kernel, thread), partial(self.read, kernel, line)

        def publish() -> None:
            store = partial(totals.store, (number,), SCALAR, walk(first, end, read))
            code.branch(code.is_below(thread.number % WARP, 1), store)

        def finish() -> None:
            before = walk(number - piece, number, lambda at: totals.load((at,), SCALAR))

            def write(along: Dim, total: ir.Value) -> None:
                self.write(kernel, line, along, self.combine(before, total))

            walk(first, end, read, write)

        code.branch(code.is_below(LAUNCH, 1), publish, finish)
