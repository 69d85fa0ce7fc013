"""How another version of a model's code differs from its program as declared."""

from dataclasses import dataclass
from typing import TypeAlias

Shapes: TypeAlias = tuple[tuple[str, tuple[int, ...]], ...]
"""Of some inputs, by name. A dynamic size is -1."""


@dataclass(frozen=True)
class Variation:
    shapes: Shapes = ()
    missing: tuple[str, ...] = ()
    """The inputs that are left out. A run that comes to read one fails."""
    answers: tuple[tuple[str, bool], ...] = ()
    """Whether some sizes are 1. See `guesses.py`."""
