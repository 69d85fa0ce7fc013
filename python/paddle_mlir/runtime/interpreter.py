"""Take the steps of a plan in Python, for the reference device."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from paddle_mlir.core.dims import Symbol
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.plan import Plan
from paddle_mlir.plan.signature import declared_shape
from paddle_mlir.plan.steps import (
    Block,
    Branch,
    HostCall,
    Loop,
    ReadSizes,
    Segment,
    Value,
    calls,
)
from paddle_mlir.prims.kernels import KernelFunction
from paddle_mlir.runtime.compiled import restore_rows
from paddle_mlir.runtime.host_functions import TensorReader, bound_options, call_built_in

CACHED_SIZES = 16
"""For how many sets of input shapes a model keeps what it has worked out."""


@dataclass(frozen=True)
class PlannedCode:
    plan: Plan
    weights: dict[int, Array]
    """By slot, and row-major."""
    kernels: Mapping[str, KernelFunction]


class Interpreter:
    """What all the runs of a plan share."""

    def __init__(self, code: PlannedCode, read_tensors: TensorReader) -> None:
        self.plan, self.read_tensors = code.plan, read_tensors
        self.exchanges = any(Effect.COLLECTIVE in each.effects for each in calls(self.plan.main))
        self.slots = [code.weights.get(number) for number in range(self.plan.slots)]
        self.bind = lru_cache(CACHED_SIZES)(self.plan.bind)
        self.sizes = lru_cache(CACHED_SIZES)(lambda symbols: Sizes(dict(symbols)))
        self.defined_sizes = lru_cache(CACHED_SIZES)(Segment.defined_sizes)


class Run(ABC):
    def __init__(self, model: Interpreter, inputs: Sequence[Array]) -> None:
        self.model, self.inputs = model, inputs
        self.symbols = dict(model.bind(tuple(array.shape for array in inputs)))
        self.slots: list[Any] = [*inputs, *model.slots[len(inputs) :]]

    @abstractmethod
    def _segment(self, segment: Segment) -> None: ...

    def block(self, block: Block) -> None:
        for step in block.steps:
            match step:
                case Segment():
                    if step.definitions:
                        self.symbols |= self.model.defined_sizes(step, tuple(self.symbols.items()))
                    self._segment(step)
                case HostCall():
                    self.call(step)
                case ReadSizes(source, sizes, message):
                    values = self.slots[source.number].ravel().tolist()
                    if min(values, default=0) < 0:
                        raise Error(f"{message}: {values}")
                    self.symbols.update(zip((each.name for each in sizes), values, strict=True))
                case Branch(condition, then, otherwise):
                    self.block(then if self.slots[condition.number].item() else otherwise)
                case Loop(condition, body):
                    while self.slots[condition.number].item():
                        self.block(body)

    def outputs(self) -> list[Array]:
        outputs, handed_out = [], set()
        for output in self.model.plan.fetches:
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
            restore_rows(
                *(self.slots[each] for each in (journal.weight, journal.marks, journal.rows))
            )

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

    def call(self, call: HostCall) -> None:
        operands = list(map(self._read, call.operands))
        if Effect.FOREIGN in call.effects:
            results = call.function(*operands, **call.options)
        else:
            types = [each.type for each in call.results]
            options = bound_options(call.function, call.options, types, self.model.read_tensors)
            with located(call.where):
                results = call_built_in(call.function, operands, options)
        with located(call.where):
            self._receive(call.results, results, call.sizes)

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

    def refusal(self, failure: str) -> Error:
        shapes = zip(self.model.plan.signature.inputs, self.inputs, strict=True)
        given = ", ".join(f"{name!r} of shape {list(x.shape)}" for name, x in shapes)
        return Error(f"the model cannot take {given}: {failure}")
