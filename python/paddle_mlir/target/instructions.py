"""Which instructions some code needs, and whether this machine has them."""

import re
from dataclasses import dataclass

from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.target.cpu import Cpu, host_architecture, host_fact, host_flags

# Those that LLVM may select. Most flags say something else, such as how a hypervisor is set up.
_X86_INSTRUCTIONS = re.compile(
    r"(s?sse|avx|amx|apx|bmi|fma|3dnow).*|pni|f16c|abm|adx|popcnt|movbe|cx16|lahf_lm|xsave"
    r"|gfni|v?pclmulqdq|xop|tbm"
)


@dataclass(frozen=True)
class InstructionSet:
    architecture: str
    model: str
    """LLVM's name for it, or "native" and the processor's own name."""
    flags: tuple[str, ...]
    """As Linux spells them."""

    @staticmethod
    def of(cpu: Cpu) -> "InstructionSet":
        is_native = cpu.model == "native"
        return _host() if is_native else InstructionSet(cpu.architecture, cpu.model, cpu.flags)

    def require_on_host(self) -> None:
        host = _host()
        if self.architecture != host.architecture:
            cause = f"it is {host.architecture}, not {self.architecture}"
        elif lacking := [each for each in self.flags if each not in host.flags]:
            cause = f"it lacks {', '.join(lacking)}"
        else:
            return
        raise UnsupportedError(
            f"this CPU cannot run code for {self.model}: {cause}; "
            "compile the model on this machine, or for a cpu that both have"
        )


def _host() -> InstructionSet:
    model = f"native {host_fact('model name', 'CPU part')}"
    architecture, flags = host_architecture(), host_flags()
    if architecture == "x86_64":
        flags = tuple(filter(_X86_INSTRUCTIONS.fullmatch, flags))
    return InstructionSet(architecture, model, flags)
