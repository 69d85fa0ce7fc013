"""Call a host function: lend it its operands, and check and store its results."""

from paddle_mlir.core.limits import MAX_RANK
from paddle_mlir.native.abi import DLTensor
from paddle_mlir.native.language import NULL, Pointer, exported, native, size_of, stack
from paddle_mlir.native.support import steps, system, values
from paddle_mlir.native.support.libc import memmove
from paddle_mlir.native.support.messages import fail, write
from paddle_mlir.native.support.state import LIST, Run, Value

UNTIMED = -1
"""The step of a call that a profile leaves out."""
_CYCLES_PER_CALL = 2_000


@exported
def begin(run: Run, step: int, place: str) -> None:
    run.step, run.place = step, place
    run.start_time = system.now() if run.caller.is_timed else 0


@exported
def lend(run: Run, slot: int, dtype: int, rank: int, shape: Pointer[int]) -> Value:
    """Make an operand of what a slot holds. A view in the program has its source's slot."""
    if run.has_failed:
        return NULL
    value = run.slots[slot]
    if dtype == LIST:
        operand = values.retain(value)
    elif value:
        operand = values.view(run, value, dtype, rank, shape)
    else:
        operand = values.borrowed(run, run.model.weights[slot], dtype, rank, shape)
    return values.append(run, run.operands, operand)


@exported
def all_operands(run: Run) -> Value:
    return run.operands


@exported
def is_running(run: Run) -> bool:
    return not run.has_failed


@native
def give(run: Run, result: Value) -> Value:
    """Add a result. The run takes over the reference."""
    return values.append(run, run.results, result)


@exported
def give_copy(run: Run, result: DLTensor) -> None:
    """For a callback."""
    copy = give(run, values.new_tensor(run, result.dtype, result.rank, result.shape))
    if copy:
        memmove(copy.data, result.data, copy.bytes)


@exported
def pass_on(run: Run) -> None:
    for index in range(run.operands.length):
        give(run, values.retain(run.operands.items[index]))


@exported
def expect_results(run: Run, count: int) -> None:
    if run.results.length != count:
        fail(run, f"it gave {run.results.length} results, not {count}")


@exported
def result_size(run: Run, number: int, axis: int) -> int:
    return 0 if run.has_failed else run.results.items[number].sizes[axis]


@exported
def receive(
    run: Run, number: int, slot: int, dtype: int, rank: int, shape: Pointer[int], declared: str
) -> None:
    """Kernels trust the types, so each result is checked against its own."""
    if run.has_failed:
        return
    result = run.results.items[number]
    fits = result.dtype == dtype and result.rank == rank
    for axis in range(min(rank, MAX_RANK)):
        fits = fits and result.sizes[axis] == shape[axis]
    if fits:
        values.set_slot(run, slot, values.retain(result))
        return
    caller = fail(run, f"result {number} is {result.dtype:dtype}")
    if result.dtype != LIST:
        write(caller, f"{result:shape}")
    write(caller, f", but the program needs {dtype:dtype}")
    if result.rank == rank and dtype != LIST:
        wanted: DLTensor = stack(size_of(DLTensor))
        wanted.rank, wanted.shape = rank, shape
        write(caller, f"{wanted:shape}")
    else:
        write(caller, f"{declared}")


@exported
def end(run: Run) -> None:
    values.clear(run.operands)
    values.clear(run.results)
    values.clear(run.scratch)
    run.place = NULL
    run.cycles += _CYCLES_PER_CALL
    if run.caller.is_timed and run.step != UNTIMED:
        steps.record(run, run.step, 0, run.start_time)
