"""The threads that share a run's work."""

import queue
import threading
import weakref

from paddle_mlir.backends.cpu.driver import FUEL, Driver, team_bytes
from paddle_mlir.core.dtypes import Array
from paddle_mlir.runtime.memory import address, allocate


def _new_state(threads: int) -> Array:
    state = allocate(team_bytes(threads))
    state[:] = 0
    return state


def _follow(driver: Driver, state: Array, number: int, calls: queue.SimpleQueue[bool]) -> None:
    while calls.get():
        driver.follow(address(state), number)


def _dismiss(workers: list[tuple[threading.Thread, queue.SimpleQueue[bool]]]) -> None:
    for _, calls in workers:
        calls.put(False)
    # At exit, no thread may still be in the driver when its code is freed.
    for thread, _ in workers:
        if thread is not threading.current_thread():
            thread.join()


class Team:
    """The caller and `size - 1` workers, which spin between launches and sleep when runs stop."""

    def __init__(self, driver: Driver, size: int) -> None:
        self._size, self._lead = size, driver.lead
        self._state, self._alone = _new_state(size), _new_state(1)
        self._addresses = address(self._state), address(self._alone)
        self._busy = threading.Lock()
        self._calls = [queue.SimpleQueue[bool]() for _ in range(1, size)]
        workers = []
        for number, calls in enumerate(self._calls, start=1):
            arguments = (driver, self._state, number, calls)
            thread = threading.Thread(
                target=_follow, args=arguments, name="paddle-mlir", daemon=True
            )
            thread.start()
            workers.append((thread, calls))
        weakref.finalize(self, _dismiss, workers)

    def run(self, row: int, fuel: int = FUEL) -> int:
        """One native call, which gives the next row. If the workers are busy, the caller works."""
        shared, alone = self._addresses
        if not self._busy.acquire(blocking=False):
            return self._lead(alone, 1, row, fuel)
        try:
            for calls in self._calls:
                if calls.empty():
                    calls.put(True)
            return self._lead(shared, self._size, row, fuel)
        finally:
            self._busy.release()


_teams: weakref.WeakValueDictionary[tuple[Driver, int], Team] = weakref.WeakValueDictionary()


def team(driver: Driver, size: int) -> Team:
    """Models share their workers, so that a pipeline of models does not compete with itself."""
    return _teams.get((driver, size)) or _teams.setdefault((driver, size), Team(driver, size))
