"""Check at run time the indices that could not be proved to be in range."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.errors import out_of_range
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.prims import Reindex
from paddle_mlir.prims.sources import tabulate

if TYPE_CHECKING:  # Running a plan needs no MLIR.
    from paddle_mlir.ir.prim_ops import PrimOp


@dataclass(frozen=True)
class Bounds:
    """An index that must be in `range(size)` at every position of a shape."""

    index: Dim
    shape: Shape
    size: Dim

    def check(self, sizes: Sizes) -> None:
        shape = sizes.shape(self.shape)
        if 0 not in shape:
            values, size = tabulate(self.index, shape, sizes.symbols), sizes[self.size]
            for value in (values.min(), values.max()):
                if not 0 <= value < size:
                    raise out_of_range(int(value), size)


def unproved_bounds(op: "PrimOp") -> Iterator[Bounds]:
    if isinstance(op.primitive, Reindex):
        for index, size in zip(op.primitive.indices, op.operand_types[0].shape, strict=True):
            if not dims.is_within(index, size):
                yield Bounds(index, op.type.shape, size)
