"""What a model is compiled for."""

from collections.abc import Mapping
from dataclasses import dataclass

from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.target.cpu import cpu_named
from paddle_mlir.target.instructions import InstructionSet


@dataclass(frozen=True)
class Options:
    """The arguments of `compile` that decide the code. A saved model holds them by name."""

    device: str = "cpu"
    cpu: str = "host"

    def __post_init__(self) -> None:
        if self.device != "cpu":
            raise UnsupportedError(f"the device {self.device!r} is not supported; use 'cpu'")
        InstructionSet.of(cpu_named(self.cpu)).require_on_host()

    @staticmethod
    def from_fields(fields: Mapping[str, str]) -> "Options":
        try:
            return Options(**fields)
        except TypeError:
            raise Error(
                f"the options {fields!r:.80} are unknown; install a newer version"
            ) from None

    @property
    def key(self) -> str:
        """What they come to on this machine."""
        return f"{cpu_named(self.cpu)} {InstructionSet.of(cpu_named(self.cpu))}"
