"""Try a call in a child process first, where a crash does no harm."""

import faulthandler
import mmap
import os
import resource
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress

from paddle_mlir.core.errors import Error


def survives(call: Callable[[], object]) -> bool:
    """Whether it returns or raises. Nothing else that it does is seen."""
    with mmap.mmap(-1, 1) as is_alive, warnings.catch_warnings():
        # Python warns if there are other threads. The child needs no lock that they could hold.
        warnings.simplefilter("ignore", DeprecationWarning)
        try:
            child = os.fork()
        except OSError as error:
            raise Error(f"cannot start a process to check it in: {error.strerror}") from None
        if not child:
            try:
                _silence()
                call()
            finally:
                is_alive[0] = 1
                os._exit(0)
        try:
            with suppress(ChildProcessError):  # The program may ignore SIGCHLD.
                os.waitpid(child, 0)
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
        return bool(is_alive[0])


def _silence() -> None:
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
