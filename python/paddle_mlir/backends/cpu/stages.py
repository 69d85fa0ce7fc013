"""The schedule for a kernel of several stages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mlir import ir
from mlir.dialects import arith, llvm

from paddle_mlir.backends.cpu.schedule import Schedule, span
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.emitter import Emitter
from paddle_mlir.codegen.lanes import Buffer, with_scratch
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.native.support.pool import MAX_PARTS
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.stages import Stages, Strip
from paddle_mlir.target import Cpu

# A strip of a matrix has a whole number of any register tile, and uses its weights often enough.
_MATRIX_ROWS = 48
# An image has at least so many strips, for the threads to share.
_LEAST_STRIPS = 8


@dataclass
class StagedSchedule:
    """Each item is a strip of the last stage's rows. The other stages write to scratch memory.

    Where a window reaches over the edge of a strip, the rows that two strips share are computed
    once, and moved to the start of the scratch memory for the second.
    """

    stages: Stages[Equation]
    schedules: Sequence[Schedule]
    cpu: Cpu

    @property
    def cluster(self) -> KernelCluster:
        return self.stages.clusters[-1]

    @property
    def stride(self) -> int:
        return self.stages.sliding.strides[0] if self.stages.sliding else 1

    @property
    def overlap(self) -> Dim:
        """How many rows before the window two strips share. It is negative if they skip some."""
        return self.stages.sliding.spans[0] - self.stride if self.stages.sliding else 0

    @cached_property
    def height(self) -> Dim:
        if self.stages.is_of_matrices:
            return _MATRIX_ROWS
        row_bytes: Dim = 0
        for stage, type in enumerate(self.stages.staged):
            rows = self.stride if self.stages.is_before_window(stage) else 1
            row_bytes += rows * self.stages.row_size(type) * type.dtype.itemsize
        fitting = self.cpu.l2_bytes // 4 // dims.maximum(row_bytes, 1)
        return dims.maximum(dims.minimum(fitting, self.stages.rows[-1] // _LEAST_STRIPS), 1)

    @property
    def grid(self) -> Shape:
        return (*self.stages.rows[:-1], dims.ceil_divide(self.stages.rows[-1], self.height))

    @property
    def cycles(self) -> Dim:
        return sum(each.cycles for each in self.schedules)

    @property
    def parts(self) -> int:
        """The first strip of each part computes the shared rows again."""
        return 1 if dims.is_nonnegative(self.overlap - 1) else MAX_PARTS

    def emit_items(self, kernel: KernelContext, begin: Dim, end: Dim) -> None:
        code, types = kernel.code, []
        for stage, type in enumerate(self.stages.staged):
            rows = self.stages.rows_of(stage, self.height)
            types.append(TensorType((rows * self.stages.row_size(type),), type.dtype))

        def run(*scratch: Buffer) -> None:
            def one_item(item: Dim) -> None:
                *outer, number = (code.named(x) for x in dims.unravel(item, self.grid))
                start, count = span(number, self.height, self.stages.rows[-1])
                strip = Strip(tuple(outer), code.named(start), code.named(count))
                has_last = code.is_below(0, dims.minimum(item - begin, number))
                self._strip(kernel, scratch, strip, has_last)

            code.each(end, one_item, start=begin, extent=dims.product(self.grid))

        def fail() -> None:
            kernel.report_fault(self.stages.clusters[0].root, code.index(0), code.index(0))

        with_scratch(code, types, run, fail)

    def _strip(
        self, kernel: KernelContext, scratch: Sequence[Buffer], strip: Strip, has_last: ir.Value
    ) -> None:
        """`has_last` tells whether the scratch memory holds the strip above this one."""
        code, buffers = kernel.code, dict(kernel.buffers)
        top = self.stages.sliding.source(0, strip.start, 0) if self.stages.sliding else strip.start
        for stage, (schedule, memory) in enumerate(zip(self.schedules, scratch, strict=False)):
            root, is_before = schedule.cluster.root, self.stages.is_before_window(stage)
            # The buffer has the shape of the whole tensor, and starts so early that the strip's
            # rows fall in the scratch memory.
            rest = (0,) * (root.type.rank - self.stages.axis - 1)
            origin = (*strip.outer, top if is_before else strip.start, *rest)
            base = memory.address(-dims.ravel(origin, root.type.shape))
            output = buffers[root.result] = Buffer(code, base, root.type, is_cached=True)
            context = replace(kernel, cluster=schedule.cluster, buffers=buffers, output=output)
            if not is_before:
                schedule.emit_strip(context, strip)
                continue
            if stage + 1 == self.stages.window:
                self._keep_shared_rows(memory, root.type, has_last)
            first, end = self._new_rows(code, top, strip.count, has_last)
            self._emit_rows(schedule, context, Strip(strip.outer, first, end - first))
        self.schedules[-1].emit_strip(replace(kernel, buffers=buffers), strip)

    def _emit_rows(self, schedule: Schedule, kernel: KernelContext, strip: Strip) -> None:
        """One at a time, so that a row's sums do not depend on where a thread's part begins."""
        kernel.code.each(
            strip.start + strip.count,
            lambda row: schedule.emit_strip(kernel, Strip(strip.outer, row, 1)),
            start=strip.start,
            extent=self.stages.staged[0].shape[self.stages.axis],
        )

    def _new_rows(self, code: Emitter, top: Dim, count: Dim, has_last: ir.Value) -> tuple[Dim, Dim]:
        """The range under the windows of a strip that lies in the image, and is not kept."""
        kept = dims.maximum(self.overlap, 0)
        first = arith.select(has_last, code.index(top + kept), code.index(top))
        end = top + self.stages.rows_of(0, count)
        size = self.stages.staged[0].shape[self.stages.axis]
        bottom = arith.maxsi(code.index(dims.minimum(end, size)), code.index(0))
        return code.variable(arith.maxsi(first, code.index(0))), code.variable(bottom)

    def _keep_shared_rows(self, memory: Buffer, type: TensorType, has_last: ir.Value) -> None:
        if not dims.is_nonnegative(self.overlap - 1):
            return
        code, row = memory.code, self.stages.row_size(type)

        def move() -> None:
            source = memory.address(self.height * self.stride * row)
            size = code.index(self.overlap * row * type.dtype.itemsize)
            llvm.intr_memmove(memory.base, source, size, is_volatile=False)

        code.branch(has_last, move)
