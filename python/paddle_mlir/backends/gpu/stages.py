"""The schedule for a kernel of several stages, such as attention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from mlir.dialects import arith, gpu

from paddle_mlir.backends.gpu.reductions import ReductionSchedule
from paddle_mlir.backends.gpu.schedule import Schedule
from paddle_mlir.backends.gpu.threads import Thread
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.lanes import Buffer
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.stages import Stages, Strip
from paddle_mlir.target.gpu import (
    IMAGE_STRIP_ROWS,
    RESIDENT,
    STRIP_ROWS,
    VECTOR_BYTES,
    Gpu,
    alignment_of,
)


@dataclass
class StagedSchedule(Schedule):
    """Each block takes one strip of rows after another through all the stages.

    What a stage gives the next lies in the block's own scratch memory, which is small enough to
    stay in the L2 cache at common lengths. So the memory for attention's scores grows with the
    number of keys, and not with that of the queries or heads. Where a window reaches over the edge
    of a strip, both strips compute the rows that they share.
    """

    stages: Stages[Equation]
    schedules: Sequence[Schedule]
    height: int

    @classmethod
    def of(
        cls, stages: Stages[Equation], kinds: Sequence[type[Schedule]], target: Gpu
    ) -> Iterator[Self]:
        """The variants. A taller strip uses each load more often, but makes fewer blocks."""
        for height in STRIP_ROWS if stages.is_of_matrices else IMAGE_STRIP_ROWS:
            rows = height if stages.is_of_matrices else max(STRIP_ROWS)
            pairs = zip(kinds, stages.clusters, strict=True)
            schedules = [kind.as_stage(cluster, target, rows) for kind, cluster in pairs]
            yield cls(stages.clusters[-1], target, stages, schedules, height)

    @cached_property
    def strips(self) -> Shape:
        *outer, rows = self.stages.rows
        return (*outer, dims.ceil_divide(rows, self.height))

    @property
    def margin(self) -> Dim:
        return dims.product(self.strips) - self.gpu.multiprocessors

    @property
    def blocks(self) -> Dim:
        # More blocks than can run at once would only need more scratch memory.
        return dims.minimum(dims.product(self.strips), RESIDENT * self.gpu.multiprocessors)

    @cached_property
    def layout(self) -> tuple[list[Dim], Dim]:
        """Where the result of each stage but the last starts in a block's memory, and its size."""
        starts: list[Dim] = []
        end: Dim = 0
        types = self.stages.staged
        for stage, type in enumerate(types):
            is_reduction = isinstance(self.schedules[stage], ReductionSchedule)
            if stage and is_reduction and type == types[stage - 1]:
                # Only the thread that writes an element reads it, so softmax can work in place.
                starts.append(starts[-1])
                continue
            starts.append(end)
            size = self.stages.rows_of(stage, self.height) * self._row_bytes(type)
            end += dims.ceil_divide(size, VECTOR_BYTES) * VECTOR_BYTES
        return starts, end

    @property
    def scratch_bytes(self) -> Dim:
        return self.blocks * self.layout[1]

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        count, blocks = dims.product(self.strips), thread.named(self.blocks)

        def one_strip(iteration: Dim) -> None:
            number = thread.named(iteration * blocks + thread.block, count)
            *outer, down = map(thread.named, dims.unravel(number, self.strips), self.strips)
            top = down * self.height
            rows = thread.named(dims.minimum(self.stages.rows[-1] - top, self.height))
            self._emit_stages(kernel, thread, Strip(tuple(outer), top, rows))

        kernel.code.each(dims.ceil_divide(count - thread.block, blocks), one_strip)

    def _emit_stages(self, kernel: KernelContext, thread: Thread, last: Strip) -> None:
        buffers = dict(kernel.buffers)
        under_window = self._under_window(thread, last) if self.stages.sliding else last
        for stage, schedule in enumerate(self.schedules):
            strip = under_window if self.stages.is_before_window(stage) else last
            output = kernel.output
            if schedule is not self.schedules[-1]:
                output = self._strip_buffer(thread, stage, strip.start)
                buffers[schedule.cluster.root.result] = output
            context = replace(kernel, cluster=schedule.cluster, buffers=buffers, output=output)
            schedule.emit_strip(context, thread, strip)
            gpu.barrier()

    def _under_window(self, thread: Thread, strip: Strip) -> Strip:
        """The rows of the image that the windows of a strip read.

        In place of the padding they read the nearest row, so that is among these too.
        """
        code, sliding = thread.code, self.stages.sliding
        assert sliding is not None
        size = self.stages.staged[0].shape[self.stages.axis]

        def nearest(row: Dim) -> Dim:
            inside = arith.minsi(code.index(row), code.index(size - 1))
            return code.variable(arith.maxsi(inside, code.index(0)))

        top = sliding.source(0, strip.start, 0)
        first, last = nearest(top), nearest(top + self.stages.rows_of(0, strip.count) - 1)
        return Strip(strip.outer, first, thread.named(last - first + dims.minimum(size, 1)))

    def _strip_buffer(self, thread: Thread, stage: int, top: Dim) -> Buffer:
        """It has the shape of the whole tensor, but only the rows from `top` lie in the scratch."""
        type, axis, (starts, size) = self.stages.staged[stage], self.stages.axis, self.layout
        skipped = top * self._row_bytes(type)
        buffer = thread.scratch(type, thread.block * size + starts[stage] - skipped)
        steps = (dims.product(type.shape[each + 1 :]) for each in range(axis, type.rank))
        return replace(buffer, strides=(*[0] * axis, *steps), alignment=alignment_of(skipped))

    def _row_bytes(self, type: TensorType) -> Dim:
        return self.stages.row_size(type) * type.dtype.itemsize
