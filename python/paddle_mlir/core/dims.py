"""Symbolic integers, for tensor sizes and for the indices that range over them.

An expression is a polynomial in symbols and in calls such as `a // b`. It is kept in a canonical
form, so `==` proves two sizes equal, and one that is constant is a plain `int`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

# Code generation asks the same few questions about the same indices over and over.
_memoized = lru_cache(maxsize=1 << 13)


class Symbol(NamedTuple):
    """A size, which is never negative; or, given an extent, an index in `range(extent)`."""

    name: str
    extent: Dim | None = None

    @property
    def text(self) -> str:
        return self.name

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset([self])

    @property
    def length(self) -> int:
        return 1


@dataclass(frozen=True)
class Call:
    """One of FUNCTIONS, applied to arguments on which it does not simplify."""

    function: str
    arguments: tuple[Dim, ...]

    @cached_property
    def text(self) -> str:
        if self.function.isalpha():
            return f"{self.function}({', '.join(map(str, self.arguments))})"
        operands = (text if text.isalnum() else f"({text})" for text in map(str, self.arguments))
        return self.function.join(operands)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return symbols(*self.arguments)

    @cached_property
    def length(self) -> int:
        return 1 + length(*self.arguments)

    def __hash__(self) -> int:
        return hash(self.text)


Atom: TypeAlias = Symbol | Call
Monomial: TypeAlias = tuple[Atom, ...]


class Expr:
    """A sum of products of atoms. Build one with `symbol` or `index`, and arithmetic."""

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash = hash(frozenset(terms.items()))

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*(atom.symbols for monomial in self.terms for atom in monomial))

    @cached_property
    def length(self) -> int:
        return sum(atom.length for monomial in self.terms for atom in monomial)

    @cached_property
    def ordered_terms(self) -> list[tuple[Monomial, int]]:
        return sorted(self.terms.items(), key=lambda t: (-len(t[0]), [atom.text for atom in t[0]]))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and self.terms == other.terms)

    def __add__(self, other: Dim) -> Dim:
        return _add(self, other) if other else self

    def __mul__(self, other: Dim) -> Dim:
        return self if other == 1 else _multiply(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: int) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return divide(self, other)[0]

    def __rfloordiv__(self, other: int) -> Dim:
        return divide(other, self)[0]

    def __mod__(self, other: Dim) -> Dim:
        return divide(self, other)[1]

    def __rmod__(self, other: int) -> Dim:
        return divide(other, self)[1]

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        text = ""
        for monomial, factor in terms(self):
            parts = [str(abs(factor))] if abs(factor) != 1 or not monomial else []
            is_alone = len(monomial) == 1 and not parts and (factor > 0 or text)
            for atom in monomial:
                is_infix = isinstance(atom, Call) and not atom.function.isalpha()
                parts.append(f"({atom.text})" if is_infix and not is_alone else atom.text)
            text += ("-" if factor < 0 else "+" if text else "") + "*".join(parts)
        return text

    def __repr__(self) -> str:
        # The braces let a guard's message show the sizes of the run that failed it.
        return "{" + str(self) + "}"

    def __format__(self, spec: str) -> str:
        return repr(self)


Dim: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Dim, ...]
Index: TypeAlias = tuple[Dim, ...]


def symbol(name: str) -> Expr:
    return from_atom(Symbol(name))


def index(name: str, extent: Dim) -> Dim:
    """A variable that ranges over an axis."""
    return 0 if extent == 1 else from_atom(Symbol(name, extent))


@_memoized
def indices(shape: Shape) -> Index:
    """The variables i0, i1, ... that range over a shape."""
    return tuple(index(f"i{axis}", size) for axis, size in enumerate(shape))


@_memoized
def from_atom(atom: Atom) -> Expr:
    return Expr({(atom,): 1})


def terms(dim: Dim) -> list[tuple[Monomial, int]]:
    """The terms, highest degree first and the constant last."""
    if not isinstance(dim, Expr):
        return [((), int(dim))] if dim else []
    return dim.ordered_terms


def constant_term(dim: Dim) -> int:
    return dim.terms.get((), 0) if isinstance(dim, Expr) else dim


def length(*dims: Dim) -> int:
    """How many symbols and calls it takes to write these out."""
    return sum(dim.length for dim in dims if isinstance(dim, Expr))


@_memoized
def _add(a: Expr, b: Dim) -> Dim:
    total = dict(a.terms)
    for monomial, factor in b.terms.items() if isinstance(b, Expr) else terms(b):
        if combined := total.get(monomial, 0) + factor:
            total[monomial] = combined
        else:
            del total[monomial]
    return Expr(total) if any(total) else total.get((), 0)


@_memoized
def _multiply(a: Expr, b: Dim) -> Dim:
    return _sum(
        (tuple(sorted(left + right, key=lambda atom: atom.text)), m * n)
        for left, m in a.terms.items()
        for right, n in terms(b)
    )


def _sum(summands: Iterable[tuple[Monomial, int]]) -> Dim:
    total: dict[Monomial, int] = defaultdict(int)
    for monomial, factor in summands:
        total[monomial] += factor
    kept = {monomial: factor for monomial, factor in total.items() if factor}
    return Expr(kept) if any(kept) else kept.get((), 0)


def product(factors: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for factor in factors:
        result = result * factor
    return result


def symbols(*dims: Dim) -> frozenset[Symbol]:
    return frozenset().union(*(dim.symbols for dim in dims if isinstance(dim, Expr)))


def depends_on(dim: Dim, variable: Dim) -> bool:
    """Whether `dim` mentions a variable made by `index`."""
    if isinstance(dim, Expr) and isinstance(variable, Expr):
        return not dim.symbols.isdisjoint(variable.symbols)
    return False


def is_affine(dim: Dim, variable: Dim) -> bool:
    """Whether `dim` moves by a fixed step when a variable made by `index` moves by one."""
    moving = ([a for a in monomial if a.symbols & symbols(variable)] for monomial, _ in terms(dim))
    return all(len(atoms) < 2 and all(isinstance(a, Symbol) for a in atoms) for atoms in moving)


def varies(value: Dim | Atom) -> bool:
    """Whether it mentions an index, as opposed to sizes only."""
    return not isinstance(value, int) and _has_index(value.symbols)


@_memoized
def _has_index(symbols: frozenset[Symbol]) -> bool:
    return any(each.extent is not None for each in symbols)


@_memoized
def by_index(dim: Dim) -> Mapping[Monomial, Dim]:
    """Group the terms by the atoms that vary, each with a coefficient that does not."""
    groups: dict[Monomial, list[tuple[Monomial, int]]] = defaultdict(list)
    for monomial, factor in terms(dim):
        fixed = tuple(atom for atom in monomial if not varies(atom))
        groups[tuple(filter(varies, monomial))].append((fixed, factor))
    return {varying: _sum(coefficient) for varying, coefficient in groups.items()}


# Functions


@_memoized
def divide(x: Dim, by: Dim) -> tuple[Dim, Dim]:
    """Floor division and its remainder. What dividing by zero gives is for a guard to report."""
    if isinstance(by, int):
        if by == 0:
            return 0, 0
        if isinstance(x, int):
            return divmod(x, by)
        if by < 0:
            quotient, rest = divide(-x, -by)
            return quotient, -rest
    whole, rest = _long_division(x, by)
    if rest == 0 or is_within(rest, by):
        return whole, rest
    if len(terms(by)) > 1:
        whole, rest = 0, x
    if isinstance(by, int):
        # (8*i + j) // 24 is i // 3 when j is under 8.
        for common in sorted({math.gcd(factor, by) for _, factor in terms(rest)} - {1})[::-1]:
            high, low = _long_division(rest, common)
            if is_within(low, common):
                quotient, remainder = divide(high, by // common)
                return whole + quotient, common * remainder + low
        # Nested divisions merge, which keeps the sizes of a deep network short.
        match terms(rest):
            case [((Call("//", (inner, int(first))) as call,), 1), *others] if len(others) < 2:
                merged = (inner + first * (rest - from_atom(call))) // (first * by)
                return whole + merged, from_atom(Call("%", (rest, by)))
    return whole + from_atom(Call("//", (rest, by))), from_atom(Call("%", (rest, by)))


def _long_division(x: Dim, by: Dim) -> tuple[Dim, Dim]:
    """Polynomials q and r with x == q*by + r, where the first term of `by` divides no term of r."""
    leading, divisor = terms(by)[0]
    quotient: Dim = 0
    while True:
        step = _sum(_divisible_terms(x, leading, divisor))
        if step == 0:
            return quotient, x
        quotient, x = quotient + step, x - step * by


def _divisible_terms(x: Dim, leading: Monomial, divisor: int) -> Iterator[tuple[Monomial, int]]:
    for monomial, factor in terms(x):
        left = list(monomial)
        for atom in leading:
            if atom not in left:
                break
            left.remove(atom)
        else:
            if factor % divisor == 0 or not monomial:
                yield tuple(left), factor // divisor


def ceil_divide(x: Dim, by: Dim) -> Dim:
    return (x + by - 1) // by


def minimum(a: Dim, b: Dim) -> Dim:
    return a if is_nonnegative(b - a) else b if is_nonnegative(a - b) else _commuting("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    return b if is_nonnegative(b - a) else a if is_nonnegative(a - b) else _commuting("max", a, b)


def broadcast(*sizes: Dim) -> Dim:
    """The size that these broadcast to, given that each of them is that size or 1."""
    candidates: set[Dim] = set()
    for size in sizes:
        match terms(size):
            case [((Call("broadcast", nested),), 1)]:
                candidates.update(nested)
            case _:
                candidates.add(size)
    candidates.discard(1)
    if static := [size for size in candidates if isinstance(size, int)]:
        return max(static)
    if len(candidates) > 1:
        return _commuting("broadcast", *candidates)
    return next(iter(candidates), 1)


def scaled(size: Dim, numerator: Dim, denominator: Dim) -> Dim:
    """floor(size * numerator / denominator), with the product first rounded to a float."""
    if isinstance(size, int) and isinstance(numerator, int) and isinstance(denominator, int):
        return math.floor(size * (numerator / (denominator or 1)))
    return from_atom(Call("scaled", (size, numerator, denominator)))


def _commuting(function: str, *arguments: Dim) -> Expr:
    return from_atom(Call(function, tuple(sorted(arguments, key=str))))


FUNCTIONS: dict[str, Callable[..., Dim]] = {
    "//": lambda a, b: divide(a, b)[0],
    "%": lambda a, b: divide(a, b)[1],
    "min": minimum,
    "max": maximum,
    "broadcast": broadcast,
    "scaled": scaled,
}


def substitute(
    dim: Dim, values: Mapping[str, Any], functions: Mapping[str, Callable[..., Any]] = FUNCTIONS
) -> Any:
    """Replace symbols by name, all at once. With a value for each, this evaluates `dim`."""
    if isinstance(dim, int):
        return dim
    total: Any = 0
    for monomial, factor in dim.terms.items():
        term: Any = factor
        for atom in monomial:
            if isinstance(atom, Call) and any(each.name in values for each in atom.symbols):
                arguments = (substitute(each, values, functions) for each in atom.arguments)
                term = term * functions[atom.function](*arguments)
            else:
                term = term * (values[atom.text] if atom.text in values else from_atom(atom))
        total = total + term
    return total


def reapply(dim: Dim, functions: Mapping[str, Callable[..., Dim]]) -> Dim:
    """Build it anew from the inside out, with these in place of some of FUNCTIONS."""
    same = {symbol.name: from_atom(symbol) for symbol in symbols(dim)}
    return substitute(dim, same, {**FUNCTIONS, **functions})


@_memoized
def at(dim: Dim, position: Index) -> Dim:
    """Put a position in place of the variables of `indices`."""
    return substitute(dim, {f"i{axis}": value for axis, value in enumerate(position)})


@_memoized
def ravel(position: Index, shape: Shape) -> Dim:
    """The row-major offset of a position. This undoes `unravel` exactly."""
    offset: Dim = 0
    for value, size in zip(position, shape, strict=True):
        offset = offset * size + _without_remainders(value)
    return offset


@_memoized
def strided(position: Index, strides: Shape) -> Dim:
    """The offset of a position. As in `ravel`, remainders cancel where the strides allow."""
    pairs = zip(position, strides, strict=True)
    return sum(_without_remainders(value) * stride for value, stride in pairs)


@_memoized
def _without_remainders(dim: Dim) -> Dim:
    """Write each varying a % b as a - b * (a // b), which then cancels with the next index."""
    total: Dim = 0
    for monomial, factor in terms(dim):
        total += factor * product(map(_without_remainder, monomial))
    return total


def _without_remainder(atom: Atom) -> Dim:
    if isinstance(atom, Call) and atom.function == "%" and varies(atom):
        x, by = atom.arguments
        return _without_remainders(x) - by * (x // by)
    return from_atom(atom)


def long_axes(shape: Shape) -> list[int]:
    """The axes whose size is not 1."""
    return [axis for axis, size in enumerate(shape) if size != 1]


@_memoized
def unravel(offset: Dim, shape: Shape) -> Index:
    """The position at a row-major offset."""
    position: list[Dim] = [0] * len(shape)
    axes = long_axes(shape)
    for axis in reversed(axes[1:]):
        offset, position[axis] = divide(offset, shape[axis])
    for axis in axes[:1]:
        position[axis] = offset
    return tuple(position)


# Ranges


def is_within(x: Dim, size: Dim) -> bool:
    return is_nonnegative(x) and is_nonnegative(size - 1 - x)


@_memoized
def is_nonnegative(dim: Dim) -> bool:
    """Whether `dim >= 0` can be proved, for all sizes and all indices in their ranges."""
    if isinstance(dim, int):
        return dim >= 0
    if interval(dim)[0] >= 0:
        return True
    # An index is tied to its extent, so i < n holds although neither has a numeric bound.
    least: Dim = 0
    for varying, coefficient in by_index(dim).items():
        match varying:
            case ():
                least += coefficient
            case (Symbol(extent=size) | Call("%", (_, size)),) if is_nonnegative(-coefficient):
                assert size is not None
                least += coefficient * (size - 1)
            case (Call("//", (inner, int(by))),) if is_nonnegative(-coefficient):
                if (last := _last_value(inner)) is None:
                    return False
                least += coefficient * (last // by)
            case _ if interval(Expr({varying: 1}))[0] < 0 or not is_nonnegative(coefficient):
                return False
    return interval(least)[0] >= 0


def _last_value(dim: Dim) -> Dim | None:
    """The largest value of a plain index."""
    match terms(dim):
        case [((Symbol(extent=extent),), 1)] if extent is not None:
            return extent - 1
    return None


@_memoized
def interval(dim: Dim) -> tuple[float, float]:
    """Bounds on its value. Each is an exact integer, or an infinity."""
    low: float = 0
    high: float = 0
    for monomial, factor in terms(dim):
        ends: list[float] = [factor]
        for atom in monomial:
            ends = [a * b if a and b else 0 for a in ends for b in _atom_interval(atom)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def _atom_interval(atom: Atom) -> tuple[float, float]:
    if isinstance(atom, Symbol):
        return 0, math.inf if atom.extent is None else max(0, interval(atom.extent)[1] - 1)
    lows, highs = zip(*map(interval, atom.arguments), strict=True)
    match atom.function, atom.arguments:
        case "//", (_, int(by)):
            low, high = (x if math.isinf(x) else x // by for x in (lows[0], highs[0]))
            return low, high
        case "//", _:
            return min(0, lows[0]), max(0, highs[0])
        case "%", _:
            return 0, max(0, highs[1] - 1)
        case "min", _:
            return min(lows), min(highs)
        case "max", _:
            return max(lows), max(highs)
    return 0, math.inf
