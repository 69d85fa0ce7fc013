"""Load the native driver, which is compiled from `driver.mlir`, and write the rows that it runs."""

import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from paddle_mlir.backends.cpu.native import NativeCode
from paddle_mlir.core.dtypes import Array

Word = TypeVar("Word")
"""A number, or what stands for one."""

HEADER_WORDS = 5
"""How many words of a row come before the kernel's arguments. A jump has no others."""

FUEL = 1 << 26
"""About how many cycles a loop runs before it returns to Python."""

# Below this, handing work to another thread takes about as long as doing it.
_CYCLES_PER_THREAD = 4_000
# Parts of this size even out the threads, and cost little to claim.
_CYCLES_PER_PART = 40_000
_MAX_PARTS = 16


_STAMP_WORDS = HEADER_WORDS + 3


class Driver:
    def __init__(self, code: bytes) -> None:
        self.code = NativeCode([code], ["lead", "follow", "dismiss", "copy", "stamp"])
        self.lead, self.follow = self.code.function("lead", 4), self.code.function("follow", 2)
        self.dismiss = self.code.function("dismiss", 1)


load_driver = cache(Driver)


def team_bytes(threads: int) -> int:
    return 128 * (3 + threads)


def threads_for(items: int, cycles: int, most: int) -> int:
    return max(min(most, items, cycles // _CYCLES_PER_THREAD), 1)


def parts_for(items: int, cycles: int, threads: int) -> int:
    """Into how many parts each thread's share is cut."""
    return max(min(_MAX_PARTS, items // threads, cycles // threads // _CYCLES_PER_PART), 1)


def jump_row(word: Callable[[int], Word], flag: Word, if_set: Word, cost: Word) -> list[Word]:
    """The distances are in words, from the start of this row. If the flag is clear, it is 0."""
    return [word(0), flag, if_set, word(0), cost]


def launch_row(
    word: Callable[[int], Word], code: Word, split: tuple[Word, Word, Word], arguments: list[Word]
) -> list[Word]:
    """`split` is the number of items, of threads, and of parts for each thread."""
    return [code, *split, word(HEADER_WORDS + len(arguments)), *arguments]


def stamp_row(code: int) -> list[int]:
    """A launch that writes the time into its own last two words."""
    return launch_row(int, code, (1, 1, 1), [time.CLOCK_MONOTONIC, 0, 0])


def take_stamps(words: Array, launch: int) -> tuple[int, int] | None:
    """Read and clear the times, in nanoseconds, around the row at this position, if it has run."""
    if not (words[launch - 2] or words[launch - 1]):
        return None
    after = launch + int(words[launch + HEADER_WORDS - 1]) + _STAMP_WORDS
    start, end = (int(words[at - 2]) * 10**9 + int(words[at - 1]) for at in (launch, after))
    words[launch - 2 : launch] = 0
    return start, end
