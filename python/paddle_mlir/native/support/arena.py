"""Lay out the memory of a segment, once its sizes are known."""

from paddle_mlir.native import abi
from paddle_mlir.native.language import NULL, Address, Pointer, exported, native
from paddle_mlir.native.support import sizes, system, values
from paddle_mlir.native.support.libc import memset
from paddle_mlir.native.support.messages import lack_memory
from paddle_mlir.native.support.state import Run

BUFFER, RESULT, ZEROED_RESULT = range(3)


@exported
def reserve(run: Run, count: int, places: Pointer[int], tensors: Pointer[int]) -> None:
    """Replace the size in bytes of each tensor by its address.

    Each has two words of `places`: a kind, and the number of its buffer or its slot. A buffer is as
    large as the largest tensor that lies in it.
    """
    if run.has_failed:
        return
    result_bytes = 0
    for index in range(count):
        if tensors[index] < 0:
            lack_memory(run, tensors[index])
            return
        if places[2 * index] != BUFFER:
            result_bytes = sizes.add(result_bytes, tensors[index])
    rooms, buffers = run.rooms, _size_buffers(run, count, places, tensors)
    arena_bytes = _arena_bytes(run, buffers)
    needed = sizes.add(arena_bytes, result_bytes)
    if not 0 <= needed <= run.model.memory_limit:
        lack_memory(run, needed)
        return
    starts = rooms + buffers
    if run.model.fence == abi.NO_FENCE:
        _place_buffers(run, buffers, int(grow(run, arena_bytes)))
    else:
        _place_fenced_buffers(run, buffers)
    for index in range(count):
        kind, number = places[2 * index], places[2 * index + 1]
        if kind != BUFFER:
            tensors[index] = int(new_result(run, number, tensors[index], kind == ZEROED_RESULT))
        elif run.model.fence == abi.FENCE_AT_END:
            tensors[index] = starts[number] + rooms[number] - tensors[index]
        else:
            tensors[index] = starts[number]


@exported
def lay_out(run: Run, count: int, places: Pointer[int], tensors: Pointer[int]) -> int:
    """As `reserve`, for buffers in another memory. They get offsets, and it returns the total."""
    for index in range(count):
        if tensors[index] < 0:
            return tensors[index]
    buffers = _size_buffers(run, count, places, tensors)
    _place_buffers(run, buffers, 0)
    for index in range(count):
        tensors[index] = run.rooms[buffers + places[2 * index + 1]]
    return _arena_bytes(run, buffers)


@exported
def grow(run: Run, size: int) -> Address:
    """The start of an arena with at least so many bytes. If it grows, it loses what it held."""
    run.peak = max(run.peak, size)
    if size + abi.ALIGNMENT > run.arena_bytes:
        system.unmap_pages(run.arena, run.arena_bytes)
        # Leave room, or a value that grows in a loop would need new pages in each iteration.
        wanted = max(size + abi.ALIGNMENT, run.arena_bytes + run.arena_bytes // 4)
        run.arena = system.map_pages(wanted)
        run.arena_bytes = wanted if run.arena else 0
        if not run.arena:
            lack_memory(run, size)
    return run.arena + -int(run.arena) % abi.ALIGNMENT


@native
def _size_buffers(run: Run, count: int, places: Pointer[int], tensors: Pointer[int]) -> int:
    """Fill in the rooms, and return how many buffers there are."""
    rooms, buffers = run.rooms, 0
    for index in range(count):
        number = places[2 * index + 1]
        if places[2 * index] == BUFFER:
            while buffers <= number:
                rooms[buffers] = 0
                buffers += 1
            rooms[number] = max(rooms[number], tensors[index])
    return buffers


@native
def _arena_bytes(run: Run, buffers: int) -> int:
    total = 0
    for number in range(buffers):
        total = sizes.add(sizes.add(total, run.rooms[number]), -run.rooms[number] % abi.ALIGNMENT)
    return total


@native
def _place_buffers(run: Run, buffers: int, start: int) -> None:
    for number in range(buffers):
        run.rooms[buffers + number] = start
        start += values.aligned(run.rooms[number])


@native
def _place_fenced_buffers(run: Run, buffers: int) -> None:
    values.clear(run.fenced_buffers)
    for number in range(buffers):
        buffer = values.append(run, run.fenced_buffers, values.new_memory(run, run.rooms[number]))
        run.rooms[buffers + number] = int(buffer.data) if buffer else 0


@native
def new_result(run: Run, slot: int, size: int, is_zeroed: bool) -> Address:
    # The last iteration's result goes first, so that its memory can be used again.
    values.set_slot(run, slot, NULL)
    value = values.new_memory(run, size)
    if not value:
        return NULL
    run.slots[slot] = value
    return memset(value.data, 0, size) if is_zeroed else value.data
