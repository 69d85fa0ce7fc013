"""Generate one kernel.

It becomes `kernel(arguments, begin, end)`, which runs the items from `begin` up to `end`. The
arguments are 64-bit words: the addresses of the fault record, the operands and the results, then
the sizes.
"""

from dataclasses import dataclass

import numpy as np
from mlir import ir
from mlir.dialects import llvm

from paddle_mlir import prims
from paddle_mlir.backends.cpu.maps import MapSchedule
from paddle_mlir.backends.cpu.products import ProductSchedule
from paddle_mlir.backends.cpu.reductions import ColumnSchedule, RowSchedule
from paddle_mlir.backends.cpu.scans import ScanSchedule
from paddle_mlir.backends.cpu.scatters import ScatterSchedule
from paddle_mlir.backends.cpu.schedule import Schedule
from paddle_mlir.backends.cpu.sorts import SortSchedule
from paddle_mlir.backends.cpu.stages import StagedSchedule
from paddle_mlir.backends.cpu.windows import WindowSchedule
from paddle_mlir.backends.cpu.winograd import WinogradSchedule
from paddle_mlir.codegen.elements import KernelContext, require_computable
from paddle_mlir.codegen.emitter import Emitter, advance, i64, pointer_type
from paddle_mlir.codegen.faults import record_fault
from paddle_mlir.codegen.lanes import Buffer
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import DType
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.kernels import Equation, KernelFunction
from paddle_mlir.prims.stages import stages_of
from paddle_mlir.target import Cpu


@dataclass(frozen=True)
class Convention:
    """What the caller of a kernel must know."""

    sizes: tuple[Dim, ...]
    items: Dim
    cycles: Dim
    fault_sites: tuple[int, ...]
    """For each, the position of its op in the function."""
    parts: int = 1
    """Into how many calls a thread's share of the items may be cut."""


def schedule_for(cluster: KernelCluster, cpu: Cpu, has_strides: bool) -> Schedule:
    anchor = cluster.anchor
    schedule: type[Schedule]
    match anchor and anchor.primitive:
        case prims.Conv() | prims.Contract() if anchor:
            lanes = cpu.lanes(anchor.type.dtype, anchor.type.shape[-1])
            is_narrow = Product.of(anchor).has_narrow_groups(lanes)
            schedule = WindowSchedule if is_narrow else ProductSchedule
        case prims.Winograd():
            schedule = WinogradSchedule
        case prims.ReduceWindow():
            schedule = WindowSchedule
        case prims.Reduce(axes=axes) if anchor:
            along_rows = max(dims.long_axes(anchor.operand_types[0].shape), default=0) in axes
            schedule = RowSchedule if along_rows else ColumnSchedule
        case prims.Scan():
            schedule = ScanSchedule
        case prims.Scatter():
            schedule = ScatterSchedule
        case prims.Argsort():
            schedule = SortSchedule
        case _:
            schedule = MapSchedule
    return schedule(cluster, cpu, has_strides)


def _kernel_schedule(body: KernelFunction, cpu: Cpu) -> Schedule | StagedSchedule:
    stages = stages_of(body)
    schedules = [schedule_for(each, cpu, bool(body.strides)) for each in stages.clusters]
    return StagedSchedule(stages, schedules, cpu) if schedules[1:] else schedules[0]


def generate(body: KernelFunction, cpu: Cpu, context: ir.Context) -> tuple[ir.Module, Convention]:
    require_computable(body.ops)
    # No tile suits an empty result.
    schedule = _kernel_schedule(body, cpu) if body.result.type.size != 0 else None
    with ir.Location.unknown(context):
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            function = _Function(module, body)
            if schedule:
                function.emit(schedule)
            llvm.ReturnOp(ip=ir.InsertionPoint(function.entry))
    if not schedule:
        return module, Convention((), 0, 0, ())
    items = dims.product(schedule.grid) * dims.minimum(1, body.result.type.size)
    sizes, fault_sites = tuple(function.sizes), tuple(function.fault_sites)
    return module, Convention(sizes, items, schedule.cycles, fault_sites, schedule.parts)


def fault_message(op: Equation) -> str | None:
    """None where the fault is a bad index."""
    match op.primitive:
        case prims.Check(message=message):
            return message
        case prims.Winograd() | prims.Materialize():
            return "there is not enough memory for its tiles"
    return None


class _Function:
    """The calling convention: where the operands, sizes and fault record are found."""

    def __init__(self, module: ir.Module, body: KernelFunction) -> None:
        self.module, self.body = module, body
        self.sizes: dict[Dim, ir.Value] = {}
        self.fault_sites: list[int] = []
        # Host code takes its address, which needs a function of the LLVM dialect.
        type = ir.TypeAttr.get(ir.Type.parse("!llvm.func<void (ptr, i64, i64)>"))
        self.entry = llvm.LLVMFuncOp("kernel", type).body.blocks.append(
            pointer_type(), i64(), i64()
        )
        self.code = Emitter(self._size)
        self.constants: dict[bytes, str] = {}

    def emit(self, schedule: Schedule | StagedSchedule) -> None:
        code, body, (_, begin, end) = self.code, self.body, self.entry.arguments
        with ir.InsertionPoint(self.entry):
            tensors = [
                Buffer(code, self._word(1 + position, pointer_type()), value.type, strides)
                for position, (value, strides) in enumerate(body.tensors)
            ]
            kernel = KernelContext.of(
                code, body, schedule.cluster, tensors, self._report_fault, self.filled
            )
            schedule.emit_items(kernel, code.variable(begin), code.variable(end))

    def _word(self, position: int, type: ir.Type) -> ir.Value:
        return llvm.load(type, advance(self.entry.arguments[0], position, i64()))

    def _size(self, size: Dim) -> ir.Value:
        if size not in self.sizes:
            with ir.InsertionPoint.at_block_begin(self.entry):
                self.sizes[size] = self._word(1 + len(self.body.tensors) + len(self.sizes), i64())
        return self.sizes[size]

    def _report_fault(self, op: Equation, index: ir.Value, size: ir.Value) -> None:
        code, record = self.code, self._word(0, pointer_type())
        site = code.index(len(self.fault_sites))
        self.fault_sites.append(op.result.number - len(self.body.arguments))
        record_fault(code, record, site, index, size)

    def filled(self, number: float, dtype: DType, count: int) -> ir.Value:
        data = np.full(count, number, dtype).tobytes()
        if data not in self.constants:
            self.constants[data] = f"filled{len(self.constants)}"
            llvm.GlobalOp(
                ir.Type.parse(f"!llvm.array<{len(data)} x i8>"),
                self.constants[data],
                ir.Attribute.parse("#llvm.linkage<private>"),
                constant=True,
                value=ir.StringAttr.get(data),
                alignment=64,
                ip=ir.InsertionPoint(self.module.body),
            )
        return llvm.mlir_addressof(pointer_type(), self.constants[data])
