"""The ops of `pd_kernel` that call a private function of primitives, and those functions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import from_attribute, to_attribute
from paddle_mlir.ir.locations import describe, errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_ops, read_primitive
from paddle_mlir.ir.paddle.placement import is_transfer
from paddle_mlir.ir.program import entry_block, producer
from paddle_mlir.prims.kernels import Equation, KernelFunction, Variable

FUSED_KERNEL = "pd_kernel.fused_kernel"
INITIALIZER = "pd_kernel.initializer"
VIEW, SLICE, JOIN = ALIASES = "pd_kernel.view", "pd_kernel.slice", "pd_kernel.join"
"""These name memory anew, and compute nothing."""
JOURNAL = "pd_kernel.journal"
_MEANINGS: dict[str, type[prims.Primitive]] = {
    VIEW: prims.Reshape,
    SLICE: prims.Reindex,
    JOIN: prims.Concatenate,
}

BUFFER = "buffer"
"""The attribute that says where a fused kernel writes, or where a join lies."""
_NO_BUFFER = -1


@dataclass(frozen=True)
class KernelBody:
    """A function of primitives whose last op gives its last result."""

    name: str
    arguments: list[ir.Value]
    ops: list[PrimOp]
    results: list[ir.Value]

    @staticmethod
    def read(function: ir.Operation) -> "KernelBody":
        block = entry_block(function)
        name, ops = function.attributes["sym_name"].value, prim_ops(block)
        *others, last = variadic.real_operations(block)
        results = list(last.operands)
        if not ops or len(ops) != len(others) or results[-1:] != [ops[-1].result]:
            raise Error(f"@{name} must hold only primitives, and return the result of the last")
        if len(set(results)) < len(results):
            raise Error(f"@{name} must not return a value twice")
        return KernelBody(name, list(block.arguments), ops, results)

    def check_call(self, call: ir.Operation) -> None:
        def dense(values: Iterable[ir.Value]) -> list[ir.Type]:
            return [types.dense(each.type) for each in values]

        given = dense(variadic.operands(call)), dense(call.results)
        if given != ([x.type for x in self.arguments], [x.type for x in self.results]):
            raise Error(f"the operand and result types differ from those of @{self.name}")

    def plain(self) -> KernelFunction:
        variables = {
            value: Variable(number, types.tensor_type(value.type))
            for number, value in enumerate(self.arguments)
        }
        arguments, equations = tuple(variables.values()), []
        for op in self.ops:
            operands = tuple(variables[each] for each in op.operands)
            result = variables[op.result] = Variable(len(variables), op.type)
            place = describe(op.operation.location)
            equations.append(Equation(op.primitive, operands, result, op.name, place))
        side_results = tuple(variables[each] for each in self.results[:-1])
        return KernelFunction(arguments, tuple(equations), self.name, side_results)


def buffer_of(value: ir.Value) -> object:
    """The label of the buffer that holds a result of a kernel or a join, if it has one."""
    op = value.owner
    if BUFFER not in op.attributes:
        return None
    labels = from_attribute(op.attributes[BUFFER])
    if len(op.results) == 1:
        return labels
    if not isinstance(labels, tuple) or len(labels) != len(op.results):
        with errors_at(op.operation):
            raise Error(f"attribute '{BUFFER}' must list a buffer for each result")
    label = labels[value.result_number]
    return None if label == _NO_BUFFER else label


def set_buffers(op: ir.Operation, numbers: Mapping[ir.Value, int]) -> None:
    labels = [numbers.get(each, _NO_BUFFER) for each in op.results]
    op.attributes[BUFFER] = to_attribute(labels if len(labels) > 1 else labels[0])


def callee(call: ir.Operation) -> str:
    return str(call.attributes["body"]).removeprefix("@")


def as_primitive(alias: ir.Operation) -> PrimOp:
    """The primitive that gives the same elements as a view, a slice or a join."""
    result = types.tensor_type(alias.result.type)
    return PrimOp(alias, read_primitive(_MEANINGS[alias.name], alias.attributes, result), result)


def storage(value: ir.Value) -> ir.Value:
    """The value that this one is a view, a slice or a transfer of, or else itself."""
    while (op := producer(value)) is not None and (op.name in (VIEW, SLICE) or is_transfer(op)):
        value = op.operands[0]
    return value
