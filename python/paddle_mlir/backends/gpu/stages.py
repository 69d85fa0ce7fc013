"""The schedule for a kernel of several stages, such as attention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from mlir.dialects import gpu

from paddle_mlir import prims
from paddle_mlir.backends.gpu.products import ProductSchedule
from paddle_mlir.backends.gpu.reductions import ReductionSchedule
from paddle_mlir.backends.gpu.schedule import Schedule
from paddle_mlir.backends.gpu.threads import Thread
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.lanes import Buffer
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.lowered.prim_ops import mnemonic
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.stages import frame
from paddle_mlir.target.gpu import STRIP_ROWS, WARP, Gpu, strip_tile

# The registers of a multiprocessor hold so many blocks. More would only need more scratch memory.
RESIDENT = 2


@dataclass
class StagedSchedule(Schedule):
    """Each block takes one strip of rows after another through all the stages.

    What a stage gives the next lies in the block's own scratch memory, which is small enough to
    stay in the L2 cache at common lengths. So the memory for attention's scores grows with the
    number of keys, and not with that of the queries or heads.
    """

    stages: Sequence[ProductSchedule | ReductionSchedule]
    height: int

    @classmethod
    def of(cls, clusters: Sequence[KernelCluster], target: Gpu) -> Iterator[Self]:
        """The variants. A taller strip uses each load more often, but makes fewer blocks."""
        for height in STRIP_ROWS:
            stages = [_stage(cluster, target, height) for cluster in clusters]
            yield cls(clusters[-1], target, stages, height)

    @cached_property
    def strips(self) -> Shape:
        *outer, rows, _ = frame(self.cluster)
        return (*outer, dims.ceil_divide(rows, self.height))

    @property
    def margin(self) -> Dim:
        return dims.product(self.strips) - self.gpu.multiprocessors

    @property
    def blocks(self) -> Dim:
        return dims.minimum(dims.product(self.strips), RESIDENT * self.gpu.multiprocessors)

    @cached_property
    def layout(self) -> tuple[list[Dim], Dim]:
        """Where the result of each stage but the last starts in a block's memory, and its size."""
        starts: list[Dim] = []
        end: Dim = 0
        types = [stage.cluster.root.type for stage in self.stages[:-1]]
        for number, (stage, type) in enumerate(zip(self.stages, types, strict=False)):
            if number and isinstance(stage, ReductionSchedule) and type == types[number - 1]:
                # Only the thread that writes an element reads it, so softmax can work in place.
                starts.append(starts[-1])
            else:
                starts.append(end)
                end += self.height * _row_bytes(type)
        return starts, end

    @property
    def scratch_bytes(self) -> Dim:
        return self.blocks * self.layout[1]

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        count, blocks = dims.product(self.strips), thread.named(self.blocks)

        def one_strip(iteration: Dim) -> None:
            number = thread.named(iteration * blocks + thread.block, count)
            *outer, strip = map(thread.named, dims.unravel(number, self.strips), self.strips)
            top, buffers = strip * self.height, dict(kernel.buffers)
            for position, stage in enumerate(self.stages):
                output = kernel.output
                if stage is not self.stages[-1]:
                    output = self._strip_buffer(thread, position, top)
                    buffers[stage.cluster.root.result] = output
                context = replace(kernel, cluster=stage.cluster, buffers=buffers, output=output)
                if isinstance(stage, ProductSchedule):
                    stage.emit_strip(context, thread, tuple(outer), top)
                else:
                    stage.emit_strip(context, thread, tuple(outer), top, self.height)
                    gpu.barrier()

        kernel.code.each(dims.ceil_divide(count - thread.block, blocks), one_strip)

    def _strip_buffer(self, thread: Thread, stage: int, top: Dim) -> Buffer:
        """It has the shape of the whole tensor, but only the rows from `top` lie in the scratch."""
        type, (starts, size) = self.stages[stage].cluster.root.type, self.layout
        start = thread.block * size + starts[stage] - top * _row_bytes(type)
        strides = (*[0] * (type.rank - 2), type.shape[-1], 1)
        return replace(thread.scratch(type, start), strides=strides)


def _row_bytes(type: TensorType) -> Dim:
    return type.shape[-1] * type.dtype.itemsize


def _stage(cluster: KernelCluster, target: Gpu, height: int) -> ProductSchedule | ReductionSchedule:
    op = cluster.anchor or cluster.root
    if type(op.primitive) is prims.Contract:
        tile = strip_tile(target, op.type.dtype, height, op.type.shape[-1])
        return ProductSchedule(cluster, target, tile)
    if isinstance(op.primitive, prims.Reduce):
        return ReductionSchedule(cluster, target, WARP)
    raise UnsupportedError(
        f"{op.place}: a GPU cannot run prim.{mnemonic(op.primitive)} as a stage of a kernel; "
        "lower the program with pd-gpu-pipeline"
    )
