"""Find the distinct slices of a tensor."""

from paddle_mlir.native import abi
from paddle_mlir.native.functions.ranking import LAST_KEY, key_of, sort
from paddle_mlir.native.functions.tensors import (
    INT64,
    float_at,
    give_vector,
    integer_at,
    is_integer,
    is_real,
    kind,
    scratch,
    size,
    suits,
)
from paddle_mlir.native.language import Pointer, native
from paddle_mlir.native.support.state import Run, Tensor
from paddle_mlir.native.support.values import element_count

_SIGN_BIT = -(1 << 63)


@native
def _key_at(x: Tensor, index: int) -> int:
    if is_real(x):
        return key_of(float_at(x, index))
    return integer_at(x, index) ^ _SIGN_BIT if kind(x) == abi.UINT else integer_at(x, index)


@native
def _are_equal(a: Pointer[int], b: Pointer[int], width: int, are_floats: bool) -> bool:
    for column in range(width):
        if a[column] != b[column] or (are_floats and a[column] == LAST_KEY):
            return False
    return True


@native
def find_unique(run: Run, x: Tensor, *, axis: int) -> None:
    """Where each value first occurs, which value each slice is, and how often each occurs."""
    if not suits(run, (is_real(x) or is_integer(x)) and 0 <= axis < x.rank, "find_unique"):
        return
    length, inner = x.sizes[axis], element_count(x, axis + 1, x.rank)
    width = element_count(x, 0, axis) * inner
    keys: Pointer[int] = scratch(run, size(x), 8)
    order: Pointer[int] = scratch(run, length, 8)
    groups: Pointer[int] = scratch(run, length, 8)
    if run.has_failed:
        return
    for row in range(length):
        order[row] = row
        for column in range(width):
            index = (column // inner * length + row) * inner + column % inner
            keys[row * width + column] = _key_at(x, index)
    sort(order, length, keys, width, groups)
    count = 0
    for place in range(length):
        here, before = keys + order[place] * width, keys + order[max(place - 1, 0)] * width
        if place == 0 or not _are_equal(here, before, width, is_real(x)):
            count += 1
        groups[place] = count - 1
    firsts: Pointer[int] = give_vector(run, INT64, count)
    inverse: Pointer[int] = give_vector(run, INT64, length)
    counts: Pointer[int] = give_vector(run, INT64, count)
    for place in range(0 if run.has_failed else length):
        group = groups[place]
        if place == 0 or group != groups[place - 1]:
            firsts[group], counts[group] = order[place], 0
        inverse[order[place]] = group
        counts[group] += 1
