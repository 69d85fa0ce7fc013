"""Trace each kernel op's definition into primitives."""

import itertools
from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.core import dims, places
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.builder import PrimBuilder, traced
from paddle_mlir.ir.locations import blaming, describe, within
from paddle_mlir.ir.paddle_ops import PaddleOp, parameter_name, stored_name
from paddle_mlir.ir.paddle_types import Type
from paddle_mlir.ir.program import Program, body, is_used, producer, renew_signature
from paddle_mlir.ir.support import check_supported
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.fold_constants import folded_constant
from paddle_mlir.prims import Tensor


@dataclass(frozen=True)
class Decompose(FunctionPass):
    """Replace kernel ops by primitives, with symbolic shapes inferred from the inputs' alone.

    It folds shape arithmetic, and makes in-place ops functional.
    """

    name: ClassVar[str] = "pd-decompose"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        check_supported(program)
        _Tracer(body(function), program).run()
        renew_signature(function)
        remove_dead_ops(function)


class _Tracer:
    def __init__(self, block: ir.Block, program: Program) -> None:
        self.block, self.program = block, program
        self.builder = PrimBuilder(block)
        self.values: dict[ir.Value, Traced] = {}
        # A result that is computed in place is the same variable as its operand, from then on.
        self.variables: dict[ir.Value, ir.Value] = {}
        self.first: dict[ir.Value, Traced] = {}
        """What each value was before it was overwritten."""
        self.parameters: dict[str, Tensor] = {}
        self.inputs: dict[str, TensorType] = {}
        self.symbols = (dims.symbol(f"s{number}") for number in itertools.count())
        self.taken: set[Dim] = set()

    def run(self) -> None:
        original = variadic.real_operations(self.block)
        feeds = [op for op in map(PaddleOp.of, original) if op and op.name in ops.FEEDS]
        with located(describe(self.block.owner.location)):
            self._name_arguments(feeds)
        self._name_feeds(feeds)
        replaced = []
        for op in original:
            paddle = PaddleOp.of(op)
            name = paddle.name if paddle else op.name
            with blaming(op, name), self.builder.before(op, within(op.location, name)):
                if (results := self._trace(op, paddle)) is None:
                    self._keep(op)
                else:
                    self._assign(op, paddle, results)
                    replaced.append(op)
        variadic.erase(replaced)

    def _name_arguments(self, feeds: list[PaddleOp]) -> None:
        """Give each dynamic size a symbol, unless it has one."""
        for value in [*self.block.arguments, *(feed.results[0] for feed in feeds)]:
            self.taken.update(types.tensor_type(value.type, lambda: 0).shape)
        for argument in self.block.arguments:
            self._retype(argument, types.tensor_type(argument.type, self._new_symbol))

    def _name_feeds(self, feeds: list[PaddleOp]) -> None:
        for feed in feeds:
            with blaming(feed.operation, feed.name):
                name, (result,) = feed.attributes["name"], feed.results
                if name not in self.inputs:
                    self.inputs[name] = types.tensor_type(result.type, self._new_symbol)
                self._retype(result, self.inputs[name])

    def _new_symbol(self) -> Dim:
        return next(symbol for symbol in self.symbols if symbol not in self.taken)

    @staticmethod
    def _retype(value: ir.Value, type: TensorType) -> None:
        place = getattr(Type.from_mlir(value.type), "place", places.CPU)
        value.set_type(types.allocated(place, types.symbolic_tensor(type)))

    def _read(self, value: ir.Value) -> Traced:
        value = self.variables.get(value, value)
        return self.values[value] if value in self.values else traced(value)

    def _trace(self, op: ir.Operation, paddle: PaddleOp | None) -> list[Traced] | None:
        """What an op's results are, or None if the op stays."""
        if paddle and not paddle.is_kernel:
            raise Error("it has no kernel yet; run pd-op-to-kernel first")
        if paddle and (definition := ops.definition(paddle.name)):
            if (backend := paddle.key.backend) not in ("CPU", "ONEDNN"):
                raise UnsupportedError(f"there are no kernels for the backend {backend}")
            pairs = zip(paddle.signature.operands, paddle.operands, strict=True)
            # pd-inplace may overwrite a value whose shape is still wanted.
            operands = [self.first.get(x) if slot.is_unread else None for slot, x in pairs]
            operands = [x or self._read(y) for x, y in zip(operands, paddle.operands, strict=True)]
            return definition(operands, paddle.attributes)
        if (name := parameter_name(op)) is not None:
            self.parameters.setdefault(name, traced(op.result))
            self.values[op.result] = self.parameters[name]
        if (name := stored_name(op)) is not None:
            self._store(name, op.operands[0])
        if op.name == "pir.constant":
            return [folded_constant(op, self.program)]
        if op.name == "pir.null":
            return [None]
        if op.name not in ("pir.combine", "pir.split", "pir.slice"):
            return None
        operands = [self._read(each) for each in variadic.operands(op)]
        if op.name == "pir.combine":
            return [[self._tensor(each) for each in operands]]
        vector = operands[0]
        if not isinstance(vector, list) or len(vector) != op.operands[0].type.num_types:
            raise Error("its operand does not hold as many tensors as its type says")
        return [*vector] if op.name == "pir.split" else [vector[op.attributes["index"].value]]

    def _store(self, name: str, value: ir.Value) -> None:
        new = self._tensor(self._read(value))
        if (old := self.parameters.get(name)) is not None:
            message = f"{name!r} is {old.type}, and cannot be set to {new.type}"
            prims.require(old.dtype == new.dtype, message)
            prims.unify(old.shape, new.shape, message)
        self.parameters[name] = new

    @staticmethod
    def _tensor(value: Traced) -> Tensor:
        if not isinstance(value, Tensor):
            raise Error("its operands must be tensors")
        return value

    def _assign(self, op: ir.Operation, paddle: PaddleOp | None, results: list[Traced]) -> None:
        declared = variadic.results(op)
        for position, result in enumerate(declared[len(results) :], len(results)):
            if paddle and is_used(result):
                raise UnsupportedError(
                    f"its result '{paddle.signature.results[position].name}' is not supported"
                )
        overwritten = paddle.overwritten if paddle else {}
        for result, value in zip(declared, results, strict=False):
            if result in overwritten:
                variable = self.variables.get(overwritten[result], overwritten[result])
                if parameter_name(producer(variable)) is not None:
                    raise UnsupportedError("updating a parameter in place is not supported")
                self.first.setdefault(overwritten[result], self._read(variable))
                self.variables[result] = variable
            self.values[self.variables.get(result, result)] = value

    def _keep(self, op: ir.Operation) -> None:
        for position, operand in enumerate(variadic.operands(op)):
            if self.variables.get(operand, operand) in self.values:
                value = self.builder.value(self._tensor(self._read(operand)))
                variadic.set_operand(op, position, value)
