"""What a model is compiled for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.target.cpu import BASELINES, Cpu, cpu_named, host_cpu
from paddle_mlir.target.gpu import Gpu
from paddle_mlir.target.instructions import InstructionSet

DEVICES = ("cpu", "gpu", "gpu-emulator", "reference")


def gpu_host() -> Cpu:
    """What a GPU's host code is for. It does little work, so it asks for no extension."""
    return BASELINES[host_cpu().architecture]


@dataclass(frozen=True)
class Options:
    """The arguments of `compile` that decide the code. A saved model holds them by name."""

    device: str = "cpu"
    cpu: str = "host"
    tf32: bool = False
    architecture: str = "sm_90"
    multiprocessors: int = 132
    """`compile` asks the GPU's driver for these two."""

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            known = ", ".join(map(repr, DEVICES))
            raise UnsupportedError(f"the device {self.device!r} is not supported; use {known}")
        if self.tf32 and not self.gpu:
            raise UnsupportedError("tf32 is for the devices 'gpu' and 'gpu-emulator'")
        InstructionSet.of(cpu_named(self.cpu)).require_on_host()

    @staticmethod
    def from_fields(fields: Mapping[str, Any]) -> "Options":
        try:
            return Options(**fields)
        except TypeError:
            raise Error(
                f"the options {fields!r:.80} are unknown; install a newer version"
            ) from None

    @property
    def has_machine_code(self) -> bool:
        return self.device != "reference"

    @property
    def gpu(self) -> Gpu | None:
        if self.device in ("cpu", "reference"):
            return None
        return Gpu(self.architecture, self.multiprocessors, self.tf32, self.device != "gpu")

    @property
    def key(self) -> str:
        """What they come to on this machine."""
        if gpu := self.gpu:
            return f"{gpu} {gpu.machine} {InstructionSet.of(gpu_host())}"
        return f"{cpu_named(self.cpu)} {InstructionSet.of(cpu_named(self.cpu))}"
