"""Keep a user's pattern from the calls of MLIR's bindings that would abort the process.

The bindings check nothing before they erase or move an op, and offer no hook for that. So those
methods get wrappers, which act only on the program that this thread is rewriting.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir.erased import ErasedOps, is_erased
from paddle_mlir.ir.program import Program, is_used, producer, with_nested


@dataclass
class Watch:
    program: Program
    erased: ErasedOps
    built: Callable[[], list[ir.Operation]] | None = None
    """While a pattern runs, this lists the ops that it has built. It may change only those."""

    def check_change(self, op: ir.Operation, verb: str) -> None:
        if is_erased(op):
            raise Error(f"cannot {verb} an op that has been erased")
        if self.built is not None and op not in with_nested(self.built()):
            raise Error(
                f"a pattern cannot {verb} {op.name}; return what replaces the results of its "
                "own op, and the ops that are left dead will be removed"
            )


_watches: ContextVar[tuple[Watch, ...]] = ContextVar("watches", default=())


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Inside this, the program's ops are erased without being freed."""
    _install_wrappers()
    token = _watches.set((*_watches.get(), watch))
    try:
        yield
    finally:
        _watches.reset(token)


def check_not_in_a_pattern(program: Program) -> None:
    if any(each.program.module is program.module for each in _watches.get()):
        raise Error("a pattern cannot run passes on the program that it is rewriting")


def _watch_of(op: ir.Operation) -> Watch | None:
    watches = _watches.get()
    return next((each for each in watches if each.program.holds(op) or is_erased(op)), None)


@cache
def _install_wrappers() -> None:
    for kind in (ir.Operation, ir.OpView):
        kind.erase = _erasing(kind.erase)
        for name in ("move_before", "move_after", "detach_from_parent"):
            setattr(kind, name, _moving(getattr(kind, name)))
    for name in ("replace_all_uses_with", "replace_all_uses_except"):
        setattr(ir.Value, name, _redirecting(getattr(ir.Value, name)))


def _erasing(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def erase(self: ir.Operation) -> None:
        if (watch := _watch_of(op := self.operation)) is None:
            return method(self)
        watch.check_change(op, "erase")
        if any(map(is_used, op.results)):
            raise Error(f"cannot erase {op.name}, whose results are still used")
        return watch.erased.add(op)

    return erase


def _moving(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def move(self: ir.Operation, *target: ir.Operation, **named: Any) -> Any:
        if (watch := _watch_of(self.operation)) and watch.built is not None:
            raise Error("a pattern cannot move an op; build a new one, and return its results")
        return method(self, *target, **named)

    return move


def _redirecting(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def redirect(self: ir.Value, *others: Any, **named: Any) -> Any:
        if _watches.get():
            op = producer(self) or self.owner.owner.operation
            if watch := _watch_of(op):
                watch.check_change(op, "redirect the uses of")
                if self in (*others[:1], *named.values()):
                    raise Error("cannot replace a value by itself")
        return method(self, *others, **named)

    return redirect
