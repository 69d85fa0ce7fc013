"""All that compiling makes, as plain data."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from paddle_mlir.backends.cpu.code import CpuCode
from paddle_mlir.backends.gpu.code import GpuProgram
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan.signature import Signature
from paddle_mlir.runtime.profile import Event

if TYPE_CHECKING:  # A model on the CPU starts sooner without it.
    from paddle_mlir.runtime.interpreter import PlannedCode


@dataclass(frozen=True)
class Compiled:
    signature: Signature
    parameters: dict[str, TensorType]
    """What the program's file of weights holds."""
    folded: dict[str, str]
    """The digest of each weight whose value was read while compiling. The code suits only those."""
    code: "CpuCode | GpuProgram | PlannedCode"

    def suits(self, weights: Mapping[str, Array]) -> bool:
        needed = {*self.signature.variables, *self.folded}
        if isinstance(self.code, CpuCode | GpuProgram):
            needed.update(self.code.parameters)
        return needed <= weights.keys() and digests(weights, self.folded) == self.folded


def digests(weights: Mapping[str, Array], names: Iterable[str]) -> dict[str, str]:
    return {name: hashlib.sha256(np.asarray(weights[name]).tobytes()).hexdigest() for name in names}


Undo = list[Callable[[], None]]


class Executable(Protocol):
    """Compiled code that is ready to run on its device."""

    exchanges: bool
    """Whether other processes wait for its runs."""

    def run(
        self,
        inputs: Sequence[Array],
        events: list[Event] | None = None,
        undo: Undo | None = None,
        keep_on_device: bool = False,
    ) -> list[Array]:
        """The inputs are in the signature's order, row-major, and of the right dtypes.

        `events` gets a profile. `undo` gets what puts back the weights that the run overwrites.
        `keep_on_device` matters only to a device that has memory of its own.
        """


def restore_rows(weight: Array, marks: Array | None, rows: Array | None) -> None:
    """Play back a journal. Its marks are 0 if the run did not come as far as saving the rows."""
    if marks is not None and rows is not None and marks.any():
        weight[marks.ravel() - 1] = rows.reshape(marks.size, *weight.shape[1:])
