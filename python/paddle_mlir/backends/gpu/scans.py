"""The schedules for cumulative sums."""

from functools import partial

from mlir import ir
from mlir.dialects import gpu

from paddle_mlir import prims
from paddle_mlir.backends.gpu.schedule import ItemSchedule, Schedule
from paddle_mlir.backends.gpu.threads import Thread, shuffle
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.reduction import identity
from paddle_mlir.target.gpu import WARP


class _ScanSchedule(Schedule):
    @property
    def scan(self) -> prims.Scan:
        assert isinstance(self.anchor.primitive, prims.Scan)
        return self.anchor.primitive

    @property
    def items(self) -> Shape:
        return replace(self.anchor.type.shape, self.scan.axis, 1)

    def start(self) -> ir.Value:
        dtype = self.anchor.type.dtype
        return arithmetic.constant(identity(self.scan.combiner, dtype), dtype)

    def long_sums(self, kernel: KernelContext, terms: Dim) -> LongSums:
        dtype = self.anchor.type.dtype
        return LongSums(kernel.code, self.scan.combiner, dtype, [self.start()], terms)

    def combine(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return arithmetic.apply(self.scan.combiner, self.anchor.type.dtype, a, b)


class ColumnScanSchedule(_ScanSchedule, ItemSchedule):
    """The last axis is kept. Each thread walks down one column."""

    def emit_item(self, kernel: KernelContext, item: Index) -> None:
        def step(along: Dim, carried: Carried) -> Carried:
            position = replace(item, self.scan.axis, along)
            element = ElementReader(kernel, SCALAR).read(self.anchor.operands[0], position)
            sums = [self.combine(carried[0], element)]
            kernel.finish(position, SCALAR, *long_sums.totals(sums))
            return sums

        length = self.anchor.type.shape[self.scan.axis]
        long_sums = self.long_sums(kernel, length)
        long_sums.loop()(length, step, [self.start()])


class RowScanSchedule(_ScanSchedule):
    """The last axis is scanned. Each warp walks along one row, 32 elements at a time."""

    @property
    def blocks(self) -> Dim:
        return dims.ceil_divide(dims.product(self.items), self.threads // WARP)

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        code, axis, (warp, lane) = kernel.code, self.scan.axis, dims.divide(thread.number, WARP)
        number, rows = thread.block * (self.threads // WARP) + warp, dims.product(self.items)
        length = self.anchor.type.shape[axis]
        iterations = dims.ceil_divide(length, WARP)
        long_sums = self.long_sums(kernel, iterations)
        select = partial(arithmetic.apply, "select", self.anchor.type.dtype)

        def step(row: Index, iteration: Dim, carried: Carried) -> Carried:
            position = replace(row, axis, thread.clamped(along := iteration * WARP + lane, length))
            total = ElementReader(kernel, SCALAR).read(self.anchor.operands[0], position)
            for distance in (1, 2, 4, 8, 16):
                longer = self.combine(shuffle(total, gpu.ShuffleMode.UP, distance), total)
                total = select(code.is_below(lane, distance), total, longer)
            total = self.combine(carried[0], total)
            finish = partial(kernel.finish, position, SCALAR, *long_sums.totals([total]))
            code.branch(code.is_below(along, length), finish)
            return [shuffle(total, gpu.ShuffleMode.IDX, WARP - 1)]

        def walk() -> None:
            row = dims.unravel(thread.named(number, rows), self.items)
            long_sums.loop()(iterations, partial(step, row), [self.start()])

        code.branch(code.is_below(number, rows), walk)
