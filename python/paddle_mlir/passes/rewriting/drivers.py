"""The orders in which patterns are tried on the ops of a function."""

from collections import deque
from collections.abc import Iterable, Sequence

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.erased import ErasedOps, is_erased
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.program import Program, entry_block, renew_signature, walk
from paddle_mlir.passes.base import rewritable_functions
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.pd_op.functionalize import Functionalize
from paddle_mlir.passes.rewriting.application import Application, Change
from paddle_mlir.passes.rewriting.interception import Watch, check_not_in_a_pattern, watching
from paddle_mlir.passes.rewriting.patterns import Op, Pattern

# A few ops may rightly become many, so a round allows at least this many rewrites.
_LEAST_ROUND = 50


def rewrite_greedily(
    program: Program, patterns: Sequence[Pattern], max_iterations: int = 10
) -> None:
    """Apply patterns until none matches, and remove what they leave dead.

    The program is functionalised first, so a value means the same wherever a pattern uses it.
    It is an Error if they rewrite more than `max_iterations` times as many ops as a function has.
    A pattern that fails leaves nothing behind, and the rewrites before it stay.
    """
    if not isinstance(program, Program):
        raise Error(f"expected a Program, not {program!r:.60}")
    listed = list(patterns) if isinstance(patterns, Iterable) else None
    if listed is None or not all(isinstance(each, Pattern) for each in listed):
        raise Error(f"expected a list of functions with @pattern(...), not {patterns!r:.60}")
    if not isinstance(max_iterations, int) or max_iterations < 0:
        raise Error(f"max_iterations must be a count, not {max_iterations!r:.60}")
    check_not_in_a_pattern(program)
    watch = Watch(program, ErasedOps(program.context))
    program.keep_alive(watch.erased)
    driver = _Driver(Application(program, watch), listed)
    with program.context, watching(watch):
        Functionalize().apply(program)
        try:
            for function in rewritable_functions(program):
                with function.location:
                    driver.run_to_fixpoint(function, max_iterations)
        finally:
            driver.application.weights.finish()


def rewrite_to_fixpoint(
    function: ir.Operation, program: Program, patterns: Sequence[Pattern]
) -> bool:
    """As `rewrite_greedily`, for our own patterns on functional IR. Says whether any matched."""
    return _Driver(Application(program), patterns).run_to_fixpoint(function, 10)


def rewrite_once(function: ir.Operation, program: Program, patterns: Sequence[Pattern]) -> None:
    """Try our own patterns on each op of functional IR in order, but not on what they build.

    It takes one walk, so it suits the passes that `compile` runs.
    """
    _Driver(Application(program, is_top_down=True), patterns).run_once(function)


class _Driver:
    def __init__(self, application: Application, patterns: Sequence[Pattern]) -> None:
        self.application = application
        self.patterns: dict[str, list[Pattern]] = {}
        for each in patterns:
            for name in each.names:
                self.patterns.setdefault(name, []).append(each)
        self.has_paddle_roots = not all(name.startswith("prim.") for name in self.patterns)

    def run_once(self, function: ir.Operation) -> None:
        maybe_dead: list[ir.Operation] = []
        for op in walk(entry_block(function)):
            if (root := self._root(op)) and (change := self._try(root, function)):
                maybe_dead += change.maybe_dead
        # Until now the builders might have reused these.
        self.application.remove_dead(maybe_dead)

    def run_to_fixpoint(self, function: ir.Operation, max_iterations: int) -> bool:
        """After a rewrite, the ops beside it are tried again.

        A pattern may look further than that, so the whole function is tried until none matches.
        """
        everything = list(walk(entry_block(function)))
        budget, count = max_iterations * max(len(everything), _LEAST_ROUND), 0
        for sweep in range(max_iterations + 1):
            worklist, before = _Worklist(filter(self._root, everything)), count
            while (op := worklist.pop()) is not None:
                if not ((root := self._root(op)) and (change := self._try(root, function))):
                    continue
                worklist.extend([*change.touched, *self.application.remove_dead(change.maybe_dead)])
                count += 1
                if count > budget or sweep == max_iterations:
                    with errors_at(op, root.name):
                        raise Error(f"the patterns still match after {max_iterations} rounds")
            if count == before:
                break
            remove_dead_ops(function)
            everything = list(walk(entry_block(function)))
        return count > 0

    def _root(self, op: ir.Operation) -> Op | None:
        """The op as its patterns see it, if it has any."""
        if op.name.startswith("prim."):
            return PrimOp.of(op) if op.name in self.patterns else None
        paddle = PaddleOp.of(op) if self.has_paddle_roots else None
        if paddle is None or paddle.name not in self.patterns or len(op.regions):
            return None
        # An op with an older signature is not what a pattern for its name expects.
        is_older = paddle.name in ops.all_signatures() and not paddle.has_signature
        return None if is_older else paddle

    def _try(self, root: Op, function: ir.Operation) -> Change | None:
        for each in self.patterns[root.name]:
            if change := self.application.apply(each, root, function):
                if any(op.name == "func.return" for op in change.touched):
                    renew_signature(function)
                return change
        return None


class _Worklist:
    """A queue that holds an op once. A result stands for it, as its hash changes with operands."""

    def __init__(self, first: Iterable[ir.Operation]) -> None:
        self._queue: deque[ir.Operation] = deque()
        self._queued: set[ir.Value] = set()
        self.extend(first)

    def extend(self, more: Iterable[ir.Operation]) -> None:
        for op in more:
            key = list(op.results)[:1]
            if not self._queued.intersection(key):
                self._queued.update(key)
                self._queue.append(op)

    def pop(self) -> ir.Operation | None:
        while self._queue:
            op = self._queue.popleft()
            self._queued.difference_update(list(op.results)[:1])
            if not is_erased(op):
                return op
        return None
