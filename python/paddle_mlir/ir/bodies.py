"""The ops of `pd_kernel` that call a private function of primitives, and those functions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.control_flow import WHILE
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.placement import is_transfer
from paddle_mlir.ir.prim_ops import PrimOp, prim_ops
from paddle_mlir.ir.program import body, producer, with_nested

FUSED_KERNEL = "pd_kernel.fused_kernel"
INITIALIZER = "pd_kernel.initializer"
VIEW = "pd_kernel.view"
JOURNAL = "pd_kernel.journal"

BUFFER = "buffer"
"""The attribute that says where a fused kernel writes."""


@dataclass(frozen=True)
class Body:
    """A function of primitives whose last op gives its result."""

    name: str
    arguments: list[ir.Value]
    ops: list[PrimOp]

    @staticmethod
    def read(function: ir.Operation) -> "Body":
        block = body(function)
        name, ops = function.attributes["sym_name"].value, prim_ops(block)
        *others, last = variadic.real_operations(block)
        if not ops or len(ops) != len(others) or list(last.operands) != [ops[-1].result]:
            raise Error(f"@{name} must hold only primitives, and return the result of the last")
        return Body(name, list(block.arguments), ops)

    def check_call(self, call: ir.Operation) -> None:
        given = [types.dense(each.type) for each in (*variadic.operands(call), call.result)]
        if given != [each.type for each in (*self.arguments, self.ops[-1].result)]:
            raise Error(f"the operand and result types differ from those of @{self.name}")

    @property
    def overwritable(self) -> int | None:
        """The argument that may share its memory with the result: what a scatter starts from."""
        op, members = self.ops[-1], {each.result: each for each in self.ops}
        if not isinstance(op.primitive, prims.Scatter):
            return None
        while len(list((base := op.operands[0]).uses)) == 1:
            if base not in members:
                return self.arguments.index(base)
            if not isinstance((op := members[base]).primitive, prims.Reshape):
                break
        return None

    def evaluate(self, arguments: list[Array], sizes: Sizes) -> Array:
        """Run it in NumPy. An argument may come in another shape, as a view has its memory."""
        values = {
            value: array.reshape(sizes.shape(types.tensor_type(value.type).shape))
            for value, array in zip(self.arguments, arguments, strict=True)
        }
        for op in self.ops:
            operands = [values[operand] for operand in op.operands]
            result = TensorType(sizes.shape(op.type.shape), op.type.dtype)
            primitive = op.primitive.at_sizes(sizes.symbols, result.shape)
            with blaming(op.operation), np.errstate(all="ignore"):
                try:
                    values[op.result] = primitive.evaluate(result, *operands)
                except MemoryError:
                    raise Error(f"there is not enough memory for {result}") from None
        return values[self.ops[-1].result]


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
                # The next turn of a loop reads it again.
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
