"""What a GPU does for a segment at one set of sizes. Each straight stretch becomes a CUDA graph."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, groupby
from typing import Any, TypeAlias

import numpy as np

from paddle_mlir.backends.gpu.code import FaultSite, GpuCode, Variant
from paddle_mlir.backends.gpu.driver import Call, Stream
from paddle_mlir.core.dtypes import DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.steps import Block, Branch, Copy, Launch, Loop, Segment, Storage, Value
from paddle_mlir.runtime.gpu_memory import ARENA, STATUS, Regions, aligned
from paddle_mlir.target.gpu import MAX_BLOCKS

_SCRATCH = Storage("buffer", -1)


@dataclass
class Stretch:
    """Launches and copies with no branch between them."""

    steps: list[Launch | Copy]
    commands: list[Callable[[], None]] = field(default_factory=list)
    """For each step, what enqueues it."""
    runs: int = 0
    replay: Callable[[], None] | None = None

    def enqueue(self, stream: Stream) -> None:
        """Making a graph costs several runs' launches, so sizes that come only once get none."""
        self.runs += 1
        if self.runs == 2 and len(self.commands) > 1:
            self.replay = stream.record(self._one_by_one)
        (self.replay or self._one_by_one)()

    def _one_by_one(self) -> None:
        for command in self.commands:
            command()


@dataclass(frozen=True)
class Choice:
    condition: Storage
    then: list["Action"]
    otherwise: list["Action"]


@dataclass(frozen=True)
class Repetition:
    condition: Storage
    body: list["Action"]


@dataclass(frozen=True)
class Failure:
    """A block whose sizes are wrong. It matters only in a run that comes to it."""

    message: str


Action: TypeAlias = Stretch | Choice | Repetition | Failure


class Script:
    def __init__(self, segment: Segment, sizes: Sizes, code: GpuCode) -> None:
        self._segment, self._sizes, self._code = segment, sizes, code
        self.results: dict[int, tuple[tuple[int, ...], DType]] = {}
        self.given: set[int] = set()
        """The arrays from Python that it reads."""
        self.fault_sites: list[FaultSite] = []
        self.variants: dict[str, Variant] = {}
        self._buffers: dict[int, int] = defaultdict(int)
        self._stretches: list[Stretch] = []
        self._others: set[int] = set()
        self.actions = self._block(segment.block)
        self.moves: int | None = None
        """That of the regions, when it was linked to them."""

    def reserve(self, regions: Regions) -> None:
        regions.reserve(ARENA, sum(self._buffers.values()))
        for number in self._others:
            regions.reserve(number, 0)  # Only a failing block may have been meant to write it.
        for number, (shape, dtype) in self.results.items():
            regions.reserve(number, math.prod(shape) * dtype.itemsize)

    def link(
        self, regions: Regions, weights: Mapping[int, int], functions: Mapping[str, Any]
    ) -> None:
        starts = accumulate(self._buffers.values(), initial=regions[ARENA])
        buffers = dict(zip(self._buffers, starts, strict=False))
        places: dict[str, Any] = {"weight": weights, "buffer": buffers}

        def locate(storage: Storage) -> int:
            storage = self._segment.aliases.get(storage, storage)
            return places.get(storage.kind, regions)[storage.number]

        def command(step: Launch | Copy) -> Callable[[], None]:
            if isinstance(step, Copy):
                ends = locate(step.result.storage), locate(step.source)
                return partial(regions.stream.copy, *ends, self._bytes(step.result))
            variant, sizes = self.variants[step.kernel], self._sizes
            words = [regions[STATUS], len(self.fault_sites)]
            addresses = list(map(locate, [*step.operands, step.result.storage]))
            for position, part in enumerate(step.parts):
                addresses[position] += sizes[part.byte_offset] if part else 0
            words += [locate(_SCRATCH), *addresses]
            words += sizes.shape(variant.sizes)
            self.fault_sites += variant.fault_sites
            if max(map(abs, words)) >> 63:
                raise Error(f"there is not enough memory for a size of {max(words)}")
            shape = variant.geometry
            grid = sizes[shape.blocks], shape.threads, shape.shared_bytes
            arguments = np.array(words, np.int64)
            call = Call(functions[variant.symbol], *grid, arguments, shape.starts_early)
            return partial(regions.stream.launch, call)

        self.fault_sites = []
        for stretch in self._stretches:
            stretch.commands = list(map(command, stretch.steps))
            stretch.runs, stretch.replay = 0, None
        self.moves = regions.moves

    def _block(self, block: Block) -> list[Action]:
        for check, where in block.checks.items():
            try:
                check.check(self._sizes)
            except Error as error:
                return [Failure(f"{where}: {error}")]
        actions: list[Action] = []
        for is_straight, steps in groupby(block.steps, lambda x: isinstance(x, Launch | Copy)):
            if is_straight:
                work = [x for x in steps if isinstance(x, Launch | Copy) and self._has_work(x)]
                actions.append(stretch := Stretch(work))
                self._stretches.append(stretch)
                continue
            for step in steps:
                assert isinstance(step, Branch | Loop)
                self._read(condition := self._segment.aliases.get(step.condition, step.condition))
                if isinstance(step, Branch):
                    arms = self._block(step.then), self._block(step.otherwise)
                    actions.append(Choice(condition, *arms))
                else:
                    actions.append(Repetition(condition, self._block(step.body)))
        return actions

    def _has_work(self, step: Launch | Copy) -> bool:
        """It also notes the memory that the step needs."""
        sizes, type, size = self._sizes, step.result.type, self._bytes(step.result)
        assert type is not None
        storage = self._segment.aliases.get(step.result.storage, step.result.storage)
        if storage.kind == "buffer":
            self._need(storage, size)
        else:
            self.results[storage.number] = sizes.shape(type.shape), type.dtype
        for each in step.operands if isinstance(step, Launch) else [step.source]:
            self._read(self._segment.aliases.get(each, each))
        if isinstance(step, Copy) or size == 0:
            return size > 0
        variant = next(each for each in self._code.kernels[step.kernel] if sizes[each.margin] >= 0)
        if (blocks := sizes[variant.geometry.blocks]) > MAX_BLOCKS:
            raise Error(f"there is not enough memory on any GPU for a kernel of {blocks} blocks")
        self.variants[step.kernel] = variant
        self._need(_SCRATCH, sizes[variant.geometry.scratch_bytes])
        return True

    def _read(self, storage: Storage) -> None:
        if storage.kind in ("given", "result"):
            (self.given if storage.kind == "given" else self._others).add(storage.number)

    def _need(self, buffer: Storage, size: int) -> None:
        self._buffers[buffer.number] = max(self._buffers[buffer.number], aligned(size))

    def _bytes(self, value: Value) -> int:
        assert value.type is not None
        return self._sizes[value.type.size] * value.type.dtype.itemsize
