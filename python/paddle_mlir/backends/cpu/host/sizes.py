"""Emit the arithmetic of sizes."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeAlias

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Atom, Dim, Symbol
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.native.support import sizes
from paddle_mlir.native.types import I64
from paddle_mlir.native.writer import FunctionWriter, Operand

Size: TypeAlias = Operand | int

LARGEST = (1 << 63) - 1
_FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "//": sizes.divide,
    "%": sizes.remainder,
    "min": sizes.minimum,
    "max": sizes.maximum,
    "broadcast": sizes.broadcast,
}


class SizeWriter:
    """Each symbol lies on the stack. Equal expressions are computed once within a scope."""

    def __init__(self, out: FunctionWriter) -> None:
        self._out = out
        self._symbols: dict[str, Operand] = {}
        self._values: ChainMap[Hashable, Any] = ChainMap()

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is computed inside is forgotten after. No symbol that it has read may change."""
        self._values = self._values.new_child()
        yield
        self._values = self._values.parents

    def once(self, key: Hashable, emit: Callable[[], Any]) -> Any:
        if key not in self._values:
            self._values[key] = emit()
        return self._values[key]

    def has_value(self, symbol: Symbol) -> bool:
        return symbol.name in self._symbols

    def assign(self, symbol: Symbol, value: Size) -> None:
        if symbol.name not in self._symbols:
            self._symbols[symbol.name] = self._out.stack(8)
        self._out.store(self._out.convert(value, I64), self._symbols[symbol.name])
        self.bind(symbol, value)

    def bind(self, symbol: Symbol, value: Size) -> None:
        """Give a symbol a value in this scope only."""
        self._values[symbol] = value

    def call(self, function: Callable[..., Any], *arguments: Size) -> Operand:
        """Call a function that has no effects."""
        return self.once((function, *arguments), lambda: self._out.call(function, *arguments))

    def fold(self, function: Callable[..., Any], values: Iterable[Size]) -> Size:
        return reduce(lambda a, b: self.call(function, a, b), dict.fromkeys(values))

    def product(self, factors: Iterable[Size]) -> Size:
        return reduce(lambda a, b: self.call(sizes.multiply, a, b), factors)

    def __getitem__(self, dim: Dim) -> Size:
        if isinstance(dim, int):
            return dim if abs(dim) <= LARGEST else sizes.OVERFLOW
        return self.once(dim, lambda: self._polynomial(dim))

    def shape(self, shape: dims.Shape) -> list[Size]:
        return [self[size] for size in shape]

    def bytes(self, type: TensorType) -> Size:
        fixed = dims.product(size for size in type.shape if isinstance(size, int))
        factors = [self[size] for size in type.shape if not isinstance(size, int)]
        return self.product([*factors, self[fixed * type.dtype.itemsize]])

    def _polynomial(self, dim: dims.Expr) -> Size:
        total = self[dims.constant_term(dim)]
        for atoms, factor in dims.terms(dim):
            if atoms:
                term = self.product(map(self._atom, atoms))
                is_all = factor == 1 and total == 0
                total = term if is_all else self.call(sizes.multiply_add, term, self[factor], total)
        return total

    def _atom(self, atom: Atom) -> Size:
        if isinstance(atom, Symbol):
            return self.once(atom, lambda: self._out.load(self._symbols[atom.name], I64))
        if atom.function == "scaled":
            return self.call(sizes.scaled, *self.shape(atom.arguments))
        arguments = atom.arguments
        if atom.function in ("min", "max"):
            # The end of an open slice may be past 64 bits, and then any other size is nearer.
            arguments = tuple(
                max(min(each, LARGEST), -LARGEST) if isinstance(each, int) else each
                for each in arguments
            )
        function = _FUNCTIONS[atom.function]
        return reduce(lambda a, b: self.call(function, a, b), self.shape(arguments))
