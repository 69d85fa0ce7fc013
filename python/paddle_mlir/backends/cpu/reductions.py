"""The schedules for reductions, with the elementwise work before, between and after them."""

from collections.abc import Callable
from functools import cached_property, partial, reduce

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried, Loop
from paddle_mlir.codegen.lanes import SCALAR, Lanes, busy, for_panel, for_vectors
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.codegen.reductions import Reductions, combiner_of, start_of
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import POINTWISE
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.movement import replace

# Independent sums, to hide the latency of adding.
SUMS = 4


class _ReductionSchedule(Schedule, Reductions):
    @cached_property
    def width(self) -> int:
        return self.cpu.lanes(self.anchor.type.dtype, self.wide[self.vector_axis])

    @property
    def operations(self) -> Dim:
        return 4 * dims.product(self.wide)

    def _passes(
        self, readers: dict[Index, ElementReader], run: Callable[[Equation], list[ir.Value]]
    ) -> bool:
        """Run each reduction at these narrow positions. Tell if a wide root is left to write."""
        for op in self.cluster.ops:
            if isinstance(op.primitive, prims.Reduce):
                for reader, total in zip(readers.values(), run(op), strict=True):
                    reader.given[op.result] = total
            elif isinstance(op.primitive, POINTWISE):
                # Work on the results is done here, once, and not inside the next pass.
                for position, reader in readers.items():
                    if any(operand in reader.given for operand in op.operands):
                        reader.given[op.result] = reader.read(op.result, position)
        if not self.has_narrow_root:
            return True
        for position, reader in readers.items():
            reader.store(position)
        return False


def _moved(position: Index, steps: Index) -> Index:
    return tuple(start + step for start, step in zip(position, steps, strict=True))


class RowSchedule(_ReductionSchedule):
    """The last axis is reduced. Each item is one row, and vectors run along it."""

    @property
    def grid(self) -> Shape:
        return self.narrow

    @cached_property
    def width(self) -> int:
        return self.lanes(self.anchor.type.dtype, self.wide[self.vector_axis])

    @cached_property
    def chains(self) -> int:
        """How many sums there are. A value of several registers counts as several."""
        return max(SUMS * self.cpu.lanes(self.anchor.type.dtype, self.width) // self.width, 1)

    @cached_property
    def kept(self) -> ir.Value | None:
        """What the last reduction sums and the root needs too, as softmax does its exponentials.

        It waits in the result, and is not computed twice.
        """
        op = self.cluster.members.get(self.passes[-1].operands[0])
        if op is None or not isinstance(op.primitive, POINTWISE):
            return None
        uses = sum(each.operands.count(op.result) for each in self.cluster.ops)
        is_shared = uses > 1 and op.type == self.cluster.root.type
        return op.result if is_shared and self.wide != self.narrow else None

    def emit(self, kernel: KernelContext, item: Index) -> None:
        code, axis, row = kernel.code, self.vector_axis, ElementReader(kernel, SCALAR)
        length, lines = self.wide[axis], replace(self.reduced, axis, 1)

        def sweep(
            visit: Callable[[ElementReader, Index, int, Carried], Carried],
            carried: Carried,
            loop: Loop | None = None,
        ) -> Carried:
            def line(steps: Index, values: Carried) -> Carried:
                def vector(lanes: Lanes, iteration: int, values: Carried) -> Carried:
                    position = replace(_moved(item, steps), axis, lanes.position)
                    return visit(
                        ElementReader(kernel, lanes, row.given), position, iteration, values
                    )

                unroll = max(len(values), 1)
                return for_vectors(code, 0, length, self.width, vector, values, unroll, loop)

            return code.nest(lines, line, carried)

        def run(op: Equation) -> list[ir.Value]:
            combiner, dtype, start = combiner_of(op), op.type.dtype, start_of(op, self.width)

            def accumulate(
                reader: ElementReader, position: Index, iteration: int, sums: Carried
            ) -> Carried:
                value = arithmetic.splat(reader.read(op.operands[0], position), self.width)
                if self.kept is not None and op.operands[0] == self.kept:
                    kernel.output.store(position, reader.lanes, value)
                if reader.lanes.count != self.width:
                    value = arith.select(busy(code, reader.lanes), value, start)
                total = arithmetic.apply(combiner, dtype, sums[iteration], value)
                return [*sums[:iteration], total, *sums[iteration + 1 :]]

            # The vectors that are left over after the whole trips may all go to the first sum.
            trips, rest = dims.divide(length, self.chains * self.width)
            leftover = dims.ceil_divide(rest, self.width)
            terms = dims.product(lines) * (trips + leftover)
            long_sums = LongSums(code, combiner, dtype, [start] * self.chains, terms)
            sums = sweep(accumulate, [start] * self.chains, long_sums.loop(leftover=leftover))
            sums = long_sums.totals(sums)
            total = reduce(lambda a, b: arithmetic.apply(combiner, dtype, a, b), sums)
            return [arithmetic.combine_lanes(combiner, dtype, total)]

        def write(reader: ElementReader, position: Index, _: int, nothing: Carried) -> Carried:
            if self.kept is not None:
                reader.given = reader.given | {
                    self.kept: kernel.output.load(position, reader.lanes)
                }
            reader.store(position)
            return nothing

        if self._passes({item: row}, run):
            sweep(write, [])


class ColumnSchedule(_ReductionSchedule):
    """The last axis is kept. Each item is a few vectors along it, reduced side by side."""

    @property
    def grid(self) -> Shape:
        panels = dims.ceil_divide(self.wide[self.vector_axis], SUMS * self.width)
        return replace(self.narrow, self.vector_axis, panels)

    def emit(self, kernel: KernelContext, item: Index) -> None:
        code, axis = kernel.code, self.vector_axis

        def panel(vectors: list[Lanes]) -> None:
            readers = {
                replace(item, axis, lanes.position): ElementReader(kernel, lanes)
                for lanes in vectors
            }

            def run(op: Equation) -> list[ir.Value]:
                (operand,) = op.operands
                combine = partial(arithmetic.apply, combiner_of(op), op.type.dtype)

                def accumulate(steps: Index, sums: Carried) -> Carried:
                    values = (each.read(operand, _moved(at, steps)) for at, each in readers.items())
                    return list(map(combine, sums, values))

                start, terms = [start_of(op, self.width)] * len(vectors), dims.product(self.reduced)
                long_sums = LongSums(code, combiner_of(op), op.type.dtype, start, terms)
                return long_sums.totals(long_sums.nest(self.reduced, accumulate, start))

            def write(steps: Index, nothing: Carried) -> Carried:
                for position, reader in readers.items():
                    reader.store(_moved(position, steps))
                return nothing

            if self._passes(readers, run):
                code.nest(self.reduced, write, [])

        for_panel(code, item[axis], self.wide[axis], SUMS, self.width, panel)
