"""Emit the work of a team: the threads that reduce one row, or one vector of columns."""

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
from paddle_mlir.codegen.lanes import SCALAR, Buffer, lanes_at
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.codegen.reductions import Reductions, combiner_of, start_of
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import POINTWISE, KernelCluster
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.movement import replace
from paddle_mlir.target.gpu import WARP

# So many neighbouring vectors of columns go to one warp, which makes its loads whole cache lines.
COLUMNS = 8


@dataclass
class TeamWork(Reductions):
    """How teams divide the reductions of a cluster."""

    cluster: KernelCluster

    @property
    def is_along_rows(self) -> bool:
        return self.wide[self.vector_axis] != self.narrow[self.vector_axis]

    @cached_property
    def width(self) -> int:
        return vector_width(self.passes[0].type.dtype, self.wide[self.vector_axis])

    @cached_property
    def items(self) -> Shape:
        """One for each team."""
        if self.is_along_rows:
            return self.narrow
        return replace(self.narrow, self.vector_axis, self.narrow[self.vector_axis] // self.width)

    @cached_property
    def vectors(self) -> Shape:
        """Those that a team shares."""
        if self.is_along_rows:
            return replace(
                self.reduced, self.vector_axis, self.reduced[self.vector_axis] // self.width
            )
        return self.reduced

    @property
    def side_by_side(self) -> int:
        """How many teams take turns among neighbouring threads."""
        return 1 if self.is_along_rows else COLUMNS


def _combine(op: Equation, a: ir.Value, b: ir.Value) -> ir.Value:
    return arithmetic.apply(combiner_of(op), op.type.dtype, a, b)


@dataclass
class Team:
    """`size` threads of one block. The teams of `splits` neighbouring blocks share the item."""

    work: TeamWork
    kernel: KernelContext
    thread: Thread
    size: int
    item: Index
    member: Dim
    split: Dim = 0
    splits: Dim = 1

    def __post_init__(self) -> None:
        axis, width = self.work.vector_axis, self.work.width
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
        code, work, start = self.kernel.code, self.work, [start_of(op, self.work.width)]

        def accumulate(reader: ElementReader, position: Index, sums: Carried) -> Carried:
            return [_combine(op, sums[0], reader.read(op.operands[0], position))]

        def block(first: Dim, stop: Dim, sums: Carried) -> Carried:
            return unroll(self._sweep(accumulate, first, stop, sums), 4)

        terms = dims.ceil_divide(dims.product(work.vectors), self.size)
        long_sums = LongSums(code, combiner_of(op), op.type.dtype, start, terms)
        (total,) = long_sums.totals(long_sums.in_blocks(self._iterations, block, start))
        if work.is_along_rows:
            total = arithmetic.combine_lanes(combiner_of(op), op.type.dtype, total)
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
        (total,) = self.kernel.code.loop(iterations, take, [start_of(op, lanes.width)])
        return self._meet(op, total)

    @property
    def _side(self) -> Dim:
        return self.thread.number % self.work.side_by_side

    @property
    def _first_vector(self) -> Dim:
        return self.split * self.size + self.member

    @property
    def _iterations(self) -> Dim:
        count, step = dims.product(self.work.vectors), self.size * self.splits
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
            vector = self.thread.named(vector, dims.product(work.vectors))
            steps, reader = dims.unravel(vector, work.vectors), self._narrow
            if work.is_along_rows:
                along = lanes_at(code, steps[work.vector_axis] * work.width, work.width, work.width)
                reader = ElementReader(self.kernel, along, self._narrow.given)
                steps = replace(steps, work.vector_axis, along.position)
            position = tuple(a + b for a, b in zip(self._place, steps, strict=True))
            return visit(reader, position, values)

        return code.loop(stop, iteration, carried, start=start, extent=self._iterations)

    def _meet(self, op: Equation, total: ir.Value) -> ir.Value:
        """Give each thread of the team the total of all."""
        thread, sides, lanes = self.thread, self.work.side_by_side, self._lanes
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
