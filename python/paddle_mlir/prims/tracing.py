"""Apply primitives to tensors whose elements are not known yet, and record what was applied."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from paddle_mlir.core.dims import Dim, Expr, Shape
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.primitive import Primitive

# Large enough for shape arithmetic, small enough to keep weights out of the IR.
FOLD_LIMIT = 64


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value of the program being traced. Its operators broadcast and never promote."""

    type: TensorType
    handle: Any = None
    """What the trace calls this value. A known tensor has none."""
    known: Array | None = None
    """The elements, if known when compiling. Symbolic sizes make it an array of objects."""

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def rank(self) -> int:
        return self.type.rank

    def __add__(self, other: Operand) -> Tensor:
        return _apply("add", self, other)

    def __sub__(self, other: Operand) -> Tensor:
        return _apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> Tensor:
        return _apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Tensor:
        return _apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> Tensor:
        return _apply("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Tensor:
        return _apply("divide", other, self)

    def __neg__(self) -> Tensor:
        return _apply("negate", self)

    def __lt__(self, other: Operand) -> Tensor:
        return _apply("less", self, other)

    def __gt__(self, other: Operand) -> Tensor:
        return _apply("less", other, self)

    def __le__(self, other: Operand) -> Tensor:
        return _apply("less_equal", self, other)

    def __ge__(self, other: Operand) -> Tensor:
        return _apply("less_equal", other, self)

    __radd__, __rmul__ = __add__, __mul__


Operand: TypeAlias = Tensor | float | Dim


def _apply(function: str, *operands: Operand) -> Tensor:
    from paddle_mlir.prims.elementwise import apply  # It imports this module.

    return apply(function, *operands)


class Trace(Protocol):
    def emit(self, primitive: Primitive, operands: tuple[Tensor, ...], result: TensorType) -> Any:
        """Record one application, and return the handle of its result."""

    def guard(self, guard: Guard) -> None:
        """Record a condition to check at run time."""


_trace: ContextVar[Trace] = ContextVar("trace")


@contextmanager
def tracing(trace: Trace) -> Iterator[None]:
    token = _trace.set(trace)
    try:
        yield
    finally:
        _trace.reset(token)


def bind(primitive: Primitive, *operands: Tensor) -> Tensor:
    """Apply a primitive: at once if the operands are known and the result is small."""
    result = primitive.infer(*(operand.type for operand in operands))
    arrays = [operand.known for operand in operands if operand.known is not None]
    is_known = len(arrays) == len(operands) and not primitive.sizes
    is_small = is_known and math.prod(result.static_shape) <= FOLD_LIMIT
    if is_small and primitive.can_fold(any(array.dtype == object for array in arrays)):
        with np.errstate(all="ignore"):
            return known(primitive.evaluate(result, *arrays), result.dtype)
    return Tensor(result, _trace.get().emit(primitive, operands, result))


def known(elements: Any, dtype: DType) -> Tensor:
    """A tensor of numbers, or of symbolic sizes if `dtype` is an integer type."""
    array = np.asarray(elements)
    if array.dtype != object or not any(isinstance(item, Expr) for item in array.flat):
        with np.errstate(all="ignore"):
            array = array.astype(dtype)
    return Tensor(TensorType(array.shape, dtype), known=array)


def require(condition: Condition | bool, message: str) -> None:
    """Raise an Error with this message: now if the condition is false, else in runs where it is."""
    verdict = condition.decide() if isinstance(condition, Condition) else condition
    if verdict is None:
        assert isinstance(condition, Condition)
        _trace.get().guard(Guard(condition, message))
    elif not verdict:
        raise Error(message)


def unify(a: Shape, b: Shape, message: str) -> Shape:
    """Require two shapes to be equal, and return that shape with as many static sizes as known."""
    require(len(a) == len(b), message)
    for left, right in zip(a, b, strict=True):
        require(Condition(left, "==", right), message)
    return tuple(y if isinstance(y, int) else x for x, y in zip(a, b, strict=True))
