"""What is known, when compiling, of a value that may come from any of several places."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.host import Store, Value
from paddle_mlir.prims.tracing import Tensor, current_trace

VARYING = dims.symbol("varying")
"""In an abstract value, a size that differs between the places."""


class PathsDifferError(UnsupportedError):
    """No type fits a value on all the paths that lead to it."""


_births = itertools.count()
_revised: ContextVar[list["Contents"] | None] = ContextVar("revised", default=None)


@dataclass(eq=False)
class Contents:
    """Abstract values that fit all that is written to a store, one for each value of an item."""

    _items: list["AbstractValue"] | None = None
    _was_read: bool = False
    _merged_into: "Contents | None" = None
    birth: int = field(default_factory=_births.__next__)

    @property
    def _root(self) -> "Contents":
        return self._merged_into._root if self._merged_into else self

    def read(self) -> list["AbstractValue"] | None:
        """None if nothing has been written."""
        self._root._was_read = True
        return self._root._items

    def write(self, abstracts: list["AbstractValue"]) -> None:
        root = self._root
        if root._items is not None:
            if len(abstracts) != len(root._items):
                raise UnsupportedError("all items of a stack must hold as many values")
            abstracts = list(map(join, root._items, abstracts))
        if abstracts != root._items:
            root._items = abstracts
            if root._was_read and (revised := _revised.get()) is not None:
                revised.append(root)

    def merge(self, other: "Contents") -> "Contents":
        older, newer = sorted([self._root, other._root], key=lambda each: each.birth)
        if older is not newer:
            older._was_read |= newer._was_read
            newer._merged_into = older
            if newer._items is not None:
                older.write(newer._items)
        return older


AbstractValue: TypeAlias = TensorType | Contents | Tensor
"""A type whose sizes may be VARYING, the contents of a store, or a known tensor."""


@contextmanager
def watching_stores() -> Iterator[list[Contents]]:
    """Afterwards, the list has the older stores for which a write outdated an earlier read."""
    outer, start, revised = _revised.get(), next(_births), list[Contents]()
    token = _revised.set(revised)
    try:
        yield revised
    finally:
        _revised.reset(token)
    revised[:] = [each for each in revised if each.birth < start]
    if outer is not None:
        outer += revised


def abstract(value: Value) -> AbstractValue:
    return value.contents if isinstance(value, Store) else value.type


def lasting_abstract(value: Value) -> AbstractValue:
    """One that still holds after the loop or the branch that the value is in."""

    def lasts(size: Dim) -> bool:
        return current_trace().local.isdisjoint(dims.symbols(size))

    if isinstance(value, Store):
        return value.contents
    if value.known is not None and all(map(lasts, value.known.flat)):
        return value
    return TensorType(tuple(n if lasts(n) else VARYING for n in value.shape), value.dtype)


def is_same(a: Value, b: Value) -> bool:
    if isinstance(a, Store) or isinstance(b, Store) or a.known is None or b.known is None:
        return a is b or (a.handle is not None and b.handle is not None and a.handle == b.handle)
    if a.known.dtype == object or b.known.dtype == object:
        return a.type == b.type and np.array_equal(a.known, b.known)
    return (a.type, a.known.tobytes()) == (b.type, b.known.tobytes())


def join(a: AbstractValue, b: AbstractValue) -> AbstractValue:
    """The most exact abstract value that fits both."""
    if isinstance(a, Contents) and isinstance(b, Contents):
        return a.merge(b)
    if isinstance(a, Contents) or isinstance(b, Contents):
        raise UnsupportedError("a value is a tensor on one path, and a list on another")
    if isinstance(a, Tensor) and isinstance(b, Tensor) and is_same(a, b):
        return a
    a, b = (each.type if isinstance(each, Tensor) else each for each in (a, b))
    if (a.rank, a.dtype) != (b.rank, b.dtype):
        raise PathsDifferError(
            f"a value is {a} on one path and {b} on another; only its sizes may differ"
        )
    sizes = zip(a.shape, b.shape, strict=True)
    return TensorType(tuple(x if x == y else VARYING for x, y in sizes), a.dtype)


def typed(known: AbstractValue, new_size: Iterator[Dim]) -> TensorType | None:
    """The type of a value with this abstract value."""
    if isinstance(known, Contents):
        return None
    shape = tuple(next(new_size) if size == VARYING else size for size in known.shape)
    return TensorType(shape, known.dtype)
