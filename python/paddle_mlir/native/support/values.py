"""Make, share and free the tensors and lists of a run. What cannot be made is NULL."""

from paddle_mlir.native import abi
from paddle_mlir.native.abi import DLTensor
from paddle_mlir.native.language import NULL, Address, Pointer, exported, native, size_of
from paddle_mlir.native.support import sizes, system
from paddle_mlir.native.support.libc import free, malloc, memmove, memset, realloc
from paddle_mlir.native.support.messages import lack_memory
from paddle_mlir.native.support.state import Run, Value


@native
def aligned(size: int) -> int:
    return size + -size % abi.ALIGNMENT


@native
def item_size(dtype: int) -> int:
    return (dtype >> 8 & 0xFF) // 8


@exported
def byte_count(dtype: int, rank: int, shape: Pointer[int]) -> int:
    count = item_size(dtype)
    for axis in range(rank):
        count = sizes.multiply(count, shape[axis])
    return count


@exported
def new_block(run: Run, size: int) -> Value:
    """A value with so many bytes of its own, and as yet no type."""
    value: Value = NULL
    if 0 <= size <= run.model.memory_limit:
        value = malloc(size_of(Value) + abi.ALIGNMENT + size)
    if not value:
        lack_memory(run, size)
        return NULL
    memset(value, 0, size_of(Value))
    start: Address = value
    header_end = int(start) + size_of(Value)
    value.data = start + (aligned(header_end) - int(start))
    value.device_type, value.shape, value.deleter = abi.CPU_DEVICE, value.sizes, free
    value.references, value.bytes, value.is_spare = 1, size, True
    system.prefer_huge_pages(value.data, size)
    return value


@exported
def new_memory(run: Run, size: int) -> Value:
    """A block for kernels. If the model has fences, one end touches a page that nothing may."""
    if run.model.fence == abi.NO_FENCE or not 0 <= size <= run.model.memory_limit:
        return new_block(run, size)
    page, value = system.page_size(), new_block(run, 0)
    if not value:
        return NULL
    room = size + -size % page
    value.mapping, value.mapped_bytes = system.map_pages(room + 2 * page), room + 2 * page
    start = value.mapping + page
    if not (
        value.mapping and system.forbid_page(value.mapping) and system.forbid_page(start + room)
    ):
        release(value)
        lack_memory(run, size)
        return NULL
    value.data = start if run.model.fence == abi.FENCE_AT_START else start + (room - size)
    value.bytes, value.is_spare = size, False
    # An element that no kernel writes then shows as NaN, or as -1.
    memset(value.data, 0xFF, size)
    return value


@exported
def with_type(value: Value, dtype: int, rank: int, shape: Pointer[int]) -> Value:
    if value:
        value.dtype, value.rank = dtype, rank
        memmove(value.sizes, shape, 8 * rank)
    return value


@exported
def new_tensor(run: Run, dtype: int, rank: int, shape: Pointer[int]) -> Value:
    return with_type(new_memory(run, byte_count(dtype, rank, shape)), dtype, rank, shape)


@exported
def borrowed(run: Run, data: Address, dtype: int, rank: int, shape: Pointer[int]) -> Value:
    """A tensor over memory that outlasts the run."""
    value = with_type(new_block(run, 0), dtype, rank, shape)
    if value:
        value.data, value.bytes, value.is_spare = data, byte_count(dtype, rank, shape), False
    return value


@exported
def view(run: Run, of: Value, dtype: int, rank: int, shape: Pointer[int]) -> Value:
    """The same bytes, as another type."""
    value = borrowed(run, of.data, dtype, rank, shape)
    if value:
        value.owner = retain(of.owner if of.owner else of)
    return value


@native
def new_list(run: Run) -> Value:
    return new_block(run, 0)


@native
def retain(value: Value) -> Value:
    if value:
        value.references += 1
    return value


@native
def _drop(value: Value, pending: Value) -> Value:
    """Give up a reference. If it was the last, the value joins those that are to be freed."""
    if not value:
        return pending
    value.references -= 1
    if value.references:
        return pending
    value.next_to_free = pending
    return value


@exported
def release(value: Value) -> None:
    # Lists may nest to any depth, so this does not recurse.
    pending = _drop(value, NULL)
    while pending:
        value = pending
        pending = _drop(value.owner, value.next_to_free)
        for index in range(value.length):
            pending = _drop(value.items[index], pending)
        system.unmap_pages(value.mapping, value.mapped_bytes)
        free(value.items)
        free(value)


@exported
def append(run: Run, items: Value, item: Value) -> Value:
    """The list takes over the reference. It returns the item, unless there is no room for it."""
    if items.length == items.capacity:
        capacity, grown = 2 * items.capacity + 8, NULL
        if 8 * capacity <= run.model.memory_limit:
            grown = realloc(items.items, 8 * capacity)
        if not grown:
            release(item)
            lack_memory(run, 8 * capacity)
            return NULL
        items.items, items.capacity = grown, capacity
    items.items[items.length] = item
    items.length += 1
    return item


@exported
def clear(items: Value) -> None:
    for index in range(items.length):
        release(items.items[index])
    items.length = 0


@exported
def set_slot(run: Run, slot: int, value: Value) -> None:
    """The slot takes over the reference."""
    release(run.slots[slot])
    run.slots[slot] = value


@exported
def data(run: Run, slot: int) -> Address:
    """It is NULL for a value that no step has written, and then no step reads it."""
    return run.slots[slot].data if run.slots[slot] else run.model.weights[slot]


@native
def element_count(tensor: DLTensor, start: int, stop: int) -> int:
    """The product of the sizes of these axes."""
    count = 1
    for axis in range(start, stop):
        count *= tensor.shape[axis]
    return count
