"""Primitives that combine elements along axes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, FLOAT32, Array, DType, is_float
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.elementwise import FUNCTIONS, Elementwise
from paddle_mlir.prims.movement import Gather, check_indices
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.tracing import Tensor, bind, require, unify

COMBINERS: dict[str, Any] = {
    name: FUNCTIONS[name].on_arrays for name in ("add", "multiply", "maximum", "minimum")
}
REPLACE = "replace"
LOG_SUM = "log_sum"
# A plain float32 sum of so many terms is within 1e-5 of the sum of their magnitudes.
_SHORT_SUM = 160


def is_long_sum(combiner: str, dtype: DType, terms: Dim) -> bool:
    """Whether adding the terms one after the other might lose too much."""
    is_short = isinstance(terms, int) and terms <= _SHORT_SUM
    return combiner == "add" and dtype == FLOAT32 and not is_short


def accumulator(combiner: str, dtype: DType, terms: Dim) -> DType:
    """The dtype in which so many terms can be combined one after the other."""
    return np.dtype(np.float64) if is_long_sum(combiner, dtype, terms) else dtype


def identity(combiner: str, dtype: DType) -> float:
    """The element that leaves any other unchanged when combined with it."""
    if combiner in ("add", "multiply"):
        return int(combiner == "multiply")
    if dtype == BOOL:
        return combiner == "minimum"
    if is_float(dtype):
        return np.inf if combiner == "minimum" else -np.inf
    return np.iinfo(dtype).max if combiner == "minimum" else np.iinfo(dtype).min


def check_combiner(combiner: str, x: TensorType, axes: Iterable[int]) -> None:
    require(combiner in COMBINERS, f"the combiner must be one of {', '.join(COMBINERS)}")
    require(all(0 <= axis < x.rank for axis in axes), f"an axis is out of range for {x}")
    Elementwise(combiner).infer(x, x)


@dataclass(frozen=True)
class Reduce(Primitive):
    """The reduced axes stay, with a size of 1."""

    combiner: str
    axes: tuple[int, ...]

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        check_combiner(self.combiner, x, self.axes)
        require(0 < len(self.axes) == len(set(self.axes)), "the axes must be distinct")
        shape = tuple(1 if axis in self.axes else size for axis, size in enumerate(x.shape))
        return TensorType(shape, x.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        (x,), start = operands, identity(self.combiner, result.dtype)
        dtype = accumulator(self.combiner, result.dtype, math.prod(x.shape[n] for n in self.axes))
        total = COMBINERS[self.combiner].reduce(x, self.axes, dtype, keepdims=True, initial=start)
        return total.astype(result.dtype, copy=False)


@dataclass(frozen=True)
class Scan(Primitive):
    """Each element combines those up to and including its own position.

    For floats, the combiner may also be "log_sum", which is log(exp(a) + exp(b)).
    """

    combiner: str
    axis: int

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        if self.combiner == LOG_SUM:
            require(is_float(x.dtype), f"{LOG_SUM} does not take {x.dtype}")
        check_combiner("add" if self.combiner == LOG_SUM else self.combiner, x, [self.axis])
        return x

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        (x,) = operands
        if self.combiner == LOG_SUM:
            return np.logaddexp.accumulate(x, self.axis)
        dtype = accumulator(self.combiner, result.dtype, x.shape[self.axis])
        totals = COMBINERS[self.combiner].accumulate(x, self.axis, dtype)
        return totals.astype(result.dtype, copy=False)


@dataclass(frozen=True)
class Scatter(Primitive):
    """Combine each update into the place of `x` that a gather of the same indices would read.

    The combiner may also be "replace". Then the last update of a place stays.
    """

    combiner: str
    axis: int

    def infer(self, *operands: TensorType) -> TensorType:
        x, ids, updates = operands
        if self.combiner != REPLACE:
            check_combiner(self.combiner, x, [self.axis])
        read = Gather(self.axis).infer(x, ids)
        message = f"the updates must be {read}, not {updates}"
        require(updates.dtype == x.dtype, message)
        unify(read.shape, updates.shape, message)
        return x

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        x, ids, updates = operands
        check_indices(ids, x.shape[self.axis])
        out = x.astype(accumulator(self.combiner, x.dtype, ids.size))
        where = (slice(None),) * self.axis + (ids,)
        if self.combiner == REPLACE:
            out[where] = updates
        else:
            COMBINERS[self.combiner].at(out, where, updates)
        return out.astype(x.dtype, copy=False)


def reduce(combiner: str, x: Tensor, axes: Iterable[int]) -> Tensor:
    needed = tuple(sorted(axis for axis in axes if x.shape[axis] != 1))
    return bind(Reduce(combiner, needed), x) if needed else x


def scan(combiner: str, x: Tensor, axis: int) -> Tensor:
    return bind(Scan(combiner, axis), x)


def scatter(combiner: str, x: Tensor, ids: Tensor, updates: Tensor, axis: int) -> Tensor:
    return bind(Scatter(combiner, axis), x, ids, updates)
