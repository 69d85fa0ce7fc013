"""Put objects right in the child of a `fork`, which has only the thread that called it."""

import os
import weakref
from collections.abc import Callable
from typing import Any

_repairs: weakref.WeakKeyDictionary[object, Callable[[Any], None]] = weakref.WeakKeyDictionary()


def in_child(method: Any) -> None:
    """Call this bound method in each child, for as long as its object lives."""
    _repairs[method.__self__] = method.__func__


def _repair() -> None:
    for owner, function in list(_repairs.items()):
        function(owner)


os.register_at_fork(after_in_child=_repair)
