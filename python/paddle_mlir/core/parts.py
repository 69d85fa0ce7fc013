"""Where a tensor lies inside a larger one."""

from dataclasses import dataclass

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.tensor_type import TensorType


def row_major_strides(shape: Shape) -> Shape:
    return tuple(dims.product(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Part:
    """The offset and the strides count elements. The last axis is contiguous."""

    type: TensorType
    offset: Dim
    strides: Shape

    @staticmethod
    def whole(type: TensorType) -> "Part":
        return Part(type, 0, row_major_strides(type.shape))

    @property
    def byte_offset(self) -> Dim:
        return self.offset * self.type.dtype.itemsize

    def piece(self, type: TensorType, axis: int, start: Dim) -> "Part":
        """A range of one axis."""
        return Part(type, self.offset + start * self.strides[axis], self.strides)

    def sliced(self, type: TensorType, indices: Index) -> "Part | None":
        """What a reindex picks, if it moves by fixed steps and by 1 along its last axis."""
        terms = dict(dims.by_index(dims.strided(indices, self.strides)))
        offset = terms.pop((), 0)
        strides = tuple(terms.pop(tuple(dims.symbols(x)), 0) for x in dims.indices(type.shape))
        is_contiguous = strides[-1:] == (1,) or type.shape[-1:] == (1,)
        return Part(type, self.offset + offset, strides) if is_contiguous and not terms else None
