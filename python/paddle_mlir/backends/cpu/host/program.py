"""Emit the three functions of a model: `initialize`, `main`, and `describe`, which names those."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

from paddle_mlir.backends.cpu.code import DESCRIBE
from paddle_mlir.backends.cpu.host import initializers
from paddle_mlir.backends.cpu.host.calls import emit_call
from paddle_mlir.backends.cpu.host.checks import CheckWriter
from paddle_mlir.backends.cpu.host.initializers import Initialization
from paddle_mlir.backends.cpu.host.segments import (
    CompiledKernel,
    Linkage,
    SegmentWriter,
    branch,
    loop,
)
from paddle_mlir.backends.cpu.host.writer import HostWriter
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.native import abi
from paddle_mlir.native.language import Struct
from paddle_mlir.native.support import copies, interface, steps, values, weights
from paddle_mlir.native.types import ADDRESS, BYTE, Signature, fields
from paddle_mlir.native.writer import FunctionWriter, ModuleWriter, Operand
from paddle_mlir.plan.plan import Fetch, Plan
from paddle_mlir.plan.reader import Lowered
from paddle_mlir.plan.signature import declared_shape
from paddle_mlir.plan.steps import Block, Branch, HostCall, Loop, ReadSizes, Segment
from paddle_mlir.prims.kernels import KernelFunction

INITIALIZE, MAIN = "model.initialize", "model.main"


def kernel_functions(lowered: Lowered, initialization: Initialization) -> list[KernelFunction]:
    """The distinct ones that the host code launches."""
    of_steps = (step.function for step in initialization.steps if step.function)
    return list(dict.fromkeys([*lowered.kernels.values(), *of_steps]))


def write_host_code(
    module: ModuleWriter,
    lowered: Lowered,
    initialization: Initialization,
    kernels: Mapping[KernelFunction, CompiledKernel],
    source: str,
    is_public: bool,
) -> Linkage:
    linkage = Linkage(lowered.kernels, kernels, [])
    write_initialize(host := HostWriter(module, INITIALIZE, 2, source), initialization, kernels)
    host.finish()
    main = MainWriter(HostWriter(module, MAIN, 3, source), linkage)
    main.write(lowered.plan)
    main.describe(lowered.plan, lowered.plan.slots, is_public)
    return linkage


def fill_struct(out: FunctionWriter, struct: type[Struct], **given: object) -> None:
    """The body of a function that sets all the fields of its parameter."""
    for name, field in fields(struct).items():
        address = out.advance(out.parameters[0], field.offset, BYTE)
        out.store(out.convert(given[name], field.type), address)
    out.lines.append("llvm.return")


def write_initialize(
    host: HostWriter, work: Initialization, kernels: Mapping[KernelFunction, CompiledKernel]
) -> None:
    out = host.out
    used = list(dict.fromkeys(kernels[step.function] for step in work.steps if step.function))
    addresses = out.words([copies.copy_strided, *(each.address for each in used)])
    constants = out.address_of(out.module.constant(bytes(work.constants) or b"\0", abi.ALIGNMENT))
    host.call(weights.allocate, *host.sizes.shape((work.weight_bytes, work.scratch_bytes)))
    rows: list[list[int]] = []

    def compute_rows() -> None:
        table = out.table([word for row in rows for word in row])
        host.call(weights.compute, table, len(rows), addresses, constants, out.parameters[1])
        rows.clear()

    for step in work.steps:
        if step.function is None:
            rows.append([0, *_copy_row(step)])
            continue
        kernel, sizes = kernels[step.function], Sizes(step.symbols)
        convention = kernel.convention
        work_words = sizes.shape((convention.items, convention.cycles))
        rows.append(
            [1 + used.index(kernel), *work_words, *_arguments(step, sizes.shape(convention.sizes))]
        )
        if convention.fault_sites:
            compute_rows()
            host.report_faults(step.function, convention.fault_sites)
    if rows:
        compute_rows()
    placed = [word for slot, x in work.weights.items() for word in (slot, x.offset, x.size)]
    if placed:
        host.call(weights.publish, out.table(placed), len(work.weights))


def _copy_row(step: initializers.Step) -> Iterator[int]:
    axes = initializers.copy_axes(step)
    *outer, length = (size for size, *_ in axes)
    yield from (math.prod(outer), math.prod(outer) * length)
    sizes = (step.views[0].item_size, len(axes), *(word for axis in axes for word in axis))
    yield from _arguments(step, sizes)


def _arguments(step: initializers.Step, sizes: tuple[int, ...]) -> Iterator[int]:
    yield from (len(step.views), len(sizes))
    for view in step.views:
        yield from (view.memory.base, view.memory.offset + view.offset)
    yield from sizes


class MainWriter:
    """A device that has memory of its own replaces how segments and outputs are written."""

    def __init__(self, host: HostWriter, linkage: Linkage) -> None:
        self.host, self.linkage, self.checks = host, linkage, CheckWriter(host)

    def write(self, plan: Plan) -> None:
        with self.host.sizes.scope():
            self._inputs(plan)
        self._block(plan.main)
        self._outputs(plan)
        self.host.finish()

    def describe(self, plan: Plan, slots: int, is_public: bool) -> None:
        out = FunctionWriter(self.host.out.module, DESCRIBE, Signature((ADDRESS,), None))
        fill_struct(
            out,
            abi.Program,
            initialize=out.address_of(INITIALIZE),
            main=out.address_of(MAIN),
            inputs=len(plan.signature.inputs),
            outputs=len(plan.fetches),
            slots=slots,
            buffers=self.linkage.buffers,
            memo_words=self.checks.memo_words,
        )
        out.finish(is_public)

    def _inputs(self, plan: Plan) -> None:
        host, given = self.host, self.host.out.parameters[1]
        for number, (name, type) in enumerate(plan.signature.inputs.items()):
            for axis, size in enumerate(type.shape):
                for symbol in dims.symbols(size):
                    if not host.sizes.has_value(symbol):
                        host.sizes.assign(
                            symbol, host.out.call(interface.input_size, given, number, axis)
                        )
            shown = repr(name), declared_shape(type)
            host.call(interface.take_input, given, number, *host.type(type), *shown)

    def _outputs(self, plan: Plan) -> None:
        """After the outputs come the marks and the rows of each journal."""
        host, out, handed = self.host, self.host.out, []
        for number, fetch in enumerate(plan.fetches):
            rank = fetch.value.type.rank if fetch.value.type else 0
            squeezed = sum(1 << axis for axis in range(rank) if axis in fetch.squeezed)
            handed.append(self._output(number, fetch, squeezed))
        input_types = list(plan.signature.inputs.values())
        for journal in plan.journals:
            for slot, dtype in (
                (journal.marks, INT64),
                (journal.rows, input_types[journal.weight].dtype),
            ):
                handed.append(host.call(interface.give_journal, slot, abi.dtype_code(dtype)))
        out.words(handed, out.parameters[2])

    def _output(self, number: int, fetch: Fetch, squeezed: int) -> Operand:
        host, value = self.host, fetch.value
        return host.call(
            interface.give_output, value.storage.number, *host.type(value.type), squeezed
        )

    def _segment(self, segment: Segment) -> None:
        SegmentWriter(self.checks, self.linkage, segment).emit()

    def _block(self, block: Block) -> None:
        """No size is kept from one step to the next, as a loop gives its symbols new values."""
        host = self.host
        for step in block.steps:
            with host.sizes.scope():
                match step:
                    case Segment():
                        self._segment(step)
                    case HostCall():
                        emit_call(host, step, self.linkage.steps)
                    case ReadSizes(source, symbols, message):
                        given = host.call(values.data, source.number), len(symbols)
                        for position, symbol in enumerate(symbols):
                            size = host.call(steps.read_size, *given, position, host.place(message))
                            host.sizes.assign(symbol, size)
                    case Branch(condition):
                        branch(host, host.call(values.data, condition.number), step, self._block)
                    case Loop(condition, body):
                        self.linkage.has_loops = True
                        with loop(host, partial(host.call, values.data, condition.number)):
                            self._block(body)
