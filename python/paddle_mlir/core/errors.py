"""The errors that bad input raises."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Error(Exception):
    """A file, program or argument is at fault. The message says where and why."""


class UnsupportedError(Error, NotImplementedError):
    """The program is valid Paddle, but uses something that paddle-mlir does not offer."""


class UnknownNameError(Error, KeyError):
    """A subscript names nothing."""

    def __str__(self) -> str:
        return str(self.args[0])  # A KeyError would put quotes around it.


def unsupported_ops(names: Iterable[str]) -> UnsupportedError:
    """One error for all the ops that a program is refused for, given once per occurrence."""
    counts = sorted(Counter(names).items())
    listed = ", ".join(name if count == 1 else f"{name} ({count} times)" for name, count in counts)
    return UnsupportedError(f"unsupported ops: {listed}")


def out_of_range(index: int, size: int) -> Error:
    return Error(f"index {index} is out of range for an axis of size {size}")


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put `where` before the message of any Error raised inside."""
    try:
        yield
    except Error as error:
        error.args = (f"{where}: {error}",)
        raise


@contextmanager
def resource_errors(where: object) -> Iterator[None]:
    """Blame the input if the stack or the memory runs out."""
    try:
        yield
    except RecursionError:
        raise Error(f"{where}: it is nested too deeply") from None
    except MemoryError:
        raise Error(f"{where}: there is not enough memory") from None
