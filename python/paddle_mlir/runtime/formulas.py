"""Compute many integers from a few, fast: each new input size needs thousands."""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, NewType

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Atom, Dim

Cell = NewType("Cell", int)
"""A position in the list that `evaluate` returns."""

# These do for numbers what dims.FUNCTIONS do, in less time.
_EXTREMES: dict[str, Callable[..., int]] = {"min": min, "max": max}
_DIVISIONS = {"//": operator.floordiv, "%": operator.mod}


class Formulas:
    """A program with no branches, in which equal parts are computed once."""

    def __init__(self) -> None:
        self._start: list[int] = []
        self._inputs: dict[str, Cell] = {}
        self._steps: list[tuple[Cell, Callable[..., int], Callable[[list[int]], Any]]] = []
        self._known: dict[object, Cell] = {}

    def input(self, name: str) -> Cell:
        if name not in self._inputs:
            self._inputs[name] = self._new(0)
        return self._inputs[name]

    def of(self, dim: Dim) -> Cell:
        if dim not in self._known:
            if isinstance(dim, dims.Expr):
                terms = (
                    self.fold(operator.mul, [*map(self._atom, atoms), *[self.of(n)] * (n != 1)], 1)
                    for atoms, n in dims.terms(dim)
                )
                self._known[dim] = self.fold(operator.add, terms, 0)
            else:
                self._known[dim] = self._new(int(dim))
        return self._known[dim]

    def apply(self, function: Callable[..., int], a: Cell, b: Cell, *others: Cell) -> Cell:
        if (key := (function, a, b, *others)) not in self._known:
            self._known[key] = cell = self._new(0)
            self._steps.append((cell, function, operator.itemgetter(a, b, *others)))
        return self._known[key]

    def fold(self, function: Callable[..., int], cells: Iterable[Cell], empty: int) -> Cell:
        return reduce(lambda a, b: self.apply(function, a, b), list(cells) or [self.of(empty)])

    def evaluate(self, inputs: Mapping[str, int]) -> list[int]:
        values = self._start.copy()
        for name, cell in self._inputs.items():
            values[cell] = inputs[name]
        for cell, function, arguments in self._steps:
            values[cell] = function(*arguments(values))
        return values

    def _atom(self, atom: Atom) -> Cell:
        if isinstance(atom, dims.Symbol):
            return self.input(atom.name)
        name, last = atom.function, atom.arguments[-1]
        function: Callable[..., Any] = _EXTREMES.get(name, dims.FUNCTIONS[name])
        if name in _DIVISIONS and isinstance(last, int) and last:
            function = _DIVISIONS[name]
        return self.apply(function, *map(self.of, atom.arguments))

    def _new(self, value: int) -> Cell:
        self._start.append(value)
        return Cell(len(self._start) - 1)
