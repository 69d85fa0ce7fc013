"""The schedules for reductions, with the elementwise work before, between and after them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

from mlir import ir
from mlir.dialects import arith

from paddle_mlir.backends.gpu.code import COUNTERS, LAUNCH
from paddle_mlir.backends.gpu.schedule import Schedule, split_count
from paddle_mlir.backends.gpu.teams import Team, TeamWork
from paddle_mlir.backends.gpu.threads import Thread
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Buffer
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.stages import Strip
from paddle_mlir.target.gpu import RESIDENT, VECTOR_BYTES, WARP, Gpu

# A team is no larger, so that each thread may have 128 registers.
MAX_TEAM = 512
# A thread takes at least so many vectors, or meeting other blocks costs more than it saves.
MIN_ITERATIONS = 8
# With fewer blocks for each item, a launch for each pass costs more than it saves.
MIN_SPLITS = 4


@dataclass
class ReductionSchedule(Schedule):
    """A team of threads shares each row, or each vector of columns, and meets by shuffles.

    Where there are too few teams to fill the GPU, several blocks split each one's elements. If
    there is only one pass, the last block to finish combines their totals.
    """

    team: int

    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator[Schedule]:
        work = TeamWork(cluster)
        most, count = MAX_TEAM // work.side_by_side, dims.product(work.vectors)
        if not _has_one_pass(work):
            yield LaunchPerPassSchedule(cluster, gpu, most)
        if isinstance(count, int):
            yield cls(cluster, gpu, min(1 << (max(count, 1) - 1).bit_length(), most))
        else:
            yield from (cls(cluster, gpu, team) for team in (most, WARP // work.side_by_side))

    @classmethod
    def as_stage(cls, cluster: KernelCluster, gpu: Gpu, rows: int) -> Self:
        return cls(cluster, gpu, WARP, is_stage=True)

    @cached_property
    def work(self) -> TeamWork:
        return TeamWork(self.cluster)

    @property
    def margin(self) -> Dim:
        return dims.product(self.work.vectors) - self.team

    @property
    def threads(self) -> int:
        return max(self.team * self.work.side_by_side, 128)

    @property
    def unsplit_blocks(self) -> Dim:
        return dims.ceil_divide(dims.product(self.work.items), self.threads // self.team)

    @property
    def can_split(self) -> bool:
        """Only one block gets the total, so the others can have no second pass that needs it."""
        return _has_one_pass(self.work) and self.threads == MAX_TEAM

    @cached_property
    def splits(self) -> Dim:
        most = dims.product(self.work.vectors) // (self.team * MIN_ITERATIONS)
        if not self.can_split or (isinstance(most, int) and most < 2):
            return 1
        room = min(RESIDENT * self.gpu.multiprocessors, COUNTERS)
        return split_count(self.unsplit_blocks, room, most)

    @property
    def blocks(self) -> Dim:
        return self.unsplit_blocks * self.splits

    @property
    def scratch_bytes(self) -> Dim:
        return dims.minimum(self.splits - 1, 1) * len(self.work.passes) * self._bytes_per_pass

    @property
    def _bytes_per_pass(self) -> Dim:
        return self.blocks * self.work.side_by_side * self.work.width * VECTOR_BYTES

    def _published(self, thread: Thread, number: int) -> Buffer:
        """Where the blocks leave their totals of one pass."""
        work = self.work
        shape = (self.blocks, work.side_by_side, 1 if work.is_along_rows else work.width)
        type = TensorType(shape, work.passes[number].type.dtype)
        return thread.scratch(type, number * self._bytes_per_pass)

    def _team(self, kernel: KernelContext, thread: Thread) -> tuple[Team, ir.Value]:
        """This thread's team, and whether it has an item."""
        items, sides = self.work.items, self.work.side_by_side
        groups = self.threads // self.team // sides
        group, member, side = dims.unravel(thread.number, (groups, self.team, sides))
        splits = thread.named(self.splits)
        block, split = dims.divide(thread.block, splits)
        number = (thread.named(block, self.unsplit_blocks) * groups + group) * sides + side
        # A team with no item repeats the last, as all threads must come to the barriers.
        item = dims.unravel(thread.clamped(number, dims.product(items)), items)
        place = thread.named(member), thread.named(split), splits
        team = Team(self.work, kernel, thread, self.team, item, *place)
        return team, kernel.code.is_below(number, dims.product(items))

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        code, (team, is_writer) = kernel.code, self._team(kernel, thread)
        if self.splits == 1:
            team.run_all()
        else:
            total, is_alone = team.reduce(self.anchor), code.is_below(team.splits, 2)
            join = partial(self._join, team, total)
            total, is_last = code.update_if(code.is_below(1, team.splits), join, [total, is_alone])
            team.give(self.anchor, total)
            is_writer = arith.andi(is_writer, is_last)
        code.branch(is_writer, team.write)

    def _join(self, team: Team, total: ir.Value) -> Carried:
        """The total of all the blocks of an item, and whether this is the last, which has it."""
        thread = team.thread
        team.publish(total, totals := self._published(thread, 0))
        is_last = thread.arrives_last(thread.block // team.splits, team.splits)
        joined = thread.code.update_if(is_last, lambda: [team.gather(self.anchor, totals)], [total])
        return [*joined, is_last]

    def emit_strip(self, kernel: KernelContext, thread: Thread, strip: Strip) -> None:
        """Each warp takes whole rows, so the warps meet at no barrier."""
        warp, lane = dims.divide(thread.number, WARP)
        warps, rows = self.threads // WARP, strip.size(self.work.items)

        def one_row(iteration: Dim) -> None:
            item = thread.position_in(strip, self.work.items, iteration * warps + warp)
            team = Team(self.work, kernel, thread, WARP, item, thread.named(lane))
            team.run_all()
            team.write()

        kernel.code.each(dims.ceil_divide(rows - warp, warps), one_row)


def _has_one_pass(work: TeamWork) -> bool:
    return len(work.passes) == 1 and work.has_narrow_root


class LaunchPerPassSchedule(ReductionSchedule):
    """For a softmax or a norm of a few long rows, which many blocks split.

    The blocks of one launch cannot wait for each other. So each pass is a launch, which publishes
    its totals for the later ones, and a last launch writes the results.
    """

    is_for_few_items = True

    @property
    def can_split(self) -> bool:
        return True

    @property
    def margin(self) -> Dim:
        return self.splits - MIN_SPLITS

    @property
    def launches(self) -> int:
        return len(self.work.passes) + 1

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        code, (team, is_writer) = kernel.code, self._team(kernel, thread)
        if self.work.has_narrow_root:
            is_writer = arith.andi(is_writer, code.is_below(team.split, 1))

        def from_pass(number: int) -> None:
            if number == len(self.work.passes):
                code.branch(is_writer, team.write)
                return
            op, totals = self.work.passes[number], self._published(thread, number)

            def take_it() -> None:
                team.publish(team.reduce(op), totals)

            def go_on() -> None:
                team.give(op, team.gather(op, totals))
                from_pass(number + 1)

            code.branch(code.is_below(LAUNCH, number + 1), take_it, go_on)

        from_pass(0)
