"""The rows that the driver runs for a segment: written once as formulas, filled in per size."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from paddle_mlir.backends.cpu import driver
from paddle_mlir.backends.cpu.code import CompiledKernel
from paddle_mlir.backends.cpu.driver import FUEL, HEADER_WORDS, jump_row, launch_row
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.steps import Block, Branch, Check, Copy, Launch, Loop, Segment, Storage, Value
from paddle_mlir.runtime.fences import PAGE, Fence, fenced_block
from paddle_mlir.runtime.formulas import Cell, Formulas
from paddle_mlir.runtime.memory import ALIGNMENT, address

_CYCLES_PER_ROW = 100


@dataclass(frozen=True)
class Linkage:
    """What rows point at, but for the memory of a run."""

    kernels: Mapping[str, CompiledKernel]
    functions: Mapping[str, int]
    """The addresses of the kernels' symbols, and of the driver's `copy` and `stamp`."""
    weights: Mapping[int, int]
    threads: int
    fence: Fence | None


@dataclass
class Table:
    template: "Template"
    words: Array
    start: int
    exits: dict[int, str | None]
    """The rows where the driver stops, by address. Some are blocks whose sizes are wrong."""
    results: dict[int, tuple[tuple[int, ...], DType]]
    arena_bytes: int
    fences: list[int]
    """The offsets of the arena's pages that must not be touched. There are none by default."""
    own_arena: Array | None = None

    def link(self, arena: int) -> None:
        self.words[self.template.in_arena] += arena

    def link_to_fenced_arena(self) -> None:
        """Where the fences lie depends on the sizes, so no other table can share this arena."""
        self.own_arena = fenced_block(self.arena_bytes, self.fences)
        self.link(address(self.own_arena))

    def kernel(self, arguments: int) -> CompiledKernel:
        """The one whose arguments lie at this address."""
        launch = self.template.launches[(arguments - self.start) // 8 - HEADER_WORDS]
        return self.template.linkage.kernels[launch.kernel]


@dataclass
class _Checked:
    """The words of a block that has checks. If one fails, they give way to an exit."""

    start: int
    end: int
    checks: list[tuple[Cell, Check, str]]
    """Each with a cell that is true where it surely holds."""
    is_open: str
    """The input that is 0 if the block cannot run, so that it takes no memory."""


class Template:
    """A table whose words are formulas. If it is timed, each launch lies between two stamps."""

    def __init__(self, segment: Segment, linkage: Linkage, is_timed: bool) -> None:
        self.segment, self.linkage, self.is_timed = segment, linkage, is_timed
        self.launches: dict[int, Launch] = {}
        """By the position of their rows."""
        self.patches: dict[int, list[int]] = defaultdict(list)
        """For each array of the run, the words that point at it."""
        self._cells = Formulas()
        self._fault = self._cells.input("fault")
        self._words: list[Cell] = []
        self._checked: list[_Checked] = []
        self._results: list[tuple[int, tuple[Cell, ...], DType, Cell]] = []
        self._needs: dict[int, list[Cell]] = defaultdict(list)
        self._readers: dict[int, list[int]] = defaultdict(list)
        self._tenant_bytes: dict[int, Cell] = {}
        """For each word that points into the arena, the size of the tensor there."""
        self._fences: list[Cell] = []
        self._block(segment.block, self._cells.of(1))
        self._end = len(self._words)
        self._jump(None, cost=self._cells.of(FUEL))
        fence = linkage.fence
        self._arena_bytes = self._lay_out_fenced(fence) if fence else self._lay_out_buffers()
        self.in_arena = np.array([x for each in self._readers.values() for x in each], np.intp)
        self._pick = operator.itemgetter(*self._words)

    def fill(self, symbols: Mapping[str, int], fault: int) -> Table:
        """The buffers start at address 0, until the table is linked."""
        inputs = {**symbols, "fault": fault, **{each.is_open: 1 for each in self._checked}}
        values, sizes = self._cells.evaluate(inputs), Sizes(symbols)
        failures, end = [], 0
        for block in self._checked:
            if block.start >= end and (failure := _failure(block, values, sizes)):
                failures.append((block, failure))  # It matters only in a run that comes here.
                end = block.end
            inputs[block.is_open] = int(block.start >= end)
        if failures:
            values = self._cells.evaluate(inputs)
        numbers = list(self._pick(values))
        for block, _ in failures:
            numbers[block.start : block.end] = [0] * (block.end - block.start)
            numbers[block.start : block.start + HEADER_WORDS] = numbers[self._end :]
        try:
            start = address(words := np.array(numbers, np.int64))
        except OverflowError:
            raise Error(f"there is not enough memory for a size of {max(numbers)}") from None
        exits = {start + 8 * self._end: None} | {start + 8 * x.start: why for x, why in failures}
        results = {
            number: (tuple([values[size] for size in shape]), dtype)
            for number, shape, dtype, is_open in self._results
            if values[is_open]
        }
        fences = [values[each] for each in self._fences]
        return Table(self, words, start, exits, results, values[self._arena_bytes], fences)

    def _block(self, block: Block, is_open: Cell) -> list[Cell]:
        """Write its rows, and return what each costs."""
        cells, costs, checked = self._cells, [], None
        if block.checks:
            checks = [(self._surely(each), each, where) for each, where in block.checks.items()]
            checked = _Checked(len(self._words), 0, checks, f"block {len(self._checked)}")
            self._checked.append(checked)
            is_open = cells.input(checked.is_open)
            self._land(self._jump(None))  # It leaves room for the exit.
        for step in block.steps:
            match step:
                case Launch():
                    costs.append(self._launch(step, is_open))
                case Copy(source, result):
                    size, one = self._reserve(result, is_open), cells.of(1)
                    row = launch_row(cells.of, self._function("copy"), (size, one, one), [one, one])
                    self._row(row, [source, result.storage], HEADER_WORDS)
                case Branch(condition, then, otherwise):
                    test = self._jump(condition)
                    costs += self._block(then, is_open)
                    skip = self._jump(None)
                    self._land(test)
                    costs += self._block(otherwise, is_open)
                    self._land(skip)
                case Loop(condition, body):
                    test = self._jump(condition)
                    costs += (turn := self._block(body, is_open))
                    cycles = cells.fold(operator.add, turn, 0)
                    cost = cells.apply(_turn_cost, cycles, cells.of(len(turn) + 1))
                    self._land(self._jump(None, cost), test)
                    self._land(test)
        if checked:
            checked.end = len(self._words)
        return costs

    def _surely(self, check: Check) -> Cell:
        cells = self._cells
        if (margins := check.margins()) is None:
            return cells.of(0)
        return cells.apply(operator.ge, cells.fold(min, map(cells.of, margins), 0), cells.of(0))

    def _launch(self, launch: Launch, is_open: Cell) -> Cell:
        cells, kernel = self._cells, self.linkage.kernels[launch.kernel]
        memory = [*launch.operands, launch.result.storage]
        self._reserve(launch.result, is_open)
        items, cycles = cells.of(kernel.items), cells.of(kernel.cycles)
        threads = cells.apply(driver.threads_for, items, cycles, cells.of(self.linkage.threads))
        parts = cells.apply(driver.parts_for, items, cycles, threads)
        arguments = [self._fault, *[cells.of(0)] * len(memory), *map(cells.of, kernel.sizes)]
        self._stamp()
        self.launches[len(self._words)] = launch
        row = launch_row(
            cells.of, self._function(kernel.symbol), (items, threads, parts), arguments
        )
        self._row(row, memory, HEADER_WORDS + 1)
        self._stamp()
        return cycles

    def _stamp(self) -> None:
        if self.is_timed:
            self._words += map(self._cells.of, driver.stamp_row(self.linkage.functions["stamp"]))

    def _function(self, symbol: str) -> Cell:
        return self._cells.of(self.linkage.functions[symbol])

    def _row(self, row: list[Cell], memory: Iterable[Storage], first: int) -> None:
        start = len(self._words)
        self._words += row
        for position, each in enumerate(memory, start + first):
            storage = self.segment.aliases.get(each, each)
            if storage.kind == "weight":
                self._words[position] = self._cells.of(self.linkage.weights[storage.number])
            elif storage.kind == "buffer":
                self._readers[storage.number].append(position)
                self._tenant_bytes[position] = self._needs[storage.number][-1]
            else:
                self.patches[storage.number].append(position)

    def _reserve(self, value: Value, is_open: Cell) -> Cell:
        """Return its size in bytes."""
        assert value.type is not None
        cells, storage = self._cells, self.segment.aliases.get(value.storage, value.storage)
        shape, dtype = tuple(map(cells.of, value.type.shape)), value.type.dtype
        size = cells.fold(operator.mul, [is_open, *shape, cells.of(dtype.itemsize)], 1)
        if storage.kind == "buffer":
            self._needs[storage.number].append(size)
        elif storage.kind == "result":
            self._results.append((storage.number, shape, dtype, is_open))
        return size

    def _lay_out_buffers(self) -> Cell:
        cells, offset = self._cells, self._cells.of(0)
        for number, needs in self._needs.items():
            for position in self._readers[number]:
                self._words[position] = offset
            offset = cells.apply(_after, offset, cells.fold(max, dict.fromkeys(needs), 0))
        return offset

    def _lay_out_fenced(self, fence: Fence) -> Cell:
        """Put a fence between the buffers, and move each tenant of a buffer against one."""
        cells, page = self._cells, self._cells.of(PAGE)
        self._fences.append(cells.of(0))
        for number, needs in self._needs.items():
            start = cells.apply(operator.add, self._fences[-1], page)
            room = cells.apply(_round_up, cells.fold(max, dict.fromkeys(needs), 0), page)
            for position in self._readers[number]:
                offset = cells.apply(fence.offset, room, self._tenant_bytes[position])
                self._words[position] = cells.apply(operator.add, start, offset)
            self._fences.append(cells.apply(operator.add, start, room))
        return cells.apply(operator.add, self._fences[-1], page)

    def _jump(self, unless: Storage | None, cost: Cell | None = None) -> int:
        """Start a jump, which `_land` finishes. With no condition it is always taken."""
        zero, start = self._cells.of(0), len(self._words)
        if_set = self._cells.of(HEADER_WORDS) if unless else zero
        row = jump_row(self._cells.of, self._fault, if_set, zero if cost is None else cost)
        self._row(row, [unless] if unless else [], 1)
        return start

    def _land(self, jump: int, target: int | None = None) -> None:
        distance = self._cells.of((len(self._words) if target is None else target) - jump)
        if_set = distance if self._words[jump + 2] == self._cells.of(0) else self._words[jump + 2]
        self._words[jump + 2 : jump + 4] = if_set, distance


def _failure(block: _Checked, values: list[int], sizes: Sizes) -> str | None:
    for surely, check, where in block.checks:
        if not values[surely]:
            try:
                check.check(sizes)
            except Error as error:
                return f"{where}: {error}"
    return None


def _after(offset: int, size: int) -> int:
    return offset + size + -size % ALIGNMENT


def _round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _turn_cost(cycles: int, rows: int) -> int:
    return min(max(cycles, 0) + rows * _CYCLES_PER_ROW, FUEL)
