"""What passes must know of an op, beyond its signature and what its definition computes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from paddle_mlir.core.effects import Effect

Attributes: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Facts:
    """The keyword arguments of `@op`. They hold for an op and for its in-place form."""

    effects: Effect = Effect.NONE
    is_opaque: bool = False
    """A host function does its work. The reference marks these."""
    size_operands: tuple[str, ...] = ()
    """The operands, besides its mutable attributes, whose elements decide its result types."""

    # For the analysis of aliasing, and pd-functionalize.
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

    # For differentiation.
    stops_gradient: bool = False
    """Its results do not move with its operands."""
    passes_gradient: bool = False
    """The gradient of its first operand is that of its result, so it needs no gradient op."""
    has_constant_derivative: bool = False
    """Its gradient op may lack an operand of the result's type, as no gradient depends on that."""

    # For the builder.
    defaults: Attributes = field(default_factory=dict)
    """Those of Paddle's Python API, for attributes that have none in its signature."""
    for_selected_rows: str | None = None
    """The op that it becomes when it is given SelectedRows, as in Paddle's API."""

    @property
    def is_foldable(self) -> bool:
        """Whether its results follow from constant operands when compiling."""
        return not (self.effects or self.is_opaque)
