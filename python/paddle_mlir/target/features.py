"""Ask the processor which instructions it has. All have LLVM's names.

/proc/cpuinfo is no guide: under an emulator it describes the host, and a sandbox may hide it.
"""

import ctypes
import platform
from collections.abc import Callable
from functools import cache

from paddle_mlir.core.libllvm import call_for_text
from paddle_mlir.target.cpuid import host_x86_flags

_AT_HWCAP, _AT_HWCAP2 = 16, 26
# The extensions that our code may use on Arm, each with its word and bit in the auxiliary vector.
ARM_BITS = {
    "lse": (_AT_HWCAP, 8),
    "fullfp16": (_AT_HWCAP, 10),
    "rdm": (_AT_HWCAP, 12),
    "dotprod": (_AT_HWCAP, 20),
    "sve": (_AT_HWCAP, 22),
    "sve2": (_AT_HWCAP2, 1),
    "i8mm": (_AT_HWCAP2, 13),
    "bf16": (_AT_HWCAP2, 14),
}
# macOS has no auxiliary vector, but every Mac since the M1 has these.
_APPLE_FLAGS = ("dotprod", "fullfp16", "lse", "rdm")


def host_architecture() -> str:
    return platform.machine().replace("arm64", "aarch64")


@cache
def host_model() -> str:
    """The processor that code is tuned for, such as "znver3". This needs LLVM."""
    return call_for_text("GetHostCPUName")


@cache
def host_flags() -> tuple[str, ...]:
    if host_architecture() == "x86_64":
        return host_x86_flags()
    if platform.system() == "Darwin":
        return _APPLE_FLAGS
    prototype = ctypes.CFUNCTYPE(ctypes.c_ulong, ctypes.c_ulong)
    return arm_flags(prototype(("getauxval", ctypes.CDLL(None))))


def arm_flags(getauxval: Callable[[int], int]) -> tuple[str, ...]:
    present = (name for name, (word, bit) in ARM_BITS.items() if getauxval(word) >> bit & 1)
    return tuple(sorted(present))
