"""Load the native driver, which is compiled from `driver.mlir`, and write the rows that it runs."""

from functools import cache

from paddle_mlir.backends.cpu.code import CompiledKernel
from paddle_mlir.backends.cpu.llvm_api import NativeCode
from paddle_mlir.core.sizes import Sizes

HEADER_WORDS = 5
"""How many words of a row come before the kernel's arguments. A jump has no others."""

FUEL = 1 << 26
"""About how many cycles a loop runs before it returns to Python."""

# Below this, handing work to another thread takes about as long as doing it.
_CYCLES_PER_THREAD = 4_000
# Parts of this size even out the threads, and cost little to claim.
_CYCLES_PER_PART = 40_000
_MAX_PARTS = 16


class Driver:
    def __init__(self, code: bytes) -> None:
        self._code = NativeCode([code], ["lead", "follow", "copy"])
        self.lead, self.follow = self._code.function("lead", 4), self._code.function("follow", 2)

    def copy_row(self, source: int, target: int, size: int) -> list[int]:
        return [self._code.addresses["copy"], size, 1, 1, HEADER_WORDS + 2, source, target]


load_driver = cache(Driver)


def team_bytes(threads: int) -> int:
    return 128 * (3 + threads)


def jump_row(flag: int, if_set: int, if_clear: int, cost: int = 0) -> list[int]:
    """The distances are in words, from the start of this row."""
    return [0, flag, if_set, if_clear, min(cost, FUEL)]


def launch_row(
    kernel: CompiledKernel, code: int, addresses: list[int], sizes: Sizes, threads: int
) -> list[int]:
    """The row for one launch; none if it has no work. The fault record's address comes first."""
    items, cycles = sizes[kernel.items], sizes[kernel.cycles]
    if items <= 0:
        return []
    threads = max(min(threads, items, cycles // _CYCLES_PER_THREAD), 1)
    parts = max(min(_MAX_PARTS, items // threads, cycles // threads // _CYCLES_PER_PART), 1)
    arguments = [*addresses, *(sizes[size] for size in kernel.sizes)]
    return [code, items, threads, parts, HEADER_WORDS + len(arguments), *arguments]
