"""The ops of `pd_kernel` that call a private function of primitives, and those functions."""

from dataclasses import dataclass, replace

import numpy as np
from mlir import ir

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.prim_ops import PrimOp, prim_ops
from paddle_mlir.ir.program import body, producer

FUSED_KERNEL = "pd_kernel.fused_kernel"
INITIALIZER = "pd_kernel.initializer"
VIEW = "pd_kernel.view"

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

    def evaluate(self, arguments: list[Array]) -> Array:
        """Run it in NumPy. Its shapes must be static."""
        values = dict(zip(self.arguments, arguments, strict=True))
        for op in self.ops:
            operands = [values[operand] for operand in op.operands]
            with blaming(op.operation), np.errstate(all="ignore"):
                try:
                    values[op.result] = op.primitive.evaluate(op.type, *operands)
                except MemoryError:
                    raise Error(f"there is not enough memory for {op.type}") from None
        return values[self.ops[-1].result]


def callee(call: ir.Operation) -> str:
    return str(call.attributes["body"]).removeprefix("@")


def storage(value: ir.Value) -> ir.Value:
    """The value whose memory this one uses: itself, unless it is a view."""
    while (op := producer(value)) is not None and op.name == VIEW:
        value = op.operands[0]
    return value


@dataclass(frozen=True)
class Lifetime:
    """From the position of the kernel that writes a result to that of its last reader."""

    kernel: ir.Operation
    start: int
    end: int


def lifetimes(block: ir.Block) -> list[Lifetime]:
    """Of the kernel results that only kernels read, in order. The others belong to the caller."""
    kernels: dict[ir.Value, Lifetime] = {}
    escaping = set()
    for position, op in enumerate(variadic.real_operations(block)):
        for read in map(storage, variadic.operands(op)):
            if op.name not in (FUSED_KERNEL, VIEW):
                escaping.add(read)
            if read in kernels:
                kernels[read] = replace(kernels[read], end=position)
        if op.name == FUSED_KERNEL:
            kernels[op.result] = Lifetime(op, position, position)
    return [lifetime for result, lifetime in kernels.items() if result not in escaping]
