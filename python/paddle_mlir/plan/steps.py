"""The steps of a plan. All the sizes within a segment are known before it starts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

from paddle_mlir.core.dims import Dim, Symbol
from paddle_mlir.core.effects import BuiltInFunction, Effect, HostFunction
from paddle_mlir.core.parts import Part
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType


@dataclass(frozen=True)
class Storage:
    """A piece of memory. A buffer lies in the arena. The others are numbered as one list."""

    kind: Literal["weight", "given", "result", "buffer"]
    """Each run of a segment makes its results anew. What is given comes from other steps."""
    number: int


@dataclass(frozen=True)
class Value:
    storage: Storage
    type: TensorType | None
    """None for a tensor array or a stack."""


class Check(Protocol):
    def check(self, sizes: Sizes) -> None: ...


@dataclass(frozen=True)
class Origin:
    ops: tuple[str, ...] = ()
    layers: tuple[str, ...] = ()
    operations: Dim = 0


@dataclass
class Block:
    steps: list["Step"] = field(default_factory=list)
    checks: dict[Check, str] = field(default_factory=dict)
    """What must hold of the sizes, each with the place in the program that needs it."""


@dataclass(frozen=True)
class Launch:
    kernel: str
    operands: tuple[Storage, ...]
    results: tuple[Value, ...]
    overwritable: int | None
    """The operand that may have the same memory as the only result."""
    origin: Origin
    parts: tuple[Part | None, ...] = ()
    """For each operand and then each result, the part of its storage that the kernel touches.

    None stands for all of it. If no tensor is a part, this is empty.
    """

    @property
    def storages(self) -> tuple[Storage, ...]:
        """Of the operands, and then of the results."""
        return (*self.operands, *(each.storage for each in self.results))


@dataclass(frozen=True)
class Copy:
    source: Storage
    result: Value

    @property
    def results(self) -> tuple[Value, ...]:
        return (self.result,)


@dataclass(frozen=True)
class Branch:
    condition: Storage
    then: Block
    otherwise: Block


@dataclass(frozen=True)
class Loop:
    """Run the body for as long as the condition holds. The body's last steps renew it."""

    condition: Storage
    body: Block


@dataclass(eq=False)
class Segment:
    """Steps whose sizes are all known before they start, so that they can share one arena."""

    block: Block = field(default_factory=Block)
    aliases: dict[Storage, Storage] = field(default_factory=dict)
    """The results that are written straight to where a copy would have taken them."""
    zeroed: set[int] = field(default_factory=set)
    """The results that start as zeros."""
    definitions: dict[Symbol, Dim] = field(default_factory=dict)
    """The symbols that stand for long expressions. They get their values first, in this order."""

    def defined_sizes(self, known: Iterable[tuple[str, int]]) -> dict[str, int]:
        """The values of its definitions, given those of the other symbols."""
        sizes = Sizes(symbols := dict(known))
        for symbol, value in self.definitions.items():
            symbols[symbol.name] = sizes[value]
        return {symbol.name: symbols[symbol.name] for symbol in self.definitions}


@dataclass(frozen=True)
class HostCall:
    """Call a host function. The shapes of the results give `sizes` their values."""

    function: HostFunction
    operands: tuple[Value, ...]
    options: Mapping[str, Any]
    results: tuple[Value, ...]
    sizes: tuple[Symbol, ...]
    where: str
    origin: Origin = field(default_factory=Origin)

    @property
    def effects(self) -> Effect:
        return self.function.effects(self.options)


pass_on = BuiltInFunction("pass_on", lambda *values: values)
"""The function of a call that only moves values."""


@dataclass(frozen=True)
class ReadSizes:
    source: Storage
    sizes: tuple[Symbol, ...]
    message: str


Step: TypeAlias = Launch | Copy | Branch | Loop | Segment | HostCall | ReadSizes


def mentioned(steps: Sequence[Step]) -> Iterator[Storage]:
    """All that these steps of a segment read or write."""
    for step in steps:
        match step:
            case Launch():
                yield from step.storages
            case Copy(source, result):
                yield from (source, result.storage)
            case Branch(condition, then, otherwise):
                yield from (condition, *mentioned(then.steps + otherwise.steps))
            case Loop(condition, body):
                yield from (condition, *mentioned(body.steps))


def all_steps(block: Block) -> Iterator[Step]:
    """Those at any depth, in order."""
    for step in block.steps:
        yield step
        match step:
            case Segment(inner) | Loop(_, inner):
                yield from all_steps(inner)
            case Branch(_, then, otherwise):
                yield from (*all_steps(then), *all_steps(otherwise))


def calls(block: Block) -> Iterator[HostCall]:
    return (step for step in all_steps(block) if isinstance(step, HostCall))


def launches(block: Block) -> Iterator[Launch]:
    return (step for step in all_steps(block) if isinstance(step, Launch))
