"""Leave chosen ops whole while the others are decomposed, for a back end that has its own."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from paddle_mlir import ops, prims
from paddle_mlir.core.dims import Expr
from paddle_mlir.core.effects import BuiltInFunction, Effect
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guards import Guard
from paddle_mlir.core.places import Place
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder
from paddle_mlir.ir.paddle.declared_types import declared_type
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import Type, VectorType
from paddle_mlir.ir.program import Program, is_used
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.passes.decompose.tracer import Tracer
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.tracing import Trace, tracing


def full_names(names: Iterable[str]) -> set[str]:
    """An in-place op is functional by the time that it would be decomposed."""
    found = set()
    for given in names:
        name = given if "." in given else f"pd_op.{given}"
        if name not in ops.signatures():
            raise Error(f"Paddle has no op {given!r}")
        if name in (*ops.FEEDS, ops.FETCH):
            raise Error(f"{name} is an input or an output, and cannot become a call")
        pure = ops.pure_form(name)
        found.add(pure.name if pure else name)
    return found


class KeepingTracer(Tracer):
    """A kept op becomes a host call that has the op's name, and its attributes as options."""

    def __init__(self, builder: PrimBuilder, program: Program, kept: Collection[str]) -> None:
        super().__init__(builder, program)
        self.kept = kept

    def evaluate_paddle_op(self, op: PaddleOp) -> list[Traced] | None:
        if op.name not in self.kept:
            return super().evaluate_paddle_op(op)
        results = self._result_types(op)
        pairs = zip(op.signature.results, op.results, results, strict=False)
        wanted = _named((slot.name, x) for slot, result, x in pairs if is_used(result))
        slots = zip(op.signature.operands, self.operands(op), strict=True)
        given = _named((slot.name, x) for slot, x in slots)
        options = {name: _option(x) for name, x in op.attributes.items() if x is not None}
        options["operand_names"] = [name for name, _ in given]
        options["result_names"] = [name for name, _ in wanted]
        operands, result_types = [x for _, x in given], [x.type for _, x in wanted]
        function = BuiltInFunction(op.name, _not_ours, Effect.FOREIGN)
        called = iter(prims.call(function, operands, result_types, **options))
        return [
            _replaced(x, called) if is_used(result) else None
            for result, x in zip(op.results, results, strict=False)
        ]

    def _result_types(self, op: PaddleOp) -> list[Traced]:
        """By the op's definition. Where that cannot tell sizes before a run, the call does."""
        with suppress(_NeedsARun), tracing(_TypesOnly(self.builder)):
            if (results := super().evaluate_paddle_op(op)) is not None:
                return results
        return [_declared(declared_type(each)) if is_used(each) else None for each in op.results]


class _NeedsARun(Exception):
    pass


class _TypesOnly(Trace):
    """Drops the primitives of a definition, but keeps what it requires of sizes."""

    def __init__(self, outer: Trace) -> None:
        super().__init__()
        self.outer, self.facts = outer, outer.facts

    def guard(self, guard: Guard) -> None:
        self.outer.guard(guard)

    def new_size(self, is_local: bool = False) -> Expr:
        raise _NeedsARun


def _not_ours(*_: object, **__: object) -> NoReturn:
    raise UnsupportedError("a kept op is for another back end to run")


def _declared(type: Type) -> Any:
    if isinstance(type, VectorType):
        return list(map(_declared, type.types))
    return Tensor(types.tensor_type(type.to_mlir(), prims.unknown_size))


def _replaced(value: Traced, tensors: Iterator[Tensor]) -> Traced:
    return [next(tensors) for _ in value] if isinstance(value, list) else next(tensors)


def _named(values: Iterable[tuple[str, Traced]]) -> list[tuple[str, Tensor]]:
    """An absent operand is left out, and each tensor of a list has the list's name."""
    tensors = []
    for name, value in values:
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, Tensor):
                tensors.append((name, each))
            elif each is not None:
                raise UnsupportedError(f"its '{name}' is not a dense tensor, so it cannot be kept")
    return tensors


def _option(value: Any) -> Any:
    """The exported module knows none of our attributes."""
    return str(value) if isinstance(value, np.dtype | Place) else value
