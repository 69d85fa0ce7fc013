"""Try some work in a child process first, where a crash does no harm."""

import faulthandler
import mmap
import os
import resource
import signal
from collections.abc import Iterable
from contextlib import suppress

from paddle_mlir.core.errors import Error
from paddle_mlir.core.processes import fork

_FINISHED = -1


def failing_step(steps: Iterable[int]) -> int | None:
    """If the steps crash or raise, the last number that they gave before that, or 0."""
    with mmap.mmap(-1, 8) as shared, memoryview(shared).cast("q") as reached:
        try:
            child = fork()
        except OSError as error:
            raise Error(f"cannot start a process to check it in: {error.strerror}") from None
        if not child:
            try:
                _silence()
                for step in steps:
                    reached[0] = step
                reached[0] = _FINISHED
            finally:
                os._exit(0)
        try:
            with suppress(ChildProcessError):  # The program may ignore SIGCHLD.
                os.waitpid(child, 0)
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
        return None if reached[0] == _FINISHED else reached[0]


def _silence() -> None:
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
