"""Check at run time the indices that could not be proved to be in range."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.errors import Error, out_of_range
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims import Primitive, Reindex
from paddle_mlir.prims.sources import tabulate

MAX_POSITIONS = 1 << 28


@dataclass(frozen=True)
class Bounds:
    """An index that must be in `range(size)` at every position of a shape."""

    index: Dim
    shape: Shape
    size: Dim

    def corners(self) -> list[Dim] | None:
        """An index that only rises or falls along each axis has its extremes among these values."""
        if not _is_monotonic(self.index):
            return None
        ends = (
            (0, size - 1) if dims.depends_on(self.index, variable) else (0,)
            for variable, size in zip(dims.indices(self.shape), self.shape, strict=True)
        )
        return [dims.at(self.index, corner) for corner in itertools.product(*ends)]

    def check(self, sizes: Sizes) -> None:
        if 0 in (shape := sizes.shape(self.shape)):
            return
        axes = zip(dims.indices(self.shape), shape, strict=True)
        grid = tuple(size if dims.depends_on(self.index, each) else 1 for each, size in axes)
        try:
            if math.prod(grid) > MAX_POSITIONS:
                raise OverflowError
            values, size = tabulate(self.index, grid, sizes.symbols), sizes[self.size]
        except (MemoryError, OverflowError):
            raise Error(f"the indices of a tensor of {list(shape)} are too many to check") from None
        for value in (int(values.min()), int(values.max())):
            if not 0 <= value < size:
                raise out_of_range(value, size)


def _is_monotonic(dim: Dim) -> bool:
    seen: set[dims.Symbol] = set()
    for atom, *others in filter(None, dims.by_index(dim)):
        variables = set(filter(dims.varies, atom.symbols))
        if others or variables & seen:
            return False
        seen |= variables
        if isinstance(atom, dims.Call):
            first, *rest = filter(dims.varies, atom.arguments)
            is_dividend = atom.function == "//" and first == atom.arguments[0]
            if rest or not (is_dividend or atom.function in ("min", "max")):
                return False
            if not _is_monotonic(first):
                return False
    return True


def unproved_bounds(
    primitive: Primitive, operands: Sequence[TensorType], result: TensorType
) -> Iterator[Bounds]:
    if isinstance(primitive, Reindex):
        for index, size in zip(primitive.indices, operands[0].shape, strict=True):
            if not dims.is_within(index, size):
                yield Bounds(index, result.shape, size)
