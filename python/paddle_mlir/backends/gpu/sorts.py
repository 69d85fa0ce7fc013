"""The schedule for sorting short lines."""

from collections.abc import Iterator

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.gpu.merge_sorts import MergeSortSchedule
from paddle_mlir.backends.gpu.schedule import ItemSchedule, Schedule
from paddle_mlir.backends.gpu.threads import unroll
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried, i64
from paddle_mlir.codegen.lanes import SCALAR
from paddle_mlir.codegen.orders import comes_after
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.movement import replace
from paddle_mlir.target.gpu import Gpu

# A thread compares with this many elements before it asks whether it can stop.
STRIDE = 64


class SortSchedule(ItemSchedule):
    """Each thread counts the elements that come before its own, which gives it its place.

    It stops once it has found `count` of them, so in a top-k most threads stop early.
    """

    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator[Schedule]:
        yield from (MergeSortSchedule(cluster, gpu), cls(cluster, gpu))

    @property
    def items(self) -> Shape:
        return self.anchor.operand_types[0].shape

    def emit_item(self, kernel: KernelContext, item: Index) -> None:
        code, sort, (x,) = kernel.code, self.anchor.primitive, self.anchor.operands
        assert isinstance(sort, prims.Argsort)
        length, dtype = self.items[sort.axis], self.anchor.operand_types[0].dtype
        own = code.index(item[sort.axis]), ElementReader(kernel, SCALAR).read(x, item)

        def compare(along: Dim, carried: Carried) -> Carried:
            element = ElementReader(kernel, SCALAR).read(x, replace(item, sort.axis, along))
            is_before = comes_after(own, (code.index(along), element), dtype, sort.descending)
            return [arith.addi(carried[0], arith.extui(i64(), is_before))]

        def stretch(rank: ir.Value, iteration: Dim) -> Carried:
            start, stop = iteration * STRIDE, dims.minimum(iteration * STRIDE + STRIDE, length)
            return unroll(code.loop(stop, compare, [rank], start=start, extent=length), 8)

        def step(carried: Carried) -> tuple[ir.Value, Carried]:
            iteration = code.variable(carried[1])
            (rank,) = stretch(carried[0], iteration)
            tests = [(code.variable(rank), sort.count), (iteration * STRIDE + STRIDE, length)]
            return code.all_below(tests), [rank, code.index(iteration + 1)]

        rank = code.variable(code.repeat(step, [code.index(0)] * 2)[0])
        place = replace(item, sort.axis, rank)
        code.branch(
            code.is_below(rank, sort.count), lambda: kernel.output.store(place, SCALAR, own[0])
        )
