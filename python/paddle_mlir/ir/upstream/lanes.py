"""Run the body of a loop nest for all of its iterations at once.

Each scalar in the body becomes a tensor with an axis for each loop. An axis along which the value
does not vary has the size 1, and a value from outside the nest has no axes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.movement import replace


@dataclass(frozen=True)
class Lanes:
    shape: Shape
    indices: Sequence[Tensor]
    """The induction variable of each loop."""
    active: Tensor | None = None
    """Inside an scf.if, the lanes that took this branch."""

    @staticmethod
    def over(shape: Shape) -> "Lanes":
        lines = [replace((1,) * len(shape), axis, size) for axis, size in enumerate(shape)]
        return Lanes(shape, [prims.iota(x, dims.indices(x)[axis]) for axis, x in enumerate(lines)])


class Bodies(Protocol):
    """What the rules of ops with regions need from the interpreter."""

    def read(self, value: ir.Value) -> Tensor: ...

    def run(
        self,
        block: ir.Block,
        arguments: Sequence[Tensor],
        lanes: Lanes | None,
        skipped: Collection[ir.Operation] = (),
    ) -> None:
        """Trace a block's ops, but for its terminator and the skipped ones."""

    def yielded(
        self, block: ir.Block, arguments: Sequence[Tensor], lanes: Lanes | None
    ) -> list[Tensor]:
        """Trace a block, and read the operands of its terminator."""
