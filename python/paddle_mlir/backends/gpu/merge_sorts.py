"""The schedule for sorting long lines."""

from dataclasses import dataclass
from functools import cached_property, partial

from mlir import ir
from mlir.dialects import arith, gpu

from paddle_mlir import prims
from paddle_mlir.backends.gpu.code import COUNTERS
from paddle_mlir.backends.gpu.schedule import Schedule, split_count
from paddle_mlir.backends.gpu.threads import Thread
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried, i64
from paddle_mlir.codegen.lanes import SCALAR
from paddle_mlir.codegen.orders import Entry, comes_after
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.movement import replace

# Shorter lines are quicker to sort by counting.
MIN_LENGTH = 512
# A block starts with a chunk of about this many elements.
CHUNK = 2048
# The first runs have this length, and a thread makes so many elements of a merge for each search.
GRAIN = 8


class MergeSortSchedule(Schedule):
    """Each block sorts a chunk of a line. Of two neighbours, the last to finish merges both.

    A run keeps only its first `count` elements, so the merges of a top-k are short.
    """

    @cached_property
    def sort(self) -> prims.Argsort:
        assert isinstance(self.anchor.primitive, prims.Argsort)
        return self.anchor.primitive

    @property
    def length(self) -> Dim:
        return self.anchor.operand_types[0].shape[self.sort.axis]

    @property
    def lines(self) -> Shape:
        return replace(self.anchor.type.shape, self.sort.axis, 1)

    @cached_property
    def chunks(self) -> Dim:
        """How many a line has. Each needs a counter, unless it is the only one."""
        most = dims.ceil_divide(self.length, CHUNK)
        return split_count(dims.product(self.lines), COUNTERS, most)

    @property
    def margin(self) -> Dim:
        return self.length - MIN_LENGTH

    @property
    def threads(self) -> int:
        return 256

    @property
    def blocks(self) -> Dim:
        return dims.product(self.lines) * self.chunks

    @property
    def runs(self) -> tuple[TensorType, TensorType]:
        """The positions and the elements. A merge reads one side of a line and writes the other."""
        shape = (dims.product(self.lines), 2, self.length)
        return TensorType(shape, INT64), TensorType(shape, self.anchor.operand_types[0].dtype)

    @property
    def scratch_bytes(self) -> Dim:
        return sum(each.size * each.dtype.itemsize for each in self.runs)

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        code, chunks = kernel.code, thread.named(self.chunks)
        number, chunk = map(thread.named, dims.divide(thread.block, chunks))
        size = thread.named(dims.ceil_divide(self.length, self.chunks))
        line = _Line(self, kernel, thread, number)
        begin = thread.named(chunk * size)
        end = thread.named(dims.minimum(begin + size, self.length))
        line.start_runs(begin, end)

        def merge_in_chunk(carried: Carried) -> tuple[ir.Value, Carried]:
            side, run = map(code.variable, carried)
            line.merge(side, begin, end, run)
            return code.is_below(2 * run, size), [code.index(1 - side), code.index(2 * run)]

        side, _ = code.repeat(merge_in_chunk, [code.index(0), code.index(GRAIN)])

        def merge_chunks(carried: Carried) -> tuple[ir.Value, Carried]:
            side, span = map(code.variable, carried[:2])
            first = thread.named(chunk - chunk % (2 * span))
            middle, is_alone = first + span, code.is_below(0, 1)
            (is_last,) = code.update_if(
                code.is_below(middle, chunks),
                lambda: [thread.arrives_last(number * chunks + middle, 2)],
                [is_alone],
            )
            stop = thread.named(dims.minimum((middle + span) * size, self.length))
            run = thread.named(span * size)
            code.branch(is_last, partial(line.merge, side, thread.named(first * size), stop, run))
            goes_on = arith.andi(is_last, code.is_below(2 * span, chunks))
            return goes_on, [code.index(1 - side), code.index(2 * span), is_last]

        state = [side, code.index(1), code.is_below(0, 1)]
        if chunks != 1:
            has_others = code.is_below(1, chunks)
            state = code.update_if(has_others, partial(code.repeat, merge_chunks, state), state)
        code.branch(state[2], partial(line.finish, code.variable(state[0])))


@dataclass
class _Line:
    """Emits a block's work on one line. The runs lie where their elements came from."""

    schedule: MergeSortSchedule
    kernel: KernelContext
    thread: Thread
    number: Dim

    def __post_init__(self) -> None:
        self.code, self.sort = self.kernel.code, self.schedule.sort
        positions, elements = self.schedule.runs
        self.buffers = (
            self.thread.scratch(positions),
            self.thread.scratch(elements, positions.size * INT64.itemsize),
        )
        lines = self.schedule.lines
        self.place = dims.unravel(self.thread.named(self.number, dims.product(lines)), lines)

    def start_runs(self, begin: Dim, end: Dim) -> None:
        """Each element counts those of its run that come before it."""
        code, named = self.code, self.thread.named

        def read(at: Dim) -> Entry:
            position = replace(self.place, self.sort.axis, named(at, self.schedule.length))
            x = self.schedule.anchor.operands[0]
            return code.index(at), ElementReader(self.kernel, SCALAR).read(x, position)

        def place(offset: Dim) -> None:
            own, first = read(begin + offset), named(begin + offset - offset % GRAIN)

            def count(at: Dim, rank: Carried) -> Carried:
                return [arith.addi(rank[0], arith.extui(i64(), self._is_after(own, read(at))))]

            stop = named(dims.minimum(first + GRAIN, end))
            (at,) = code.loop(stop, count, [code.index(first)], start=first)
            self._store(0, code.variable(at), own)

        self.thread.share(end - begin, place)
        gpu.barrier()

    def merge(self, side: Dim, begin: Dim, end: Dim, run: Dim) -> None:
        """Merge each pair of the runs of this length from `begin` to `end`, to the other side."""
        code, named, count = self.code, self.thread.named, self.sort.count
        tasks = named(dims.ceil_divide(dims.minimum(2 * run, count), GRAIN))

        def task(number: Dim) -> None:
            pair, grain = map(named, dims.divide(number, tasks))
            left = named(begin + 2 * pair * run)
            right = named(dims.minimum(left + run, end))
            most = dims.minimum(run, count)
            sizes = named(dims.minimum(end - left, most)), named(dims.minimum(end - right, most))
            total = named(dims.minimum(sum(sizes), count))
            merge = partial(self._merge_grain, side, (left, right), sizes, grain * GRAIN, total)
            code.branch(code.is_below(grain * GRAIN, total), merge)

        pairs = named(dims.ceil_divide(named(end - begin), 2 * run))
        self.thread.share(pairs * tasks, task)
        gpu.barrier()

    def _merge_grain(
        self, side: Dim, starts: tuple[Dim, Dim], sizes: tuple[Dim, Dim], first: Dim, total: Dim
    ) -> None:
        """A binary search finds how many of the elements before `first` come from the left run."""
        code, named, (left, right) = self.code, self.thread.named, starts

        def halve(bounds: Carried) -> tuple[ir.Value, Carried]:
            low, high = map(code.variable, bounds)
            middle = named((low + high) // 2)
            ours = self._load(side, left + middle)
            is_past = self._is_after(ours, self._load(side, right + first - middle - 1))
            lower = arith.select(is_past, bounds[0], code.index(middle + 1))
            upper = arith.select(is_past, code.index(middle), bounds[1])
            return code.is_below(code.variable(lower), code.variable(upper)), [lower, upper]

        least = named(dims.maximum(first - sizes[1], 0))
        most = named(dims.minimum(first, sizes[0]))
        bounds = [code.index(least), code.index(most)]
        search = partial(code.repeat, halve, bounds)
        taken, _ = code.update_if(code.is_below(least, most), search, bounds)

        def step(at: Dim, carried: Carried) -> Carried:
            from_left = code.variable(carried[0])
            from_right = named(at - from_left)
            has_left = code.is_below(from_left, sizes[0])
            has_right = code.is_below(from_right, sizes[1])
            # A run that has no more elements reads the first of the left, which is never empty.
            ours, theirs = (
                self._load(side, code.variable(arith.select(has, *map(code.index, (x, left)))))
                for has, x in ((has_left, left + from_left), (has_right, right + from_right))
            )
            is_left = arith.andi(
                has_left, arith.select(has_right, self._is_after(theirs, ours), has_left)
            )
            position, element = map(partial(arith.select, is_left), ours, theirs)
            self._store(1 - side, left + at, (position, element))
            return [arith.addi(carried[0], arith.extui(i64(), is_left))]

        code.loop(named(dims.minimum(first + GRAIN, total)), step, [taken], start=first)

    def finish(self, side: Dim) -> None:
        def write(rank: Dim) -> None:
            position = self.buffers[0].load((self.number, side, rank), SCALAR)
            self.kernel.output.store(replace(self.place, self.sort.axis, rank), SCALAR, position)

        self.thread.share(self.sort.count, write)

    def _is_after(self, first: Entry, second: Entry) -> ir.Value:
        return comes_after(first, second, self.buffers[1].type.dtype, self.sort.descending)

    def _load(self, side: Dim, at: Dim) -> Entry:
        position, element = (each.load((self.number, side, at), SCALAR) for each in self.buffers)
        return position, element

    def _store(self, side: Dim, at: Dim, entry: Entry) -> None:
        for buffer, value in zip(self.buffers, entry, strict=True):
            buffer.store((self.number, side, at), SCALAR, value)
