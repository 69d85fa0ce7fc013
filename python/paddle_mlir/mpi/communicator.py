"""An MPI communicator of our own. On COMM_WORLD, a caller's recv() would take our messages."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

# What a rank tells MPI's name service if it ends before all have joined, and so cannot send.
_LEFT_EARLY = "paddle-mlir-left-{}"
_POLL_SECONDS = 1e-3


class Communicator:
    """A duplicate of COMM_WORLD, whose `handle` may be used once `flush` has returned True.

    A plain Dup would wait for all ranks, even for one that has failed. So this one is made in the
    background, and messages queue until every rank has joined it.
    """

    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self.handle, self._joining = mpi.COMM_WORLD.Idup()
        self._lock = threading.Lock()
        self._unsent: deque[tuple[int, Any]] = deque()
        self._sending: list[Any] = []
        self._flusher: threading.Thread | None = None
        self._is_closed = False

    def send(self, peer: int, messages: Iterable[Any]) -> None:
        """It does not wait, so the buffers must stay as they are."""
        self._unsent += [(peer, message) for message in messages]
        if self.flush() or self._flusher:
            return
        # The caller may now wait for the peer, who waits for these messages.
        if self._mpi.Query_thread() == self._mpi.THREAD_MULTIPLE:
            self._flusher = threading.Thread(target=self._flush_when_joined, daemon=True)
            self._flusher.start()

    def flush(self) -> bool:
        """Send what is queued, if all ranks have joined. Say whether they have."""
        with self._lock:
            if not self._joining.Test():
                return False
            while self._unsent:
                peer, message = self._unsent.popleft()
                pending = [request for request in self._sending if not request.Test()]
                self._sending = [*pending, self.handle.Isend(message, peer)]
            return True

    def has_sent_all(self) -> bool:
        return self.flush() and self._mpi.Request.Testall(self._sending)

    def close(self) -> None:
        self._is_closed = True
        if self._flusher:
            self._flusher.join()
        if not self.flush():
            with suppress(self._mpi.Exception):  # Some launchers have no name service.
                self._mpi.Publish_name(_LEFT_EARLY.format(self._mpi.COMM_WORLD.rank), "ended")

    def has_left_early(self, peer: int) -> bool:
        try:
            self._mpi.Lookup_name(_LEFT_EARLY.format(peer))
        except self._mpi.Exception:
            return False
        return True

    def _flush_when_joined(self) -> None:
        while not (self._is_closed or self._mpi.Is_finalized() or self.flush()):
            time.sleep(_POLL_SECONDS)
