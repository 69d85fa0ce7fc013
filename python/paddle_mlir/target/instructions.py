"""Which machine some code needs, and whether this is one."""

import platform
from dataclasses import dataclass

from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.target.cpu import Cpu
from paddle_mlir.target.features import host_architecture, host_flags


@dataclass(frozen=True)
class InstructionSet:
    architecture: str
    model: str
    """LLVM's name for it, or "native" if the code is for the machine that compiled it."""
    flags: tuple[str, ...]
    """As LLVM spells them."""
    system: str
    """The operating system, which decides the format of object code."""

    @staticmethod
    def of(cpu: Cpu) -> "InstructionSet":
        if cpu.model == "native":
            return _host()
        return InstructionSet(cpu.architecture, cpu.model, cpu.flags, platform.system())

    def require_on_host(self) -> None:
        host = _host()
        if self.system != host.system:
            raise UnsupportedError(
                f"the code is for {self.system}, and this is {host.system}; "
                "compile the model on this machine"
            )
        if self.architecture != host.architecture:
            cause = f"it is {host.architecture}, not {self.architecture}"
        elif lacking := [each for each in self.flags if each not in host.flags]:
            cause = f"it lacks {', '.join(lacking)}"
        else:
            return
        target = "the CPU that compiled it" if self.model == "native" else self.model
        raise UnsupportedError(
            f"this CPU cannot run code for {target}: {cause}; "
            "compile the model on this machine, or for a cpu that both have"
        )


def _host() -> InstructionSet:
    return InstructionSet(host_architecture(), "native", host_flags(), platform.system())
