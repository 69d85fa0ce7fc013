"""Append rows to a tensor, in time that does not depend on how many it has."""

from paddle_mlir.core.limits import MAX_RANK
from paddle_mlir.native.functions.tensors import suits
from paddle_mlir.native.language import Pointer, native, stack
from paddle_mlir.native.support import sizes, values
from paddle_mlir.native.support.calls import give
from paddle_mlir.native.support.libc import memmove
from paddle_mlir.native.support.state import Run, Tensor


@native
def append_rows(run: Run, x: Tensor, rows: Tensor) -> None:
    """The result is a view of a block with room to spare.

    If `x` ends where its block has been filled to, the rows go after it. No element of any
    tensor changes, so others may still read `x`, or append other rows to it.
    """
    if not suits(run, _have_equal_rows(x, rows), "append_rows"):
        return
    block, size = x.owner, x.bytes + rows.bytes
    if block and _can_extend(x, size):
        values.retain(block)
    else:
        block = values.new_block(run, sizes.add(size, size // 2))
        if not block:
            return
        memmove(block.data, x.data, x.bytes)
    memmove(block.data + x.bytes, rows.data, rows.bytes)
    block.filled = size
    shape: Pointer[int] = memmove(stack(8 * MAX_RANK), x.sizes, 8 * x.rank)
    shape[0] += rows.sizes[0]
    give(run, values.view(run, block, x.dtype, x.rank, shape))
    values.release(block)


@native
def _can_extend(x: Tensor, size: int) -> bool:
    block = x.owner
    is_last = block.filled > 0 and x.data == block.data and x.bytes == block.filled
    return is_last and size <= block.bytes


@native
def _have_equal_rows(x: Tensor, rows: Tensor) -> bool:
    if x.dtype != rows.dtype or x.rank != rows.rank or x.rank == 0:
        return False
    for axis in range(1, x.rank):  # noqa: SIM110
        if x.sizes[axis] != rows.sizes[axis]:
            return False
    return True
