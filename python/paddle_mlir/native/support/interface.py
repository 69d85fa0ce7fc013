"""Check the inputs of a run, and hand out its outputs."""

from paddle_mlir.core import dtypes
from paddle_mlir.core.limits import MAX_RANK
from paddle_mlir.native import abi
from paddle_mlir.native.abi import DLManagedTensor, DLTensor
from paddle_mlir.native.language import (
    NULL,
    Address,
    Int32,
    Pointer,
    exported,
    native,
    size_of,
    stack,
)
from paddle_mlir.native.support import values
from paddle_mlir.native.support.copies import Copy, copy_strided
from paddle_mlir.native.support.libc import memmove
from paddle_mlir.native.support.messages import fail
from paddle_mlir.native.support.state import Run, Value

_INT32, _INT64 = abi.dtype_code(dtypes.INT32), abi.dtype_code(dtypes.INT64)


@exported
def input_size(inputs: Address, number: int, axis: int) -> int:
    """An input that has no such axis is refused by `take_input`."""
    given: DLTensor = inputs + number * size_of(DLTensor)
    return given.shape[axis] if axis < given.rank and given.shape else 0


@exported
def take_input(
    run: Run,
    inputs: Address,
    number: int,
    dtype: int,
    rank: int,
    shape: Pointer[int],
    name: str,
    declared: str,
) -> None:
    given: DLTensor = inputs + number * size_of(DLTensor)
    if run.has_failed:
        return
    if given.device_type != abi.CPU_DEVICE:
        fail(run, f"input {name} has the device type {given.device_type}, and not 1, the CPU's")
    elif given.dtype != dtype and not (given.dtype == _INT32 and dtype == _INT64):
        fail(
            run,
            f"input {name} has the dtype {given.dtype:dtype}, but the model takes {dtype:dtype}",
        )
    elif not 0 <= given.rank <= 2 * MAX_RANK or (given.rank and not given.shape):
        fail(
            run,
            f"input {name} has the rank {given.rank} or no shape, but the model takes {declared}",
        )
    elif not _has_shape(given, rank, shape):
        fail(run, f"input {name} has the shape {given:shape}, but the model takes {declared}")
    elif values.byte_count(dtype, rank, shape) < 0:
        fail(run, f"input {name} has the shape {given:shape}, which no memory can hold")
    elif not given.data and values.byte_count(dtype, rank, shape):
        fail(run, f"input {name} has no data")
    else:
        value = _row_major(run, given)
        run.slots[number] = _widened(run, value) if value and given.dtype != dtype else value
        if run.slots[number]:
            run.slots[number].name = name


@native
def _has_shape(given: DLTensor, rank: int, shape: Pointer[int]) -> bool:
    if given.rank != rank:
        return False
    for axis in range(rank):  # noqa: SIM110 (native code has no generators)
        if given.shape[axis] != shape[axis] or shape[axis] < 0:
            return False
    return True


@native
def _row_major(run: Run, given: DLTensor) -> Value:
    """The input itself if kernels can read it as it lies, and else a copy."""
    data, item_size = given.data + given.byte_offset, values.item_size(given.dtype)
    copy: Copy = stack(size_of(Copy))
    copy.source, copy.item_size, copy.rank = data, item_size, max(given.rank, 1)
    copy.axes[0], copy.axes[1], copy.axes[2] = 1, item_size, item_size
    # A complex number is aligned as its parts are.
    alignment = item_size // 2 if given.dtype & 0xFF == abi.COMPLEX else item_size
    is_usable, dense_stride = int(data) % alignment == 0, item_size
    for axis in range(given.rank - 1, -1, -1):
        size, steps = given.shape[axis], copy.axes + 3 * axis
        stride = given.strides[axis] * item_size if given.strides else dense_stride
        steps[0], steps[1], steps[2] = size, stride, dense_stride
        is_usable = is_usable and (stride == dense_stride or size == 1)
        dense_stride *= size
    if is_usable or not dense_stride:
        return values.borrowed(run, data, given.dtype, given.rank, given.shape)
    value = values.new_tensor(run, given.dtype, given.rank, given.shape)
    if value:
        copy.target = value.data
        copy_strided(copy, 0, values.element_count(given, 0, given.rank - 1))
    return value


@native
def _widened(run: Run, narrow: Value) -> Value:
    """Paddle's kernels take int32 ids where a program declares int64."""
    wide = values.new_tensor(run, _INT64, narrow.rank, narrow.sizes)
    if wide:
        source: Pointer[Int32] = narrow.data
        target: Pointer[int] = wide.data
        for index in range(values.element_count(narrow, 0, narrow.rank)):
            target[index] = source[index]
    values.release(narrow)
    return wide


@native
def _hand_out(run: Run, slot: int, size: int) -> Value:
    """The caller owns each output, so none shares memory with anything else."""
    value = run.slots[slot]
    if value and value.owner:
        value = value.owner
    if value and value.is_spare:
        value.is_spare = False
        return values.retain(value)
    copy = values.new_block(run, size)
    if copy and size:
        memmove(copy.data, values.data(run, slot), size)
    return copy


@exported
def give_output(
    run: Run, slot: int, dtype: int, rank: int, shape: Pointer[int], squeezed: int
) -> DLManagedTensor:
    """`squeezed` has a bit for each axis that the output loses if its size is 1."""
    if run.has_failed:
        return NULL
    output = _hand_out(run, slot, values.byte_count(dtype, rank, shape))
    return with_squeezed_type(output, dtype, rank, shape, squeezed)


@native
def with_squeezed_type(
    output: Value, dtype: int, rank: int, shape: Pointer[int], squeezed: int
) -> Value:
    kept = 0
    for axis in range(rank):
        if shape[axis] != 1 or not squeezed >> axis & 1:
            shape[kept] = shape[axis]
            kept += 1
    return values.with_type(output, dtype, kept, shape)


@exported
def give_journal(run: Run, slot: int, dtype: int) -> DLManagedTensor:
    """A flat tensor, even if the run has failed, so that the caller can undo what it wrote."""
    if not run.slots[slot]:
        return NULL
    size = run.slots[slot].bytes
    count: Pointer[int] = stack(8)
    count[0] = size // values.item_size(dtype)
    return values.with_type(_hand_out(run, slot, size), dtype, 1, count)
