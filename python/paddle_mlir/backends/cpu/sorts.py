"""The schedule for sorting."""

from dataclasses import dataclass
from functools import cached_property

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR
from paddle_mlir.codegen.orders import comes_after
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.movement import replace


class SortSchedule(Schedule):
    """Each item sorts one line, in a heap that lies in the result: n log(count) steps."""

    @cached_property
    def sort(self) -> prims.Argsort:
        assert isinstance(self.anchor.primitive, prims.Argsort)
        return self.anchor.primitive

    @property
    def grid(self) -> Shape:
        return replace(self.anchor.type.shape, self.sort.axis, 1)

    @property
    def operations(self) -> Dim:
        return 64 * self.anchor.operand_types[0].size + 1024 * self.anchor.type.size

    def emit(self, kernel: KernelContext, item: Index) -> None:
        code, count = kernel.code, self.sort.count
        heap = _Heap(kernel, self.anchor, self.sort, item)

        def settle(iteration: Dim) -> None:
            parent = count // 2 - 1 - iteration
            heap.sift(heap.read(parent), parent, count)

        def offer(later: Dim) -> None:
            position = code.index(count + later)
            is_better = heap.comes_after(heap.read(0), position)
            code.branch(is_better, lambda: heap.sift(position, 0, count))

        def pop(iteration: Dim) -> None:
            last = heap.read(size := count - 1 - iteration)
            heap.write(size, heap.read(0))
            heap.sift(last, 0, size)

        code.each(count, lambda slot: heap.write(slot, code.index(slot)))
        code.each(count // 2, settle)
        code.each(self.anchor.operand_types[0].shape[self.sort.axis] - count, offer)
        code.each(count - 1, pop)


@dataclass(frozen=True)
class _Heap:
    """Positions along one line. The one whose element comes last is on top."""

    kernel: KernelContext
    op: Equation
    sort: prims.Argsort
    line: Index

    def read(self, slot: Dim) -> ir.Value:
        return self.kernel.output.load(replace(self.line, self.sort.axis, slot), SCALAR)

    def write(self, slot: Dim, position: ir.Value) -> None:
        self.kernel.output.store(replace(self.line, self.sort.axis, slot), SCALAR, position)

    def element(self, position: ir.Value) -> ir.Value:
        along = self.kernel.code.variable(position, self.op.operand_types[0].shape[self.sort.axis])
        at = replace(self.line, self.sort.axis, along)
        return ElementReader(self.kernel, SCALAR).read(self.op.operands[0], at)

    def comes_after(self, first: ir.Value, second: ir.Value) -> ir.Value:
        entries = (first, self.element(first)), (second, self.element(second))
        return comes_after(*entries, self.op.operand_types[0].dtype, self.sort.descending)

    def sift(self, position: ir.Value, start: Dim, size: Dim) -> None:
        """Put a position at `start`, or below it if those under it come later."""
        code = self.kernel.code

        def step(carried: Carried) -> tuple[ir.Value, Carried]:
            hole = code.variable(carried[0])
            slots = [arith.minsi(code.index(2 * hole + n), code.index(size - 1)) for n in (1, 2)]
            left, right = (self.read(code.variable(slot)) for slot in slots)
            is_right = self.comes_after(right, left)
            child = arith.select(is_right, right, left)
            moves = arith.andi(code.is_below(2 * hole + 1, size), self.comes_after(child, position))
            self.write(hole, arith.select(moves, child, position))
            return moves, [arith.select(is_right, slots[1], slots[0])]

        code.repeat(step, [code.index(start)])
