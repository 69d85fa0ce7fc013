"""The threads that share a run's work."""

import queue
import threading
import weakref

from paddle_mlir.backends.cpu.driver import FUEL, Driver, team_bytes
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.memory import address, allocate

_Worker = tuple[threading.Thread, queue.SimpleQueue[bool]]


def _new_state(threads: int) -> Array:
    state = allocate(team_bytes(threads))
    state[:] = 0
    return state


def _follow(driver: Driver, state: Array, number: int, calls: queue.SimpleQueue[bool]) -> None:
    while calls.get():
        driver.follow(address(state), number)


def _dismiss(workers: list[_Worker]) -> None:
    for _, calls in workers:
        calls.put(False)
    # At exit, no thread may still be in the driver when its code is freed.
    for thread, _ in workers:
        if thread is not threading.current_thread():
            thread.join()


class Team:
    """The caller and `size - 1` workers. They start with the first run, and sleep between runs."""

    def __init__(self, driver: Driver, size: int) -> None:
        self._driver, self._size, self._lead = driver, size, driver.lead
        self._reset()
        forks.in_child(self._reset)

    def _reset(self) -> None:
        """A child of `fork` has no workers, and a run may have been under way in its parent."""
        self._state, self._alone = _new_state(self._size), _new_state(1)
        self._addresses = address(self._state), address(self._alone)
        self._busy = threading.Lock()
        self._workers: list[_Worker] = []
        weakref.finalize(self, _dismiss, self._workers)

    def _hire(self) -> None:
        while (number := len(self._workers) + 1) < self._size:
            arguments = (self._driver, self._state, number, calls := queue.SimpleQueue[bool]())
            thread = threading.Thread(
                target=_follow, args=arguments, name="paddle-mlir", daemon=True
            )
            try:
                thread.start()
            except RuntimeError as error:
                raise Error(f"cannot start {self._size} threads: {error}") from None
            self._workers.append((thread, calls))

    def run(self, row: int, fuel: int = FUEL) -> int:
        """One native call, which gives the next row. If the workers are busy, the caller works."""
        shared, alone = self._addresses
        if not self._busy.acquire(blocking=False):
            return self._lead(alone, 1, row, fuel)
        try:
            self._hire()
            for _, calls in self._workers:
                if calls.empty():
                    calls.put(True)
            return self._lead(shared, self._size, row, fuel)
        finally:
            self._busy.release()


_teams: weakref.WeakValueDictionary[tuple[Driver, int], Team] = weakref.WeakValueDictionary()


def team(driver: Driver, size: int) -> Team:
    """Models share their workers, so that a pipeline of models does not compete with itself."""
    return _teams.get((driver, size)) or _teams.setdefault((driver, size), Team(driver, size))
