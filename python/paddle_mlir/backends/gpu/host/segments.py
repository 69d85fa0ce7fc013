"""Emit a segment for a GPU. Its results stay there, and those that the host reads are copied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from paddle_mlir.backends.cpu.host.checks import CheckWriter
from paddle_mlir.backends.cpu.host.segments import Linkage, SegmentWriter, Tenant
from paddle_mlir.backends.cpu.host.sizes import Size
from paddle_mlir.backends.cpu.host.writer import HostWriter
from paddle_mlir.backends.gpu.code import FAULT_WORDS, Variant
from paddle_mlir.backends.gpu.host import ops
from paddle_mlir.backends.gpu.host.ops import DEVICE, HOST
from paddle_mlir.native import abi
from paddle_mlir.native.language import Address, external
from paddle_mlir.native.support import arena, device, sizes, steps, values
from paddle_mlir.native.types import ADDRESS, I64
from paddle_mlir.native.writer import Operand
from paddle_mlir.plan.steps import Block, Copy, Launch, Segment, Storage, all_steps, launches

REPORT_FAULTS = "model.report_faults"


@dataclass(frozen=True)
class Placement:
    """What the segments of a model must agree on."""

    kernels: Mapping[str, Sequence[Variant]]
    first_sites: Mapping[tuple[str, int], int]
    """The number of the first fault site of each variant of each kernel."""
    weight_offsets: Mapping[int, int]
    read_by_host: set[int]
    slots: int
    """Each of the plan's has a second, so many further on, for the value that the GPU has."""

    def can_fault(self, block: Block) -> bool:
        return any(x.fault_sites for step in launches(block) for x in self.kernels[step.kernel])


def region_address(host: HostWriter, region: int) -> Operand:
    return host.out.convert(host.call(device.address, region), ADDRESS)


def download(host: HostWriter, target: Operand, source: Operand, size: Size) -> None:
    out = host.out
    ops.memcpy(out, ops.span(out, HOST, target, size), ops.span(out, DEVICE, source, size))


def upload(host: HostWriter, region: int, source: Operand, size: Size) -> None:
    out = host.out
    ops.memcpy(out, ops.alloc(out, region, size), ops.span(out, HOST, source, size))


def wait(host: HostWriter, can_fault: bool) -> None:
    if can_fault:
        status = region_address(host, abi.STATUS_REGION)
        download(host, host.call(device.fault_record), status, 8 * FAULT_WORDS)
    ops.wait(host.out)
    if can_fault:
        host.call(external(REPORT_FAULTS, None, Address))


class GpuSegmentWriter(SegmentWriter):
    def __init__(
        self, checks: CheckWriter, linkage: Linkage, segment: Segment, placement: Placement
    ) -> None:
        super().__init__(checks, linkage, segment)
        self._placement, self._can_fault = placement, placement.can_fault(segment.block)
        written = (result.storage for step in self._work() for result in step.results)
        last = max((each.number for each in written if each.kind == "buffer"), default=-1)
        self._scratch = Storage("buffer", last + 1)

    def emit(self) -> None:
        """The caller waits for the last of the work."""
        super().emit()
        for tenant, address in self._tenants.items():
            storage = tenant[0]
            if storage.kind == "result" and storage.number in self._placement.read_by_host:
                size = self._room(tenant)
                target = self.host.call(device.host_result, storage.number, size)
                download(self.host, target, address, size)

    def _work(self) -> Iterator[Launch | Copy]:
        return (step for step in all_steps(self.segment.block) if isinstance(step, Launch | Copy))

    def _measure_kernel(self, launch: Launch, is_open: Operand | bool) -> None:
        out, scratch = self.host.out, None
        for variant in reversed(self._placement.kernels[launch.kernel]):
            self.sizes.shape((variant.geometry.blocks, *variant.sizes_of_launch(0)))
            size = self.sizes[variant.geometry.scratch_bytes]
            if scratch is not None:
                sides = (out.convert(each, I64) for each in (size, scratch))
                size = out.select(self._suits(variant), *sides)
            scratch = size
        assert scratch is not None
        needs = self._needs.setdefault((self._scratch, None), [(0, True)])
        needs.append((scratch, is_open))

    def _suits(self, variant: Variant) -> Operand:
        return self.sizes.call(sizes.is_at_least, self.sizes[variant.margin], 0)

    def _reserve(self) -> None:
        self._reserve_buffers([each for each in self._needs if each[0].kind == "buffer"])
        out = self.host.out
        for tenant in self._needs:
            if tenant[0].kind == "result":
                memory = ops.alloc(out, abi.SLOT_REGIONS + tenant[0].number, self._room(tenant))
                self._settle(tenant, ops.start_of(out, memory))
        read = (
            each
            for step in self._work()
            for each in (step.operands if isinstance(step, Launch) else [step.source])
        )
        for storage in dict.fromkeys(read):
            if storage.kind == "given":
                self._upload(storage.number)

    def _reserve_buffers(self, tenants: Sequence[Tenant]) -> None:
        host, out = self.host, self.host.out
        if not tenants:
            return
        words = host.words([self.sizes.call(device.padded, self._room(each)) for each in tenants])
        size = host.call(arena.lay_out, len(tenants), self._places(tenants), words)
        start = ops.start_of(out, ops.alloc(out, abi.ARENA_REGION, size))
        for position, tenant in enumerate(tenants):
            offset = out.load(out.word(words, position), I64)
            self._settle(tenant, out.call(steps.advance, start, offset))

    def _upload(self, slot: int) -> None:
        host = self.host
        is_new = host.call(device.needs_upload, slot, self._placement.slots + slot)
        with host.region(f"scf.if {is_new.name} {{"):
            source, size = host.call(values.data, slot), host.call(device.slot_bytes, slot)
            upload(host, abi.SLOT_REGIONS + slot, source, size)

    def _outer_address(self, storage: Storage) -> Operand:
        if storage.kind != "weight":
            return self._region(abi.SLOT_REGIONS + storage.number)
        offset = self._placement.weight_offsets[storage.number]
        return self.host.out.call(steps.advance, self._region(abi.WEIGHT_REGION), offset)

    def _region(self, region: int) -> Operand:
        return self.sizes.once(("region", region), lambda: region_address(self.host, region))

    def _condition(self, storage: Storage) -> Operand:
        host, storage = self.host, self.segment.aliases.get(storage, storage)
        if storage.kind in ("given", "weight"):
            return host.call(values.data, storage.number)
        download(host, flag := host.out.stack(8), self._address(storage), 1)
        wait(host, self._can_fault)
        return flag

    def _copy(self, source: Operand, target: Operand, size: Size) -> None:
        out = self.host.out
        ops.memcpy(out, ops.span(out, DEVICE, target, size), ops.span(out, DEVICE, source, size))

    def _launch(self, launch: Launch) -> None:
        self.host.call(device.label, self._new_step(launch), self.sizes[launch.origin.operations])
        self._launch_variant(launch, 0, self._tensor_addresses(launch))

    def _launch_variant(self, launch: Launch, number: int, tensors: list[Operand]) -> None:
        """This one if it suits the sizes, and else a later one."""
        host, variants = self.host, self._placement.kernels[launch.kernel]
        if number == len(variants) - 1:
            self._launch_func(launch, number, tensors)
            return
        with host.region(f"scf.if {self._suits(variants[number]).name} {{"):
            self._launch_func(launch, number, tensors)
        with host.region("else {"):
            self._launch_variant(launch, number + 1, tensors)

    def _launch_func(self, launch: Launch, number: int, tensors: list[Operand]) -> None:
        out, variant = self.host.out, self._placement.kernels[launch.kernel][number]
        first_site = out.convert(self._placement.first_sites[launch.kernel, number], I64)
        arguments = [self._region(abi.STATUS_REGION), first_site, self._address(self._scratch)]
        blocks = self.sizes[variant.geometry.blocks]
        for repeat in range(variant.geometry.launches):
            words = (out.convert(x, I64) for x in self.sizes.shape(variant.sizes_of_launch(repeat)))
            ops.launch(out, variant, blocks, [*arguments, *tensors, *words])
