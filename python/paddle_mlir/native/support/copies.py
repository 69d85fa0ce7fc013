"""Kernels that copy. They pack weights, pass values round loops, and take in strided inputs."""

from typing import Annotated

from paddle_mlir.core.limits import MAX_RANK
from paddle_mlir.native.language import Address, Pointer, Struct, exported, native, stack
from paddle_mlir.native.support.libc import memmove, memset


class Copy(Struct):
    """The arguments of `copy_strided`. An item is a row along the last axis."""

    fault: Address
    source: Address
    target: Address
    item_size: int
    rank: int
    axes: Annotated[Pointer[int], 3 * MAX_RANK]
    """For each axis: its size, and the strides of the source and the target, in bytes."""


@exported
def copy_strided(copy: Copy, begin: int, end: int) -> None:
    last = copy.rank - 1
    position: Pointer[int] = stack(8 * MAX_RANK)
    memset(position, 0, 8 * MAX_RANK)
    source, target, rest = copy.source, copy.target, begin
    for axis in range(last - 1, -1, -1):
        steps = copy.axes + 3 * axis
        position[axis], rest = rest % steps[0], rest // steps[0]
        source, target = source + position[axis] * steps[1], target + position[axis] * steps[2]
    for _ in range(begin, end):
        _copy_row(source, target, copy.item_size, copy.axes + 3 * last)
        for axis in range(last - 1, -1, -1):
            steps = copy.axes + 3 * axis
            position[axis] += 1
            source, target = source + steps[1], target + steps[2]
            if position[axis] < steps[0]:
                break
            position[axis] = 0
            source, target = source + -steps[0] * steps[1], target + -steps[0] * steps[2]


@native
def _copy_row(source: Address, target: Address, item_size: int, steps: Pointer[int]) -> None:
    count, source_stride, target_stride = steps[0], steps[1], steps[2]
    if source_stride == item_size == target_stride:
        memmove(target, source, count * item_size)
    elif item_size == 4:
        # With a constant size, this is one load and one store, at any alignment.
        for index in range(count):
            memmove(target + index * target_stride, source + index * source_stride, 4)
    else:
        for index in range(count):
            memmove(target + index * target_stride, source + index * source_stride, item_size)
