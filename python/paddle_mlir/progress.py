"""A progress bar on standard error, if that is a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# What is over sooner would only flicker.
DELAY_SECONDS = 0.2
_CELLS = 24


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step. The bar is erased at the end."""
    stream, start = sys.stderr, time.monotonic()
    try:
        is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        width = (os.get_terminal_size(stream.fileno()).columns or 80) if is_terminal else 0
    except (AttributeError, OSError, ValueError):  # It is missing, closed, or not a file.
        width = 0
    done, is_shown = 0, False

    def show(line: str) -> None:
        print(f"\r{line[: width - 1]}\x1b[K", end="", file=stream, flush=True)

    def advance() -> None:
        nonlocal done, is_shown
        done += 1
        if width and time.monotonic() - start >= DELAY_SECONDS:
            is_shown = True
            show(f"{title} [{'#' * (_CELLS * done // total):-<{_CELLS}}] {done}/{total}")

    try:
        yield advance
    finally:
        if is_shown:
            show("")
