"""What a model takes and gives. It is all that Python needs to know of the program."""

from dataclasses import dataclass, field

from paddle_mlir.core.tensor_type import TensorType


@dataclass(frozen=True)
class Output:
    name: str
    sparse: str | None = None
    """The format of the sparse tensor whose shape it is. Its indices and values come next."""


@dataclass
class Signature:
    inputs: dict[str, TensorType] = field(default_factory=dict)
    sparse_inputs: list[str] = field(default_factory=list)
    """Each is empty, with a sparse tensor's shape and a 0. Its indices and values come next."""
    outputs: list[Output] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    """The weights that a run reads and also sets. They are the last inputs."""
    updates: list[str] = field(default_factory=list)
    """The weights that a run sets. They are the last outputs."""
    journaled: list[str] = field(default_factory=list)
    """For each journal, its weight. Those change in place, so they need not be outputs."""


def fixed_shape(type: TensorType) -> tuple[int, ...]:
    """As in Paddle, a dynamic size is -1."""
    return tuple(size if isinstance(size, int) else -1 for size in type.shape)


def declared_shape(type: TensorType) -> str:
    return f"[{', '.join(str(size) if isinstance(size, int) else '?' for size in type.shape)}]"
