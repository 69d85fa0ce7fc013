"""Emit the checks on sizes: guards, and the bounds of indices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paddle_mlir.backends.cpu.host.sizes import LARGEST, Size
from paddle_mlir.backends.cpu.host.writer import HostWriter
from paddle_mlir.core import dims
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.dims import Dim, Symbol
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Guard
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.native.language import INTEGER
from paddle_mlir.native.support import sizes, steps
from paddle_mlir.native.types import BOOL, I64
from paddle_mlir.native.writer import Operand, Placeholder, encoded
from paddle_mlir.plan.bounds import MAX_POSITIONS, Bounds
from paddle_mlir.plan.steps import Check

Parts = list[bytes | Placeholder]


@dataclass(frozen=True)
class Verdict:
    holds: Operand | bool
    failure: Parts


class CheckWriter:
    def __init__(self, host: HostWriter) -> None:
        self.host, self.out, self.sizes = host, host.out, host.sizes
        self.memo_words = 0

    def evaluate(self, check: Check, where: str) -> Iterator[Verdict]:
        place = self.host.place(where) + b": "
        if isinstance(check, Guard):
            condition = check.condition
            test = sizes.are_equal if condition.relation == "==" else sizes.is_at_least
            holds = self.sizes.call(test, self.sizes[condition.left], self.sizes[condition.right])
            yield Verdict(holds, [place, *self._filled_in(check.message)])
            return
        assert isinstance(check, Bounds)
        if any(each.extent is None for each in dims.symbols(check.index, check.size, *check.shape)):
            yield from self._bounds(check, place)
            return
        try:
            check.check(Sizes({}))
        except Error as error:
            yield Verdict(False, [place, encoded(str(error))])

    def require(self, verdict: Verdict) -> None:
        self.host.call(steps.require, verdict.holds, self.host.text(verdict.failure))

    def _filled_in(self, message: str) -> Iterator[bytes | Placeholder]:
        """A guard's message has sizes in braces."""
        for position, part in enumerate(re.split(r"\{([^{}]+)\}", message)):
            size = self._size_in(part) if position % 2 else None
            yield encoded(part) if size is None else Placeholder(INTEGER, self.sizes[size])

    def _size_in(self, text: str) -> Dim | None:
        try:
            size = parse_dim(text)
        except Error:
            return None
        return size if all(map(self.sizes.has_value, dims.symbols(size))) else None

    def _bounds(self, bounds: Bounds, place: bytes) -> Iterator[Verdict]:
        host, call, size = self.host, self.sizes.call, self.sizes[bounds.size]
        smallest = self.sizes.fold(sizes.minimum, [1, *self.sizes.shape(bounds.shape)])
        is_empty = call(sizes.are_equal, smallest, 0)
        if (corners := bounds.corners()) is not None:
            values = self.sizes.shape(tuple(corners))
            low, high = (
                self.sizes.fold(sizes.minimum, values),
                self.sizes.fold(sizes.maximum, values),
            )
        else:
            axes = [
                (variable, extent)
                for variable, extent in zip(dims.indices(bounds.shape), bounds.shape, strict=True)
                if dims.depends_on(bounds.index, variable)
            ]
            positions = self.sizes.product([1, *(self.sizes[extent] for _, extent in axes)])
            are_few = call(sizes.is_at_least, MAX_POSITIONS, positions)
            shape = self._filled_in(str(list(bounds.shape)))
            failure = [place, b"the indices of a tensor of ", *shape, b" are too many to check"]
            yield Verdict(host.either(is_empty, are_few), failure)
            is_needed = host.both(are_few, call(sizes.is_at_least, smallest, 1))
            low, high = self._search(bounds, axes, is_needed)
        out = self.out
        is_low_within = out.convert(self._are_within(low, low, size), BOOL)
        worst = out.select(is_low_within, out.convert(high, I64), out.convert(low, I64))
        yield Verdict(
            host.either(is_empty, self._are_within(low, high, size)),
            [
                *(place, b"index ", Placeholder(INTEGER, worst)),
                *(b" is out of range for an axis of size ", Placeholder(INTEGER, size)),
            ],
        )

    def _are_within(self, low: Size, high: Size, size: Size) -> Operand | bool:
        call = self.sizes.call
        is_below = call(sizes.is_at_least, size, call(sizes.add, high, 1))
        return self.host.both(call(sizes.is_at_least, low, 0), is_below)

    def _search(
        self, bounds: Bounds, axes: Sequence[tuple[Dim, Dim]], is_needed: Operand | bool
    ) -> tuple[Operand, Operand]:
        """The extremes of an index, by trying each position. If it was in range before, 0 and 0."""
        host, out = self.host, self.out
        mentioned = dims.symbols(bounds.index, bounds.size, *bounds.shape)
        names = sorted(each.name for each in mentioned if each.extent is None)
        symbols = [self.sizes[dims.symbol(name)] for name in names]
        memo = self.memo_words, host.words(symbols), len(symbols)
        self.memo_words += 1 + len(symbols)
        is_new = out.compare("eq", host.call(steps.has_held, *memo), out.convert(False, BOOL))
        extremes = out.words([0, 0])
        low, high = out.word(extremes, 0), out.word(extremes, 1)
        with host.region(f"scf.if {out.convert(host.both(is_new, is_needed), BOOL).name} {{"):
            out.words([LARGEST, -LARGEST], extremes)
            self._visit(bounds.index, axes, low, high)
            holds = self._are_within(
                out.load(low, I64), out.load(high, I64), self.sizes[bounds.size]
            )
            host.call(steps.remember, *memo, holds)
        return out.load(low, I64), out.load(high, I64)

    def _visit(
        self, index: Dim, axes: Sequence[tuple[Dim, Dim]], low: Operand, high: Operand
    ) -> None:
        out = self.out
        if not axes:
            for function, extreme in ((sizes.minimum, low), (sizes.maximum, high)):
                out.store(out.call(function, out.load(extreme, I64), self.sizes[index]), extreme)
            return
        (variable, extent), counter = axes[0], Operand(out.new_name(), I64)
        start, stop, step = (out.convert(each, I64).name for each in (0, self.sizes[extent], 1))
        with self.host.region(f"scf.for {counter.name} = {start} to {stop} step {step} : i64 {{"):
            self.sizes.bind(_symbol_of(variable), counter)
            self._visit(index, axes[1:], low, high)


def _symbol_of(variable: Dim) -> Symbol:
    (((symbol,), _),) = dims.terms(variable)
    assert isinstance(symbol, Symbol)
    return symbol
