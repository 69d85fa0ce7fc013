"""The schedule for scatters."""

from functools import cached_property, partial

from mlir.dialects import llvm

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.lanes import SCALAR, Lanes, for_panel
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.reduction import REPLACE

# An item's share of a row is at least a cache line, so that threads write to different lines.
VECTORS = 4


class ScatterSchedule(Schedule):
    """Each item owns some columns: it copies them, then applies all the updates in their order."""

    @cached_property
    def scatter(self) -> prims.Scatter:
        assert isinstance(self.anchor.primitive, prims.Scatter)
        return self.anchor.primitive

    @cached_property
    def lines(self) -> Shape:
        return replace(self.anchor.type.shape, self.scatter.axis, 1)

    @cached_property
    def width(self) -> int:
        return self.cpu.lanes(self.anchor.type.dtype, self.lines[-1])

    @property
    def grid(self) -> Shape:
        return (*self.lines[:-1], dims.ceil_divide(self.lines[-1], VECTORS * self.width))

    @property
    def operations(self) -> Dim:
        return 8 * self.anchor.operand_types[2].size

    def emit(self, kernel: KernelContext, item: Index) -> None:
        (x, _, updates), ids_type = self.anchor.operands, self.anchor.operand_types[1]
        combiner, axis, result = self.scatter.combiner, self.scatter.axis, self.anchor.type
        base = kernel.overwritable

        def walk(vectors: list[Lanes]) -> None:
            lines = [(lanes, (*item[:-1], lanes.position)) for lanes in vectors]

            def copy(row: Dim) -> None:
                for lanes, line in lines:
                    at = replace(line, axis, row)
                    kernel.output.store(at, lanes, ElementReader(kernel, lanes).read(x, at))

            def update(number: Dim) -> None:
                where = dims.unravel(number, ids_type.shape)
                row = ElementReader(kernel, SCALAR).row(self.anchor, axis, where)
                for lanes, line in lines:
                    at, source = replace(line, axis, row), (*line[:axis], *where, *line[axis + 1 :])
                    total = ElementReader(kernel, lanes).read(updates, source)
                    if combiner != REPLACE:
                        old = kernel.output.load(at, lanes)
                        total = arithmetic.apply(combiner, result.dtype, old, total)
                    kernel.output.store(at, lanes, total)

            copy_all = partial(kernel.code.each, result.shape[axis], copy)
            if base is None:
                copy_all()
            else:
                # A loop updates its value where it lies.
                is_apart = llvm.icmp(llvm.ICmpPredicate.ne, base.base, kernel.output.base)
                kernel.code.branch(is_apart, copy_all)
            kernel.code.each(ids_type.size, update)

        for_panel(kernel.code, item[-1], self.lines[-1], VECTORS, self.width, walk)
