"""A progress bar on standard error, if that is a terminal."""

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

# What is over sooner would only flicker.
DELAY_SECONDS = 0.2


def progress(items: Iterable[T], title: str, total: int) -> Iterable[T]:
    """The same items. The bar is erased after the last."""
    if not _is_terminal():
        return items
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # Its thread would stay, and would keep compiling from forking.

    return Bar(items, f"paddle-mlir: {title}", total, leave=False, delay=DELAY_SECONDS)


def _is_terminal() -> bool:
    try:
        return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    except (AttributeError, ValueError):  # It is missing or closed.
        return False
