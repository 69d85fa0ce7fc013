"""Hand out a weight that runs change in place, and tell whether anyone still holds it."""

import weakref

import numpy as np

from paddle_mlir.core.dtypes import Array
from paddle_mlir.runtime.memory import aligned_copy


class _Loan:
    """The base of an array that is handed out, and so of all its views."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class Loans:
    def __init__(self) -> None:
        self._open: weakref.WeakValueDictionary[str, _Loan] = weakref.WeakValueDictionary()

    def lend(self, name: str, array: Array) -> Array:
        return np.asarray(self._open.setdefault(name, _Loan(array))).view(array.dtype)

    def reclaim(self, name: str, array: Array) -> Array:
        """The array to write to: a copy, if this one is still held."""
        if name in self._open:
            array = aligned_copy(array)
            self._open.pop(name, None)
        array.flags.writeable = True
        return array
