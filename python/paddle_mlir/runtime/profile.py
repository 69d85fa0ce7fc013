"""What a profile holds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """One launch of a kernel, or one call of a host function."""

    name: str
    step: int
    """The same for each iteration of a loop, and in each run of a model."""
    ops: tuple[str, ...]
    layers: tuple[str, ...]
    operations: int
    start: int
    """In nanoseconds, on CLOCK_MONOTONIC."""
    duration: int
