"""A model's weights in Paddle's layout, which its runs may change."""

import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from paddle_mlir.core.dtypes import Array, read_only
from paddle_mlir.plan.plan import Plan
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.executable import Run
from paddle_mlir.runtime.memory import aligned_copy


class _Loan:
    """The base of an array that is handed out, and so of all its views."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class Weights:
    def __init__(self, plan: Plan, given: Mapping[str, Array]) -> None:
        self._plan, self._in_place = plan, {each.name for each in plan.journals}
        self.written = self._in_place | set(plan.updates)
        """The names of the weights that runs change."""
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

    def step(
        self, execute: Callable[..., list[Array]], inputs: list[Array], start: Callable[..., Run]
    ) -> list[Array]:
        """Add the hidden inputs, and keep the hidden outputs. A run that fails changes nothing."""
        if not self.written:
            return execute(inputs, start)
        run = None

        def start_and_keep(*arguments: Any) -> Run:
            nonlocal run
            run = start(*arguments)
            return run

        with self._lock:
            for name in list(self._loans):  # Someone still holds what the run would overwrite.
                self._arrays[name] = aligned_copy(self._arrays[name])
                self._loans.pop(name, None)
            before = self._arrays
            hidden_inputs = [before[name] for name in self._plan.variables]
            # A signal handler may raise even after the last kernel. The rows that were changed
            # in place must then go back too, or the weights would hold half of a step.
            try:
                results = execute([*inputs, *hidden_inputs], start_and_keep)
                count = len(results) - len(self._plan.updates)
                self._arrays = before | dict(zip(self._plan.updates, results[count:], strict=True))
            except BaseException:
                self._arrays = before
                if run:
                    run.undo()
                raise
        return results[:count]
