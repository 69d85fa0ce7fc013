"""Compile the native driver in `driver.mlir`, and write the rows that it runs."""

import ctypes
import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mlir import ir

from paddle_mlir.backends.cpu.jit import NativeCode
from paddle_mlir.backends.cpu.kernels import CompiledKernel
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.ir.context import upstream_context

HEADER_WORDS = 5
"""How many words of a row come before the kernel's arguments. A jump has no others."""

FUEL = 1 << 26
"""About how many cycles a loop runs before it returns to Python."""

# Below this, handing work to another thread takes about as long as doing it.
_CYCLES_PER_THREAD = 4_000
# Parts of this size even out the threads, and cost little to claim.
_CYCLES_PER_PART = 40_000
_MAX_PARTS = 16

_PAUSE = 'llvm.call_intrinsic "llvm.x86.sse2.pause"() : () -> ()'


@dataclass(frozen=True)
class Driver:
    code: NativeCode
    lead: Callable[[int, int, int, int], int]
    follow: Callable[[int, int], None]


def team_bytes(threads: int) -> int:
    return 128 * (3 + threads)


@cache
def driver() -> Driver:
    text = Path(__file__).with_suffix(".mlir").read_text(encoding="utf-8")
    relax = _PAUSE if platform.machine() == "x86_64" else ""
    text += f"func.func private @relax() {{\n{relax}\nreturn\n}}"
    code = NativeCode(ir.Module.parse(text, upstream_context()), "lead", "follow", "copy")
    # ctypes releases the GIL around these calls.
    word = ctypes.c_uint64
    lead = ctypes.CFUNCTYPE(word, word, word, word, word)(code.addresses["lead"])
    return Driver(code, lead, ctypes.CFUNCTYPE(None, word, word)(code.addresses["follow"]))


def jump_row(flag: int, if_set: int, if_clear: int, cost: int = 0) -> list[int]:
    """The distances are in words, from the start of this row."""
    return [0, flag, if_set, if_clear, min(cost, FUEL)]


def copy_row(source: int, target: int, size: int) -> list[int]:
    return [driver().code.addresses["copy"], size, 1, 1, HEADER_WORDS + 2, source, target]


def launch_row(
    kernel: CompiledKernel, addresses: list[int], sizes: Sizes, threads: int
) -> list[int]:
    """The row for one launch; none if it has no work. The fault record's address comes first."""
    items, cycles = sizes[kernel.items], sizes[kernel.cycles]
    if items <= 0:
        return []
    threads = max(min(threads, items, cycles // _CYCLES_PER_THREAD), 1)
    parts = max(min(_MAX_PARTS, items // threads, cycles // threads // _CYCLES_PER_PART), 1)
    arguments = [*addresses, *(sizes[size] for size in kernel.sizes)]
    return [kernel.address, items, threads, parts, HEADER_WORDS + len(arguments), *arguments]
