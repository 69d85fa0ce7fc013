"""A model's weights in Paddle's layout, which its runs may change."""

import threading
import weakref
from collections.abc import Mapping

import numpy as np

from paddle_mlir.core.dtypes import Array, read_only
from paddle_mlir.plan.signature import Signature
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.compiled import Executable, Undo
from paddle_mlir.runtime.memory import aligned_copy
from paddle_mlir.runtime.profile import Event


class _Export:
    """The base of an array that is handed out, and so of all its views."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class Weights:
    def __init__(self, signature: Signature, given: Mapping[str, Array]) -> None:
        self._signature, self._in_place = signature, set(signature.journaled)
        self.written = self._in_place | set(signature.updates)
        """The names of the weights that runs change."""
        self._arrays = {name: np.asarray(array) for name, array in given.items()}
        self._arrays |= {name: aligned_copy(given[name]) for name in signature.variables}
        self._exports: weakref.WeakValueDictionary[str, _Export] = weakref.WeakValueDictionary()
        self._renew_lock()
        forks.in_child(self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def current(self) -> dict[str, Array]:
        """Later runs do not change these arrays. Those that are on a GPU are copied from there."""
        with self._lock:
            arrays = {name: read_only(np.asarray(array)) for name, array in self._arrays.items()}
            for name in self._in_place:
                export = self._exports.setdefault(name, _Export(arrays[name]))
                arrays[name] = np.asarray(export).view(arrays[name].dtype)
            return arrays

    def step(
        self,
        executable: Executable,
        inputs: list[Array],
        events: list[Event] | None,
        keep_on_device: bool,
    ) -> list[Array]:
        """Add the hidden inputs, and keep the hidden outputs. A run that fails changes nothing."""
        if not self.written:
            return executable.run(inputs, events, None, keep_on_device)
        undo: Undo = []
        with self._lock:
            for name in list(self._exports):  # Someone still holds what the run would overwrite.
                self._arrays[name] = aligned_copy(self._arrays[name])
                self._exports.pop(name, None)
            before = self._arrays
            hidden_inputs = [before[name] for name in self._signature.variables]
            # A signal handler may raise even after the last kernel. The rows that were changed
            # in place must then go back too, or the weights would hold half of a step.
            try:
                results = executable.run([*inputs, *hidden_inputs], events, undo, keep_on_device)
                count = len(results) - len(self._signature.updates)
                self._arrays = before | dict(
                    zip(self._signature.updates, results[count:], strict=True)
                )
            except BaseException:
                self._arrays = before
                for restore in undo:
                    restore()
                raise
        return results[:count]
