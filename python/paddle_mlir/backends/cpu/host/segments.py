"""Emit a segment: first all its sizes and its memory, and then its launches."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeAlias

from paddle_mlir.backends.cpu import code
from paddle_mlir.backends.cpu.host.checks import CheckWriter, Verdict
from paddle_mlir.backends.cpu.host.sizes import Size
from paddle_mlir.backends.cpu.host.writer import HostWriter
from paddle_mlir.backends.cpu.kernels import Convention
from paddle_mlir.native.language import external
from paddle_mlir.native.support import arena, sizes, steps, values
from paddle_mlir.native.types import ADDRESS, I64
from paddle_mlir.native.writer import Operand
from paddle_mlir.plan.steps import Block, Branch, Copy, Launch, Loop, Segment, Storage, Value
from paddle_mlir.prims.kernels import KernelFunction


@dataclass(frozen=True)
class CompiledKernel:
    symbol: str
    """Kernels that differ only in their sizes have the same."""
    convention: Convention

    @property
    def address(self) -> Callable[..., None]:
        return external(self.symbol, None, str, int, int)


@dataclass
class Linkage:
    """What host code refers to, and what it leaves for its caller to know."""

    functions: Mapping[str, KernelFunction]
    kernels: Mapping[KernelFunction, CompiledKernel]
    steps: list[code.Step]
    buffers: int = 0
    has_loops: bool = False


def branch(
    host: HostWriter, condition: Operand, step: Branch, emit: Callable[[Block], None]
) -> None:
    with host.region(f"scf.if {host.call(steps.is_set, condition).name} {{"):
        emit(step.then)
    with host.region("else {"):
        emit(step.otherwise)


def loop(host: HostWriter, condition: Callable[[], Operand]) -> AbstractContextManager[None]:
    with host.region("scf.while : () -> () {"):
        host.out.lines.append(f"scf.condition({host.call(steps.repeats, condition()).name})")
    return host.region("do {", "scf.yield\n}")


Tenant: TypeAlias = tuple[Storage, Size | None]
"""A result, or a tensor of some size in a buffer. With fences, its size decides its start."""


class SegmentWriter:
    """It writes for the CPU. Another device replaces the memory, the launches and the copies."""

    def __init__(self, checks: CheckWriter, linkage: Linkage, segment: Segment) -> None:
        self.host, self.sizes, self.checks = checks.host, checks.sizes, checks
        self.linkage, self.segment = linkage, segment
        self._verdicts: dict[int, list[Verdict]] = {}
        """By the identity of each block."""
        self._needs: dict[Tenant, list[tuple[Size, Operand | bool]]] = {}
        """For each step that writes a tensor: the size, and whether the step's block can run."""
        self._tenants: dict[Tenant, Operand] = {}
        self._addresses: dict[Storage, Operand] = {}

    def emit(self) -> None:
        for symbol, value in self.segment.definitions.items():
            self.sizes.assign(symbol, self.sizes[value])
        block = self.segment.block
        for check, where in block.checks.items():
            for verdict in self.checks.evaluate(check, where):
                self.checks.require(verdict)
        self._measure(block, is_open=True)
        self._reserve()
        self._steps(block)

    def _measure(self, block: Block, is_open: Operand | bool) -> None:
        """Compute all the sizes now, so that a loop need not."""
        for step in block.steps:
            if isinstance(step, Launch | Copy):
                for result in step.results:
                    need = self._bytes(result), is_open
                    self._needs.setdefault(self._tenant(result), []).append(need)
            if isinstance(step, Launch):
                self._measure_kernel(step, is_open)
                self.sizes.shape((step.origin.operations,))
                self.sizes.shape(tuple(part.byte_offset for part in step.parts if part))
            elif isinstance(step, Branch):
                self._measure_inner(step.then, is_open)
                self._measure_inner(step.otherwise, is_open)
            elif isinstance(step, Loop):
                self._measure_inner(step.body, is_open)

    def _measure_kernel(self, launch: Launch, is_open: Operand | bool) -> None:
        convention = self._kernel(launch).convention
        self.sizes.shape((*convention.sizes, convention.items, convention.cycles))

    def _measure_inner(self, block: Block, is_open: Operand | bool) -> None:
        """Wrong sizes matter only in a run that comes to the block, so it then takes no memory."""
        verdicts = self._verdicts[id(block)] = [
            verdict
            for check, where in block.checks.items()
            for verdict in self.checks.evaluate(check, where)
        ]
        self._measure(block, reduce(self.host.both, (each.holds for each in verdicts), is_open))

    def _bytes(self, value: Value) -> Size:
        assert value.type is not None
        return self.sizes.bytes(value.type)

    def _tenant(self, value: Value) -> Tenant:
        storage = self.segment.aliases.get(value.storage, value.storage)
        return storage, self._bytes(value) if storage.kind == "buffer" else None

    def _reserve(self) -> None:
        host, out = self.host, self.host.out
        tenants = [each for each in self._needs if each[0].kind in ("buffer", "result")]
        if not tenants:
            return
        words = host.words([self._room(each) for each in tenants])
        host.call(arena.reserve, len(tenants), self._places(tenants), words)
        for position, tenant in enumerate(tenants):
            self._settle(tenant, out.load(out.word(words, position), ADDRESS))

    def _settle(self, tenant: Tenant, address: Operand) -> None:
        self._tenants[tenant] = address
        self._addresses.setdefault(tenant[0], address)

    def _places(self, tenants: Sequence[Tenant]) -> Operand:
        places = []
        for storage, _ in tenants:
            if storage.kind == "buffer":
                self.linkage.buffers = max(self.linkage.buffers, storage.number + 1)
                places += [arena.BUFFER, storage.number]
            else:
                is_zeroed = storage.number in self.segment.zeroed
                places += [arena.ZEROED_RESULT if is_zeroed else arena.RESULT, storage.number]
        return self.host.out.table(places)

    def _room(self, tenant: Tenant) -> Size:
        out, rooms = self.host.out, []
        for size, is_open in dict.fromkeys(self._needs[tenant]):
            if isinstance(is_open, Operand):
                size = out.select(is_open, out.convert(size, I64), out.convert(0, I64))
            rooms.append(size if is_open else 0)
        return self.sizes.fold(sizes.maximum, rooms)

    def _address(self, storage: Storage) -> Operand:
        storage = self.segment.aliases.get(storage, storage)
        if storage in self._addresses:
            return self._addresses[storage]
        return self.sizes.once(storage, partial(self._outer_address, storage))

    def _outer_address(self, storage: Storage) -> Operand:
        """Of what the segment does not write."""
        return self.host.call(values.data, storage.number)

    def _condition(self, storage: Storage) -> Operand:
        """Where the host can read it."""
        return self._address(storage)

    def _copy(self, source: Operand, target: Operand, size: Size) -> None:
        self.host.call(steps.copy, source, target, size)

    def _written(self, value: Value) -> Operand:
        if (tenant := self._tenant(value)) in self._tenants:
            self._addresses[tenant[0]] = self._tenants[tenant]
        return self._address(value.storage)

    def _kernel(self, launch: Launch) -> CompiledKernel:
        return self.linkage.kernels[self.linkage.functions[launch.kernel]]

    def _inner(self, block: Block) -> None:
        for verdict in self._verdicts[id(block)]:
            self.checks.require(verdict)
        self._steps(block)

    def _steps(self, block: Block) -> None:
        host = self.host
        for step in block.steps:
            match step:
                case Launch():
                    self._launch(step)
                case Copy(source, result):
                    size = self._bytes(result)
                    self._copy(self._address(source), self._written(result), size)
                case Branch(condition):
                    branch(host, self._condition(condition), step, self._inner)
                case Loop(condition, body):
                    self.linkage.has_loops = True
                    with loop(host, partial(self._condition, condition)):
                        self._inner(body)

    def _new_step(self, launch: Launch) -> int:
        self.linkage.steps.append(code.Step(launch.kernel, launch.origin.ops, launch.origin.layers))
        return len(self.linkage.steps) - 1

    def _tensor_addresses(self, launch: Launch) -> list[Operand]:
        addresses = [*map(self._address, launch.operands), *map(self._written, launch.results)]
        for position, part in enumerate(launch.parts):
            if part and part.offset != 0:
                offset = self.sizes[part.byte_offset]
                addresses[position] = self.host.out.call(steps.advance, addresses[position], offset)
        return addresses

    def _launch(self, launch: Launch) -> None:
        host, kernel, origin = self.host, self._kernel(launch), launch.origin
        convention, number = kernel.convention, self._new_step(launch)
        arguments = [0, *self._tensor_addresses(launch), *self.sizes.shape(convention.sizes)]
        work = self.sizes.shape((convention.items, convention.cycles, origin.operations))
        work.append(convention.parts)
        host.call(
            steps.launch, number, kernel.address, host.words(arguments), len(arguments), *work
        )
        host.report_faults(self.linkage.functions[launch.kernel], convention.fault_sites)
