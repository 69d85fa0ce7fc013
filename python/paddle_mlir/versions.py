"""Other versions of a model's code, for the runs that the first one refuses.

Paddle does not hold inputs to their declared shapes, and lets a rank depend on the run. We compile
for what is declared, which is faster, and compile again for the first run that needs more.
"""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from paddle_mlir.artifact import Artifact
from paddle_mlir.core import guesses
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.limits import MAX_RANK
from paddle_mlir.core.platforms import has_compiler
from paddle_mlir.core.variation import Shapes, Variation
from paddle_mlir.plan.signature import declared_shape, fixed_shape
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.compiled import Executable
from paddle_mlir.runtime.interface import Interface

T = TypeVar("T")

MAX_VERSIONS = 8
"""So many are kept, as each has packed weights of its own. The oldest goes first."""
_MAX_GUESSES = 32
_MAX_REFUSALS = 64

_log = logging.getLogger(__name__)


class Versions:
    def __init__(
        self, artifact: Artifact, interface: Interface, load: Callable[[Artifact], Executable]
    ) -> None:
        self._artifact, self._interface, self._load = artifact, interface, load
        self._executables: dict[Variation, Executable] = {}
        self._refusals: dict[Variation, str] = {}
        """By exact shapes, so that bad input is refused at once when it comes again."""
        self._renew_lock()
        forks.in_child(self._renew_lock)

    def _renew_lock(self) -> None:
        self._compiling = threading.RLock()

    def run(
        self,
        inputs: Mapping[str, Any],
        refusal: str,
        weights: Callable[[], Mapping[str, Array]],
        step: Callable[[Executable, list[Array]], list[Array]],
    ) -> list[Array] | None:
        """Call `step` with the code that suits these inputs, given why the first version failed.

        None means that no other version would do better.
        """
        if not self._interface.can_vary(inputs) or not has_compiler():
            return None
        missing = tuple(name for name in self._interface.inputs if name not in inputs)
        stand_ins = {name: self._stand_in(name) for name in missing}
        arrays = self._interface.arrays({**inputs, **stand_ins})
        shapes = dict(zip(self._interface.inputs, (each.shape for each in arrays), strict=True))
        tried = [Variation()]
        variation = _corrected(Variation(self._loosened(shapes), missing), refusal)
        if variation in tried:
            return None
        differences = self._differences(variation, shapes)
        while True:
            tried.append(variation)
            with located(differences or refusal):
                executable = self._executable(variation, tuple(shapes.items()), weights)
            try:
                with located(differences) if differences else nullcontext():
                    return step(executable, arrays)
            except Error as error:
                refusal = str(error)
                variation = _corrected(variation, refusal)
                # In a loop, the answer may differ from one iteration to the next.
                if variation in tried or len(tried) > _MAX_GUESSES:
                    raise

    def _stand_in(self, name: str) -> Array:
        type = self._interface.inputs[name]
        return np.zeros([abs(size) for size in fixed_shape(type)], type.dtype)

    def _loosened(self, shapes: Mapping[str, tuple[int, ...]]) -> Shapes:
        """For each input that does not fit, a shape that is dynamic wherever it does not."""
        loosened = []
        for name, shape in shapes.items():
            declared = fixed_shape(self._interface.inputs[name])
            # Axes are matched from the last, as in broadcasting.
            aligned = ((-1,) * len(shape) + declared)[len(declared) :]
            sizes = tuple(n if n == old else -1 for n, old in zip(shape, aligned, strict=True))
            if sizes != declared and len(sizes) <= MAX_RANK:
                loosened.append((name, sizes))
        return tuple(loosened)

    def _differences(self, variation: Variation, shapes: Mapping[str, tuple[int, ...]]) -> str:
        """If the run fails, these are the likely cause."""
        causes = [
            f"input {name!r} has the shape {list(shapes[name])}, "
            f"but the model takes {declared_shape(self._interface.inputs[name])}"
            for name, _ in variation.shapes
        ]
        if variation.missing:
            causes.append(self._interface.missing_message(variation.missing))
        return "; ".join(causes)

    def _executable(
        self, variation: Variation, shapes: Shapes, weights: Callable[[], Mapping[str, Array]]
    ) -> Executable:
        exact = replace(variation, shapes=shapes)
        if executable := self._found(variation, exact):
            return executable
        # Threads that need the same version wait for the first to compile it.
        with self._compiling:
            return self._found(variation, exact) or self._compile(variation, exact, weights)

    def _found(self, variation: Variation, exact: Variation) -> Executable | None:
        return self._executables.get(variation) or self._executables.get(exact)

    def _compile(
        self, variation: Variation, exact: Variation, weights: Callable[[], Mapping[str, Array]]
    ) -> Executable:
        if refusal := self._refusals.get(exact):
            raise Error(refusal)
        _log.info("%s: a run needs another version: %s", self._artifact.source, variation)
        artifact = replace(self._artifact, parameters=weights())
        try:
            varied = artifact.varied(variation, trial=exact)
        except UnsupportedError:
            if not variation.shapes:
                raise
            # Some op needs one of these sizes to be static.
            varied, variation = artifact.varied(exact), exact
        except Error as error:
            self._refusals = _with_newest(self._refusals, exact, str(error), _MAX_REFUSALS)
            raise
        executable = self._load(varied)
        self._executables = _with_newest(self._executables, variation, executable, MAX_VERSIONS)
        return executable


def _corrected(variation: Variation, message: str) -> Variation:
    if (answer := guesses.answer_in(message)) is None:
        return variation
    return replace(variation, answers=tuple(sorted(dict([*variation.answers, answer]).items())))


def _with_newest(
    old: dict[Variation, T], key: Variation, value: T, limit: int
) -> dict[Variation, T]:
    """It is a new dict, so threads can read the old one with no lock."""
    return dict([*old.items(), (key, value)][-limit:])
