"""Compiled GPU kernels, and what their caller must know. All of it is plain data.

A kernel's arguments are 64-bit words: the address of the status, the number of its first fault
site, the addresses of its scratch memory, its operands and its results, and then the sizes.
"""

from dataclasses import dataclass

from paddle_mlir.backends.cpu.code import CpuCode
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.target.instructions import InstructionSet

# The status: the number of faults, the first one's site, index and size, and then counters that
# are 0 between launches.
FAULT_WORDS = 4
COUNTERS = 1024

LAUNCH = dims.symbol("launch.number")
"""Among the sizes of a kernel that is launched several times in a row, it counts those from 0."""


@dataclass(frozen=True)
class FaultSite:
    where: str
    message: str | None
    """None where the fault is a bad index."""


@dataclass(frozen=True)
class Geometry:
    blocks: Dim
    threads: int
    shared_bytes: int
    scratch_bytes: Dim
    starts_early: bool
    launches: int


@dataclass(frozen=True)
class Variant:
    """One of a kernel's schedules. Each is the fastest for some sizes."""

    symbol: str
    margin: Dim
    """A launch takes the first variant for which this is not negative."""
    geometry: Geometry
    sizes: tuple[Dim, ...]
    fault_sites: tuple[FaultSite, ...]

    def sizes_of_launch(self, number: int) -> tuple[Dim, ...]:
        return tuple(number if each == LAUNCH else each for each in self.sizes)


@dataclass(frozen=True)
class GpuCode:
    kernels: dict[str, tuple[Variant, ...]]
    images: dict[str, bytes]
    """By the symbol that each defines: PTX, or object code for the emulator."""
    machine: str | InstructionSet
    """What the images need."""


@dataclass(frozen=True)
class Image:
    symbol: str
    data: bytes
    starts_early: bool


@dataclass(frozen=True)
class GpuProgram:
    """All the code of a model."""

    host: CpuCode
    images: tuple[Image, ...]
    """The host code names a kernel by its position."""
    machine: str | InstructionSet
    regions: int
    host_inputs: tuple[int, ...]
    """The inputs that must be in the host's memory."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.host.parameters
