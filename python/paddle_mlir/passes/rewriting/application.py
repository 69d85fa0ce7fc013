"""Apply one pattern to one op. Either the whole rewrite happens, or nothing does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn, TypeAlias

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir import variadic
from paddle_mlir.ir.effects import is_removable
from paddle_mlir.ir.erased import ErasedOps, is_erased
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.pure_forms import make_pure
from paddle_mlir.ir.paddle.types import AllocatedType, Type
from paddle_mlir.ir.program import Program, has_one_use, is_used, producer, with_nested
from paddle_mlir.passes.paddle_kernels.to_kernel import bind_kernels
from paddle_mlir.passes.pd_op.replacement import replace_uses, uses_of
from paddle_mlir.passes.rewriting.checks import as_values, check_rewrite
from paddle_mlir.passes.rewriting.interception import Watch
from paddle_mlir.passes.rewriting.patterns import Op, Pattern
from paddle_mlir.passes.rewriting.rewriter import Rewriter, Weights
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.tracing import Trace, tracing

_Built: TypeAlias = Callable[[], list[ir.Operation]]
"""Lists the ops that a pattern has built so far."""


@dataclass(frozen=True)
class Change:
    """What one rewrite did."""

    touched: list[ir.Operation]
    """The new ops, and those with a new operand. Patterns may match these now."""
    maybe_dead: list[ir.Operation]


class _NoPrimitives(Trace):
    def emit(self, *_: Any, **__: Any) -> NoReturn:
        raise Error("a pattern on one of Paddle's ops must build with pd_op, and not with prims")


class Application:
    """With a `watch`, the patterns are a user's, and all that they do is checked."""

    def __init__(
        self, program: Program, watch: Watch | None = None, is_top_down: bool = False
    ) -> None:
        self.watch, self.is_top_down = watch, is_top_down
        self.erased = watch.erased if watch else ErasedOps(program.context)
        self.weights = Weights(program, self.erased)
        self._rewriter, self._no_primitives = Rewriter(self.weights), _NoPrimitives()
        # A builder reuses what it made, so it can last only while rewrites go from the top down.
        self._builder = cache(PrimBuilder)

    def apply(self, pattern: Pattern, op: Op, function: ir.Operation) -> Change | None:
        root = op.operation
        last = root if isinstance(op, PrimOp) else variadic.with_casts(root)[-1]
        following, operands, fingerprint = _next(last), list(root.operands), hash(root)

        def built() -> list[ir.Operation]:
            return list(_between(last, following))

        with errors_at(root, op.name), ir.InsertionPoint(following), root.location:
            try:
                with self._running(op, function, built) as builder:
                    arguments = [op, self._rewriter] if pattern.takes_rewriter else [op]
                    given = pattern.rewrite(*arguments)
                    if builder and isinstance(given, Tensor):
                        given = builder.value(given)
                if given is None and list(root.operands) == operands:
                    self._discard(built())
                    return None
                values = op.results if given is None else as_values(given, op)
                if self.watch:
                    check_rewrite(op, operands, built(), values)
                if values == op.results and hash(root) == fingerprint and not _has_effect(built()):
                    raise Error("the pattern gave the op's own results; return None for no match")
                if isinstance(op, PaddleOp):
                    values = _legalized(op, built, values)
            except BaseException:
                for position, operand in enumerate(operands):
                    root.operands[position] = operand
                self._discard(built())
                raise
            return self._commit(op, operands, built(), values)

    @contextmanager
    def _running(
        self, op: Op, function: ir.Operation, built: _Built
    ) -> Iterator[PrimBuilder | None]:
        builder = None
        if isinstance(op, PrimOp):
            builder = self._builder(op.operation.block) if self.is_top_down else PrimBuilder(None)
        weights = self.weights
        weights.function, weights.recent = function, []
        weights.place = _executor(op) if self.watch else None
        if self.watch:
            self.watch.built = built
        try:
            with tracing(builder or self._no_primitives):
                yield builder
        finally:
            weights.function = None
            if self.watch:
                self.watch.built = None

    def _discard(self, built: list[ir.Operation]) -> None:
        for op in reversed(built):
            if not any(map(is_used, op.results)):
                self.erased.add(op)
        if built:
            self._builder.cache_clear()
        self.remove_dead(self.weights.recent)

    def _commit(
        self, op: Op, operands: list[ir.Value], built: list[ir.Operation], values: list[ir.Value]
    ) -> Change:
        # A replacement may itself use the op, so only the uses from before it are redirected.
        new = set(with_nested(built))
        uses = [[use for use in uses_of(result) if use[0] not in new] for result in op.results]
        touched = list(with_nested(built))
        for result, value, its_uses in zip(op.results, values, uses, strict=False):
            if value != result:
                replace_uses(its_uses, value, result)
            touched += (user for user, _ in its_uses)
        sources = [*operands, *op.operands]
        if any(map(is_used, op.results)) or not set(values).isdisjoint(op.results):
            touched.append(op.operation)
        else:
            for each in reversed(variadic.with_casts(op.operation)):
                self.erased.add(each)
        producers = [each for value in sources if (each := producer(value)) is not None]
        return Change(touched, [*self.weights.recent, *producers, *built])

    def remove_dead(self, candidates: Iterable[ir.Operation]) -> list[ir.Operation]:
        """Remove those that are dead, and what only they used.

        Returns the ops that are left as the only user of a value, as patterns may ask for that.
        """
        pending, sole_users = list(candidates), []
        while pending:
            op = pending.pop()
            if len(op.results) == 1 and has_one_use(op.result):
                sole_users += variadic.users(op.result)
            if any(map(is_used, op.results)) or is_erased(op):
                continue
            if is_removable(op) or self.weights.release(op):
                pending += (each for x in op.operands if (each := producer(x)) is not None)
                self.erased.add(op)
        return sole_users


def _next(op: ir.Operation) -> ir.Operation | None:
    following = ir.InsertionPoint.after(op).ref_operation
    return None if following is None else following.operation


def _between(first: ir.Operation, last: ir.Operation) -> Iterator[ir.Operation]:
    op = _next(first)
    while op is not None and op != last:
        yield op
        op = _next(op)


def _has_effect(built: list[ir.Operation]) -> bool:
    return not all(map(is_removable, built))


def _executor(op: Op) -> Place | None:
    """Where the ops that replace this one run, if it is lowered."""
    if isinstance(op, PrimOp):
        return places.CPU
    if not op.is_kernel:
        return None
    types = (Type.from_mlir(value.type) for value in (*op.results, *op.operands))
    found = (x.place for type in types for x in type.tensors() if isinstance(x, AllocatedType))
    return next((place for place in found if place.kind == "gpu"), places.CPU)


def _legalized(op: PaddleOp, built: _Built, values: Sequence[ir.Value]) -> list[ir.Value]:
    """Make the new ops pure, and bind them to kernels if the op is. Returns their new values."""
    paddle_ops = filter(None, map(PaddleOp.of, with_nested(built())))
    in_place = [(each, pure) for each in paddle_ops if (pure := ops.pure_form(each.name))]
    executor = _executor(op)
    if not in_place and executor is None:
        return list(values)
    # Both steps replace ops, so an op that uses the values keeps track of them.
    holder = ir.Operation.create(variadic.CAST, [], list(values)).operation
    for each, pure in in_place:
        make_pure(each, pure)
    if executor is not None:
        bind_kernels(built(), executor)
    values = list(holder.operands)
    holder.erase()
    return values
