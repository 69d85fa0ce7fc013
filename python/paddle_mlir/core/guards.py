"""Conditions on sizes that could not be proved when compiling, and are checked at run time."""

import re
from dataclasses import dataclass, field
from typing import Literal

from paddle_mlir.core import dims
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes


@dataclass(frozen=True)
class Condition:
    left: Dim
    relation: Literal["==", ">="]
    right: Dim

    def __str__(self) -> str:
        return f"{self.left!s} {self.relation} {self.right!s}"

    @staticmethod
    def parse(text: str) -> "Condition":
        for relation in ("==", ">="):
            left, found, right = text.partition(relation)
            if found:
                return Condition(parse_dim(left), relation, parse_dim(right))
        raise Error(f"{text!r} is not a comparison by == or >=")

    def decide(self) -> bool | None:
        """True or False where that can be proved, else None."""
        excess = self.left - self.right
        if excess == 0 or (self.relation == ">=" and dims.is_nonnegative(excess)):
            return True
        if dims.is_nonnegative(-excess - 1) or dims.is_nonnegative(excess - 1):
            return False
        return None


@dataclass(frozen=True)
class Guard:
    condition: Condition
    message: str = field(compare=False)
    """What is wrong if the condition fails. Sizes in braces are filled in."""

    def check(self, sizes: Sizes) -> None:
        left, right = sizes[self.condition.left], sizes[self.condition.right]
        if left < right or (left > right and self.condition.relation == "=="):
            raise Error(re.sub(r"\{([^{}]+)\}", lambda m: _shown(m[1], sizes), self.message))


def _shown(text: str, sizes: Sizes) -> str:
    return str(dims.substitute(parse_dim(text), sizes.symbols))
