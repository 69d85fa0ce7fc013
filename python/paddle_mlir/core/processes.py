"""Share work among forked processes, as generating code and running LLVM both hold the GIL.

The standard pools will not do, since a daemon such as a worker of a `Pool` may not start one.
"""

import gc
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn, TypeVar

from paddle_mlir.core.errors import Error
from paddle_mlir.core.resources import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

# Forking costs about as much as compiling a small kernel.
ITEMS_PER_PROCESS = 8
MAX_PROCESSES = 16


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, in any order. Only the results need to pickle."""
    count = min(usable_cores(), len(items) // ITEMS_PER_PROCESS, MAX_PROCESSES)
    with _children(lambda number: function(items[number]), count if count > 1 else 0) as children:
        if not children:
            yield from ((item, function(item)) for item in items)
            return
        waiting, busy = iter(range(len(items))), {}
        for connection, number in zip(children, waiting, strict=False):
            connection.send(number)
            busy[connection] = number
        while busy:
            ready: list[Any] = wait(busy)
            for connection in ready:
                done, result = busy.pop(connection), _receive(connection)
                if (following := next(waiting, None)) is not None:
                    connection.send(following)
                    busy[connection] = following
                yield items[done], result


@contextmanager
def in_background(function: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Start a call on another core, if there is one. What this gives waits for the result, once."""
    with _children(lambda _: function(), min(usable_cores() - 1, 1)) as children:
        for child in children:
            child.send(0)
        yield partial(_receive, children[0]) if children else function


def fork() -> int:
    """As `os.fork`, for a child that ends with `os._exit`, and needs no other thread's locks.

    The child must never finalise the parent's garbage. That would join threads that the child does
    not have, or delete the parent's temporary files. So no collection runs until it is set aside.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Python warns of any thread.
            child = os.fork()
        if not child:
            gc.freeze()
        return child
    finally:
        if was_collecting:
            gc.enable()


def _has_other_threads() -> bool:
    """One of those may hold a lock, which nothing would release in the child."""
    return any(each is not threading.current_thread() for each in threading.enumerate())


@contextmanager
def _children(function: Callable[[int], object], count: int) -> Iterator[list[Connection]]:
    """Up to so many. Each calls the function on the numbers that it is sent."""
    children: dict[Any, int] = {}
    try:
        # The system may have room for fewer processes than it has cores.
        with suppress(OSError):
            while len(children) < count and not _has_other_threads():
                _start_child(function, children)
        yield list(children)
    finally:
        for connection, child in children.items():
            # The program may ignore SIGCHLD, and then a child that has ended is gone at once.
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
            connection.close()


def _start_child(function: Callable[[int], object], children: dict[Any, int]) -> None:
    ours, theirs = Pipe()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        # Signals are the parent's to handle, so in the child they stay blocked.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with theirs:
            if not (child := fork()):
                _serve(function, theirs, inherited=[ours, *children])
            children[ours] = child
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(
    function: Callable[[int], object], connection: Connection, inherited: Sequence[Connection]
) -> NoReturn:
    try:
        gc.set_threshold(100_000)  # By default, collecting takes a sixth of the time.
        for each in inherited:
            each.close()  # So the pipe ends, and this process with it, if the parent is killed.
        while True:
            number = connection.recv()
            try:
                connection.send((function(number), None))
            except Exception as error:
                connection.send((None, error))
    finally:
        os._exit(0)


def _receive(connection: Any) -> Any:
    try:
        result, error = connection.recv()
    except (EOFError, OSError):
        raise Error("a process that compiles kernels was killed; memory may be short") from None
    if error is not None:
        raise error
    return result
