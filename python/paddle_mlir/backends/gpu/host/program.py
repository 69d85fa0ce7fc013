"""Emit the host code of a model for a GPU."""

from collections.abc import Iterator, Mapping, Sequence

from mlir import ir

from paddle_mlir.backends.cpu.host.initializers import Initialization
from paddle_mlir.backends.cpu.host.program import INITIALIZE, MAIN, MainWriter, write_initialize
from paddle_mlir.backends.cpu.host.segments import CompiledKernel, Linkage
from paddle_mlir.backends.cpu.host.writer import HostWriter
from paddle_mlir.backends.gpu.code import Variant
from paddle_mlir.backends.gpu.host import ops
from paddle_mlir.backends.gpu.host.segments import (
    REPORT_FAULTS,
    GpuSegmentWriter,
    Placement,
    download,
    region_address,
    upload,
    wait,
)
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.native import abi
from paddle_mlir.native.support import device, steps, weights
from paddle_mlir.native.writer import ModuleWriter, Operand
from paddle_mlir.plan.plan import Fetch, Plan
from paddle_mlir.plan.reader import Lowered
from paddle_mlir.plan.steps import Block, Branch, HostCall, Loop, ReadSizes, Segment, Storage
from paddle_mlir.prims.kernels import KernelFunction

Kernels = Mapping[str, Sequence[Variant]]


def plan_initialization(lowered: Lowered, parameters: Mapping[str, Array]) -> Initialization:
    if lowered.plan.journals:
        raise UnsupportedError("a GPU cannot run pd_kernel.journal, which is for CPUs")
    return Initialization(lowered.weights, parameters, abi.GPU_ALIGNMENT)


def initializers_of(initialization: Initialization) -> list[KernelFunction]:
    """The distinct kernels that compute weights. The CPU runs them, before the upload."""
    return list(dict.fromkeys(step.function for step in initialization.steps if step.function))


def write_host_code(
    module: ModuleWriter,
    lowered: Lowered,
    initialization: Initialization,
    initializers: Mapping[KernelFunction, CompiledKernel],
    kernels: Kernels,
    source: str,
) -> Linkage:
    plan, linkage = lowered.plan, Linkage(lowered.kernels, initializers, [])
    ops.define_descriptor_functions(module)
    host = HostWriter(module, INITIALIZE, 2, source)
    write_initialize(host, initialization, initializers)
    upload(host, abi.WEIGHT_REGION, host.call(weights.weight_memory), initialization.weight_bytes)
    ops.wait(host.out)
    host.finish()
    placement = Placement(
        kernels,
        _write_fault_reports(HostWriter(module, REPORT_FAULTS, 1, source), kernels),
        {slot: memory.offset for slot, memory in initialization.weights.items()},
        {each.number for each in _read_by_host(plan.main)},
        plan.slots,
    )
    main = _GpuMainWriter(HostWriter(module, MAIN, 3, source), linkage, placement, plan)
    main.write(plan)
    main.describe(plan, 2 * plan.slots, is_public=True)
    return linkage


def parse_host_code(module: ModuleWriter, kernels: Kernels, context: ir.Context) -> ir.Module:
    """Kernels are generated apart, so an empty `gpu.binary` declares each."""
    symbols = dict.fromkeys(each.symbol for variants in kernels.values() for each in variants)
    declarations = (f'gpu.binary @{each} [#gpu.object<#nvvm.target, "">]' for each in symbols)
    body = "\n".join([*declarations, module.text()])
    return ir.Module.parse(f"module attributes {{gpu.container_module}} {{\n{body}\n}}", context)


def host_inputs(plan: Plan) -> tuple[int, ...]:
    """Those whose elements the host reads, or hands out as they are."""
    read = {*_read_by_host(plan.main), *(each.value.storage for each in plan.fetches)}
    return tuple(x for x in range(len(plan.signature.inputs)) if Storage("given", x) in read)


def _read_by_host(block: Block, is_in_segment: bool = False) -> Iterator[Storage]:
    """A segment itself copies the conditions that the GPU computes."""
    for step in block.steps:
        match step:
            case Segment(inner):
                yield from _read_by_host(inner, is_in_segment=True)
            case HostCall(operands=operands):
                yield from (each.storage for each in operands)
            case ReadSizes(source=source):
                yield source
            case Branch() | Loop():
                if step.condition.kind == "given" or not is_in_segment:
                    yield step.condition
                for inner in [step.body] if isinstance(step, Loop) else [step.then, step.otherwise]:
                    yield from _read_by_host(inner, is_in_segment)


def _write_fault_reports(host: HostWriter, kernels: Kernels) -> dict[tuple[str, int], int]:
    """Many kernels run between two waits, so all the sites of a model are numbered as one list."""
    first_sites, count = {}, 0
    for name, variants in kernels.items():
        for number, variant in enumerate(variants):
            first_sites[name, number] = count
            for site in variant.fault_sites:
                host.call(steps.report_fault, count, host.place(site.where), site.message)
                count += 1
    host.finish()
    return first_sites


class _GpuMainWriter(MainWriter):
    def __init__(
        self, host: HostWriter, linkage: Linkage, placement: Placement, plan: Plan
    ) -> None:
        super().__init__(host, linkage)
        self._placement = placement
        self._last_step = plan.main.steps[-1] if plan.main.steps else None

    def _segment(self, segment: Segment) -> None:
        GpuSegmentWriter(self.checks, self.linkage, segment, self._placement).emit()
        # The last shares its wait with the outputs, so a plain model waits only once.
        if segment is not self._last_step:
            wait(self.host, self._placement.can_fault(segment.block))

    def _outputs(self, plan: Plan) -> None:
        super()._outputs(plan)
        last = self._last_step
        wait(self.host, isinstance(last, Segment) and self._placement.can_fault(last.block))

    def _output(self, number: int, fetch: Fetch, squeezed: int) -> Operand:
        host, storage, type = self.host, fetch.value.storage, fetch.value.type
        if storage.kind != "result":
            return super()._output(number, fetch, squeezed)
        assert type is not None
        output = host.call(device.new_output, number, *host.type(type), squeezed)
        source = region_address(host, abi.SLOT_REGIONS + storage.number)
        download(host, host.out.call(device.elements, output), source, host.sizes.bytes(type))
        return output
