"""Tensor arrays, and the stacks that gradients use."""

from paddle_mlir.core.limits import MAX_LIST_GAP, MAX_RANK
from paddle_mlir.native.functions.tensors import (
    BOOL,
    INT32,
    INT64,
    encode,
    float_at,
    give_vector,
    integer_at,
    is_index,
    is_real,
    size,
    suits,
)
from paddle_mlir.native.language import NULL, Byte, Int32, Pointer, native, stack
from paddle_mlir.native.support import sizes, values
from paddle_mlir.native.support.calls import give
from paddle_mlir.native.support.libc import memmove, memset
from paddle_mlir.native.support.messages import fail, write
from paddle_mlir.native.support.state import LIST, List, Operands, Run, Tensor, Value


@native
def _item(run: Run, items: Value, index: int) -> Value:
    if not 0 <= index < items.length:
        fail(run, f"index {index} is out of range for an array of length {items.length}")
        return NULL
    if not items.items[index]:
        fail(run, f"nothing was written at index {index}")
    return items.items[index]


@native
def new_list(run: Run) -> None:
    give(run, values.new_list(run))


@native
def write_item(run: Run, items: List, x: Tensor, index: Tensor) -> None:
    if not suits(run, is_index(index), "write_item"):
        return
    at = integer_at(index, 0)
    if not 0 <= at <= items.length + MAX_LIST_GAP:
        fail(run, f"cannot write at index {at} of an array of length {items.length}")
    while items.length <= at and not run.has_failed:
        values.append(run, items, NULL)
    if not run.has_failed:
        values.release(items.items[at])
        items.items[at] = values.retain(x)


@native
def read_item(run: Run, items: List, index: Tensor, *, wraps: bool) -> None:
    if suits(run, is_index(index), "read_item"):
        at = integer_at(index, 0)
        give(run, values.retain(_item(run, items, at + items.length if wraps and at < 0 else at)))


@native
def _part(run: Run, items: Value, start: int, end: int) -> Value:
    part = values.new_list(run)
    for index in range(start, end):
        if part:
            values.append(run, part, values.retain(items.items[index]))
    return part


@native
def _clamped(bound: int, length: int) -> int:
    return min(max(bound + length if bound < 0 else bound, 0), length)


@native
def slice_list(run: Run, items: List, start: Tensor, end: Tensor) -> None:
    if suits(run, is_index(start) and is_index(end), "slice_list"):
        first = _clamped(integer_at(start, 0), items.length)
        give(run, _part(run, items, first, _clamped(integer_at(end, 0), items.length)))


@native
def copy_list(run: Run, items: List) -> None:
    give(run, _part(run, items, 0, items.length))


@native
def pop_item(run: Run, items: List, *, index: int) -> None:
    at = index + items.length if index < 0 else index
    item = _item(run, items, at)
    if item:
        items.length -= 1
        memmove(items.items + at, items.items + at + 1, 8 * (items.length - at))
        give(run, item)


@native
def list_length(run: Run, items: List) -> None:
    length: Pointer[int] = give_vector(run, INT64, 1)
    if length:
        length[0] = items.length


@native
def _differs(a: Value, b: Value, free_axis: int) -> bool:
    if a.dtype != b.dtype or a.rank != b.rank:
        return True
    for axis in range(a.rank):  # noqa: SIM110 (native code has no generators)
        if axis != free_axis and a.sizes[axis] != b.sizes[axis]:
            return True
    return False


@native
def _copy_items(whole: Value, items: Value, axis: int, is_joining: bool) -> None:
    """Copy between a tensor and its items, which lie side by side from this axis on."""
    rows, at = values.element_count(whole, 0, axis), whole.data
    for row in range(rows if whole.bytes else 0):
        for index in range(items.length):
            item = items.items[index]
            width = item.bytes // rows
            if is_joining:
                memmove(at, item.data + row * width, width)
            else:
                memmove(item.data + row * width, at, width)
            at += width


@native
def join_items(run: Run, items: List, *, axis: int, stacks: bool) -> None:
    for index in range(max(items.length, 1)):
        if not _item(run, items, index):
            return
    first, total = items.items[0], 0
    rank = first.rank + 1 if stacks else first.rank
    if not suits(run, first.dtype != LIST and 0 <= axis < rank <= MAX_RANK, "join_items"):
        return
    for index in range(items.length):
        item = items.items[index]
        if _differs(item, first, -1 if stacks else axis):
            caller = fail(run, f"cannot join the shapes {first:shape}, {item:shape}")
            write(caller, f" along axis {axis}")
            return
        total = sizes.add(total, 1 if stacks else item.sizes[axis])
    shape: Pointer[int] = stack(8 * MAX_RANK)
    for each in range(rank):
        shape[each] = first.sizes[each - 1 if stacks and each > axis else each]
    shape[axis] = total
    whole = give(run, values.new_tensor(run, first.dtype, rank, shape))
    lengths: Pointer[Int32] = give_vector(run, INT32, items.length)
    if not run.has_failed:
        _copy_items(whole, items, axis, True)
        for index in range(items.length):
            lengths[index] = items.items[index].sizes[axis]


@native
def cut_items(run: Run, items: List, whole: Tensor, *, axis: int, stacks: bool) -> None:
    if not suits(run, 0 <= axis < whole.rank, "cut_items"):
        return
    total = 0
    for index in range(items.length):
        if not stacks and not _item(run, items, index):
            return
        total = sizes.add(total, 1 if stacks else items.items[index].sizes[axis])
    if total != whole.sizes[axis]:
        fail(run, f"cannot cut the shape {whole:shape} into the array's items")
        return
    parts, rank = give(run, values.new_list(run)), whole.rank - 1 if stacks else whole.rank
    shape: Pointer[int] = stack(8 * MAX_RANK)
    for each in range(rank):
        shape[each] = whole.sizes[each + 1 if stacks and each >= axis else each]
    for index in range(items.length):
        if not stacks:
            shape[axis] = items.items[index].sizes[axis]
        if not run.has_failed:
            values.append(run, parts, values.new_tensor(run, whole.dtype, rank, shape))
    if not run.has_failed:
        _copy_items(whole, parts, axis, False)


@native
def _filled_like(run: Run, item: Value, number: float) -> Value:
    element = memset(stack(16), 0, 16)
    if not suits(run, item.dtype != LIST and encode(number, item, element), "filled_items"):
        return NULL
    filled, width = values.new_tensor(run, item.dtype, item.rank, item.sizes), 0
    if filled:
        width = values.item_size(item.dtype)
        for offset in range(0, filled.bytes, width):
            memmove(filled.data + offset, element, width)
    return filled


@native
def filled_items(run: Run, items: List, value: Tensor) -> None:
    if not suits(run, is_real(value) and size(value) == 1, "filled_items"):
        return
    filled = give(run, values.new_list(run))
    for index in range(items.length):
        item = items.items[index]
        if not run.has_failed:
            values.append(
                run, filled, _filled_like(run, item, float_at(value, 0)) if item else NULL
            )


# Each item of a stack is a list of the values that were pushed together.


@native
def push(run: Run, items: List, operands: Operands) -> None:
    values.append(run, items, _part(run, operands, 1, operands.length))


@native
def pop(run: Run, items: List, *, places: Pointer[int]) -> None:
    if not items.length:
        fail(run, "the stack is empty")
        return
    items.length -= 1
    item = items.items[items.length]
    for number in range(1, places[0] + 1):
        place = places[number]
        if suits(run, bool(item and 0 <= place < item.length and item.items[place]), "pop"):
            give(run, values.retain(item.items[place]))
    values.release(item)


@native
def has_items(run: Run, items: List) -> None:
    flag: Pointer[Byte] = give_vector(run, BOOL, 1)
    if flag:
        flag[0] = items.length > 0
