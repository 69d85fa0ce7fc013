"""See a matrix product or a convolution as one batch of matrix products."""

from dataclasses import dataclass

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import Applied
from paddle_mlir.prims.integer_products import INTEGER_PRODUCTS
from paddle_mlir.target import Cpu, Tile
from paddle_mlir.target.micro_kernels import MULTIPLY_ADD, MicroKernel, integer_kernel


@dataclass(frozen=True)
class Product:
    """out[batch, row, column] sums left[batch, row, tap, k] * right[batch, tap, k, column].

    For a convolution the batch is the group, a row is a pixel, and the taps are the window.
    For a product of narrow integers, k and the depth count words.
    """

    batch: Shape
    rows: Shape
    taps: Shape
    depth: Dim
    columns: Dim
    conv: prims.Conv | None
    op: Applied

    @staticmethod
    def of(op: Applied) -> "Product":
        right, out = op.operand_types[1].shape, op.type.shape
        if isinstance(conv := op.primitive, prims.Conv):
            columns = right[-1] // conv.groups
            return Product((conv.groups,), out[:-1], conv.window, right[-2], columns, conv, op)
        return Product(right[:-2], out[len(right) - 2 : -1], (), right[-2], right[-1], None, op)

    def micro_kernel(self, cpu: Cpu) -> MicroKernel:
        if isinstance(primitive := self.op.primitive, INTEGER_PRODUCTS):
            return integer_kernel(cpu, self.op.operand_types[0].dtype, primitive.small_pairs)
        return MULTIPLY_ADD

    def tile(self, cpu: Cpu) -> Tile:
        return self.micro_kernel(cpu).tile(cpu, self.op.type.dtype, self.columns)

    @property
    def is_depthwise(self) -> bool:
        return self.conv is not None and self.depth == self.columns == 1

    def has_narrow_groups(self, lanes: int) -> bool:
        """Whether a vector holds several whole groups, of both the input and the output."""
        if type(self.conv) is not prims.Conv or self.depth != self.columns:
            return False
        fitting = [size for size in (2, 4) if size < lanes]
        return self.is_depthwise or (self.conv.groups > 1 and self.depth in fitting)

    @property
    def is_pointwise(self) -> bool:
        """Whether neighbouring rows are neighbours in the left operand too."""
        if (conv := self.conv) is None:
            return True
        return max(conv.window + conv.strides) == 1 and set(conv.before + conv.after) == {0}

    @property
    def full_depth(self) -> Dim:
        return dims.product(self.taps) * self.depth

    def left(self, batch: Index, row: Index, tap: Index, k: Dim) -> Index:
        """A position in the left operand, which for a convolution may lie in the padding."""
        if self.conv is None:
            return (*batch, *row, k)
        space = map(self.conv.source, range(len(tap)), row[1:], tap)
        return (row[0], *space, batch[0] * self.depth + k)

    def right(self, batch: Index, tap: Index, k: Dim, column: Dim) -> Index:
        return (*tap, k, batch[0] * self.columns + column) if self.conv else (*batch, k, column)

    def out(self, batch: Index, row: Index, column: Dim) -> Index:
        return (*row, batch[0] * self.columns + column) if self.conv else (*batch, *row, column)
