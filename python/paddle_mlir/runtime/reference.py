"""Run a plan on the primitives' NumPy evaluators, with no generated code."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from paddle_mlir.backends.reference import ReferenceCode
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.steps import Block, Branch, Copy, Launch, Loop, Segment, Storage
from paddle_mlir.runtime.executable import CACHED_TABLES, Compiled, Run


class ReferenceExecutable:
    def __init__(self, compiled: Compiled, read_tensors: Callable[..., Any]) -> None:
        assert isinstance(compiled.code, ReferenceCode)
        self.plan, self.code, self.read_tensors = compiled.plan, compiled.code, read_tensors
        self.slots = [self.plan.weights.get(number) for number in range(self.plan.slots)]
        self.bind = self.plan.bind
        self.sizes = lru_cache(CACHED_TABLES)(lambda symbols: Sizes(dict(symbols)))

    def run(self, inputs: Sequence[Array], start: Callable[..., Run]) -> list[Array]:
        run = start(self, None, inputs)
        run.block(self.plan.main)
        return run.outputs()


class ReferenceRun(Run):
    """It takes the steps inside segments in Python too."""

    model: Any

    def _segment(self, segment: Segment) -> None:
        _SegmentRun(self, segment.aliases).block(segment.block)


class _SegmentRun:
    def __init__(self, run: ReferenceRun, aliases: Mapping[Storage, Storage]) -> None:
        self._run, self._aliases = run, aliases
        self._sizes = Sizes(run.symbols)
        self._buffers: dict[int, Array] = {}

    def block(self, block: Block) -> None:
        for check, where in block.checks.items():
            try:
                check.check(self._sizes)
            except Error as error:
                raise self._run.refusal(f"{where}: {error}") from None
        for step in block.steps:
            match step:
                case Launch():
                    self._launch(step)
                case Copy(source, result):
                    self._store(result.storage, self._load(source).copy())
                case Branch(condition, then, otherwise):
                    self.block(then if self._load(condition).item() else otherwise)
                case Loop(condition, body):
                    while self._load(condition).item():
                        self.block(body)

    def _launch(self, launch: Launch) -> None:
        kernel = self._run.model.code.kernels[launch.kernel]
        result = kernel.evaluate(list(map(self._load, launch.operands)), self._sizes)
        if launch.result.storage.kind == "given":
            # This is a weight, whose old rows are in a journal.
            self._load(launch.result.storage)[...] = result
        else:
            # An evaluator may give a view of its operand.
            self._store(launch.result.storage, np.array(result, order="C"))

    def _place(self, storage: Storage) -> tuple[Any, int]:
        storage = self._aliases.get(storage, storage)
        return self._buffers if storage.kind == "buffer" else self._run.slots, storage.number

    def _load(self, storage: Storage) -> Array:
        arrays, number = self._place(storage)
        return arrays[number]

    def _store(self, storage: Storage, array: Array) -> None:
        arrays, number = self._place(storage)
        arrays[number] = array
