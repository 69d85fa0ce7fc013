"""A lowered program as plain data, for any device."""

from collections.abc import Collection
from dataclasses import dataclass, field

from paddle_mlir.core.errors import Error
from paddle_mlir.plan.signature import Signature, declared_shape
from paddle_mlir.plan.steps import Block, Value


@dataclass(frozen=True)
class Fetch:
    value: Value
    squeezed: tuple[int, ...] = ()
    """The axes that it loses if their size is 1."""


@dataclass(frozen=True)
class Journal:
    """How to put back the rows of a weight that a run overwrites."""

    weight: int
    marks: int
    """For each old row, its number plus one. They are 0 until the rows have been saved."""
    rows: int
    """All three are slots."""


@dataclass
class Plan:
    signature: Signature = field(default_factory=Signature)
    """Its inputs have the first slots, in their order."""
    fetches: list[Fetch] = field(default_factory=list)
    """One for each output."""
    journals: list[Journal] = field(default_factory=list)
    """In the order of a run."""
    main: Block = field(default_factory=Block)
    slots: int = 0
    """How many pieces of storage there are, but for buffers."""

    def bind(self, shapes: Collection[tuple[int, ...]]) -> dict[str, int]:
        """The symbols of the inputs, given their shapes in order."""
        symbols: dict[str, int] = {}
        for (name, type), shape in zip(self.signature.inputs.items(), shapes, strict=True):
            expected = [
                size if isinstance(size, int) else symbols.setdefault(str(size), given)
                for size, given in zip(type.shape, shape, strict=False)
            ]
            if len(shape) != type.rank or list(shape) != expected:
                raise Error(
                    f"input {name!r} has the shape {list(shape)}, "
                    f"but the model takes {declared_shape(type)}"
                )
        return symbols
