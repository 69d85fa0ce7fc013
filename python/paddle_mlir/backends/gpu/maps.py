"""The schedule for elementwise work, reindexing, gathering and concatenation."""

from functools import cached_property, partial

from paddle_mlir import prims
from paddle_mlir.backends.gpu.schedule import ItemSchedule
from paddle_mlir.backends.gpu.threads import vector_width
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.lanes import lanes_at
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.movement import replace


class MapSchedule(ItemSchedule):
    """Each thread computes one vector of the result, so a warp writes neighbouring memory."""

    @cached_property
    def space(self) -> Shape:
        root = self.cluster.root.type
        is_flat = self.cluster.ignores_axes and not self.is_stage
        return (root.size,) if is_flat else root.shape or (1,)

    @cached_property
    def axis(self) -> int:
        last = len(self.space) - 1
        return last if self.is_stage else max(dims.long_axes(self.space), default=last)

    @cached_property
    def width(self) -> int:
        """No vector spans two pieces of a concatenation."""
        pieces = self.anchor.operand_types if self.cluster.anchor else []
        sizes = (each.shape[self.axis] for each in pieces)
        return vector_width(self.cluster.root.type.dtype, self.space[self.axis], *sizes)

    @property
    def items(self) -> Shape:
        return replace(self.space, self.axis, self.space[self.axis] // self.width)

    def emit_item(self, kernel: KernelContext, item: Index) -> None:
        code, shape, join = kernel.code, self.cluster.root.type.shape, self.cluster.anchor
        lanes = lanes_at(code, item[self.axis] * self.width, self.width, self.width)
        position = replace(item, self.axis, lanes.position)
        if self.space != shape:
            position = dims.unravel(position[0], shape)
        if join is None:
            ElementReader(kernel, lanes).store(position)
            return
        assert isinstance(join.primitive, prims.Concatenate)
        along = join.primitive.axis
        lane = lanes.lane if along == self.axis else 0

        def take(piece: int, first: Dim) -> None:
            size, width = join.operand_types[piece].shape[along], self.width if lane else 1
            vector = code.variable(code.index(first // width), size // width)
            inside = replace(position, along, vector * width + lane)
            kernel.finish(
                position, lanes, ElementReader(kernel, lanes).read(join.operands[piece], inside)
            )

        first = position[along] - lane
        for piece, type in enumerate(join.operand_types):
            if type.shape[along] != 0:
                code.branch(code.is_below(first, type.shape[along]), partial(take, piece, first))
            first -= type.shape[along]
