"""What host code calls to use a GPU. The ops of the GPU dialect become calls of the first few.

Launches and copies only join a queue. At a wait, one callback hands all of them to the driver.
"""

from paddle_mlir.native import abi
from paddle_mlir.native.abi import GpuCaller
from paddle_mlir.native.language import NULL, Address, Pointer, exported, native
from paddle_mlir.native.support import arena, interface, sizes, steps, values
from paddle_mlir.native.support.libc import realloc
from paddle_mlir.native.support.messages import lack_memory
from paddle_mlir.native.support.state import Run, Value


@exported
def allocate(run: Run, region: int, size: int) -> int:
    """`gpu.alloc`. A region keeps its address until it has to grow, as CUDA graphs need."""
    caller = _caller(run)
    if size < 0:
        lack_memory(run, size)
    if not run.has_failed and max(size, 1) > caller.regions[2 * region + 1]:
        caller.number, caller.size = region, size
        steps.call_back(run, abi.GROW)
    return caller.regions[2 * region]


@exported
def copy(run: Run, kind: int, target: int, source: int, size: int) -> None:
    """`gpu.memcpy`."""
    if size == 0:
        return
    if kind == abi.COPY:
        _open_stretch(run)
    else:
        _close_stretch(run)
    push(run, kind)
    push(run, target)
    push(run, source)
    push(run, size)


@exported
def launch(run: Run, kernel: int, blocks: int, threads: int, shared: int, count: int) -> None:
    """`gpu.launch_func`. A call of `push` for each argument comes next."""
    _open_stretch(run)
    push(run, kernel)
    push(run, _caller(run).launch_step)
    push(run, _caller(run).launch_operations)
    push(run, blocks)
    push(run, threads)
    push(run, shared)
    push(run, count)
    # A step may take several launches, and its arithmetic counts once.
    _caller(run).launch_operations = 0


@exported
def push(run: Run, word: int) -> None:
    caller = _caller(run)
    if word == sizes.OVERFLOW:
        lack_memory(run, word)
    if run.has_failed:
        return
    if caller.queued == caller.capacity:
        capacity = 2 * caller.capacity + 1024
        grown = realloc(caller.queue, 8 * capacity)
        if not grown:
            lack_memory(run, 8 * capacity)
            return
        caller.queue, caller.capacity = grown, capacity
    caller.queue[caller.queued] = word
    caller.queued += 1


@exported
def wait(run: Run) -> None:
    """`gpu.wait`."""
    caller = _caller(run)
    _close_stretch(run)
    if caller.queued and not run.has_failed:
        steps.call_back(run, abi.PERFORM)
    caller.queued = 0


@native
def _caller(run: Run) -> GpuCaller:
    memory: Address = run.caller
    return memory


@native
def _open_stretch(run: Run) -> None:
    caller = _caller(run)
    if not caller.stretch:
        push(run, abi.STRETCH)
        push(run, 0)
        caller.stretch = caller.queued


@native
def _close_stretch(run: Run) -> None:
    caller = _caller(run)
    if caller.stretch and not run.has_failed:
        caller.queue[caller.stretch - 1] = caller.queued - caller.stretch
    caller.stretch = 0


@exported
def label(run: Run, step: int, operations: int) -> None:
    """Say what the next launch is, for a profile."""
    caller = _caller(run)
    caller.launch_step, caller.launch_operations = step, max(operations, 0)


@exported
def address(run: Run, region: int) -> int:
    """What the last `gpu.alloc` for a region gave."""
    return _caller(run).regions[2 * region]


@exported
def padded(size: int) -> int:
    """Never 0, so that even an empty tensor has an address to read."""
    if size == 0:
        return abi.GPU_ALIGNMENT
    return sizes.add(size, -size % abi.GPU_ALIGNMENT)


@exported
def needs_upload(run: Run, slot: int, copied: int) -> bool:
    """Whether a slot has a new value. The slot `copied` holds the one that the GPU has."""
    value = run.slots[slot]
    if run.has_failed or not value or value == run.slots[copied]:
        return False
    values.set_slot(run, copied, values.retain(value))
    return True


@exported
def slot_bytes(run: Run, slot: int) -> int:
    value = run.slots[slot]
    return values.byte_count(value.dtype, value.rank, value.sizes)


@exported
def host_result(run: Run, slot: int, size: int) -> Address:
    """Room for a copy of a result that the host reads."""
    return NULL if run.has_failed else arena.new_result(run, slot, size, False)


@exported
def fault_record(run: Run) -> Address:
    return run.fault


@exported
def new_output(
    run: Run, number: int, dtype: int, rank: int, shape: Pointer[int], squeezed: int
) -> Value:
    """Room for an output that the GPU has computed, in the memory that the caller asks for."""
    caller, size = _caller(run), values.byte_count(dtype, rank, shape)
    if run.has_failed:
        return NULL
    output = values.new_block(run, 0 if caller.stays[number] else size)
    if output and caller.stays[number]:
        caller.number, caller.size = number, size
        steps.call_back(run, abi.NEW_OUTPUT)
        output.data = caller.address
    return interface.with_squeezed_type(output, dtype, rank, shape, squeezed)


@exported
def elements(output: Value) -> Address:
    return output.data if output else NULL
