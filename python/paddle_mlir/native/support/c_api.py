"""The functions that a C library exports, but for their prefix."""

from paddle_mlir.native import abi
from paddle_mlir.native.abi import Caller, DLManagedTensor, DLTensor, Settings
from paddle_mlir.native.language import (
    NULL,
    Address,
    Int32,
    Pointer,
    Struct,
    atomic_load,
    atomic_store,
    compare_and_swap,
    external,
    native,
    size_of,
    stack,
    static,
)
from paddle_mlir.native.support import pool, runs, system
from paddle_mlir.native.support.cores import default_threads, physical_memory
from paddle_mlir.native.support.libc import free, malloc, memmove, memset
from paddle_mlir.native.support.messages import write
from paddle_mlir.native.support.state import Model


class Library(Struct):
    """What a library holds besides its code."""

    description: str
    source: str
    parameters: Address
    offsets: Pointer[int]
    parameter_count: int


# A model's host code defines these.
describe_program = external("model.describe", None, Settings)
describe_library = external("model.describe_library", None, Library)
check_cpu = external("model.check_cpu", None, Caller)

_ERROR_KEY = static("c_api.error_key_state", 8)
_UNSET, _BEING_SET, _FIRST_KEY = 0, 1, 3


@native
def _error_key() -> int:
    """The key of each thread's last message, or -1 if the system had none to give."""
    state: Pointer[int] = _ERROR_KEY
    if compare_and_swap(state[0], _UNSET, _BEING_SET):
        atomic_store(state[0], _FIRST_KEY + system.new_thread_key())
    while atomic_load(state[0]) == _BEING_SET:
        system.yield_core()
    return state[0] - _FIRST_KEY


@native
def _status(caller: Caller) -> int:
    """If the call has failed, this keeps its message for the thread."""
    if caller.status == abi.OK or _error_key() < 0:
        return caller.status
    kept = system.thread_value(_error_key())
    if not kept:
        kept = malloc(abi.MESSAGE_BYTES)
        if not kept or not system.set_thread_value(_error_key(), kept):
            free(kept)
            return caller.status
    memmove(kept, caller.message, abi.MESSAGE_BYTES)
    return caller.status


@native
def report_lack(caller: Caller, is_present: bool, extension: str) -> None:
    """For `check_cpu` to call with each extension that the kernels use."""
    if not is_present:
        is_first = caller.status == abi.OK
        write(caller, f"{'this CPU cannot run the library: it lacks ' if is_first else ', '}")
        write(caller, f"{extension}")
        caller.status = abi.UNSUPPORTED_CPU


@native
def create(threads: Int32, result: Pointer[Model]) -> Int32:
    caller: Caller = memset(stack(size_of(Caller)), 0, size_of(Caller))
    if not result:
        caller.status = abi.BAD_INPUT
        write(caller, "the place for the model is NULL")
        return _status(caller)
    result[0] = NULL
    if not 0 <= threads <= abi.MAX_THREADS:
        caller.status = abi.BAD_INPUT
        write(caller, f"threads must be a number from 0 to {abi.MAX_THREADS}, not {threads}")
        return _status(caller)
    check_cpu(caller)
    if caller.status == abi.OK:
        result[0] = _new_model(threads if threads else default_threads(), caller)
    return _status(caller)


@native
def _new_model(threads: int, caller: Caller) -> Model:
    library: Library = stack(size_of(Library))
    settings: Settings = stack(size_of(Settings))
    describe_library(library)
    describe_program(settings)
    settings.pool, settings.source = pool.create(threads), library.source
    settings.memory_limit, settings.fence = physical_memory(), abi.NO_FENCE
    parameters: Pointer[Address] = malloc(8 * library.parameter_count + 8)
    model: Model = NULL
    if settings.pool and parameters:
        for number in range(library.parameter_count):
            parameters[number] = library.parameters + library.offsets[number]
        model = runs.create_model(settings, parameters, caller)
    else:
        runs.report_no_memory(caller)
    free(parameters)
    if model:
        model.owns_pool = True
    elif settings.pool:
        pool.destroy(settings.pool)
    return model


@native
def run(model: Model, inputs: DLTensor, outputs: Pointer[DLManagedTensor]) -> Int32:
    caller: Caller = memset(stack(size_of(Caller)), 0, size_of(Caller))
    if model and (inputs or not model.inputs) and (outputs or not model.outputs):
        runs.run_model(model, inputs, outputs, caller)
    else:
        caller.status = abi.BAD_INPUT
        write(caller, "the model, the inputs or the place for the outputs is NULL")
    return _status(caller)


@native
def destroy(model: Model) -> None:
    if model:
        runs.destroy_model(model)


@native
def describe() -> str:
    library: Library = stack(size_of(Library))
    describe_library(library)
    return library.description


@native
def last_error() -> str:
    kept: str = system.thread_value(_error_key()) if _error_key() >= 0 else NULL
    return kept if kept else ""


FUNCTIONS = (create, run, destroy, describe, last_error)
