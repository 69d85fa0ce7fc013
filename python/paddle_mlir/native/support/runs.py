"""Create a model, and start and end its runs."""

from paddle_mlir.native import abi
from paddle_mlir.native.abi import Caller, DLManagedTensor, DLTensor, Settings
from paddle_mlir.native.language import (
    NULL,
    Address,
    Pointer,
    atomic_add,
    atomic_load,
    compare_and_swap,
    exported,
    native,
    size_of,
)
from paddle_mlir.native.support import pool, system, values
from paddle_mlir.native.support.libc import calloc, free, memmove, memset
from paddle_mlir.native.support.messages import fail_with, write
from paddle_mlir.native.support.processor import flush_subnormals, set_float_mode
from paddle_mlir.native.support.state import FAULT_WORDS, MAX_IDLE_RUNS, Model, Run

RUNS_PER_REVIEW = 32
"""After so many runs, an arena is freed if none of them needed half of it."""


@native
def report_no_memory(caller: Caller) -> None:
    caller.status = abi.OUT_OF_MEMORY
    write(caller, "there is not enough memory")


@exported
def create_model(settings: Settings, parameters: Pointer[Address], caller: Caller) -> Model:
    """The parameters are read only during this call. It gives NULL if it fails."""
    memory = calloc(size_of(Model) + 8 * settings.slots, 1)
    if not memory:
        report_no_memory(caller)
        return NULL
    model: Model = memmove(memory, settings, size_of(Settings))
    model.weights = memory + size_of(Model)
    run = _start(model, caller)
    if run:
        model.initialize(run, parameters)
        leave(run)
        _free_run(run)
    if caller.status == abi.OK:
        return model
    destroy_model(model)
    return NULL


@exported
def destroy_model(model: Model) -> None:
    for place in range(MAX_IDLE_RUNS):
        _free_run(_take_idle(model, place))
    values.release(model.fenced_weights)
    system.unmap_pages(model.weight_memory, model.weight_bytes)
    if model.owns_pool:
        pool.destroy(model.pool)
    free(model)


@exported
def run_model(
    model: Model, inputs: DLTensor, outputs: Pointer[DLManagedTensor], caller: Caller
) -> int:
    """It returns the status. If the run fails, all the outputs are NULL."""
    memset(outputs, 0, 8 * model.outputs)
    run = _start(model, caller)
    if not run:
        return caller.status
    model.main(run, inputs, outputs)
    leave(run)
    for slot in range(model.slots):
        if run.slots[slot]:
            values.set_slot(run, slot, NULL)
    if run.has_failed:
        for number in range(model.outputs):
            free(outputs[number])
            outputs[number] = NULL
    _keep_idle(model, run)
    if (atomic_add(model.run_count, 1) + 1) % RUNS_PER_REVIEW == 0:
        _drop_large_arenas(model)
    return caller.status


@exported
def enter(run: Run) -> None:
    """Take the thread pool if it is free, and set the floating-point mode."""
    run.callers_float_mode = flush_subnormals()
    run.pool = run.model.pool if pool.claim(run.model.pool) else NULL
    if run.pool and not pool.start_workers(run.pool):
        fail_with(run, abi.SYSTEM_ERROR, f"cannot start {run.pool.size} threads")


@exported
def leave(run: Run) -> None:
    if run.pool:
        pool.release(run.pool)
    set_float_mode(run.callers_float_mode)


@exported
def _start(model: Model, caller: Caller) -> Run:
    run: Run = NULL
    for place in range(MAX_IDLE_RUNS):
        run = _take_idle(model, place)
        if run:
            break
    caller.source = model.source
    if not run:
        run = _new_run(model, caller)
    if run:
        run.caller, run.has_failed, run.cycles = caller, False, 0
        memset(run.fault, 0, 8 * FAULT_WORDS)
        enter(run)
    return run


@native
def _new_run(model: Model, caller: Caller) -> Run:
    memory = calloc(size_of(Run) + 8 * (model.slots + 2 * model.buffers + model.memo_words), 1)
    if not memory:
        report_no_memory(caller)
        return NULL
    run: Run = memory
    run.model, run.caller = model, caller
    run.slots = memory + size_of(Run)
    run.rooms = memory + size_of(Run) + 8 * model.slots
    run.memo = run.rooms + 2 * model.buffers
    run.operands, run.results = values.new_list(run), values.new_list(run)
    run.scratch, run.fenced_buffers = values.new_list(run), values.new_list(run)
    if not run.has_failed:
        return run
    _free_run(run)
    return NULL


@exported
def _free_run(run: Run) -> None:
    if run:
        values.release(run.operands)
        values.release(run.results)
        values.release(run.scratch)
        values.release(run.fenced_buffers)
        system.unmap_pages(run.arena, run.arena_bytes)
        free(run)


# The idle runs need no lock, which the child of a `fork` might find held for ever.


@native
def _take_idle(model: Model, place: int) -> Run:
    run: Address = atomic_load(model.idle_runs[place])
    return run if run and compare_and_swap(model.idle_runs[place], int(run), 0) else NULL


@native
def _keep_idle(model: Model, run: Address) -> None:
    for place in range(MAX_IDLE_RUNS):
        if compare_and_swap(model.idle_runs[place], 0, int(run)):
            return
    _free_run(run)


@native
def _drop_large_arenas(model: Model) -> None:
    """Give back what one huge input, or a burst of calls that overlapped, once needed."""
    for place in range(MAX_IDLE_RUNS):
        run = _take_idle(model, place)
        if run and 2 * run.peak >= run.arena_bytes:
            run.peak = 0
            _keep_idle(model, run)
        else:
            _free_run(run)
