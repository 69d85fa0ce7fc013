"""Infer one op's result types from the types that its operands are declared to have."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.ir import variadic
from paddle_mlir.ir.paddle import type_rules
from paddle_mlir.ir.paddle.built_ins import STRUCTURAL
from paddle_mlir.ir.paddle.declared_types import SPARSE, abstract_value, declared_type, type_of
from paddle_mlir.ir.paddle.interpreter import Interpreter
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import producer
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.extensions import Extension
from paddle_mlir.ops.signatures import Signature, Slot
from paddle_mlir.prims.tracing import FOLD_LIMIT, Trace, tracing

# How many ops back a shape or an axis is followed to its constants.
_DEPTH = 16


class Inference(Interpreter):
    """Answers for any op, in any order, so an op that has no definition holds up no other.

    Only operands that may be sizes or axes are followed to the ops that compute them, and each of
    those is evaluated once. So one instance serves a whole function in linear time, as long as the
    IR does not change. A value for which `may_change` holds is no constant.
    """

    def __init__(self, may_change: Callable[[ir.Value], bool] = lambda _: False) -> None:
        super().__init__()
        self.may_change, self.trace = may_change, Trace()
        self._declared: dict[ir.Value, Traced] = {}
        self._followed: set[ir.Value] = set()
        """The results of the ops that were followed."""

    def expected_types(self, op: ir.Operation) -> list[Type]:
        """The types, without places, of as many leading results as can be told.

        It raises an Error if the operands or the attributes do not suit the op's definition.
        """
        paddle = PaddleOp.of(op)
        if paddle is None and op.name not in STRUCTURAL:
            return []
        if paddle and paddle.name == ops.FETCH and paddle.has_signature:
            return [declared_type(paddle.operands[0])]
        # What one op requires of sizes need not hold at the next, which may be in another branch.
        with suppress(UnsupportedError), tracing(self.trace), self.trace.inside(None):
            if (results := self.evaluate(op)) is not None:
                return [type_of(each) for each in results]
        return []

    def evaluate(self, op: ir.Operation) -> list[Traced] | None:
        try:
            return super().evaluate(op)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            # A definition does not test for each malformed case, such as an operand of no axes.
            given = ", ".join(declared_type(each).mlir for each in variadic.operands(op))
            raise Error(f"its attributes and its operands ({given}) do not suit it") from error

    def result_types(
        self, signature: Signature, operands: Sequence[ir.Value], attributes: Mapping[str, Any]
    ) -> list[Type]:
        """For an op that is not built yet: by its definition, or else by its signature's rule."""
        given = [declared_type(each) for each in operands]
        cause = "it has no shape rule"
        if definition := ops.definition(signature.name):
            try:
                with tracing(self.trace):
                    results = definition(self._operands(signature, operands), attributes)
                return type_rules.with_auxiliary(signature, given, list(map(type_of, results)))
            except UnsupportedError as error:
                cause = str(error)
        if (leading := type_rules.by_rule(signature, given)) is None:
            raise UnsupportedError(
                f"its result types cannot be inferred, as {cause}; give result_types"
            )
        return type_rules.with_auxiliary(signature, given, leading)

    def extension_types(
        self, extension: Extension, operands: Sequence[ir.Value], attributes: Mapping[str, Any]
    ) -> list[Type]:
        with tracing(self.trace):
            results = extension.trace([self.unknown(each) for each in operands], attributes)
        return [type_of(each) for each in results]

    def unknown(self, value: ir.Value) -> Traced:
        if value not in self._declared:
            self._declared[value] = abstract_value(declared_type(value))
        return self._declared[value]

    def operands(self, op: PaddleOp) -> list[Traced]:
        if not op.has_signature:
            return super().operands(op)
        if self._followed.isdisjoint(op.results):
            operands = self._operands(op.signature, op.operands)
        else:
            operands = super().operands(op)
        return operands if op.is_kernel else _converted(op.signature, operands)

    def _operands(self, signature: Signature, values: Sequence[ir.Value]) -> list[Traced]:
        operands = []
        for slot, value in zip(signature.operands, values, strict=True):
            if may_be_sizes(signature, slot) or _is_sparse(value):
                self._follow(value, _DEPTH)
                operands.append(self.read(value))
            else:
                operands.append(self.unknown(value))
        return operands

    def _follow(self, value: ir.Value, depth: int) -> None:
        op = producer(value)
        if op is None or value in self._followed or depth == 0:
            return
        if self.may_change(value):
            return
        if PaddleOp.of(op) is None and op.name not in STRUCTURAL:
            return
        self._followed.update(variadic.results(op))
        for operand in variadic.operands(op):
            if _is_small(operand) or _is_sparse(operand):
                self._follow(operand, depth - 1)
        # A fault there is that op's own, and its results then count as declared.
        with suppress(Error):
            self.step(op)


def _converted(signature: Signature, operands: list[Traced]) -> list[Traced]:
    """With the casts that lowering will add: to the dtype that keys the kernel, else the last."""
    slots = signature.operands
    pairs = zip(slots, operands, strict=True)
    dtypes = {slot.name: x.dtype for slot, x in pairs if isinstance(x, prims.Tensor)}
    if not dtypes or not any(slot.is_converted for slot in slots):
        return operands
    keyed = [dtypes[name] for name in signature.items("data_type") if name in dtypes]
    complex_dtypes = [each for each in dtypes.values() if each.kind == "c"]
    dtype = (keyed or complex_dtypes or list(dtypes.values())[-1:])[0]
    return [
        prims.convert(x, dtype) if slot.is_converted and isinstance(x, prims.Tensor) else x
        for slot, x in zip(slots, operands, strict=True)
    ]


def may_be_sizes(signature: Signature, slot: Slot) -> bool:
    return slot.is_mutable_attribute or slot.name in ops.facts(signature.name).size_operands


def _is_sparse(value: ir.Value) -> bool:
    """Its type does not say how many of its axes are sparse, but the op that made it does."""
    return type(declared_type(value)) in SPARSE


def _is_small(value: ir.Value) -> bool:
    shapes = (getattr(each, "dims", ()) for each in declared_type(value).tensors())
    return all(len(shape) <= 1 and sum(shape) <= FOLD_LIMIT for shape in shapes)
