"""A model's machine code, and what its caller must know. All of it is plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.target.instructions import InstructionSet

DESCRIBE = "model.describe"
"""The one function that a model's host code exports. It fills in an `abi.Program`."""


@dataclass(frozen=True)
class Callback:
    """A call of a host function that is not native code."""

    callee: str
    options: Mapping[str, Any]
    static_results: tuple[TensorType, ...]
    """The types of its results, if all their sizes are fixed."""


@dataclass(frozen=True)
class Step:
    """A launch or a host call. Host code refers to it by its position."""

    name: str
    ops: tuple[str, ...]
    layers: tuple[str, ...]
    callback: Callback | None = None


@dataclass(frozen=True)
class Entry:
    """Code that is in this process."""

    describe: int
    """The address of the ExecutionEngine's wrapper of DESCRIBE, which takes a list of pointers."""
    support: Mapping[str, int]
    owners: tuple[object, ...]
    """The code lasts as long as these do."""


@dataclass(frozen=True)
class CpuCode:
    instruction_set: InstructionSet
    support: bytes
    objects: tuple[bytes, ...]
    """The kernels, and the native host functions."""
    host: bytes
    parameters: tuple[str, ...]
    """Those that the host code takes as it creates the model, in their order."""
    steps: tuple[Step, ...]
    has_loops: bool
    entry: Entry | None = field(default=None, compare=False)
    """If it was compiled just now, the host code is in an ExecutionEngine."""
