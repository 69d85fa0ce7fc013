"""Machine code, and what its caller must know. All of it is plain data, which needs no MLIR."""

from dataclasses import dataclass

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.errors import Error, out_of_range
from paddle_mlir.target.instructions import InstructionSet

# The fault record: the number of faults, then the first one's arguments, site, index and size.
FAULT_WORDS = 5


@dataclass(frozen=True)
class FaultSite:
    where: str
    message: str | None
    """None where the fault is a bad index."""

    def error(self, index: int, size: int) -> Error:
        return Error(f"{self.where}: {self.message or out_of_range(index, size)}")


@dataclass(frozen=True)
class CompiledKernel:
    symbol: str
    """Kernels that differ only in their sizes have the same."""
    sizes: tuple[Dim, ...]
    items: Dim
    cycles: Dim
    fault_sites: tuple[FaultSite, ...]


@dataclass(frozen=True)
class Code:
    """All the machine code of one model."""

    instruction_set: InstructionSet
    kernels: dict[str, CompiledKernel]
    objects: dict[str, bytes]
    """By the symbol that each defines."""
    driver: bytes
