"""Emit the elements of a kernel's values on demand, by following its ops back to memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from mlir import ir
from mlir.dialects import arith, vector

from paddle_mlir import prims
from paddle_mlir.codegen import arithmetic, halves
from paddle_mlir.codegen.approximations import FLOAT32_FUNCTIONS
from paddle_mlir.codegen.emitter import Emitter, i64
from paddle_mlir.codegen.lanes import SCALAR, Buffer, Lanes, busy, lane_numbers
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT64, DType, is_computable, is_half
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.prims.clusters import POINTWISE, KernelCluster
from paddle_mlir.prims.kernels import Equation, KernelFunction, Variable

FaultReporter = Callable[[Equation, ir.Value, ir.Value], None]
"""Emits the report of a fault, given the op and, for a bad index, it and the axis' size."""
Filler = Callable[[float, DType, int], ir.Value]
"""Gives the address of so many copies of a number, to read in place of padding."""


@dataclass(frozen=True)
class KernelContext:
    """A cluster while its code is being emitted."""

    code: Emitter
    cluster: KernelCluster
    buffers: dict[Variable, Buffer]
    output: Buffer
    side_outputs: dict[Variable, Buffer]
    report_fault: FaultReporter
    filled: Filler
    overwritable: Buffer | None
    """The operand that may turn out to be the output itself."""

    @staticmethod
    def of(
        code: Emitter,
        body: KernelFunction,
        cluster: KernelCluster,
        tensors: Sequence[Buffer],
        report_fault: FaultReporter,
        filled: Filler,
    ) -> "KernelContext":
        """`tensors` hold the function's arguments, and then its results."""
        count = len(body.arguments)
        buffers = dict(zip(body.arguments, tensors[:count], strict=True))
        sides = dict(zip(body.side_results, tensors[count:-1], strict=True))
        base = None if body.overwritable is None else tensors[body.overwritable]
        return KernelContext(code, cluster, buffers, tensors[-1], sides, report_fault, filled, base)

    @property
    def outputs(self) -> dict[Variable, Buffer]:
        """Where each of the cluster's results goes."""
        outputs = {each: self.side_outputs[each] for each in self.cluster.side_results}
        return outputs | {self.cluster.root.result: self.output}

    def prefetch_finish(self, position: Index, lanes: Lanes) -> None:
        """Ask early for what `finish` will touch in the results and in operands of their shape."""
        place, anchor = self.cluster.root_position(position), self.cluster.anchor
        if anchor is None:
            return
        ops = (op for op in self.cluster.ops if isinstance(op.primitive, POINTWISE))
        read = (self.buffers.get(operand) for op in ops for operand in op.operands)
        outputs = self.outputs.values()
        for buffer in dict.fromkeys([*outputs, *filter(None, read)]):
            if buffer.type.shape == self.output.type.shape:
                offset = buffer.offset(place) - lanes.lane
                if not dims.depends_on(offset, lanes.lane):
                    buffer.prefetch(offset, level=1, to_write=buffer in outputs)

    def finish(self, position: Index, lanes: Lanes, value: ir.Value) -> None:
        """Take elements of the anchor through the ops after it, and store the results."""
        assert self.cluster.anchor is not None
        ElementReader(self, lanes, {self.cluster.anchor.result: value}).store(
            self.cluster.root_position(position)
        )


def require_computable(ops: Sequence[Equation]) -> None:
    for op in ops:
        for dtype in (each.dtype for each in (op.type, *op.operand_types)):
            if not is_computable(dtype):
                place = op.place
                raise UnsupportedError(f"{place}: computing in {dtype} is not supported")


def _convert(x: ir.Value, source: DType, target: DType) -> ir.Value:
    if is_half(source):
        x, source = halves.widen(x, source), FLOAT32
    if is_half(target):
        return halves.narrow(arithmetic.convert(x, source, FLOAT32), target)
    return arithmetic.convert(x, source, target)


@dataclass(eq=False)
class ElementReader:
    """Computes one vector of any of a kernel's values."""

    kernel: KernelContext
    lanes: Lanes
    given: dict[Variable, ir.Value] = field(default_factory=dict)
    """What the schedule has computed itself, for the position that it is at."""

    def store(self, position: Index) -> None:
        """Compute the results at a position, and write them."""
        for buffer, value in self.results(position):
            buffer.store(position, self.lanes, value)

    def results(self, position: Index) -> list[tuple[Buffer, ir.Value]]:
        outputs = self.kernel.outputs.items()
        return [(buffer, self.read(result, position)) for result, buffer in outputs]

    def read(self, value: Variable, position: Index) -> ir.Value:
        if value in self.given:
            return self.given[value]
        return self.kernel.code.once((value, position), lambda: self._compute(value, position))

    def _compute(self, value: Variable, position: Index) -> ir.Value:
        op = self.kernel.cluster.members.get(value)
        if op is None:
            return self.kernel.buffers[value].load(position, self.lanes)
        match op.primitive:
            case prims.Elementwise(function):
                operands = [self.read(operand, position) for operand in op.operands]
                if width := max(arithmetic.width_of(each) or 0 for each in operands):
                    operands = [self._splat(each, width) for each in operands]
                dtype = op.operand_types[-1].dtype
                if dtype == FLOAT32 and function in FLOAT32_FUNCTIONS:
                    return FLOAT32_FUNCTIONS[function](*operands)
                return arithmetic.apply(function, dtype, *operands)
            case prims.Convert(dtype):
                return _convert(
                    self.read(op.operands[0], position), op.operand_types[0].dtype, dtype
                )
            case prims.Bitcast(dtype):
                x = self.read(op.operands[0], position)
                return arithmetic.bitcast(x, arithmetic.scalar_type(dtype))
            case prims.Reindex() as view:
                return self.read(op.operands[0], view.source_index(position))
            case prims.Reshape(shape):
                return self.read(
                    op.operands[0],
                    dims.unravel(dims.ravel(position, shape), op.operand_types[0].shape),
                )
            case prims.Materialize():
                return self.read(op.operands[0], position)
            case prims.Constant(dtype=dtype, value=data):
                return arithmetic.constant(np.frombuffer(data, dtype).item(), dtype)
            case prims.Iota(dtype=dtype, formula=formula):
                return _convert(self._index(dims.at(formula, position)), INT64, dtype)
            case prims.Check():
                self._check(op, self.read(op.operands[1], position))
                return self.read(op.operands[0], position)
            case prims.Gather(axis):
                return self._gather(op, axis, position)
        raise AssertionError(f"the schedule must compute {op.primitive}")

    def _splat(self, value: ir.Value, width: int) -> ir.Value:
        """All the vectors of a tile share one copy."""
        return self.kernel.code.once((value, width), lambda: arithmetic.splat(value, width))

    def _index(self, dim: Dim) -> ir.Value:
        code, lanes = self.kernel.code, self.lanes
        if not dims.depends_on(dim, lanes.lane):
            return code.index(dim)
        if dims.depends_on(dim - lanes.lane, lanes.lane):
            return lanes.pack(map(code.index, lanes.each(dim)))
        return arithmetic.apply(
            "add", INT64, code.index(dim - lanes.lane), lane_numbers(i64(), lanes.width)
        )

    def _check(self, op: Equation, holds: ir.Value) -> None:
        code = self.kernel.code
        fails = arith.xori(holds, arithmetic.like(holds, 1))
        if arithmetic.width_of(fails):
            fails = arithmetic.combine_lanes(
                "maximum", BOOL, arith.andi(fails, busy(code, self.lanes))
            )
        code.branch(fails, lambda: self.kernel.report_fault(op, code.index(0), code.index(0)))

    def _gather(self, op: Equation, axis: int, position: Index) -> ir.Value:
        after = axis + op.operand_types[1].rank
        if any(dims.depends_on(each, self.lanes.lane) for each in position[axis:after]):
            places = zip(*map(self.lanes.each, position), strict=True)
            return self.lanes.pack(
                ElementReader(self.kernel, SCALAR).read(op.result, at) for at in places
            )
        row = self.row(op, axis, position[axis:after])
        return self.read(op.operands[0], (*position[:axis], row, *position[after:]))

    def row(self, op: Equation, axis: int, position: Index) -> Dim:
        """One of the indices of a gather or a scatter. A bad one is reported, and becomes 0."""
        table_type, ids_type, *_ = op.operand_types
        code, size = self.kernel.code, table_type.shape[axis]
        chosen = arithmetic.convert(self.read(op.operands[1], position), ids_type.dtype, INT64)
        if arithmetic.width_of(chosen):
            chosen = vector.extract(chosen, [], [0])
        is_outside = arith.cmpi(arithmetic.Int.uge, chosen, code.index(size))
        code.branch(is_outside, lambda: self.kernel.report_fault(op, chosen, code.index(size)))
        return code.variable(arith.select(is_outside, code.index(0), chosen), size)
