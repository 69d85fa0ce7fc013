"""Simplify sizes by what the guards so far have established.

After a convolution with a window of 3, the guard `s0 >= 3` holds. So the crop `x[1:-1]` has the
size `s0-2` and not `max(s0-2, 0)`, and a stack of such layers keeps sizes of two terms.
"""

import math
from collections.abc import Mapping

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Atom, Call, Dim, Expr
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.sizes import Sizes

# Each `min` or `max` that a proof opens can double its work.
_PROOF_DEPTH = 6


class SizeFacts:
    """Lower bounds on symbols and calls. It is for sizes only, not for indices."""

    def __init__(self, lower_bounds: Mapping[Atom, int] | None = None) -> None:
        self._lower_bounds = dict(lower_bounds or {})

    def copy(self) -> "SizeFacts":
        return SizeFacts(self._lower_bounds)

    def learn(self, condition: Condition) -> None:
        """Take a condition to hold from now on. What is no lower bound on one atom is ignored."""
        if condition.relation == ">=":
            self._learn(condition.left - condition.right)

    def _learn(self, nonnegative: Dim) -> None:
        constant = dims.constant_term(nonnegative)
        match dims.terms(nonnegative - constant):
            case [((atom,), factor)] if factor > 0:
                self._learn_bound(atom, -(constant // factor))

    def _learn_bound(self, atom: Atom, least: int) -> None:
        if least <= self._least_of_atom(atom):
            return
        self._lower_bounds[atom] = least
        match atom:
            case Call("//", (dividend, int(divisor))):
                self._learn(dividend - least * divisor)
            case Call("min", arguments):
                for each in arguments:
                    self._learn(each - least)
            case Call("max", (int(small), other) | (other, int(small))) if small < least:
                self._learn(other - least)

    def least(self, size: Dim) -> float:
        """A number that it is never below, which may be minus infinity."""
        total: float = 0
        for monomial, factor in dims.terms(size):
            lows = list(map(self._least_of_atom, monomial))
            if not monomial or (factor > 0 and (len(lows) == 1 or min(lows) >= 0)):
                total += factor * math.prod(lows)
            else:
                total += dims.interval(Expr({monomial: factor}))[0]
        return total

    def _least_of_atom(self, atom: Atom) -> float:
        return self._lower_bounds.get(atom, dims.interval(dims.from_atom(atom))[0])

    def is_nonnegative(self, size: Dim, depth: int = _PROOF_DEPTH) -> bool:
        """Whether `size >= 0` can be proved. This tries harder than `dims.is_nonnegative`."""
        if self.least(size) >= 0:
            return True
        calls = [
            (monomial[0], factor)
            for monomial, factor in dims.terms(size)
            if len(monomial) == 1 and _can_open(monomial[0])
        ]
        if depth == 0 or not calls or self._has_counterexample(size):
            return False
        # The longest comes first, as what is inside it may cancel with the others.
        call, factor = max(calls, key=lambda term: term[0].length)
        assert isinstance(call, Call)
        rest = size - factor * dims.from_atom(call)
        if call.function == "//":
            # k * (x // k) lies between x - (k-1) and x, and a multiple of k above -k is at least 0.
            dividend, k = call.arguments
            multiple = dividend - (k - 1) if factor > 0 else dividend
            return self.is_nonnegative(k * rest + factor * multiple + (k - 1), depth - 1)
        cases = (self.is_nonnegative(rest + factor * each, depth - 1) for each in call.arguments)
        return any(cases) if (call.function == "max") == (factor > 0) else all(cases)

    def _has_counterexample(self, size: Dim) -> bool:
        """Most questions have the answer no, which trying small and large sizes finds at once."""
        for excess in (0, 1 << 20):
            values = {x.name: self._lower_bounds.get(x, 0) + excess for x in dims.symbols(size)}
            if Sizes(values)[size] < 0:
                return True
        return False

    def minimum(self, a: Dim, b: Dim) -> Dim:
        if self.is_nonnegative(b - a):
            return a
        return b if self.is_nonnegative(a - b) else dims.minimum(a, b)

    def maximum(self, a: Dim, b: Dim) -> Dim:
        if self.is_nonnegative(b - a):
            return b
        if self.is_nonnegative(a - b):
            return a
        # A crop of a crop is one crop: max(max(n-2, 0) - 2, 0) is max(n-4, 0).
        for nested, other in ((a, b), (b, a)):
            shift = dims.constant_term(nested)
            match dims.terms(nested - shift):
                case [((Call("max", (first, second)),), 1)]:
                    for kept, dropped in ((first, second), (second, first)):
                        if self.is_nonnegative(other - dropped - shift):
                            return self.maximum(kept + shift, other)
        return dims.maximum(a, b)

    def simplify(self, size: Dim) -> Dim:
        return dims.reapply(size, {"min": self.minimum, "max": self.maximum})


def _can_open(atom: Atom) -> bool:
    match atom:
        case Call("min" | "max") | Call("//", (_, int())):
            return True
    return False
