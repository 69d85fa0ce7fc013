"""The schedule for elementwise work, reindexing, gathering and concatenation."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule, Strip, span
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Lanes, for_vectors
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.kernels import Variable
from paddle_mlir.prims.movement import replace

# An item is a box of about this many elements: enough to hide the cost of finding it.
ITEM_SIZE = 1024
_SIDE = 32


def _is_below(size: Dim, limit: int) -> bool:
    return isinstance(size, int) and size < limit


def _offsets_read(cluster: KernelCluster, position: Index) -> Iterator[Dim]:
    """Where in its operands a cluster reads for one element. Gathers are left out."""
    places: dict[Variable, set[Index]] = defaultdict(set, {cluster.root.result: {position}})
    for op in reversed(cluster.ops):
        for at in places.pop(op.result, ()):
            if isinstance(op.primitive, prims.Reindex):
                at = op.primitive.source_index(at)
            elif isinstance(op.primitive, prims.Reshape):
                at = dims.unravel(dims.ravel(at, op.type.shape), op.operand_types[0].shape)
            for operand in () if isinstance(op.primitive, prims.Gather) else op.operands:
                places[operand].add(at)
    return (dims.ravel(at, value.type.shape) for value, read in places.items() for at in read)


class MapSchedule(Schedule):
    """Each item is a box of the result, a few rows high, computed a vector at a time."""

    @cached_property
    def space(self) -> Shape:
        """The shape that the loops run over. It is flat if no op cares about axes."""
        root = self.cluster.root.type
        is_flat = self.cluster.ignores_axes and not self.has_strides
        return (root.size,) if is_flat else root.shape or (1,)

    @cached_property
    def vector_axis(self) -> int:
        """The last, unless fewer tensors are scattered along another."""
        axes = dims.long_axes(self.space)
        if len(axes) < 2 or self.cluster.anchor:
            return max(axes, default=len(self.space) - 1)
        position = dims.indices(self.space)
        offsets = [dims.ravel(position, self.space), *_offsets_read(self.cluster, position)]

        def scattered(axis: int) -> int:
            steps = (each - position[axis] for each in offsets if dims.depends_on(each, position[axis]))
            return sum(dims.depends_on(each, position[axis]) for each in steps)

        wide = (axis for axis in axes[:-1] if not _is_below(self.space[axis], _SIDE))
        return min([axes[-1], *wide], key=scattered)

    @cached_property
    def box(self) -> Shape:
        box: Shape = (1,) * len(self.space)
        room, axes = ITEM_SIZE, dims.long_axes(self.space)
        if axes and self.vector_axis != axes[-1]:
            # A square uses up the cache lines of both the operands and the result.
            return replace(replace(box, self.vector_axis, _SIDE), axes[-1], _SIDE)
        for axis in reversed(axes):
            size = self.space[axis]
            if not isinstance(size, int) or size > room:
                return replace(box, axis, room)
            box, room = replace(box, axis, max(size, 1)), room // max(size, 1)
        return box

    @property
    def grid(self) -> Shape:
        return tuple(map(dims.ceil_divide, self.space, self.box))

    def emit(self, kernel: KernelContext, item: Index) -> None:
        self._box(kernel, list(map(span, item, self.box, self.space)))

    def emit_strip(self, kernel: KernelContext, strip: Strip) -> None:
        shape, axis = self.cluster.root.type.shape, len(strip.outer)
        if self.space != shape:
            row = dims.product(shape[axis + 1 :])
            first = dims.ravel((*strip.outer, strip.start), shape[: axis + 1])
            self._box(kernel, [(first * row, strip.count * row)])
            return
        outer = [(position, 1) for position in strip.outer]
        self._box(kernel, [*outer, (strip.start, strip.count), *((0, n) for n in shape[axis + 1 :])])

    def _box(self, kernel: KernelContext, spans: list[tuple[Dim, Dim]]) -> None:
        join = self.cluster.anchor
        if join is None:
            self._sweep(kernel, spans, None, 0)
            return
        # Each piece of a concatenation has loops of its own, over its share of the box.
        assert isinstance(join.primitive, prims.Concatenate)
        axis = join.primitive.axis
        start, count = spans[axis]
        offset: Dim = 0
        for piece, piece_type in enumerate(join.operand_types):
            end = offset + piece_type.shape[axis]
            first = dims.maximum(start, offset)
            spans[axis] = first, dims.maximum(dims.minimum(start + count, end) - first, 0)
            self._sweep(kernel, spans, piece, offset)
            offset = end

    def _sweep(
        self, kernel: KernelContext, spans: list[tuple[Dim, Dim]], piece: int | None, offset: Dim
    ) -> None:
        root, axis = self.cluster.root.type, self.vector_axis
        start, count = spans[axis]

        def compute(steps: Index, lanes: Lanes, _: int, nothing: Carried) -> Carried:
            position = tuple(first + step for (first, _), step in zip(spans, steps, strict=True))
            position = replace(position, axis, lanes.position)
            if self.space != root.shape:
                position = dims.unravel(position[0], root.shape)
            reader = ElementReader(kernel, lanes)
            if piece is not None:
                assert isinstance(self.anchor.primitive, prims.Concatenate)
                along = self.anchor.primitive.axis
                inside = replace(position, along, position[along] - offset)
                reader.given[self.anchor.result] = reader.read(self.anchor.operands[piece], inside)
            reader.store(position)
            return nothing

        def row(steps: Index, nothing: Carried) -> Carried:
            width = self.lanes(root.dtype, count)
            return for_vectors(kernel.code, start, count, width, partial(compute, steps), nothing)

        kernel.code.nest(replace(tuple(count for _, count in spans), axis, 1), row, [])
