"""Apply primitives to tensors whose elements are not known yet, and record what was applied."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from paddle_mlir.core import dims, guesses
from paddle_mlir.core.dims import Dim, Expr, Shape
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.limits import check_shape
from paddle_mlir.core.size_facts import SizeFacts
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
    partly_known: Array | None = None
    """The same with None for some elements, as in a shape that has one size from data."""
    parts: tuple[Tensor, Tensor] | None = None
    """The real and the imaginary part of a complex tensor that has no handle."""

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def rank(self) -> int:
        return self.type.rank

    @property
    def elements(self) -> Array:
        """As objects, with None for what only a run can tell. Its shape must be static."""
        given = self.partly_known if self.known is None else self.known
        return np.full(self.type.static_shape, None) if given is None else given.astype(object)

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


Types: TypeAlias = Sequence[TensorType | None]
"""None is the type of a list that lives at run time, such as a tensor array."""


class Trace:
    """Records what is applied, and gives a handle for each result. This one keeps nothing.

    The `sizes` of a step are the symbols that get their values from it.
    """

    def __init__(self, taken: Collection[Dim] = ()) -> None:
        symbols = (dims.symbol(f"s{number}") for number in itertools.count())
        self.new_sizes = (symbol for symbol in symbols if symbol not in taken)
        self.unbound: set[Dim] = set()
        """New sizes that wait for the call that gives their values."""
        self.depth = 0
        self.local: set[dims.Symbol] = set()
        """The sizes that change between the iterations of a loop, or that only a branch has."""
        self.facts = SizeFacts()
        """What the guards so far establish, in this region and those around it."""
        self._defined: dict[Dim, Expr] = {}
        self.answers: Mapping[str, bool] | None = None
        """What `guess_is_one` need not guess. None, unless the code can have other versions."""

    def emit(self, primitive: Primitive, operands: tuple[Tensor, ...], result: TensorType) -> Any:
        pass

    def guard(self, guard: Guard) -> None:
        """A condition to check at run time."""

    def read_sizes(self, x: Tensor, message: str) -> Shape:
        return tuple(self.new_size() for _ in range(x.type.static_shape[0]))

    def define_size(self, value: Dim) -> Expr:
        """A symbol for `max(value, 0)`. Equal values get the same one."""
        if value not in self._defined:
            size = self._defined[value] = self.new_size()
            self.facts.learn(Condition(size, ">=", int(max(self.facts.least(value), 0))))
            self.emit_definition(size, value)
        return self._defined[value]

    def emit_definition(self, size: Expr, value: Dim) -> None:
        pass

    def call(
        self,
        callee: str,
        operands: Sequence[Any],
        options: Mapping[str, Any],
        types: Types,
        sizes: Shape,
    ) -> Sequence[Any]:
        return [None] * len(types)

    def region(self, types: Types) -> tuple[Any, Sequence[Any]]:
        """An empty region, and the handles of its arguments."""
        return None, [None] * len(types)

    @contextmanager
    def inside(self, region: Any) -> Iterator[None]:
        outer = self.facts, self._defined
        self.facts, self._defined = self.facts.copy(), dict(self._defined)
        self.depth += 1
        try:
            yield
        finally:
            self.facts, self._defined = outer
            self.depth -= 1

    def discard(self, region: Any) -> None:
        pass

    def branch(
        self,
        condition: Tensor,
        arms: Sequence[tuple[Any, Sequence[Any]]],
        types: Types,
        sizes: Shape,
    ) -> Sequence[Any]:
        """Each arm is a region and what it yields."""
        return [None] * len(types)

    def loop(
        self, start: Sequence[Any], body: tuple[Any, Sequence[Any]], types: Types, sizes: Shape
    ) -> Sequence[Any]:
        """The condition comes first in `start`, and in what the body yields."""
        return [None] * len(types)

    def new_size(self, is_local: bool = False) -> Expr:
        size = next(self.new_sizes)
        if is_local or self.depth:
            self.local |= size.symbols
        return size


_trace: ContextVar[Trace] = ContextVar("trace")


def current_trace() -> Trace:
    return _trace.get()


@contextmanager
def tracing(trace: Trace) -> Iterator[None]:
    token = _trace.set(trace)
    try:
        yield
    finally:
        _trace.reset(token)


Pullback: TypeAlias = Callable[[Tensor], Tensor]
"""From the gradient of a result to that of an operand."""

Tape: TypeAlias = list[tuple[Primitive | Pullback, tuple[Tensor, ...], Tensor]]

_tape: ContextVar[Tape | None] = ContextVar("tape", default=None)


@contextmanager
def recording() -> Iterator[Tape]:
    """List each primitive that is applied, with its operands and its result."""
    tape: Tape = []
    token = _tape.set(tape)
    try:
        yield tape
    finally:
        _tape.reset(token)


def record(step: Primitive | Pullback, operands: Sequence[Tensor], result: Tensor) -> None:
    """Tell differentiation where a tensor came from. A pullback is for a single operand."""
    if (tape := _tape.get()) is not None:
        tape.append((step, tuple(operands), result))


def bind(primitive: Primitive, *operands: Tensor) -> Tensor:
    """Apply a primitive: at once if the operands are known and the result is small."""
    if _is_complex(primitive, operands):
        from paddle_mlir.prims.complex_rules import bind_complex  # It imports this module.

        # The primitive is differentiated as a whole, not through the steps on the parts.
        with recording():
            result = bind_complex(primitive, operands)
    else:
        result = _applied(primitive, operands)
    record(primitive, operands, result)
    return result


def _is_complex(primitive: Primitive, operands: tuple[Tensor, ...]) -> bool:
    for each in operands:
        if each.type.dtype.kind == "c":
            return True
    dtype = getattr(primitive, "dtype", None)
    return dtype is not None and dtype.kind == "c"


def _applied(primitive: Primitive, operands: tuple[Tensor, ...]) -> Tensor:
    result = primitive.infer(*(operand.type for operand in operands))
    check_shape(result.shape)
    arrays = [operand.known for operand in operands if operand.known is not None]
    is_known = len(arrays) == len(operands) and not primitive.sizes
    is_small = is_known and math.prod(result.static_shape) <= FOLD_LIMIT
    if is_small and primitive.can_fold(any(array.dtype == object for array in arrays)):
        with np.errstate(all="ignore"):
            return known(primitive.evaluate(result, *arrays), result.dtype)
    handle = _trace.get().emit(primitive, operands, result)
    return Tensor(result, handle, partly_known=_partly_known(primitive, operands, result))


def _partly_known(
    primitive: Primitive, operands: tuple[Tensor, ...], result: TensorType
) -> Array | None:
    def is_short(type: TensorType) -> bool:
        is_integer = type.dtype.kind == "i" and type.dtype.itemsize >= 4
        return is_integer and type.is_static and math.prod(type.static_shape) <= FOLD_LIMIT

    is_any_known = any(x.known is not None or x.partly_known is not None for x in operands)
    if not (is_any_known and primitive.keeps_elements and not primitive.sizes):
        return None
    if not all(map(is_short, [result, *(each.type for each in operands)])):
        return None
    return primitive.evaluate(result, *(each.elements for each in operands))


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
        trace = _trace.get()
        trace.guard(Guard(condition, message))
        trace.facts.learn(condition)
    elif not verdict:
        raise Error(message)


def guess_is_one(size: Dim, likely: bool, cause: str) -> bool:
    """For a size that decides a rank. See `core/guesses.py`."""
    is_one = Condition(size, "==", 1)
    if (verdict := is_one.decide()) is not None:
        return verdict
    guess = (_trace.get().answers or {}).get(str(size), likely)
    is_other = Condition(dims.maximum(size - 1, 1 - size), ">=", 1)
    require(is_one if guess else is_other, guesses.message_for(cause, str(size), not guess))
    return guess


def unify(a: Shape, b: Shape, message: str) -> Shape:
    """Require two shapes to be equal, and return that shape with as many static sizes as known."""
    require(len(a) == len(b), message)
    for left, right in zip(a, b, strict=True):
        require(Condition(left, "==", right), message)
    return tuple(y if isinstance(y, int) else x for x, y in zip(a, b, strict=True))
