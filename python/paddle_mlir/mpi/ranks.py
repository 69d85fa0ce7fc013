"""The processes that `mpiexec` started together. A process on its own needs no MPI."""

import atexit
import fcntl
import importlib
import json
import os
import signal
import stat
import sys
import termios
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, TextIO

import numpy as np

from paddle_mlir.core.dtypes import Array, named
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.mpi.communicator import Communicator

_MPI = "mpi4py.MPI"
# What launchers tell each process: MPICH's and Slurm's, Open MPI's, and Paddle's.
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "PADDLE_TRAINERS_NUM")
# Otherwise MPICH's transports listen on every interface, even for ranks on one machine.
_LOOPBACK = {"UCX_NET_DEVICES": "lo", "FI_SOCKETS_IFACE": "lo", "FI_TCP_IFACE": "lo"}
_SPIN_SECONDS, _NAP_SECONDS = 1e-3, 1e-4
# How long a rank that ends waits for ranks that never joined, or after a failure for their errors.
_GRACE_SECONDS = 2


def world(ring_id: int = 0) -> "World | None":
    """None if this process is alone."""
    launched = {os.environ.get(name, "1") for name in _SIZE_VARIABLES} - {"1", ""}
    if not launched and _MPI not in sys.modules and "PMIX_RANK" not in os.environ:
        return None
    if (everyone := _everyone()).size == 1:
        if launched:
            raise Error(
                f"this is one of {launched.pop()} processes, but MPI sees no others; "
                "start them with the mpiexec of the MPI that mpi4py uses"
            )
        return None
    if ring_id != 0:
        raise UnsupportedError(f"ring_id is {ring_id}; only ring 0, of all ranks, is supported")
    return everyone


def expect_exchanges() -> None:
    """A model that exchanges tensors has been loaded."""
    ending.is_awaited = True
    # Ranks must start their collectives in one order. If the caller uses MPI too, this is the point
    # that they all pass between the same two of its calls; their first exchanges need not be.
    if (mpi := sys.modules.get(_MPI)) and mpi.Is_initialized() and _has_peers(mpi):
        _everyone()


@cache
def _everyone() -> "World":
    is_local = os.environ.get("MPI_LOCALNRANKS") == os.environ.get("PMI_SIZE", "")
    if is_local and sys.platform == "linux":
        os.environ.update(_LOOPBACK | os.environ)
    try:
        return World(importlib.import_module(_MPI))
    except (ImportError, RuntimeError) as error:
        raise Error(f"several processes need MPI; install paddle-mlir[mpi] ({error})") from None


@contextmanager
def failing_together() -> Iterator[None]:
    """If what is inside fails, so does the exchange at which the other ranks wait for this one."""
    try:
        yield
    except BaseException as error:
        with suppress(Error):
            if ranks := world():
                ranks.fail(str(error) or type(error).__name__)
        raise


@dataclass
class Ending:
    """What this process owes the others as it ends, since they would wait for it for ever."""

    is_awaited: bool = False
    """Whether it has a model that exchanges tensors, or has asked for its rank."""
    has_failed: bool = False

    def __call__(self) -> None:
        mpi, has_failed = sys.modules.get(_MPI), self.has_failed or hasattr(sys, "last_value")
        mpi = mpi if mpi and mpi.Is_initialized() else None
        if not (_has_peers(mpi) if mpi else _is_child_of_mpiexec()):
            return
        with suppress(Error):  # Without MPI, none is waiting.
            if not has_failed:
                if self.is_awaited:
                    _everyone().leave()
            elif not (mpi and self.is_awaited and _everyone().leave(is_patient=False)):
                _stop_all(mpi)


atexit.register(ending := Ending())


def _has_peers(mpi: Any) -> bool:
    return not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1


def _is_child_of_mpiexec() -> bool:
    """A rank's own children inherit its variables, but not its socket."""
    try:
        is_connected = stat.S_ISSOCK(os.fstat(int(os.environ["PMI_FD"])).st_mode)
    except (KeyError, OSError, ValueError):
        return False
    return is_connected and os.environ.get("PMI_SIZE", "1") != "1"


def _stop_all(mpi: Any) -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            _drain(stream)
    if mpi:
        mpi.COMM_WORLD.Abort(1)
    # Before MPI has started, mpiexec stops the others only if this process is killed.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


def _drain(stream: TextIO) -> None:
    """When mpiexec stops a job, it drops what it has not yet read, such as the cause."""
    stream.flush()
    if stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
        for seconds in _waiting():
            unread = fcntl.ioctl(stream, termios.FIONREAD, bytes(4))
            if not any(unread) or seconds > _GRACE_SECONDS:
                return


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


class _Note(NamedTuple):
    """What one rank tells another."""

    kind: Literal["tensor", "waits", "failed", "ended"]
    failures: int
    """How many of the sender's runs had failed. A note from before the last failure is stale."""
    detail: Any


class World:
    """MPI trusts its callers to agree, and waits for ever.

    So before each collective, the ranks swap a small header, a `_Note`, with the op, shape and
    dtype. A rank that disagrees then gets an error and not a hang.
    """

    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self.rank, self.size = mpi.COMM_WORLD.rank, mpi.COMM_WORLD.size
        self._communicator = Communicator(mpi)
        self._all = self._communicator.handle
        self._peers = [each for each in range(self.size) if each != self.rank]
        self._tensors: dict[int, deque[Array]] = defaultdict(deque)
        self._ended: set[int] = set()
        self._has_sent_tensors = False
        self._failures = 0
        ending.is_awaited = True

    def all_reduce(self, x: Array, operation: str) -> Array:
        out = np.empty_like(x)
        self._agree(f"all_reduce ({operation.lower()})", x)
        self._all.Allreduce(x, out, getattr(self._mpi, operation))
        return out

    def broadcast(self, x: Array, root: int) -> Array:
        out = x.copy()
        self._agree(f"broadcast from rank {root}", x)
        self._all.Bcast(_bytes(out), root)
        return out

    def all_gather(self, x: Array) -> Array:
        """With a new first axis, for the ranks."""
        out = np.empty((self.size, *x.shape), x.dtype)
        self._agree("all_gather", x)
        self._all.Allgather(_bytes(x), _bytes(out))
        return out

    def join_rows(self, x: Array) -> Array:
        """The rows of all ranks, which may each have a different number."""
        counts = self.all_gather(np.array(len(x)))
        out = np.empty((counts.sum(), *x.shape[1:]), x.dtype)
        self._agree("joining rows", row := np.empty(x.shape[1:], x.dtype))
        self._all.Allgatherv(_bytes(x), (_bytes(out), (counts * row.nbytes).tolist()))
        return out

    def send(self, x: Array, peer: int) -> None:
        """It does not wait, so two ranks may both send before they receive."""
        self._has_sent_tensors = True
        self._tell([peer], "tensor", (x.dtype.name, x.shape), _bytes(x.copy()))

    def receive(self, peer: int) -> Array:
        while not self._tensors[peer]:
            if (note := self._listen(peer)).kind == "waits":
                raise Error(f"rank {peer} has sent nothing, and is at {note.detail}")
        return self._tensors[peer].popleft()

    def fail(self, cause: str) -> None:
        self._tell(self._peers, "failed", cause)
        self._failures += 1
        self._tensors.clear()

    def leave(self, is_patient: bool = True) -> bool:
        """Stay until all peers leave too, as MPICH may kill a job that ends with unread messages.

        It says whether they did. A rank that has not joined may not use this package at all, so it
        gets only a moment, unless tensors are waiting to be sent.
        """
        self._tell(self._peers, "ended", None)
        for seconds in _waiting():
            has_joined = self._communicator.flush()
            for peer in self._peers:
                self._read(peer)
            staying = set(self._peers) - self._ended
            if not staying and self._communicator.has_sent_all():
                break
            expects_peers = staying and (has_joined or self._has_sent_tensors)
            if seconds > _GRACE_SECONDS and not (is_patient and expects_peers):
                break
        self._communicator.close()
        return not staying

    def _agree(self, exchange: str, x: Array) -> None:
        self._tell(self._peers, "waits", own := f"{exchange} of {x.dtype}{list(x.shape)}")
        for peer in self._peers:
            while (note := self._listen(peer)).kind != "waits":
                pass
            if note.detail != own:
                raise Error(f"rank {self.rank} is at {own}, but rank {peer} is at {note.detail}")

    def _tell(self, peers: list[int], kind: str, detail: object, *payload: Array) -> None:
        note = json.dumps((kind, self._failures, detail)).encode()
        for peer in peers:
            self._communicator.send(peer, [note, *payload])

    def _listen(self, peer: int) -> _Note:
        """The peer's next note that is not stale."""
        waiting, next_look = _waiting(), _GRACE_SECONDS
        while peer not in self._ended:
            if (note := self._read(peer)) is None:
                if next(waiting) > next_look:
                    next_look += _GRACE_SECONDS
                    self._require_present(peer)
            elif note.failures == self._failures and note.kind == "failed":
                raise Error(f"rank {peer} failed: {note.detail}")
            elif note.failures == self._failures:
                return note
        raise Error(f"rank {peer} has ended")

    def _require_present(self, peer: int) -> None:
        """Until the communicator is made, an exchange with one peer needs all the others too."""
        for needed in [peer] if self._communicator.flush() else self._peers:
            if self._communicator.has_left_early(needed):
                raise Error(f"rank {needed} has ended")

    def _read(self, peer: int) -> _Note | None:
        status = self._mpi.Status()
        if not (self._communicator.flush() and self._all.Iprobe(peer, status=status)):
            return None
        self._all.Recv(text := bytearray(status.Get_count()), peer)
        if (note := _Note(*json.loads(text))).kind == "ended":
            self._ended.add(peer)
        elif note.kind == "tensor":
            dtype, shape = note.detail
            self._all.Recv(_bytes(tensor := np.empty(shape, named(dtype))), peer)
            if note.failures == self._failures:
                self._tensors[peer].append(tensor)
        return note


def _waiting() -> Iterator[float]:
    """The seconds so far. MPI's own waits hold a core, and are deaf to Ctrl-C."""
    start = time.monotonic()
    while True:
        yield (seconds := time.monotonic() - start)
        if seconds > _SPIN_SECONDS:
            time.sleep(_NAP_SECONDS)
