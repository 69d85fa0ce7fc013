"""The schedule for reductions, with the elementwise work before, between and after them.

A wide value has the shape that is reduced; a narrow one has the shape of the result. Each reduction
is a pass over the wide elements that recomputes them, and a wide root is one more pass.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Self

from mlir import ir
from mlir.dialects import arith, gpu

from paddle_mlir import prims
from paddle_mlir.backends.gpu.code import COUNTERS
from paddle_mlir.backends.gpu.schedule import Schedule
from paddle_mlir.backends.gpu.threads import Thread, shuffle, unroll, vector_width
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import SCALAR, Lanes, lanes_at
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.clusters import POINTWISE, KernelCluster
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.movement import replace
from paddle_mlir.prims.reduction import identity
from paddle_mlir.target.gpu import WARP, Gpu

# A team is no larger, so that each thread may have 128 registers.
MAX_TEAM = 512
# So many neighbouring vectors of columns go to one warp, which makes its loads whole cache lines.
COLUMNS = 8
# A thread takes at least so many vectors, or meeting other blocks costs more than it saves.
MIN_ITERATIONS = 8


@dataclass
class ReductionSchedule(Schedule):
    """A team of threads shares each row, or each vector of columns, and meets by shuffles.

    Where there are too few teams to fill the GPU, several blocks split each one's elements. The
    last to finish combines their totals, in a fixed order.
    """

    team: int

    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator[Self]:
        alone = cls(cluster, gpu, 1)
        most, count = MAX_TEAM // alone.side_by_side, dims.product(alone.reduced)
        if isinstance(count, int):
            yield cls(cluster, gpu, min(1 << (max(count, 1) - 1).bit_length(), most))
        else:
            yield from (cls(cluster, gpu, team) for team in (most, WARP // alone.side_by_side))

    @property
    def margin(self) -> Dim:
        return dims.product(self.reduced) - self.team

    @cached_property
    def wide(self) -> Shape:
        return self.anchor.operand_types[0].shape

    @cached_property
    def axis(self) -> int:
        return max(dims.long_axes(self.wide), default=0)

    @cached_property
    def is_along_rows(self) -> bool:
        return self.wide[self.axis] != self.anchor.type.shape[self.axis]

    @cached_property
    def width(self) -> int:
        return vector_width(self.anchor.type.dtype, self.wide[self.axis])

    @cached_property
    def items(self) -> Shape:
        """One for each team."""
        narrow = self.anchor.type.shape
        if self.is_along_rows:
            return narrow
        return replace(narrow, self.axis, narrow[self.axis] // self.width)

    @cached_property
    def reduced(self) -> Shape:
        """The vectors that a team shares."""
        pairs = zip(self.wide, self.anchor.type.shape, strict=True)
        shape = tuple(size if size != kept else 1 for size, kept in pairs)
        if self.is_along_rows:
            return replace(shape, self.axis, shape[self.axis] // self.width)
        return shape

    @property
    def side_by_side(self) -> int:
        """How many teams take turns among neighbouring threads."""
        return 1 if self.is_along_rows else COLUMNS

    @property
    def threads(self) -> int:
        return max(self.team * self.side_by_side, 128)

    @property
    def unsplit_blocks(self) -> Dim:
        return dims.ceil_divide(dims.product(self.items), self.threads // self.team)

    @cached_property
    def splits(self) -> Dim:
        """Only one block gets the total, so the others can have no second pass that needs it."""
        passes = sum(isinstance(op.primitive, prims.Reduce) for op in self.cluster.ops)
        if passes > 1 or not self.is_narrow or self.team * self.side_by_side < MAX_TEAM:
            return 1
        most = dims.product(self.reduced) // (self.team * MIN_ITERATIONS)
        if isinstance(most, int) and most < 2:
            return 1
        room = min(2 * self.gpu.multiprocessors, COUNTERS)
        return dims.maximum(dims.minimum(room // dims.maximum(self.unsplit_blocks, 1), most), 1)

    @property
    def is_narrow(self) -> bool:
        return self.cluster.root.type.shape == self.anchor.type.shape

    @property
    def blocks(self) -> Dim:
        return self.unsplit_blocks * self.splits

    @property
    def partial_totals(self) -> TensorType:
        shape = (self.blocks, self.side_by_side, 1 if self.is_along_rows else self.width)
        return TensorType(shape, self.anchor.type.dtype)

    @property
    def scratch_bytes(self) -> Dim:
        type = self.partial_totals
        return dims.minimum(self.splits - 1, 1) * type.size * type.dtype.itemsize

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        groups = self.threads // self.team // self.side_by_side
        group, member, side = dims.unravel(thread.number, (groups, self.team, self.side_by_side))
        splits = thread.named(self.splits)
        block, split = dims.divide(thread.block, splits)
        block, member = thread.named(block, self.unsplit_blocks), split * self.team + member
        number = (block * groups + group) * self.side_by_side + side
        # A team with no item repeats the last, as all threads must come to the barriers.
        item = dims.unravel(thread.clamped(number, dims.product(self.items)), self.items)
        has_item = kernel.code.is_below(number, dims.product(self.items))
        self._emit_item(kernel, thread, item, thread.named(member), has_item, splits)

    def emit_strip(
        self, kernel: KernelContext, thread: Thread, outer: Index, top: Dim, height: int
    ) -> None:
        """As a stage: the warps of one block share so many rows, and meet at no barrier."""
        assert self.team == WARP
        code, rows, warps = kernel.code, self.wide[-2], self.threads // WARP
        warp, lane = dims.divide(thread.number, WARP)

        def one_row(iteration: Dim) -> None:
            row = top + iteration * warps + warp
            has_item = code.is_below(row, rows)

            def emit() -> None:
                item = (*outer, thread.named(row, rows), 0)
                self._emit_item(kernel, thread, item, thread.named(lane), has_item, 1)

            code.branch(has_item, emit)

        code.each(height // warps, one_row)

    def _emit_item(
        self,
        kernel: KernelContext,
        thread: Thread,
        item: Index,
        member: Dim,
        has_item: ir.Value,
        splits: Dim,
    ) -> None:
        """`member` counts through the teams of all the blocks that split the item."""
        code, axis, width, team = kernel.code, self.axis, self.width, self.team * splits
        lanes = SCALAR if self.is_along_rows else lanes_at(code, item[axis] * width, width, width)
        place = item if self.is_along_rows else replace(item, axis, lanes.position)
        narrow, count = ElementReader(kernel, lanes), dims.product(self.reduced)

        is_even = splits == 1 and count % team == 0
        iterations = count // team if is_even else dims.ceil_divide(count - member, team)

        def sweep(
            visit: Callable[[ElementReader, Index, Carried], Carried],
            start: Dim,
            stop: Dim,
            carried: Carried,
        ) -> Carried:
            def iteration(number: Dim, values: Carried) -> Carried:
                steps = dims.unravel(thread.named(number * team + member, count), self.reduced)
                reader = narrow
                if self.is_along_rows:
                    along = lanes_at(code, steps[axis] * width, width, width)
                    reader = ElementReader(kernel, along, narrow.given)
                    steps = replace(steps, axis, along.position)
                return visit(
                    reader, tuple(a + b for a, b in zip(place, steps, strict=True)), values
                )

            return code.loop(stop, iteration, carried, start=start, extent=iterations)

        def run(op: Equation) -> ir.Value:
            assert isinstance(op.primitive, prims.Reduce)
            combiner, dtype = op.primitive.combiner, op.type.dtype
            combine = partial(arithmetic.apply, combiner, dtype)
            start = arithmetic.splat(arithmetic.constant(identity(combiner, dtype), dtype), width)

            def accumulate(reader: ElementReader, position: Index, sums: Carried) -> Carried:
                return [combine(sums[0], reader.read(op.operands[0], position))]

            def block(first: Dim, stop: Dim, sums: Carried) -> Carried:
                return unroll(sweep(accumulate, first, stop, sums), 4)

            long_sums = LongSums(
                code, combiner, dtype, [start], dims.ceil_divide(count, self.team * self.splits)
            )
            (total,) = long_sums.totals(long_sums.in_blocks(iterations, block, [start]))
            if self.is_along_rows:
                total = arithmetic.combine_lanes(combiner, dtype, total)
            return self._meet(thread, op, lanes, total, combine)

        if splits != 1:
            total = run(self.anchor)
            join = partial(self._join, thread, lanes, total, splits)
            is_alone = code.is_below(splits, 2)
            total, is_last = code.update_if(code.is_below(1, splits), join, [total, is_alone])
            narrow.given[self.anchor.result] = total
            is_writer = arith.andi(is_last, code.is_below(member % self.team, 1))
            code.branch(arith.andi(has_item, is_writer), lambda: narrow.store(place))
            return

        for op in self.cluster.ops:
            if isinstance(op.primitive, prims.Reduce):
                narrow.given[op.result] = run(op)
            elif isinstance(op.primitive, POINTWISE) and narrow.given.keys() & set(op.operands):
                # Work on the results is done here, once, and not inside the next pass.
                narrow.given[op.result] = narrow.read(op.result, place)

        def write(reader: ElementReader, position: Index, nothing: Carried) -> Carried:
            reader.store(position)
            return nothing

        def finish() -> None:
            if self.is_narrow:
                code.branch(code.is_below(member, 1), lambda: narrow.store(place))
            else:
                sweep(write, 0, iterations, [])

        code.branch(has_item, finish)

    def _join(self, thread: Thread, lanes: Lanes, total: ir.Value, splits: Dim) -> Carried:
        """The total of all the blocks of an item, and whether this is the last, which has it."""
        code, op, parts = thread.code, self.anchor, thread.scratch(self.partial_totals)
        assert isinstance(op.primitive, prims.Reduce)
        combiner, dtype, number = op.primitive.combiner, op.type.dtype, thread.block // splits
        combine = partial(arithmetic.apply, combiner, dtype)
        member, side = dims.divide(thread.number, self.side_by_side)
        own = thread.block, side, lanes.lane
        code.branch(code.is_below(member, 1), partial(parts.store, own, lanes, total))

        def take(iteration: Dim, totals: Carried) -> Carried:
            block = number * splits + iteration * self.team + member
            return [combine(totals[0], parts.load((block, side, lanes.lane), lanes))]

        def gather() -> Carried:
            neutral = arithmetic.constant(identity(combiner, dtype), dtype)
            iterations = dims.ceil_divide(splits - member, self.team)
            (mine,) = code.loop(iterations, take, [arithmetic.splat(neutral, lanes.width)])
            return [self._meet(thread, op, lanes, mine, combine)]

        is_last = thread.arrives_last(number, splits)
        return [*code.update_if(is_last, gather, [total]), is_last]

    def _meet(
        self,
        thread: Thread,
        op: Equation,
        lanes: Lanes,
        total: ir.Value,
        combine: Callable[[ir.Value, ir.Value], ir.Value],
    ) -> ir.Value:
        """Give each thread of a team the total of all."""
        span, sides = self.team * self.side_by_side, self.side_by_side
        for bit in range(sides.bit_length() - 1, min(span, WARP).bit_length() - 1):
            total = combine(total, shuffle(total, gpu.ShuffleMode.XOR, 1 << bit))
        if span <= WARP:
            return total
        shape = (self.threads // span, span // WARP, sides, lanes.width)
        (totals,) = thread.shared(op.type.dtype, shape)
        group, warp, _, side = dims.unravel(thread.number, (*shape[:2], WARP // sides, sides))
        totals.store((group, warp, side, lanes.lane), lanes, total)
        gpu.barrier()
        parts = [totals.load((group, n, side, lanes.lane), lanes) for n in range(span // WARP)]
        gpu.barrier()
        return reduce(combine, parts)
