"""Carry the types of a function's inputs, and what is known of small values, through all of it."""

from contextlib import nullcontext, suppress
from dataclasses import replace

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.control_flow import IF, WHILE
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.paddle import type_rules
from paddle_mlir.ir.paddle.aliases import Aliases, is_list
from paddle_mlir.ir.paddle.declared_types import (
    SPARSE,
    abstract_value,
    declared_type,
    narrowed,
    type_of,
)
from paddle_mlir.ir.paddle.interpreter import Interpreter
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import DenseTensorType, Type
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.prims import Store, Tensor
from paddle_mlir.prims.abstract_values import Contents
from paddle_mlir.prims.tracing import Trace, tracing


class Propagation(Interpreter):
    """Interprets a functional block, and changes nothing. `values` then holds what was found.

    A result that cannot be inferred keeps its declared type.
    """

    def __init__(self, block: ir.Block, trace: Trace | None = None) -> None:
        super().__init__()
        self._aliases, self._trace = Aliases(block), trace or Trace()
        with tracing(self._trace):
            self.run_block(block)

    def found_type(self, value: ir.Value) -> Type:
        """The declared type, with the static sizes that were found."""
        declared, found = declared_type(value), self.values.get(value)
        if found is None or isinstance(found, Store):
            return declared
        return narrowed(declared, type_of(found))

    def unknown(self, value: ir.Value) -> Traced:
        return self.assume(value, declared_type(value))

    def assume(self, value: ir.Value, type: Type) -> Traced:
        if any(each.__class__ in SPARSE for each in type.tensors()):
            raise UnsupportedError("a sparse type does not say how many of its axes are sparse")
        self.values[value] = Store(None, Contents()) if is_list(value) else abstract_value(type)
        return self.values[value]

    def step(self, op: ir.Operation) -> None:
        results = variadic.results(op)
        for result in results:
            self.values.pop(result, None)  # It is from an earlier trace of the loop around it.
        paddle = PaddleOp.of(op)
        # Sizes need not suit a block that may never run.
        harmless = Error if self._trace.depth else UnsupportedError
        found = None
        # An error that leaves a branch names the op in it already.
        blame = nullcontext() if len(op.regions) else errors_at(op, paddle.name if paddle else None)
        with blame, suppress(harmless):
            found = self.evaluate(op)
        if found is None:
            self._fall_back(op, paddle)
        for result, value in zip(results, found or (), strict=False):
            if isinstance(value, Tensor) and self._aliases.may_change(result):
                value = Tensor(value.type)
            self.values[result] = value

    def evaluate(self, op: ir.Operation) -> list[Traced] | None:
        if op.name == ops.FETCH:
            return [self.read(op.operands[0])]
        # An op that fails may leave out a write, so the items of lists keep their declared types.
        if not len(op.regions) and any(map(is_list, [*variadic.operands(op), *op.results])):
            return None
        return super().evaluate(op)

    def _fall_back(self, op: ir.Operation, paddle: PaddleOp | None) -> None:
        if op.name in (IF, WHILE):
            # Its paths could not be joined, so any size may vary along its edges.
            for block in control_flow.bodies(op):
                self._forget_sizes(list(block.arguments))
                with self._trace.inside(None):
                    self.run_block(block)
            self._forget_sizes(list(op.results))
        elif paddle and paddle.has_signature:
            with suppress(Error):
                operands = [self.found_type(each) for each in paddle.operands]
                ruled = type_rules.by_rule(paddle.signature, operands) or []
                for result, type in zip(paddle.results, ruled, strict=False):
                    if is_dynamic(declared := declared_type(result)):
                        self.assume(result, narrowed(declared, type))

    def _forget_sizes(self, values: list[ir.Value]) -> None:
        for value in values:
            self.values.pop(value, None)
            with suppress(UnsupportedError):
                self.assume(value, unsized(declared_type(value)))


def is_dynamic(type: Type) -> bool:
    return any(-1 in getattr(each, "dims", ()) for each in type.tensors())


def unsized(type: Type) -> Type:
    return replace(type, dims=[-1] * len(type.dims)) if isinstance(type, DenseTensorType) else type
