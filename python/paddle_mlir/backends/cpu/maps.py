"""The schedule for elementwise work, reindexing, gathering and concatenation."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule, span
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Lanes, for_vectors
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import POINTWISE, KernelCluster
from paddle_mlir.prims.kernels import Variable
from paddle_mlir.prims.movement import Movement, replace
from paddle_mlir.prims.stages import Strip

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
    def is_flat(self) -> bool:
        """Whether no op cares about axes."""
        return self.cluster.ignores_axes and not self.has_strides

    @cached_property
    def run(self) -> int:
        """If the last axis is much shorter than a vector, its size, and else 1.

        A vector then takes in several positions of the axis before, such as 8 pixels of 3 colours.
        """
        shape, plain = self.cluster.root.type.shape, (*POINTWISE, Movement, prims.Constant)
        if self.is_flat or self.has_strides or self.cluster.anchor or len(shape) < 2:
            return 1
        if not all(isinstance(op.primitive, plain) for op in self.cluster.ops):
            return 1
        is_short = shape[-1] in (2, 3, 4) and not _is_below(shape[-2], _SIDE)
        return shape[-1] if is_short and isinstance(shape[-1], int) else 1

    @cached_property
    def space(self) -> Shape:
        """The shape that the loops run over."""
        root = self.cluster.root.type
        if self.run > 1:
            return (*root.shape[:-2], root.shape[-2] * self.run)
        return (root.size,) if self.is_flat else root.shape or (1,)

    def _in_root(self, position: Index) -> Index:
        shape = self.cluster.root.type.shape
        if self.run > 1:
            return (*position[:-1], *dims.divide(position[-1], self.run))
        return position if self.space == shape else dims.unravel(position[0], shape)

    @cached_property
    def scattered(self) -> dict[int, int]:
        """For each long axis, how many of the tensors would take an access for each lane."""
        axes = dims.long_axes(self.space)
        if len(axes) < 2 or self.cluster.anchor or self.run > 1:
            return {max(axes, default=len(self.space) - 1): 0}
        position = dims.indices(self.space)
        offsets = [dims.ravel(position, self.space), *_offsets_read(self.cluster, position)]

        def count(index: Dim) -> int:
            moving = (each for each in offsets if dims.depends_on(each, index))
            return sum(dims.depends_on(each - index, index) for each in moving)

        return {axis: count(position[axis]) for axis in reversed(axes)}

    @cached_property
    def vector_axis(self) -> int:
        last, *others = self.scattered
        wide = (axis for axis in others if not _is_below(self.space[axis], _SIDE))
        return min([last, *wide], key=self.scattered.__getitem__)

    @cached_property
    def box(self) -> Shape:
        box: Shape = (1,) * len(self.space)
        room, axes = ITEM_SIZE * self.run, dims.long_axes(self.space)
        last, *others = self.scattered
        across = min(others, key=self.scattered.__getitem__, default=last)
        if across != last and self.scattered[across] <= self.scattered[last]:
            # It transposes, and a square uses up the cache lines of both sides.
            return replace(replace(box, across, _SIDE), last, _SIDE)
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
        if self.is_flat:
            row = dims.product(shape[axis + 1 :])
            first = dims.ravel((*strip.outer, strip.start), shape[: axis + 1])
            self._box(kernel, [(first * row, strip.count * row)])
            return
        scale = self.run if axis == len(shape) - 2 else 1
        outer = [(position, 1) for position in strip.outer]
        inner = [(0, size) for size in self.space[axis + 1 :]]
        self._box(kernel, [*outer, (strip.start * scale, strip.count * scale), *inner])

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
            position = self._in_root(replace(position, axis, lanes.position))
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
            if self.run > 1:
                width = self.cpu.lanes(root.dtype, _SIDE) * self.run
            return for_vectors(kernel.code, start, count, width, partial(compute, steps), nothing)

        kernel.code.nest(replace(tuple(count for _, count in spans), axis, 1), row, [])
