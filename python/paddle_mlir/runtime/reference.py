"""Run a plan on the primitives' NumPy evaluators, with no generated code."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.parts import Part
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan.steps import Block, Branch, Copy, Launch, Loop, Segment, Storage, Value
from paddle_mlir.runtime.compiled import Undo
from paddle_mlir.runtime.host_functions import TensorReader
from paddle_mlir.runtime.interpreter import Interpreter, PlannedCode, Run
from paddle_mlir.runtime.profile import Event


class ReferenceExecutable(Interpreter):
    def __init__(self, code: PlannedCode, read_tensors: TensorReader) -> None:
        super().__init__(code, read_tensors)
        self.kernels = code.kernels

    def run(
        self,
        inputs: Sequence[Array],
        events: list[Event] | None = None,
        undo: Undo | None = None,
        keep_on_device: bool = False,
    ) -> list[Array]:
        if events is not None:
            raise UnsupportedError("the reference device has no kernels to time")
        run = ReferenceRun(self, inputs)
        if undo is not None:
            undo.append(run.undo)
        run.block(self.plan.main)
        return run.outputs()


class ReferenceRun(Run):
    """It takes the steps inside segments in Python too."""

    model: ReferenceExecutable

    def _segment(self, segment: Segment) -> None:
        _SegmentRun(self, segment.aliases).block(segment.block)


class _SegmentRun:
    def __init__(self, run: ReferenceRun, aliases: Mapping[Storage, Storage]) -> None:
        self._run, self._aliases = run, aliases
        self._sizes = Sizes(run.symbols)
        self._buffers: dict[int, Array] = {}
        self._joined: dict[Storage, TensorType] = {}
        """What holds an array that was made for a join."""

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
        kernel, count = self._run.model.kernels[launch.kernel], len(launch.operands)
        parts = launch.parts or [None] * len(launch.storages)
        arrays = kernel.evaluate(list(map(self._part, launch.operands, parts)), self._sizes)
        for result, part, array in zip(launch.results, parts[count:], arrays, strict=True):
            self._write(result, part, array)

    def _write(self, result: Value, part: Part | None, array: Array) -> None:
        if part:
            self._make_room(result)
            self._part(result.storage, part)[...] = array
        elif result.storage.kind == "given":
            # This is a weight, whose old rows are in a journal.
            self._load(result.storage)[...] = array
        else:
            # An evaluator may give a view of its operand.
            self._store(result.storage, np.array(array, order="C"))

    def _make_room(self, whole: Value) -> None:
        """The first piece of a join makes its array, and the others write to that."""
        assert whole.type is not None
        place = self._aliases.get(whole.storage, whole.storage)
        if self._joined.get(place) != whole.type:
            self._store(place, np.empty(self._sizes.shape(whole.type.shape), whole.type.dtype))
            self._joined[place] = whole.type

    def _part(self, storage: Storage, part: Part | None) -> Array:
        array = self._load(storage)
        if part is None:
            return array
        strides = [array.itemsize * each for each in self._sizes.shape(part.strides)]
        start = array.reshape(-1)[self._sizes[part.offset] :]
        return np.lib.stride_tricks.as_strided(start, self._sizes.shape(part.type.shape), strides)

    def _place(self, storage: Storage) -> tuple[Any, int]:
        storage = self._aliases.get(storage, storage)
        return self._buffers if storage.kind == "buffer" else self._run.slots, storage.number

    def _load(self, storage: Storage) -> Array:
        arrays, number = self._place(storage)
        return arrays[number]

    def _store(self, storage: Storage, array: Array) -> None:
        arrays, number = self._place(storage)
        arrays[number] = array
        self._joined.pop(self._aliases.get(storage, storage), None)
