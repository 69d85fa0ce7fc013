"""The schedule for scatters."""

from functools import cached_property, partial

from mlir.dialects import arith, llvm

from paddle_mlir import prims
from paddle_mlir.backends.gpu.schedule import ItemSchedule
from paddle_mlir.backends.gpu.threads import vector_width
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.lanes import SCALAR, lanes_at
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.reduction import REPLACE

# Each thread reads all the indices, so more than this many for a multiprocessor only repeat work.
THREADS = 256


class ScatterSchedule(ItemSchedule):
    """Each thread owns a band of rows in a vector of columns, and applies the updates that hit it.

    It takes them in their order, with no atomics, so each run gives the same sums.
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

    @cached_property
    def band(self) -> Dim:
        cells = self.anchor.type.shape[self.scatter.axis] * dims.product(self.lines)
        return cells // (THREADS * self.gpu.multiprocessors) + 1

    @property
    def items(self) -> Shape:
        return (dims.ceil_divide(self.anchor.type.shape[self.scatter.axis], self.band), *self.lines)

    def emit_item(self, kernel: KernelContext, item: Index) -> None:
        (x, _, updates), ids_type = self.anchor.operands, self.anchor.operand_types[1]
        code, axis, result = kernel.code, self.scatter.axis, self.anchor.type
        lanes = lanes_at(code, item[-1] * self.width, self.width, self.width)
        line, rows = (*item[1:-1], lanes.position), result.shape[axis]
        first = code.variable(code.index(item[0] * self.band), rows)
        end = code.variable(arith.minui(code.index(first + self.band), code.index(rows)))

        def copy(row: Dim) -> None:
            at = replace(line, axis, row)
            kernel.output.store(at, lanes, ElementReader(kernel, lanes).read(x, at))

        def apply(row: Dim, where: Index) -> None:
            at, source = replace(line, axis, row), (*line[:axis], *where, *line[axis + 1 :])
            total = ElementReader(kernel, lanes).read(updates, source)
            if self.scatter.combiner != REPLACE:
                old = kernel.output.load(at, lanes)
                total = arithmetic.apply(self.scatter.combiner, result.dtype, old, total)
            kernel.output.store(at, lanes, total)

        def update(number: Dim) -> None:
            where = dims.unravel(number, ids_type.shape)
            row = ElementReader(kernel, SCALAR).row(self.anchor, axis, where)
            code.branch(code.is_below(row - first, self.band), partial(apply, row, where))

        copy_all = partial(code.each, end, copy, start=first, extent=rows)
        if (base := kernel.overwritable) is None:
            copy_all()
        else:
            # A loop updates its value where it lies.
            code.branch(llvm.icmp(llvm.ICmpPredicate.ne, base.base, kernel.output.base), copy_all)
        code.each(ids_type.size, update)
