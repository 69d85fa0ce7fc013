"""Ops that order the elements along an axis."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT32, INT64, DType, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import checked_shape, normalize_axis
from paddle_mlir.ops.indexing import take_along_axis
from paddle_mlir.ops.manipulation import drop_axes, flat, positions
from paddle_mlir.ops.reduction import argmax
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.selection import starts_run
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


def _first(x: Tensor, axis: int, count: Dim | None, descending: bool) -> tuple[Tensor, Tensor]:
    axis = normalize_axis(axis, x.rank)
    if x.rank == 0:
        require(count in (None, 1), f"cannot take {count} elements from a scalar")
        return x, prims.known(0, INT64)
    order = prims.argsort(x, axis, x.shape[axis] if count is None else count, descending)
    return take_along_axis(x, order, axis=axis), order


@op
def argsort(x: Tensor, *, axis: int, descending: bool) -> tuple[Tensor, Tensor]:
    return _first(x, axis, None, descending)


@op
def topk(x: Tensor, k: Shape, *, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    require(len(k) == 1, "k must be one number")
    if 0 in x.shape:
        # Paddle makes up the elements that an empty axis lacks.
        shape = replace(x.shape, normalize_axis(axis, x.rank), *checked_shape(k))
        return prims.broadcast_to(prims.known(np.nan, x.dtype), shape), prims.zeros(shape, INT64)
    return _first(x, axis, k[0], largest)


@op
def kthvalue(x: Tensor, *, k: int, axis: int, keepdim: bool) -> tuple[Tensor, ...]:
    require(Condition(k, ">=", 1), "k counts from 1")
    both, axis = _first(x, axis, k, descending=False), normalize_axis(axis, x.rank)
    last = [prims.take_range(each, axis, k - 1, 1) for each in both] if x.rank else both
    return tuple(each if keepdim else drop_axes(each, (axis,)) for each in last)


@op
def mode(x: Tensor, *, axis: int, keepdim: bool) -> tuple[Tensor, ...]:
    """The smallest of the most frequent values, and the last place that holds it."""
    axis = normalize_axis(axis, x.rank)
    if x.rank == 0:
        return x, prims.known(0, INT64)
    # An empty axis has the mode 0.
    x = prims.pad(x, axis, 0, dims.maximum(1 - x.shape[axis], 0))
    ordered, order = _first(x, axis, None, descending=False)
    places = positions(x.shape, axis)
    starts = prims.scan("maximum", prims.select(starts_run(ordered, axis), places, 0), axis)
    end = argmax(places - starts, axis, keepdims=True, flatten=False, dtype=INT64)
    index = take_along_axis(order, end, axis=axis)
    both = take_along_axis(x, index, axis=axis), index
    return tuple(each if keepdim else drop_axes(each, (axis,)) for each in both)


def _common_dtype(a: DType, b: DType) -> DType:
    """The one in which C compares two numbers: any float wins over any integer."""
    if is_float(a) != is_float(b):
        return a if is_float(a) else b
    return np.promote_types(a, b)


@op
def searchsorted(
    sorted_sequence: Tensor, values: Tensor, *, out_int32: bool, right: bool
) -> Tensor:
    require(sorted_sequence.rank > 0, "a scalar cannot be searched")
    *lines, length = sorted_sequence.shape
    line_start = prims.known(0, INT64)
    if lines:
        message = f"{values.type} does not suit {sorted_sequence.type}"
        prims.unify(tuple(lines), values.shape[:-1], message)
        line = dims.ravel(dims.indices(values.shape)[:-1], values.shape[:-1])
        line_start = prims.iota(values.shape, line * length)
    sorted_sequence, values = prims.widened(sorted_sequence), prims.widened(values)
    dtype = _common_dtype(sorted_sequence.dtype, values.dtype)
    table, keys = prims.convert(flat(sorted_sequence), dtype), prims.convert(values, dtype)

    def halve(most: Tensor, first: Tensor, count: Tensor) -> list[Tensor]:
        """Each search has `count` candidates left, from `first` on. None has more than `most`."""
        half = prims.apply("shift_right", count, 1)
        middle = prims.gather(table, line_start + prims.minimum(first + half, length - 1), 0)
        is_past = prims.select(keys < middle, False, True) if right else middle < keys
        is_past = prims.minimum(is_past, count > 0)
        first = prims.select(is_past, first + half + 1, first)
        count = prims.select(is_past, count - half - 1, half)
        return [most > 1, prims.apply("shift_right", most, 1), first, count]

    most = prims.known(length, INT64)
    start = [most, prims.zeros(keys.shape, INT64), prims.broadcast_to(most, keys.shape)]
    _, places, _ = prims.while_loop(most > 0, start, halve)
    if is_float(values.dtype):
        # Paddle puts NaN and both infinities at the end.
        places = prims.select(prims.absolute(values) < np.inf, places, length)
    return prims.convert(places, INT32 if out_int32 else INT64)
