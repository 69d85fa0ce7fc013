"""The threads that share a run's work."""

import _thread
import queue
import threading
import weakref

from paddle_mlir.backends.cpu.driver import FUEL, Driver, team_bytes
from paddle_mlir.core.errors import Error
from paddle_mlir.core.processes import WORKER_THREAD
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.memory import address, allocate


class _Workers:
    """The threads, and the state that they share. They do not keep their `Team` alive."""

    def __init__(self, driver: Driver, count: int) -> None:
        self._driver, self.count = driver, count
        self.state = allocate(team_bytes(count + 1))
        self.state[:] = 0
        self.threads: list[tuple[threading.Thread, queue.SimpleQueue[bool]]] = []
        self._starting = threading.Lock()

    def start(self) -> None:
        """`Thread.start` is not safe against an exception from a signal handler.

        So a short-lived thread calls it, as only the main thread runs handlers.
        """
        failures = queue.SimpleQueue[Exception | None]()
        try:
            _thread.start_new_thread(self._start_missing, (failures,))
        except RuntimeError as error:
            failures.put(error)
        if failure := failures.get():
            raise Error(f"cannot start {self.count + 1} threads: {failure}")

    def _start_missing(self, failures: queue.SimpleQueue[Exception | None]) -> None:
        try:
            with self._starting:
                while len(self.threads) < self.count:
                    calls = queue.SimpleQueue[bool]()
                    arguments = (len(self.threads) + 1, calls)
                    thread = threading.Thread(
                        target=self._follow, args=arguments, name=WORKER_THREAD, daemon=True
                    )
                    thread.start()
                    self.threads.append((thread, calls))
        except Exception as error:
            failures.put(error)
        else:
            failures.put(None)

    def _follow(self, number: int, calls: queue.SimpleQueue[bool]) -> None:
        while calls.get():
            self._driver.follow(address(self.state), number)

    def dismiss(self) -> None:
        self.count = 0
        self._driver.dismiss(address(self.state))
        for _, calls in self.threads:
            calls.put(False)
        # At exit, no thread may still be in the driver when its code is freed.
        for thread, _ in self.threads:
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
        self._workers = _Workers(self._driver, self._size - 1)
        self._state = address(self._workers.state)
        weakref.finalize(self, self._workers.dismiss)

    def run(self, row: int, fuel: int = FUEL) -> int:
        """One native call, which gives the next row. If the workers are busy, the caller works."""
        workers = self._workers
        if len(workers.threads) < workers.count:
            workers.start()
        for _, calls in workers.threads:
            if calls.empty():
                calls.put(True)
        return self._lead(self._state, self._size, row, fuel)


_teams: weakref.WeakValueDictionary[tuple[Driver, int], Team] = weakref.WeakValueDictionary()


def team(driver: Driver, size: int) -> Team:
    """Models share their workers, so that a pipeline of models does not compete with itself."""
    return _teams.get((driver, size)) or _teams.setdefault((driver, size), Team(driver, size))
