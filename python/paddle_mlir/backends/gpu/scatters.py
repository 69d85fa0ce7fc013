"""The schedules for scatters."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

from mlir.dialects import arith, gpu, llvm

from paddle_mlir import prims
from paddle_mlir.backends.gpu.schedule import ItemSchedule, Schedule
from paddle_mlir.backends.gpu.threads import Thread, i32, vector_width
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import i64
from paddle_mlir.codegen.lanes import SCALAR, Buffer, Lanes, lanes_at
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.reduction import REPLACE
from paddle_mlir.target.gpu import WARP, Gpu

# Each owner of a band reads all the indices, so more threads on a multiprocessor only repeat work.
THREADS = 256
# With fewer indices, a thread reads them all sooner than a block could share them out.
MIN_SIFTED = 64
# So many neighbouring indices go to each thread of a block between two barriers.
BATCH = 8


class _ScatterSchedule(Schedule):
    """Each place has one thread, which applies its updates in their order.

    There are no atomics, so each run gives the same sums.
    """

    @cached_property
    def scatter(self) -> prims.Scatter:
        assert isinstance(self.anchor.primitive, prims.Scatter)
        return self.anchor.primitive

    @cached_property
    def width(self) -> int:
        result = self.anchor.type
        return vector_width(result.dtype, replace(result.shape, self.scatter.axis, 1)[-1])

    @cached_property
    def lines(self) -> Shape:
        *outer, columns = replace(self.anchor.type.shape, self.scatter.axis, 1)
        return (*outer, columns // self.width)

    @property
    def rows(self) -> Dim:
        return self.anchor.type.shape[self.scatter.axis]

    @property
    def ids(self) -> Shape:
        return self.anchor.operand_types[1].shape

    def row_of(self, kernel: KernelContext, update: Dim) -> Dim:
        where = dims.unravel(update, self.ids)
        return ElementReader(kernel, SCALAR).row(self.anchor, self.scatter.axis, where)

    def copy(self, kernel: KernelContext, line: Index, row: Dim) -> None:
        lanes, at = self._vector(kernel, line, row)
        value = ElementReader(kernel, lanes).read(self.anchor.operands[0], at)
        kernel.output.store(at, lanes, value)

    def apply(self, kernel: KernelContext, line: Index, row: Dim, update: Dim) -> None:
        axis, (lanes, at) = self.scatter.axis, self._vector(kernel, line, row)
        source = (*at[:axis], *dims.unravel(update, self.ids), *at[axis + 1 :])
        total = ElementReader(kernel, lanes).read(self.anchor.operands[2], source)
        if self.scatter.combiner != REPLACE:
            old = kernel.output.load(at, lanes)
            total = arithmetic.apply(self.scatter.combiner, self.anchor.type.dtype, old, total)
        kernel.output.store(at, lanes, total)

    def _vector(self, kernel: KernelContext, line: Index, row: Dim) -> tuple[Lanes, Index]:
        lanes = lanes_at(kernel.code, line[-1] * self.width, self.width, self.width)
        return lanes, replace((*line[:-1], lanes.position), self.scatter.axis, row)


def _unless_in_place(kernel: KernelContext, copy: Callable[[], None]) -> None:
    """A loop updates its value where it lies."""
    if (base := kernel.overwritable) is None:
        copy()
    else:
        kernel.code.branch(llvm.icmp(llvm.ICmpPredicate.ne, base.base, kernel.output.base), copy)


class ScatterSchedule(_ScatterSchedule, ItemSchedule):
    """For a few indices. Each thread owns a band of rows in a vector of columns."""

    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator[Schedule]:
        yield from (SiftingScatterSchedule(cluster, gpu), cls(cluster, gpu))

    @cached_property
    def band(self) -> Dim:
        return self.rows * dims.product(self.lines) // (THREADS * self.gpu.multiprocessors) + 1

    @property
    def items(self) -> Shape:
        return (dims.ceil_divide(self.rows, self.band), *self.lines)

    def emit_item(self, kernel: KernelContext, item: Index) -> None:
        code, line, rows = kernel.code, item[1:], self.rows
        first = code.variable(code.index(item[0] * self.band), rows)
        end = code.variable(arith.minui(code.index(first + self.band), code.index(rows)))

        def update(number: Dim) -> None:
            row = self.row_of(kernel, number)
            is_mine = code.is_below(row - first, self.band)
            code.branch(is_mine, partial(self.apply, kernel, line, row, number))

        copy = partial(self.copy, kernel, line)
        _unless_in_place(kernel, partial(code.each, end, copy, start=first, extent=rows))
        code.each(dims.product(self.ids), update)


class SiftingScatterSchedule(_ScatterSchedule):
    """Each block owns a band of rows in a panel of columns.

    Its threads share out the indices, and list in shared memory the updates that hit the band. So
    a thread reads a 128th of the indices, and then only that list.
    """

    @property
    def margin(self) -> Dim:
        return dims.product(self.ids) - MIN_SIFTED

    @cached_property
    def across(self) -> int:
        """How many threads lie side by side in a row. The others take turns at the rows."""
        count = dims.product(self.lines)
        if not isinstance(count, int):
            return WARP
        return min(1 << (max(count, 1) - 1).bit_length(), self.threads)

    @cached_property
    def panels(self) -> Dim:
        return dims.ceil_divide(dims.product(self.lines), self.across)

    @cached_property
    def band(self) -> Dim:
        return (
            self.rows * self.panels // (2 * THREADS // self.threads * self.gpu.multiprocessors) + 1
        )

    @property
    def grid(self) -> Shape:
        return dims.ceil_divide(self.rows, self.band), self.panels

    @property
    def blocks(self) -> Dim:
        return dims.product(self.grid)

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        code, rows, count = kernel.code, self.rows, dims.product(self.ids)
        turns, capacity = self.threads // self.across, self.threads * BATCH
        band, panel = dims.unravel(thread.block, self.grid)
        turn, across = dims.divide(thread.number, self.across)
        first, lines = thread.named(band * self.band, rows), dims.product(self.lines)
        has_line = code.is_below(panel * self.across + across, lines)
        line = dims.unravel(thread.clamped(panel * self.across + across, lines), self.lines)
        hits, totals = thread.shared(INT64, (capacity, 2), (self.threads // WARP,))

        def copy(iteration: Dim) -> None:
            self.copy(kernel, line, thread.named(first + iteration * turns + turn, rows))

        def copy_all() -> None:
            height = thread.named(dims.minimum(rows - first, self.band))
            code.each(dims.ceil_divide(height - turn, turns), copy)

        def take(hit: Dim) -> None:
            inside = code.variable(hits.load((hit, 0), SCALAR), self.band)

            def apply() -> None:
                update = code.variable(hits.load((hit, 1), SCALAR), count)
                self.apply(kernel, line, thread.named(first + inside, rows), update)

            code.branch(code.is_below(inside % turns - turn, 1), apply)

        def one_batch(number: Dim) -> None:
            found = self._sift(kernel, thread, hits, totals, first, number * capacity)
            code.branch(has_line, partial(code.each, found, take, extent=capacity))

        _unless_in_place(kernel, partial(code.branch, has_line, copy_all))
        code.each(dims.ceil_divide(count, capacity), one_batch)

    def _sift(
        self,
        kernel: KernelContext,
        thread: Thread,
        hits: Buffer,
        totals: Buffer,
        first: Dim,
        start: Dim,
    ) -> Dim:
        """List the row in the band and the number of each update that hits it. Return how many."""
        code, count = kernel.code, dims.product(self.ids)
        updates = [start + thread.number * BATCH + step for step in range(BATCH)]
        rows = [self.row_of(kernel, thread.clamped(each, count)) - first for each in updates]
        tests = [
            code.all_below([(update, count), (row, self.band)])
            for update, row in zip(updates, rows, strict=True)
        ]
        ones = [code.variable(arith.extui(i64(), each), 2) for each in tests]
        place, found = _count_before(thread, totals, sum(ones))

        def write(place: Dim, *entry: Dim) -> None:
            for column, value in enumerate(entry):
                hits.store((place, column), SCALAR, code.index(value))

        for update, row, is_hit, one in zip(updates, rows, tests, ones, strict=True):
            code.branch(is_hit, partial(write, place, row, update))
            place += one
        gpu.barrier()
        return found


def _count_before(thread: Thread, totals: Buffer, own: Dim) -> tuple[Dim, Dim]:
    """The sum of a small number over the earlier threads of the block, and over all of them."""
    code, (warp, lane) = thread.code, dims.divide(thread.number, WARP)
    total = arith.extui(i64(), thread.scan_warp(arith.trunci(i32(), code.index(own)), arith.addi))
    code.branch(code.is_below(WARP - 1 - lane, 1), partial(totals.store, (warp,), SCALAR, total))
    gpu.barrier()
    before, everyone = code.variable(total) - own, code.index(0)
    for other in range(totals.type.static_shape[0]):
        part = totals.load((other,), SCALAR)
        before += code.variable(arith.select(code.is_below(other, warp), part, code.index(0)))
        everyone = arith.addi(everyone, part)
    return thread.named(before), code.variable(everyone)
