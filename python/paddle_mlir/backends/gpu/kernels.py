"""Generate one kernel, as a `gpu.func` for each of its variants. `code.py` lists the arguments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

from mlir import ir
from mlir.dialects import arith, gpu

from paddle_mlir import prims
from paddle_mlir.backends.gpu.code import COUNTERS, FAULT_WORDS, FaultSite, Geometry
from paddle_mlir.backends.gpu.maps import MapSchedule
from paddle_mlir.backends.gpu.products import ProductSchedule
from paddle_mlir.backends.gpu.reductions import ReductionSchedule
from paddle_mlir.backends.gpu.scans import ColumnScanSchedule, RowScanSchedule
from paddle_mlir.backends.gpu.scatters import ScatterSchedule
from paddle_mlir.backends.gpu.schedule import Schedule
from paddle_mlir.backends.gpu.sorts import SortSchedule
from paddle_mlir.backends.gpu.stages import StagedSchedule
from paddle_mlir.backends.gpu.threads import SHARED, AlignedBuffer, Thread, await_last_kernel, i32
from paddle_mlir.backends.gpu.windows import WindowSchedule
from paddle_mlir.codegen.elements import KernelContext, require_computable
from paddle_mlir.codegen.emitter import Emitter, advance, i64, pointer_type
from paddle_mlir.codegen.faults import record_fault
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.lowered.prim_ops import mnemonic
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.integer_products import IntegerContract, IntegerConv
from paddle_mlir.prims.kernels import Equation, KernelFunction
from paddle_mlir.prims.stages import Stages, stages_of
from paddle_mlir.target.gpu import MAX_ARGUMENTS, VECTOR_BYTES, Gpu

KERNEL = "kernel"

# `gpu.dynamic_shared_memory` lowers to a static variable of one byte.
_MODULE = f"""
gpu.module @{KERNEL} {{
  llvm.mlir.global external @{SHARED}() {{addr_space = 3 : i32, alignment = 16}}
    : !llvm.array<0 x i8>
}}"""


@dataclass(frozen=True)
class KernelModule:
    """A module that holds one `gpu.module`, and what the caller of its kernel must know."""

    module: ir.Module
    margin: Dim
    geometry: Geometry
    sizes: tuple[Dim, ...]
    fault_sites: tuple[FaultSite, ...]
    extents: tuple[Dim, ...]
    """For each argument that is an address, how many bytes the kernel may touch.

    Then, for each, how many of those lie before the address, as they do if a stride is negative.
    """

    @property
    def container(self) -> ir.Operation:
        return self.module.body.operations[0]

    @property
    def function(self) -> ir.Operation:
        return self.container.regions[0].blocks[0].operations[1]

    def rename(self, symbol: str) -> None:
        for op in (self.container, self.function):
            op.attributes["sym_name"] = ir.StringAttr.get(symbol, self.module.context)


def schedule_for(cluster: KernelCluster) -> type[Schedule]:
    anchor = cluster.anchor
    match anchor and anchor.primitive:
        case prims.Winograd() | IntegerConv() | IntegerContract() if anchor:
            name = f"prim.{mnemonic(anchor.primitive)}"
            raise UnsupportedError(f"{anchor.place}: a GPU cannot run {name}, which is for CPUs")
        case prims.Conv() | prims.Contract() if anchor:
            return WindowSchedule if Product.of(anchor).is_depthwise else ProductSchedule
        case prims.ReduceWindow():
            return WindowSchedule
        case prims.Reduce():
            return ReductionSchedule
        case prims.Scan(axis=axis) if anchor:
            is_last = axis == max(dims.long_axes(anchor.type.shape), default=axis)
            return RowScanSchedule if is_last else ColumnScanSchedule
        case prims.Scatter():
            return ScatterSchedule
        case prims.Argsort():
            return SortSchedule
    return MapSchedule


def _schedules(stages: Stages[Equation], target: Gpu) -> Sequence[Schedule]:
    kinds = list(map(schedule_for, stages.clusters))
    if len(kinds) > 1:
        return list(StagedSchedule.of(stages, kinds, target))
    return list(kinds[0].variants(stages.clusters[0], target))


def _always_suits(schedule: Schedule) -> bool:
    margin = schedule.margin
    if not schedule.is_for_few_items:
        margin = dims.substitute(margin, {each.name: 1 for each in dims.symbols(margin)})
    return isinstance(margin, int) and margin >= 0


def generate(body: KernelFunction, target: Gpu, context: ir.Context) -> Iterator[KernelModule]:
    """The variants that some size of the inputs would choose. The last takes all that are left."""
    require_computable(body.ops)
    schedules = _schedules(stages_of(body), target)
    for schedule in schedules:
        is_last = schedule is schedules[-1] or _always_suits(schedule)
        if is_last or not isinstance(schedule.margin, int):
            with ir.Location.unknown(context):
                source = _Function(body, schedule).source(0 if is_last else schedule.margin)
            yield source
        if is_last:
            return


def _span(type: TensorType, strides: Shape | None) -> tuple[Dim, Dim]:
    """How many bytes a tensor spreads over, and how many of them lie before its first element."""
    if strides is None:
        return type.size * type.dtype.itemsize, 0
    reaches = [(size - 1) * stride for size, stride in zip(type.shape, strides, strict=True)]
    before = sum(dims.maximum(-each, 0) for each in reaches)
    after = sum(dims.maximum(each, 0) for each in reaches)
    length = (before + 1 + after) * dims.minimum(type.size, 1)
    return length * type.dtype.itemsize, before * type.dtype.itemsize


def _no_padding(*_: object) -> NoReturn:
    raise AssertionError("GPU schedules fill in padding themselves")


class _Function:
    """The calling convention: where the operands, sizes and fault record are found."""

    def __init__(self, body: KernelFunction, schedule: Schedule) -> None:
        self.body, self.schedule, self.module = body, schedule, ir.Module.parse(_MODULE)
        self.sizes: dict[Dim, ir.Value] = {}
        self.fault_sites: list[FaultSite] = []
        inputs = [pointer_type(), i64(), *[pointer_type()] * (len(body.tensors) + 1)]
        self.function = gpu.GPUFuncOp(
            ir.FunctionType.get(inputs, []),
            KERNEL,
            kernel=True,
            known_block_size=[schedule.threads, 1, 1],
            ip=ir.InsertionPoint(self.module.body.operations[0].regions[0].blocks[0]),
        )
        self.entry = self.function.add_entry_block()
        self.code = Emitter(self._size)

    def source(self, margin: Dim) -> KernelModule:
        schedule, size = self.schedule, self.body.ops[-1].type.size
        with ir.InsertionPoint(self.entry):
            shared_bytes = self._emit() if size != 0 else 0
            gpu.ReturnOp([])
        assert shared_bytes <= schedule.gpu.max_shared_bytes
        inputs = [each.type for each in self.entry.arguments]
        if len(inputs) > MAX_ARGUMENTS:
            place = self.body.ops[-1].place
            raise UnsupportedError(f"{place}: a GPU kernel takes at most {MAX_ARGUMENTS} arguments")
        self.function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, []))
        blocks = schedule.blocks * dims.minimum(size, 1)
        if self._may_be_an_empty_piece:
            blocks = dims.maximum(blocks, 1)
        geometry = Geometry(
            blocks,
            schedule.threads,
            shared_bytes,
            schedule.scratch_bytes,
            schedule.gpu.overlaps_launches,
            schedule.launches,
        )
        spans: list[tuple[Dim, Dim]] = [
            (8 * (FAULT_WORDS + COUNTERS), 0),
            (schedule.scratch_bytes, 0),
        ]
        spans += (_span(value.type, strides) for value, strides in self.body.tensors)
        extents = [length for length, _ in spans] + [before for _, before in spans]
        sizes, sites = tuple(self.sizes), tuple(self.fault_sites)
        return KernelModule(self.module, margin, geometry, sizes, sites, tuple(extents))

    def _emit(self) -> int:
        """Return how much shared memory it takes."""
        code, body, schedule = self.code, self.body, self.schedule
        status, _, scratch, *addresses = self.entry.arguments
        alignments = body.alignments or [VECTOR_BYTES] * len(addresses)
        given = zip(addresses, body.tensors, alignments, strict=True)
        tensors = [
            AlignedBuffer(code, address, value.type, strides, alignment=alignment)
            for address, (value, strides), alignment in given
        ]
        kernel = KernelContext.of(
            code, body, schedule.cluster, tensors, self._report_fault, _no_padding
        )
        counters = advance(status, FAULT_WORDS, i64())
        thread = Thread(code, schedule.blocks, schedule.threads, counters, scratch)
        if not schedule.has_a_head_start:
            await_last_kernel(schedule.gpu)
        if self._may_be_an_empty_piece:
            has_work = code.is_below(0, body.result.type.size)
            code.branch(has_work, lambda: schedule.emit(kernel, thread))
        else:
            schedule.emit(kernel, thread)
        # Left to itself, ptxas spills registers to fit one more block on a multiprocessor.
        resident = ir.IntegerAttr.get(i32(), thread.resident_blocks)
        self.function.attributes["nvvm.minctasm"] = resident
        return thread.shared_bytes

    @property
    def _may_be_an_empty_piece(self) -> bool:
        """All the pieces of a join that has elements are launched, and a grid cannot be empty."""
        is_piece = any(each is not None for each in self.body.strides[len(self.body.arguments) :])
        return is_piece and not dims.is_nonnegative(self.body.result.type.size - 1)

    def _size(self, size: Dim) -> ir.Value:
        if size not in self.sizes:
            self.sizes[size] = self.entry.add_argument(i64(), ir.Location.unknown())
        return self.sizes[size]

    def _report_fault(self, op: Equation, index: ir.Value, size: ir.Value) -> None:
        code, (record, first_site, *_) = self.code, self.entry.arguments
        site = arith.addi(first_site, code.index(len(self.fault_sites)))
        message = op.primitive.message if isinstance(op.primitive, prims.Check) else None
        self.fault_sites.append(FaultSite(op.place, message))
        record_fault(code, record, site, index, size)
