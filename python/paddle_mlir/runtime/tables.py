"""Write the rows that the driver runs for a segment, given its sizes."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from paddle_mlir.backends.cpu.code import CompiledKernel
from paddle_mlir.backends.cpu.driver import FUEL, HEADER_WORDS, Driver, jump_row, launch_row
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.steps import Block, Branch, Copy, Launch, Loop, Segment, Storage, Value
from paddle_mlir.runtime.memory import address, aligned

_CYCLES_PER_ROW = 100


@dataclass
class Table:
    words: Array
    start: int
    kernels: dict[int, CompiledKernel]
    """By the address of their arguments."""
    exits: dict[int, str | None]
    """The rows where the driver stops, by address. Some are blocks whose sizes are wrong."""
    results: list[tuple[int, tuple[int, ...], DType]]
    patches: list[tuple[int, list[int]]]
    """For each array of the run, the words that point at it."""


@dataclass
class TableWriter:
    segment: Segment
    sizes: Sizes
    compiled: Mapping[str, CompiledKernel]
    addresses: Mapping[str, int]
    driver: Driver
    threads: int
    fault: int
    """The address of the fault record."""
    words: list[int] = field(default_factory=list)
    pointers: dict[Storage, list[int]] = field(default_factory=lambda: defaultdict(list))
    kernels: dict[int, CompiledKernel] = field(default_factory=dict)
    exits: dict[int, str | None] = field(default_factory=dict)
    results: dict[int, tuple[tuple[int, ...], DType]] = field(default_factory=dict)
    buffers: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    cycles: int = 0

    def write(self) -> int:
        """Write the rows, and return the size of the arena that they need."""
        self._block(self.segment.block)
        self._exit(None)
        return sum(self.buffers.values())

    def link(self, arena: int, weights: Mapping[int, int]) -> Table:
        """Fill in the addresses that stay the same from run to run."""
        offsets = dict(
            zip(self.buffers, accumulate(self.buffers.values(), initial=arena), strict=False)
        )
        fixed, patches = {"weight": weights, "buffer": offsets}, []
        for storage, positions in self.pointers.items():
            if storage.kind in fixed:
                for position in positions:
                    self.words[position] = fixed[storage.kind][storage.number]
            else:
                patches.append((storage.number, positions))
        if max(self.words) >> 63:
            raise Error(f"there is not enough memory for a size of {max(self.words)}")
        start = address(words := np.array(self.words, np.int64))
        kernels = {start + 8 * word: kernel for word, kernel in self.kernels.items()}
        exits = {start + 8 * word: failure for word, failure in self.exits.items()}
        results = [(number, *type) for number, type in self.results.items()]
        return Table(words, start, kernels, exits, results, patches)

    def _block(self, block: Block) -> None:
        for check, where in block.checks.items():
            try:
                check.check(self.sizes)
            except Error as error:
                # It matters only in a run that comes here.
                self._exit(f"{where}: {error}")
                return
        for step in block.steps:
            match step:
                case Launch():
                    self._launch(step)
                case Copy(source, result):
                    self._row(
                        self.driver.copy_row(0, 0, self._reserve(result)), [source, result.storage]
                    )
                case Branch(condition, then, otherwise):
                    test = self._jump(condition)
                    self._block(then)
                    skip = self._jump(None)
                    self._land(test)
                    self._block(otherwise)
                    self._land(skip)
                case Loop(condition, body):
                    test, before = self._jump(condition), self.cycles
                    self._block(body)
                    back, cost = test - len(self.words), self.cycles - before + _CYCLES_PER_ROW
                    self.words += jump_row(self.fault, back, back, cost)
                    self._land(test)

    def _launch(self, launch: Launch) -> None:
        kernel, memory = self.compiled[launch.kernel], [*launch.operands, launch.result.storage]
        self._reserve(launch.result)
        if row := launch_row(
            kernel,
            self.addresses[kernel.symbol],
            [self.fault] + [0] * len(memory),
            self.sizes,
            self.threads,
        ):
            self.kernels[len(self.words) + HEADER_WORDS] = kernel
            self.cycles += self.sizes[kernel.cycles] + _CYCLES_PER_ROW
            self._row(row, memory, HEADER_WORDS + 1)

    def _row(self, row: list[int], memory: list[Storage], first: int = HEADER_WORDS) -> None:
        for position, storage in enumerate(memory, len(self.words) + first):
            self.pointers[self.segment.aliases.get(storage, storage)].append(position)
        self.words += row

    def _reserve(self, value: Value) -> int:
        assert value.type is not None
        storage = self.segment.aliases.get(value.storage, value.storage)
        shape, dtype = self.sizes.shape(value.type.shape), value.type.dtype
        size = math.prod(shape) * dtype.itemsize
        if storage.kind == "buffer":
            self.buffers[storage.number] = max(self.buffers[storage.number], aligned(size))
        else:
            self.results[storage.number] = shape, dtype
        return size

    def _jump(self, unless: Storage | None) -> int:
        """Start a jump forward, which `_land` finishes. With no condition it is always taken."""
        row = jump_row(self.fault, HEADER_WORDS if unless else 0, 0)
        self._row(row, [unless] if unless else [], 1)
        return len(self.words) - len(row)

    def _land(self, jump: int) -> None:
        distance = len(self.words) - jump
        self.words[jump + 2 : jump + 4] = self.words[jump + 2] or distance, distance

    def _exit(self, failure: str | None) -> None:
        self.exits[len(self.words)] = failure
        self.words += jump_row(self.fault, 0, 0, FUEL)
