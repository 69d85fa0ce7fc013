"""Emit the work of a team: the threads that reduce one row, or one vector of columns.

A wide value has the shape that is reduced; a narrow one has the shape of the result. Each reduction
is a pass over the wide elements that recomputes them, and a wide root is one more pass.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce

from mlir import ir
from mlir.dialects import gpu

from paddle_mlir import prims
from paddle_mlir.backends.gpu.threads import Thread, shuffle, unroll, vector_width
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR, Buffer, Lanes, lanes_at
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import POINTWISE, KernelCluster
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.reduction import identity
from paddle_mlir.target.gpu import WARP

# So many neighbouring vectors of columns go to one warp, which makes its loads whole cache lines.
COLUMNS = 8


@dataclass
class Reductions:
    """Those of one cluster. They all have the same shapes."""

    cluster: KernelCluster

    @cached_property
    def passes(self) -> list[Equation]:
        return [op for op in self.cluster.ops if isinstance(op.primitive, prims.Reduce)]

    @property
    def wide(self) -> Shape:
        return self.passes[0].operand_types[0].shape

    @property
    def narrow(self) -> Shape:
        return self.passes[0].type.shape

    @cached_property
    def axis(self) -> int:
        """The one that vectors run along."""
        return max(dims.long_axes(self.wide), default=0)

    @property
    def is_along_rows(self) -> bool:
        return self.wide[self.axis] != self.narrow[self.axis]

    @property
    def has_narrow_root(self) -> bool:
        return self.cluster.root.type.shape == self.narrow

    @cached_property
    def width(self) -> int:
        return vector_width(self.passes[0].type.dtype, self.wide[self.axis])

    @cached_property
    def items(self) -> Shape:
        """One for each team."""
        if self.is_along_rows:
            return self.narrow
        return replace(self.narrow, self.axis, self.narrow[self.axis] // self.width)

    @cached_property
    def reduced(self) -> Shape:
        """The vectors that a team shares."""
        pairs = zip(self.wide, self.narrow, strict=True)
        shape = tuple(size if size != kept else 1 for size, kept in pairs)
        if self.is_along_rows:
            return replace(shape, self.axis, shape[self.axis] // self.width)
        return shape

    @property
    def side_by_side(self) -> int:
        """How many teams take turns among neighbouring threads."""
        return 1 if self.is_along_rows else COLUMNS


def _combiner(op: Equation) -> str:
    assert isinstance(op.primitive, prims.Reduce)
    return op.primitive.combiner


def _combine(op: Equation, a: ir.Value, b: ir.Value) -> ir.Value:
    return arithmetic.apply(_combiner(op), op.type.dtype, a, b)


def _neutral(op: Equation, width: int) -> ir.Value:
    dtype = op.type.dtype
    return arithmetic.splat(arithmetic.constant(identity(_combiner(op), dtype), dtype), width)


@dataclass
class Team:
    """`size` threads of one block. The teams of `splits` neighbouring blocks share the item."""

    work: Reductions
    kernel: KernelContext
    thread: Thread
    size: int
    item: Index
    member: Dim
    split: Dim = 0
    splits: Dim = 1

    def __post_init__(self) -> None:
        axis, width = self.work.axis, self.work.width
        self._place, self._lanes = self.item, SCALAR
        if not self.work.is_along_rows:
            self._lanes = lanes_at(self.kernel.code, self.item[axis] * width, width, width)
            self._place = replace(self.item, axis, self._lanes.position)
        self._narrow = ElementReader(self.kernel, self._lanes)

    def run_all(self) -> None:
        """Take all the passes, if this team has the whole item."""
        for op in self.work.passes:
            self.give(op, self.reduce(op))

    def reduce(self, op: Equation) -> ir.Value:
        """One pass over this team's share. Each of its threads gets the total."""
        code, work, start = self.kernel.code, self.work, [_neutral(op, self.work.width)]

        def accumulate(reader: ElementReader, position: Index, sums: Carried) -> Carried:
            return [_combine(op, sums[0], reader.read(op.operands[0], position))]

        def block(first: Dim, stop: Dim, sums: Carried) -> Carried:
            return unroll(self._sweep(accumulate, first, stop, sums), 4)

        terms = dims.ceil_divide(dims.product(work.reduced), self.size)
        long_sums = LongSums(code, _combiner(op), op.type.dtype, start, terms)
        (total,) = long_sums.totals(long_sums.in_blocks(self._iterations, block, start))
        if work.is_along_rows:
            total = arithmetic.combine_lanes(_combiner(op), op.type.dtype, total)
        return self._meet(op, total)

    def give(self, reduction: Equation, total: ir.Value) -> None:
        """Work on a total is done here, once, and not inside the next pass."""
        given, ops = self._narrow.given, self.work.cluster.ops
        given[reduction.result] = total
        for op in ops[ops.index(reduction) + 1 :]:
            if isinstance(op.primitive, prims.Reduce):
                break
            if isinstance(op.primitive, POINTWISE) and given.keys() & set(op.operands):
                given[op.result] = self._narrow.read(op.result, self._place)

    def write(self) -> None:
        """Store this team's share of a wide root, or all of a narrow one."""

        def store(reader: ElementReader, position: Index, nothing: Carried) -> Carried:
            reader.store(position)
            return nothing

        if self.work.has_narrow_root:
            self._on_first_member(partial(self._narrow.store, self._place))
        else:
            self._sweep(store, 0, self._iterations, [])

    def publish(self, total: ir.Value, totals: Buffer) -> None:
        """Leave a total for the other blocks, in `totals[block, side, lane]`."""
        place = self.thread.block, self._side, self._lanes.lane
        self._on_first_member(partial(totals.store, place, self._lanes, total))

    def gather(self, op: Equation, totals: Buffer) -> ir.Value:
        """Combine what the item's blocks have published, in a fixed order."""
        first, lanes = self.thread.block - self.split, self._lanes

        def take(iteration: Dim, sums: Carried) -> Carried:
            block = first + iteration * self.size + self.member
            return [_combine(op, sums[0], totals.load((block, self._side, lanes.lane), lanes))]

        iterations = dims.ceil_divide(self.splits - self.member, self.size)
        (total,) = self.kernel.code.loop(iterations, take, [_neutral(op, lanes.width)])
        return self._meet(op, total)

    @property
    def _side(self) -> Dim:
        return self.thread.number % self.work.side_by_side

    @property
    def _first_vector(self) -> Dim:
        return self.split * self.size + self.member

    @property
    def _iterations(self) -> Dim:
        count, step = dims.product(self.work.reduced), self.size * self.splits
        if self.splits == 1 and count % step == 0:
            return count // step
        return dims.ceil_divide(count - self._first_vector, step)

    def _on_first_member(self, emit: Callable[[], None]) -> None:
        self.kernel.code.branch(self.kernel.code.is_below(self.member, 1), emit)

    def _sweep(
        self,
        visit: Callable[[ElementReader, Index, Carried], Carried],
        start: Dim,
        stop: Dim,
        carried: Carried,
    ) -> Carried:
        code, work = self.kernel.code, self.work

        def iteration(number: Dim, values: Carried) -> Carried:
            vector = number * self.size * self.splits + self._first_vector
            vector = self.thread.named(vector, dims.product(work.reduced))
            steps, reader = dims.unravel(vector, work.reduced), self._narrow
            if work.is_along_rows:
                along = lanes_at(code, steps[work.axis] * work.width, work.width, work.width)
                reader = ElementReader(self.kernel, along, self._narrow.given)
                steps = replace(steps, work.axis, along.position)
            position = tuple(a + b for a, b in zip(self._place, steps, strict=True))
            return visit(reader, position, values)

        return code.loop(stop, iteration, carried, start=start, extent=self._iterations)

    def _meet(self, op: Equation, total: ir.Value) -> ir.Value:
        """Give each thread of the team the total of all."""
        thread, sides = self.thread, self.work.side_by_side
        lanes: Lanes = self._lanes
        span = self.size * sides
        for bit in range(sides.bit_length() - 1, min(span, WARP).bit_length() - 1):
            total = _combine(op, total, shuffle(total, gpu.ShuffleMode.XOR, 1 << bit))
        if span <= WARP:
            return total
        shape = (thread.count // span, span // WARP, sides, lanes.width)
        (totals,) = thread.shared(op.type.dtype, shape)
        group, warp, _, side = dims.unravel(thread.number, (*shape[:2], WARP // sides, sides))
        totals.store((group, warp, side, lanes.lane), lanes, total)
        gpu.barrier()
        parts = [totals.load((group, n, side, lanes.lane), lanes) for n in range(span // WARP)]
        gpu.barrier()
        return reduce(partial(_combine, op), parts)
