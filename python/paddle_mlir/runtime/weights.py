"""A model's weights in Paddle's layout, which its runs may change."""

import threading
import weakref
from collections.abc import Callable, Mapping

import numpy as np

from paddle_mlir.core.dtypes import Array, read_only
from paddle_mlir.plan.plan import Plan
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.memory import aligned_copy


class _Loan:
    """The base of an array that is handed out, and so of all its views."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class Weights:
    def __init__(self, plan: Plan, given: Mapping[str, Array]) -> None:
        self._plan, self._in_place = plan, {each.name for each in plan.journals}
        self._arrays = {name: np.asarray(array) for name, array in given.items()}
        self._arrays |= {name: aligned_copy(given[name]) for name in plan.variables}
        self._loans: weakref.WeakValueDictionary[str, _Loan] = weakref.WeakValueDictionary()
        self._renew_lock()
        forks.in_child(self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def current(self) -> dict[str, Array]:
        """Later runs do not change these arrays."""
        with self._lock:
            arrays = {name: read_only(array) for name, array in self._arrays.items()}
            for name in self._in_place:
                loan = self._loans.setdefault(name, _Loan(arrays[name]))
                arrays[name] = np.asarray(loan).view(arrays[name].dtype)
            return arrays

    def step(self, run: Callable[[list[Array]], list[Array]], inputs: list[Array]) -> list[Array]:
        """Add the hidden inputs, and keep the hidden outputs. A run that fails changes nothing."""
        if not (self._plan.updates or self._in_place):
            return run(inputs)
        with self._lock:
            for name in list(self._loans):  # Someone still holds what the run would overwrite.
                self._arrays[name] = aligned_copy(self._arrays[name])
                self._loans.pop(name, None)
            results = run([*inputs, *(self._arrays[name] for name in self._plan.variables)])
            count = len(results) - len(self._plan.updates)
            self._arrays.update(list(zip(self._plan.updates, results[count:], strict=True)))
        return results[:count]
