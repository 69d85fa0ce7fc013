"""A plan with its kernels compiled, and one run of it."""

import itertools
import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from paddle_mlir.backends.cpu.code import FAULT_WORDS, Code
from paddle_mlir.backends.cpu.driver import load_driver
from paddle_mlir.backends.cpu.native import NativeCode
from paddle_mlir.backends.gpu.code import GpuCode
from paddle_mlir.backends.reference import ReferenceCode
from paddle_mlir.core.dims import Symbol
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.quotas import usable_bytes
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan.plan import Plan, declared_shape
from paddle_mlir.plan.steps import Block, Branch, Call, Loop, ReadSizes, Segment, Value
from paddle_mlir.runtime.fences import Fence
from paddle_mlir.runtime.memory import address, allocate, empty
from paddle_mlir.runtime.tables import Linkage, Table, Template
from paddle_mlir.runtime.team import team

# For how many sets of sizes a segment keeps its table. Making one takes under a millisecond.
CACHED_TABLES = 16
# The same in a loop, whose sizes may differ in each turn.
CACHED_TURNS = 1024
# After so many runs, an arena is freed if none of them needed half of it.
RUNS_PER_REVIEW = 32


@dataclass(frozen=True)
class Compiled:
    """All that compiling makes, as plain data. The plan's weights are row-major and aligned."""

    plan: Plan
    code: Code | GpuCode | ReferenceCode
    parameters: dict[str, TensorType]
    """What the program's file of weights holds."""


@dataclass
class _Workspace:
    """All that a run writes to, but for its results. Runs that overlap each have their own."""

    arena: Array = field(default_factory=lambda: allocate(0))
    fault: Array = field(default_factory=lambda: np.zeros(FAULT_WORDS, np.int64))
    tables: dict[Template, OrderedDict[tuple[int, ...], Table]] = field(
        default_factory=lambda: defaultdict(OrderedDict)
    )
    peak: int = 0
    """The most that a run has needed of the arena since the last review."""

    def link(self, table: Table) -> None:
        """Point a new table at the arena, which grows if it must."""
        if table.fences:
            table.link_to_fenced_arena()
            return
        if table.arena_bytes > self.arena.size:
            self.tables.clear()  # They point into the old arena.
            self.arena = allocate(0)
            self.arena = allocate(table.arena_bytes)
        table.link(address(self.arena))


def _require_memory(table: Table) -> None:
    results = (math.prod(shape) * dtype.itemsize for shape, dtype in table.results.values())
    if (needed := table.arena_bytes + sum(results)) > usable_bytes():
        raise Error(
            f"there is not enough memory: the run needs {needed >> 20:,} MiB, "
            f"and this process may use {usable_bytes() >> 20:,} MiB"
        )


class Executable:
    def __init__(self, compiled: Compiled, threads: int, read_tensors: Callable[..., Any]) -> None:
        plan, code = compiled.plan, compiled.code
        self.read_tensors = read_tensors
        assert isinstance(code, Code)
        code.instruction_set.require_on_host()
        self.plan, self.kernels = plan, code.kernels
        self.code = NativeCode(code.objects.values(), code.objects)
        self.driver = load_driver(code.driver)
        self.team = team(self.driver, threads)
        fence, weights = Fence.from_environment(), plan.weights
        if fence:
            weights = {number: fence.copy(weight) for number, weight in weights.items()}
        self.empty = fence.empty if fence else empty
        addresses = {number: address(weight) for number, weight in weights.items()}
        functions = self.code.addresses | self.driver.code.addresses
        linkage = Linkage(code.kernels, functions, addresses, threads, fence)
        self.template = cache(lambda segment, is_timed: Template(segment, linkage, is_timed))
        self.slots = [weights.get(number) for number in range(plan.slots)]
        self.bind = lru_cache(CACHED_TABLES)(plan.bind)
        self.sizes = lru_cache(CACHED_TABLES)(lambda symbols: Sizes(dict(symbols)))
        self.defined_sizes = lru_cache(CACHED_TABLES)(Segment.defined_sizes)
        self._idle: list[_Workspace] = []
        self._runs = itertools.count(1)

    def run(self, inputs: Sequence[Array], start: Callable[..., "Run"]) -> list[Array]:
        """The inputs are in the plan's order, row-major, and of the right dtypes."""
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace()
        try:
            run = start(self, workspace, inputs)
            run.block(self.plan.main)
            return run.outputs()
        finally:
            self._idle.append(workspace)
            if next(self._runs) % RUNS_PER_REVIEW == 0:
                self._drop_large_workspaces()

    def _drop_large_workspaces(self) -> None:
        """Give back what one huge input, or a burst of calls that overlapped, once needed."""
        kept = []
        # Other threads take from this list meanwhile, so only `pop` makes a workspace ours.
        with suppress(IndexError):
            while True:
                workspace = self._idle.pop()
                if 2 * workspace.peak >= workspace.arena.size:
                    workspace.peak = 0
                    kept.append(workspace)
        self._idle.extend(reversed(kept))


class Run:
    is_timed = False

    def __init__(self, model: Executable, workspace: _Workspace, inputs: Sequence[Array]) -> None:
        self.model, self.workspace, self.inputs = model, workspace, inputs
        self.symbols = dict(model.bind(tuple(array.shape for array in inputs)))
        self.slots: list[Any] = [*inputs, *model.slots[len(inputs) :]]

    def block(self, block: Block) -> None:
        for step in block.steps:
            match step:
                case Segment():
                    if step.definitions:
                        self.symbols |= self.model.defined_sizes(step, tuple(self.symbols.items()))
                    self._segment(step)
                case Call():
                    self.call(step)
                case ReadSizes(source, sizes, complaint):
                    values = self.slots[source.number].ravel().tolist()
                    if min(values, default=0) < 0:
                        raise Error(f"{complaint}: {values}")
                    self.symbols.update(zip((each.name for each in sizes), values, strict=True))
                case Branch(condition, then, otherwise):
                    self.block(then if self.slots[condition.number].item() else otherwise)
                case Loop(condition, body):
                    while self.slots[condition.number].item():
                        self.block(body)

    def outputs(self) -> list[Array]:
        outputs, handed_out = [], set()
        for output in self.model.plan.outputs:
            array, storage = self._read(output.value), output.value.storage
            if output.squeezed:
                sizes = enumerate(array.shape)
                array = array.reshape([n for at, n in sizes if n != 1 or at not in output.squeezed])
            # The caller owns each output, so none shares memory with anything else.
            is_own = storage.kind == "result" and storage not in handed_out
            outputs.append(array if is_own else array.copy())
            handed_out.add(storage)
        return outputs

    def undo(self) -> None:
        """Put back the rows of weights that were overwritten."""
        for journal in reversed(self.model.plan.journals):
            if (marks := self.slots[journal.marks]) is not None and marks.any():
                weight, rows = self.slots[journal.weight], self.slots[journal.rows]
                weight[marks.ravel() - 1] = rows.reshape(marks.size, *weight.shape[1:])

    def _shape(self, value: Value) -> tuple[int, ...]:
        assert value.type is not None
        if value.type.is_static:
            return value.type.static_shape
        return self.model.sizes(tuple(self.symbols.items())).shape(value.type.shape)

    def _read(self, value: Value) -> Any:
        stored = self.slots[value.storage.number]
        if value.type is None or stored.shape == (shape := self._shape(value)):
            return stored
        return stored.reshape(shape)

    def call(self, call: Call) -> None:
        operands = list(map(self._read, call.operands))
        if Effect.FOREIGN in call.effects:
            results = call.function(*operands, **call.options)  # What it raises stays as it is.
        else:
            # If a signal handler raises as `errstate` is entered, only the copy keeps its setting.
            results = copy_context().run(self._call_built_in, call, operands)
        with located(call.where):
            self._receive(call.results, results, call.sizes)

    def _call_built_in(self, call: Call, operands: list[Any]) -> Any:
        with located(call.where), np.errstate(all="ignore"):
            try:
                return call.function(*operands, **self._options(call))
            except MemoryError:
                raise Error("there is not enough memory") from None
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                name = call.function.callee
                raise Error(f"its operands and options do not suit {name}: {error}") from error

    def _options(self, call: Call) -> Mapping[str, Any]:
        """No host function sees a path. It gets a reader, which keeps to the model's folder."""
        if Effect.READS_FILE not in call.effects:
            return call.options
        types = [each.type for each in call.results]
        read = partial(self.model.read_tensors, call.options["file_path"], types)
        return {**call.options, "file_path": read}

    def _receive(
        self, targets: Sequence[Value], results: Sequence[Any], sizes: Sequence[Symbol]
    ) -> None:
        """Kernels trust the types, so each result is checked against its own."""
        if len(results) != len(targets):
            raise Error(f"it gave {len(results)} results, not {len(targets)}")
        names = {each.name for each in sizes}
        for target, result in zip(targets, results, strict=True):
            if target.type is not None:
                result = np.require(result, requirements=["C", "A"])
                for size, given in zip(target.type.shape, result.shape, strict=False):
                    if not isinstance(size, int) and (name := str(size)) in names:
                        self.symbols[name] = given
                        names.remove(name)
            self.slots[target.storage.number] = result
        for number, target in enumerate(targets):
            if (type := target.type) is not None:
                array = self.slots[target.storage.number]
                is_ranked = array.ndim == type.rank and not names
                if not is_ranked or (array.dtype, array.shape) != (type.dtype, self._shape(target)):
                    wanted = list(self._shape(target)) if is_ranked else declared_shape(type)
                    raise Error(
                        f"result {number} is {array.dtype}{list(array.shape)}, "
                        f"but the program needs {type.dtype}{wanted}"
                    )

    def _segment(self, segment: Segment) -> None:
        table, slots, fault = self._table(segment), self.slots, self.workspace.fault
        for number, (shape, dtype) in table.results.items():
            slots[number] = self.model.empty(shape, dtype, number in segment.zeroed)
        for number, positions in table.template.patches.items():
            # A value that only failing blocks write has no array, and no run comes to read it.
            pointer = 0 if slots[number] is None else address(slots[number])
            for position in positions:
                table.words[position] = pointer
        row, fault[0] = table.start, 0
        while row not in table.exits:
            row = self.lead(table, row)
            if fault[0]:
                _, arguments, site, index, size = fault.tolist()
                raise table.kernel(arguments).fault_sites[site].error(index, size)
        if failure := table.exits[row]:
            raise self.refusal(failure)

    def refusal(self, failure: str) -> Error:
        shapes = zip(self.model.plan.inputs, self.inputs, strict=True)
        given = ", ".join(f"{name!r} of shape {list(x.shape)}" for name, x in shapes)
        return Error(f"the model cannot take {given}: {failure}")

    def lead(self, table: Table, row: int) -> int:
        return self.model.team.run(row)

    def _table(self, segment: Segment) -> Table:
        template, workspace = self.model.template(segment, self.is_timed), self.workspace
        key = tuple([self.symbols[size.name] for size in segment.sizes])
        if (table := workspace.tables[template].pop(key, None)) is None:
            table = template.fill(self.symbols, address(workspace.fault))
            _require_memory(table)
            workspace.link(table)
        tables = workspace.tables[template]
        tables[key] = table
        workspace.peak = max(workspace.peak, table.arena_bytes)
        if len(tables) > (CACHED_TURNS if segment.is_repeated else CACHED_TABLES):
            tables.popitem(last=False)
        return table
