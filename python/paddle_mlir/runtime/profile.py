"""Time each launch of a run, in the driver. Its tables are its own, so other runs pay nothing."""

import time
from dataclasses import dataclass
from typing import Any

from paddle_mlir.backends.cpu.driver import take_stamps
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.steps import Call, Origin, pass_on
from paddle_mlir.runtime.executable import Run
from paddle_mlir.runtime.tables import Table


@dataclass(frozen=True)
class Event:
    """One launch of a kernel, or one call of a host function."""

    name: str
    step: int
    """The same for each turn of a loop, and in each run of a model."""
    ops: tuple[str, ...]
    layers: tuple[str, ...]
    operations: int
    start: int
    """In nanoseconds, on CLOCK_MONOTONIC."""
    duration: int


class TimedRun(Run):
    is_timed = True

    def __init__(self, events: list[Event], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.events = events

    def lead(self, table: Table, row: int) -> int:
        # With so little fuel the driver returns after each turn of a loop, so no stamp is lost.
        row, sizes = self.model.team.run(row, fuel=1), Sizes(self.symbols)
        for position, launch in table.template.launches.items():
            if times := take_stamps(table.words, position):
                origin = launch.origin
                self._add(launch.kernel, launch, origin, sizes[origin.operations], *times)
        return row

    def call(self, call: Call) -> None:
        start = _now()
        super().call(call)
        if call.function is not pass_on:
            self._add(call.function.callee, call, call.origin, 0, start, _now())

    def _add(
        self, name: str, step: object, origin: Origin, operations: int, start: int, end: int
    ) -> None:
        event = Event(name, id(step), origin.ops, origin.layers, operations, start, end - start)
        self.events.append(event)


def _now() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)
