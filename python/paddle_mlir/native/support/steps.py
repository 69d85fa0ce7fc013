"""The steps of a run: launches, copies, guards, and the tests of branches and loops."""

from paddle_mlir.native import abi
from paddle_mlir.native.abi import Event
from paddle_mlir.native.language import (
    NULL,
    Address,
    Byte,
    Pointer,
    Text,
    exported,
    native,
    size_of,
)
from paddle_mlir.native.support import pool, runs, sizes, system
from paddle_mlir.native.support.libc import memmove, realloc
from paddle_mlir.native.support.messages import fail, lack_memory, write
from paddle_mlir.native.support.pool import Kernel
from paddle_mlir.native.support.state import Run

# About how many cycles a loop runs before its caller may look for signals.
_CYCLES_PER_POLL = 1 << 26
CYCLES_PER_STEP = 100


@exported
def launch(
    run: Run,
    step: int,
    kernel: Kernel,
    arguments: Pointer[int],
    count: int,
    items: int,
    cycles: int,
    operations: int,
    parts: int,
) -> None:
    """Run a kernel, in up to `parts` calls for each thread.

    The first of its `count` arguments is filled in here.
    """
    if run.has_failed:
        return
    arguments[0], least = int(_fault_record(run)), items
    for position in range(count):
        least = min(least, arguments[position])
    if least == sizes.OVERFLOW:
        lack_memory(run, least)
        return
    start = system.now() if run.caller.is_timed else 0
    pool.share(run.pool, kernel, arguments, items, cycles, parts)
    run.cycles += min(max(cycles, 0), _CYCLES_PER_POLL) + CYCLES_PER_STEP
    if run.caller.is_timed:
        record(run, step, operations, start)


@exported
def advance(start: Address, offset: int) -> Address:
    return start + offset


@native
def _fault_record(run: Run) -> Address:
    return run.fault


@exported
def record(run: Run, step: int, operations: int, start: int) -> None:
    """Add an event to the profile."""
    end, caller = system.now(), run.caller
    count = caller.event_count
    # The room doubles whenever the count reaches a power of two.
    if count & (count - 1) == 0:
        grown = realloc(caller.events, max(2 * count, 1) * size_of(Event))
        if not grown:
            lack_memory(run, 2 * count * size_of(Event))
            return
        caller.events = grown
    event: Event = caller.events + count * size_of(Event)
    event.step, event.operations, event.start, event.end = step, operations, start, end
    caller.event_count += 1


@exported
def report_fault(run: Run, site: int, place: str, message: str) -> None:
    """Fail if the last kernel had a fault at this site. With no message, it was a bad index."""
    if not run.fault[0] or run.fault[1] != site:
        return
    index, size = run.fault[2], run.fault[3]
    if message:
        fail(run, f"{place}: {message}")
    else:
        fail(run, f"{place}: index {index} is out of range for an axis of size {size}")


@exported
def copy(run: Run, source: Address, target: Address, size: int) -> None:
    if not run.has_failed:
        memmove(target, source, size)
        run.cycles += size // 16


@exported
def require(run: Run, holds: bool, failure: Text) -> None:
    """A guard on the sizes."""
    if holds or run.has_failed:
        return
    caller = fail(run, "the model cannot take ")
    for slot in range(run.model.inputs):
        given = run.slots[slot]
        write(caller, f"{', ' if slot else ''}{given.name} of shape {given:shape}")
    write(caller, ": ")
    write(caller, failure)


@exported
def has_held(run: Run, entry: int, symbols: Pointer[int], count: int) -> bool:
    """Whether a slow check last held for these values of its symbols."""
    memo = run.memo + entry
    for position in range(count):
        if memo[1 + position] != symbols[position]:
            return False
    return memo[0] != 0


@exported
def remember(run: Run, entry: int, symbols: Pointer[int], count: int, holds: bool) -> None:
    run.memo[entry] = holds
    memmove(run.memo + entry + 1, symbols, 8 * count)


@exported
def read_size(run: Run, given: Pointer[int], count: int, position: int, message: str) -> int:
    """One of the elements of a tensor, as a size."""
    if run.has_failed:
        return 0
    if given[position] >= 0:
        return given[position]
    caller = fail(run, f"{message}: [")
    for other in range(count):
        write(caller, f"{', ' if other else ''}{given[other]}")
    write(caller, "]")
    return 0


@exported
def is_set(run: Run, condition: Pointer[Byte]) -> bool:
    return not run.has_failed and condition[0] != 0


@exported
def repeats(run: Run, condition: Pointer[Byte]) -> bool:
    """The test of a loop."""
    run.cycles += CYCLES_PER_STEP
    if run.cycles > _CYCLES_PER_POLL and run.caller.callback != NULL and not run.has_failed:
        run.cycles = 0
        call_back(run, abi.POLL)
    return is_set(run, condition)


@exported
def call_back(run: Run, step: int) -> None:
    """The caller's code runs in its own floating-point mode, and may use the thread pool."""
    caller = run.caller
    caller.step, caller.is_answered = step, False
    caller.operands, caller.operand_count = _operand_addresses(run), run.operands.length
    runs.leave(run)
    caller.callback(run)
    runs.enter(run)
    if not caller.is_answered:
        fail(run, abi.INTERRUPTED)


@native
def _operand_addresses(run: Run) -> Address:
    return run.operands.items
