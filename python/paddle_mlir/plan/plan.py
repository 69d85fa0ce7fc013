"""A plan, and what it comes to for the sizes of one run."""

import math
from dataclasses import dataclass, field
from typing import Literal, Protocol

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType

ALIGNMENT = 64


@dataclass(frozen=True)
class Storage:
    """A piece of memory. Inputs and results belong to the caller; buffers lie in the arena."""

    kind: Literal["input", "weight", "buffer", "result"]
    number: int


@dataclass(frozen=True)
class Launch:
    kernel: str
    memory: tuple[Storage, ...]
    """Its operands, then its result."""


class Check(Protocol):
    def check(self, sizes: Sizes) -> None: ...


@dataclass
class Plan:
    inputs: dict[str, TensorType] = field(default_factory=dict)
    outputs: list[tuple[str, Storage, TensorType]] = field(default_factory=list)
    variables: dict[str, Array] = field(default_factory=dict)
    """The weights that a run reads and also sets, as they start. They are the last inputs."""
    updates: list[str] = field(default_factory=list)
    """The weights that a run sets. They are the last outputs."""
    launches: list[Launch] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)
    results: list[TensorType] = field(default_factory=list)
    buffers: list[set[TensorType]] = field(default_factory=list)
    """The types of what each buffer holds, one after another."""
    checks: dict[Check, str] = field(default_factory=dict)
    """What must hold of the sizes, each with the place in the program that needs it."""

    def bind(self, shapes: tuple[tuple[int, ...], ...]) -> Sizes:
        """Check the shapes of the inputs, in order, against all that the program assumes."""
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
        sizes = Sizes(symbols)
        for check, where in self.checks.items():
            try:
                check.check(sizes)
            except Error:
                given = ", ".join(
                    f"{name!r} of shape {list(shape)}"
                    for name, shape in zip(self.inputs, shapes, strict=True)
                )
                with located(f"the model cannot take {given}: {where}"):
                    raise
        return sizes

    def offsets(self, sizes: Sizes) -> list[int]:
        """Where each buffer starts in the arena, and then where the arena ends."""
        offsets = [0]
        for tenants in self.buffers:
            size = max(math.prod(sizes.shape(type.shape)) * type.dtype.itemsize for type in tenants)
            offsets.append(offsets[-1] + aligned(size))
        return offsets


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def declared_shape(type: TensorType) -> str:
    return f"[{', '.join(str(size) if isinstance(size, int) else '?' for size in type.shape)}]"
