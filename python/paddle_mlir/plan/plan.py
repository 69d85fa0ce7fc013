"""A plan, and how the shapes of a run's arrays give its sizes their values."""

from collections.abc import Collection
from dataclasses import dataclass, field

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan.steps import Block, Value


@dataclass(frozen=True)
class Output:
    name: str
    value: Value
    squeezed: tuple[int, ...] = ()
    """The axes that it loses if their size is 1."""
    sparse: str | None = None
    """The format of the sparse tensor whose shape it is. Its indices and values come next."""


@dataclass(frozen=True)
class Journal:
    """How to put back the rows of a weight that a run overwrites. All but `name` are slots."""

    name: str
    weight: int
    marks: int
    """For each old row, its number plus one. They are 0 until the rows have been saved."""
    rows: int


@dataclass
class Plan:
    inputs: dict[str, TensorType] = field(default_factory=dict)
    """Their storage is numbered from 0, in this order."""
    sparse_inputs: list[str] = field(default_factory=list)
    """Each is empty, with a sparse tensor's shape and a 0. Its indices and values come next."""
    outputs: list[Output] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    """The weights that a run reads and also sets. They are the last inputs."""
    updates: list[str] = field(default_factory=list)
    """The weights that a run sets. They are the last outputs."""
    journals: list[Journal] = field(default_factory=list)
    """In the order of a run. Their weights change in place, so they need not be outputs."""
    main: Block = field(default_factory=Block)
    weights: dict[int, Array] = field(default_factory=dict)
    slots: int = 0
    """How many pieces of storage there are, but for buffers."""

    def bind(self, shapes: Collection[tuple[int, ...]]) -> dict[str, int]:
        """The symbols of the inputs, given their shapes in order."""
        symbols: dict[str, int] = {}
        for (name, type), shape in zip(self.inputs.items(), shapes, strict=True):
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


def declared_shape(type: TensorType) -> str:
    return f"[{', '.join(str(size) if isinstance(size, int) else '?' for size in type.shape)}]"
