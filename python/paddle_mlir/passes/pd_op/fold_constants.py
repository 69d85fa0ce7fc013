"""Compute the ops whose operands are all small constants."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NoReturn

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import create_constant
from paddle_mlir.core.dtypes import is_computable
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.calls import CALL, RETURN
from paddle_mlir.ir.paddle.aliases import Aliases
from paddle_mlir.ir.paddle.attributes import IntArray
from paddle_mlir.ir.paddle.built_ins import STRUCTURAL
from paddle_mlir.ir.paddle.interpreter import Interpreter
from paddle_mlir.ir.paddle.stale_types import repair_types
from paddle_mlir.ir.program import Program, entry_block, walk
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.tracing import Trace, tracing

# These need their operands' types to stay just as they are.
_EDGES = (control_flow.YIELD, control_flow.WHILE, CALL, RETURN)


@dataclass(frozen=True)
class FoldConstants(FunctionPass):
    """Replace each pd_op on small constants by its result, which its definition computes.

    A small constant has up to 64 elements.
    """

    name: ClassVar[str] = "pd-fold-constants"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        folder = _Folder(Aliases(entry_block(function)))
        with tracing(_OnlyConstants()):
            for op in walk(entry_block(function)):
                folder.step(op)
        remove_dead_ops(function)
        if folder.has_retyped:
            repair_types(function)


class _OnlyConstants(Trace):
    """A trace that gives up as soon as something is left for run time."""

    def emit(self, *_: Any, **__: Any) -> NoReturn:
        raise Error("not a constant")

    guard = read_sizes = call = region = emit


class _Folder(Interpreter):
    """Its values are the constants."""

    def __init__(self, aliases: Aliases) -> None:
        super().__init__()
        self.aliases = aliases
        self.has_retyped = False

    def unknown(self, value: ir.Value) -> NoReturn:
        raise Error("not a constant")

    def step(self, op: ir.Operation) -> None:
        operands = variadic.operands(op)
        if not all(operand in self.values for operand in operands):
            return
        is_foldable = ops.definition(op.name) and ops.facts(op.name).is_foldable
        if not (is_foldable or op.name in STRUCTURAL):
            return
        try:
            values = self.evaluate(op) or []
        except Error:
            return  # The op stays, and pd-decompose reports it if it is at fault.
        for result, value in zip(variadic.results(op), values, strict=False):
            if self.aliases.may_change(result):
                continue
            self.values[result] = value
            if operands and isinstance(value, Tensor) and _has_a_literal(value):
                with ir.InsertionPoint(op), op.location:
                    self._replace(result, value)

    def _replace(self, result: ir.Value, value: Tensor) -> None:
        literal = _literal(value)
        self.has_retyped |= literal.type != result.type
        if any(user.name in _EDGES for user in variadic.users(result)):
            literal = control_flow.cast(literal, result.type)
        result.replace_all_uses_with(literal)
        self.values[literal] = value


def _has_a_literal(constant: Tensor) -> bool:
    return is_computable(constant.dtype) and constant.dtype.name != "uint64"


def _literal(constant: Tensor) -> ir.Value:
    assert constant.known is not None
    shape, elements = constant.type.static_shape, constant.known.ravel().tolist()
    create = partial(create_constant, sizes=shape, dtype=constant.dtype)
    if len(set(map(repr, elements))) == 1:
        return create("pd_op.full", shape=IntArray(shape), value=elements[0])
    return create("pd_op.assign_value", shape=shape, values=elements)
