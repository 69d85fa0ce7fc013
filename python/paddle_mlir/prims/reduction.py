"""Primitives that combine elements along axes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_mlir.core.dtypes import BOOL, Array, DType, is_float
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.elementwise import FUNCTIONS, Elementwise
from paddle_mlir.prims.movement import Gather, check_indices
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.tracing import Tensor, bind, require, unify

COMBINERS: dict[str, Any] = {
    name: FUNCTIONS[name].on_arrays for name in ("add", "multiply", "maximum", "minimum")
}
REPLACE = "replace"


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
        start = identity(self.combiner, result.dtype)
        combine = COMBINERS[self.combiner].reduce
        return combine(operands[0], self.axes, result.dtype, keepdims=True, initial=start)


@dataclass(frozen=True)
class Scan(Primitive):
    """Each element combines those up to and including its own position."""

    combiner: str
    axis: int

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        check_combiner(self.combiner, x, [self.axis])
        return x

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        return COMBINERS[self.combiner].accumulate(operands[0], self.axis, result.dtype)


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
        out, where = x.copy(), (slice(None),) * self.axis + (ids,)
        if self.combiner == REPLACE:
            out[where] = updates
        else:
            COMBINERS[self.combiner].at(out, where, updates)
        return out


def reduce(combiner: str, x: Tensor, axes: Iterable[int]) -> Tensor:
    needed = tuple(sorted(axis for axis in axes if x.shape[axis] != 1))
    return bind(Reduce(combiner, needed), x) if needed else x


def scan(combiner: str, x: Tensor, axis: int) -> Tensor:
    return bind(Scan(combiner, axis), x)


def scatter(combiner: str, x: Tensor, ids: Tensor, updates: Tensor, axis: int) -> Tensor:
    return bind(Scatter(combiner, axis), x, ids, updates)
