"""The schedule for cumulative sums."""

from functools import cached_property

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Lanes, for_panel
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.movement import replace


class ScanSchedule(Schedule):
    """Each item walks the scanned axis once, for a vector of columns where there are any."""

    @cached_property
    def scan(self) -> prims.Scan:
        assert isinstance(self.anchor.primitive, prims.Scan)
        return self.anchor.primitive

    @cached_property
    def lines(self) -> Shape:
        return replace(self.anchor.type.shape, self.scan.axis, 1)

    @cached_property
    def width(self) -> int:
        return self.cpu.lanes(self.anchor.type.dtype, self.lines[-1])

    @property
    def grid(self) -> Shape:
        return (*self.lines[:-1], dims.ceil_divide(self.lines[-1], self.width))

    def emit(self, kernel: KernelContext, item: Index) -> None:
        combiner, axis, result = self.scan.combiner, self.scan.axis, self.anchor.type

        def walk(vectors: list[Lanes]) -> None:
            (lanes,) = vectors

            def step(along: Dim, carried: Carried) -> Carried:
                position = replace((*item[:-1], lanes.position), axis, along)
                element = ElementReader(kernel, lanes).read(self.anchor.operands[0], position)
                sums = [arithmetic.apply(combiner, result.dtype, carried[0], element)]
                kernel.finish(position, lanes, *long_sums.totals(sums))
                return sums

            neutral = arithmetic.neutral(combiner, result.dtype)
            start, length = [arithmetic.splat(neutral, self.width)], result.shape[axis]
            long_sums = LongSums(kernel.code, combiner, result.dtype, start, length)
            long_sums.loop()(length, step, start)

        for_panel(kernel.code, item[-1], self.lines[-1], 1, self.width, walk)
