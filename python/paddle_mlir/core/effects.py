"""What an op or a host function does besides computing its results from its operands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, Protocol, runtime_checkable


class Effect(Flag):
    NONE = 0
    RANDOM = auto()
    """Two calls with equal operands may differ, so they are neither merged nor folded."""
    LIST = auto()
    """It makes, reads or changes a tensor array or a stack, so it keeps its order among those."""
    COLLECTIVE = auto()
    """Other processes wait for it, so it runs even if nothing uses its results."""
    READS_FILE = auto()
    """It reads the file that its `file_path` names. A host function gets a reader in its place."""
    MAY_FAIL = auto()
    """It is there to stop the run if a condition does not hold."""
    FOREIGN = auto()
    """It is the user's own Python, which may do anything, and whose exceptions stay as they are."""


@runtime_checkable
class HostFunction(Protocol):
    """Python that a run calls. It takes arrays, and lists for stores, and returns such values."""

    @property
    def callee(self) -> str:
        """Its name in lowered IR and in saved models, which therefore must never change."""

    def effects(self, options: Mapping[str, Any]) -> Effect: ...

    def __call__(self, *operands: Any, **options: Any) -> Sequence[Any]: ...


@dataclass(frozen=True, eq=False)
class BuiltInFunction:
    """A host function whose effects are the same in every call."""

    callee: str
    function: Callable[..., Sequence[Any]]
    declared: Effect = Effect.NONE

    def effects(self, options: Mapping[str, Any]) -> Effect:
        return self.declared

    def __call__(self, *operands: Any, **options: Any) -> Sequence[Any]:
        return self.function(*operands, **options)
