"""The ops of `pd_kernel` that call a private function of primitives, and those functions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.control_flow import WHILE
from paddle_mlir.ir.locations import describe
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_ops
from paddle_mlir.ir.paddle.placement import is_transfer
from paddle_mlir.ir.program import entry_block, producer, with_nested
from paddle_mlir.prims.kernels import Equation, KernelFunction, Variable

FUSED_KERNEL = "pd_kernel.fused_kernel"
INITIALIZER = "pd_kernel.initializer"
VIEW = "pd_kernel.view"
JOURNAL = "pd_kernel.journal"

BUFFER = "buffer"
"""The attribute that says where a fused kernel writes."""


@dataclass(frozen=True)
class KernelBody:
    """A function of primitives whose last op gives its result."""

    name: str
    arguments: list[ir.Value]
    ops: list[PrimOp]

    @staticmethod
    def read(function: ir.Operation) -> "KernelBody":
        block = entry_block(function)
        name, ops = function.attributes["sym_name"].value, prim_ops(block)
        *others, last = variadic.real_operations(block)
        if not ops or len(ops) != len(others) or list(last.operands) != [ops[-1].result]:
            raise Error(f"@{name} must hold only primitives, and return the result of the last")
        return KernelBody(name, list(block.arguments), ops)

    def check_call(self, call: ir.Operation) -> None:
        given = [types.dense(each.type) for each in (*variadic.operands(call), call.result)]
        if given != [each.type for each in (*self.arguments, self.ops[-1].result)]:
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
        return KernelFunction(arguments, tuple(equations), self.name)


def callee(call: ir.Operation) -> str:
    return str(call.attributes["body"]).removeprefix("@")


def storage(value: ir.Value) -> ir.Value:
    """The value whose memory this one uses: itself, unless it is a view or a transfer."""
    while (op := producer(value)) is not None and (op.name == VIEW or is_transfer(op)):
        value = op.operands[0]
    return value


@dataclass(frozen=True)
class Lifetime:
    """From the position of the kernel that writes a result to that of its last reader."""

    kernel: ir.Operation
    start: int
    end: int


def lifetimes(segment: Sequence[ir.Operation]) -> list[Lifetime]:
    """Of the kernel results that only kernels of their segment read, in order."""
    ops = [op for op in with_nested(segment) if op.name != variadic.CAST]
    readers = {op for op in ops if op.name == FUSED_KERNEL}
    kernels: dict[ir.Value, Lifetime] = {}
    loops: list[range] = []
    for position, op in enumerate(ops):
        if op.name == WHILE:
            length = sum(each.name != variadic.CAST for each in with_nested([op]))
            loops.append(range(position, position + length))
        for read in map(storage, variadic.operands(op)):
            if read in kernels:
                # The next iteration of a loop reads it again.
                start = kernels[read].start
                around = (loop[-1] for loop in loops if position in loop and start not in loop)
                kernels[read] = replace(kernels[read], end=max(around, default=position))
        if op.name == FUSED_KERNEL:
            kernels[op.result] = Lifetime(op, position, position)

    def stays(value: ir.Value) -> bool:
        return all(
            stays(user.result) if user.name == VIEW else user in readers
            for user in variadic.users(value)
        )

    return [lifetime for result, lifetime in kernels.items() if stays(result)]
