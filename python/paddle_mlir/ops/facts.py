"""What passes must know of an op, beyond its signature and what its definition computes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Attributes: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Facts:
    """The keyword arguments of `@op`. They hold for an op and for its in-place form."""

    is_view: bool = False
    """Its in-place form gives the same memory another shape, and writes nothing."""
    shares_memory: bool = False
    """Its result is its operand's memory, even in the form that is not in place."""
    writes: Callable[[Attributes], Mapping[int, int]] | None = None
    """What its in-place form overwrites, if its signature does not say that rightly.

    It maps the position of each result to that of the operand which the result overwrites.
    """
    pure_form: str | None = None
    """The op that does the work of its in-place form, if that is not its name without the `_`."""
    pure_attributes: Callable[[Attributes], Attributes] | None = None
    """The attributes that must change for the pure form to compute the same."""
