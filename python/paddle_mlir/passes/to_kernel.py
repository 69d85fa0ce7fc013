"""Lower pd_op to pd_kernel, one kernel op per op, as Paddle does."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir.core import places
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.program import Program, attributes, body, operations, renew_signature
from paddle_mlir.kernels.selection import select_cpu_kernel
from paddle_mlir.passes.base import FunctionPass


@dataclass(frozen=True)
class OpToKernel(FunctionPass):
    """Bind each op to a kernel, and give each tensor a place."""

    name: ClassVar[str] = "pd-op-to-kernel"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = body(function)
        for argument in block.arguments:
            argument.set_type(types.allocated(places.CPU, argument.type))
        for op in operations(block):
            if (paddle := PaddleOp.of(op)) and not paddle.is_kernel:
                with blaming(op), ir.InsertionPoint(op), op.location:
                    _lower(paddle)
            elif op.name.startswith("pir.") or op.name == variadic.CAST:
                for result, type in zip(op.results, _builtin_types(op), strict=True):
                    result.set_type(type)
        for op in reversed(operations(block)):
            if op.name.startswith("pd_op."):
                op.erase()
        renew_signature(function)


def _lower(op: PaddleOp) -> None:
    kernel = select_cpu_kernel(op)
    added = {"op_name": op.name, "kernel_name": kernel.name, "kernel_key": kernel.key.attribute()}
    if op.name.endswith("_"):
        added["is_inplace"] = True
    placed = [types.allocated(kernel.result_place, result.type) for result in op.results]
    lowered = variadic.create(kernel.op, op.operands, placed, attributes(op.operation) | added)
    for old, new in zip(op.results, lowered, strict=True):
        old.replace_all_uses_with(new)


def _builtin_types(op: ir.Operation) -> list[ir.Type]:
    """Builtin ops keep their names. A vector's tensors keep the places that they came with."""
    if op.name == "pir.combine" or len(op.operands) > 1:
        return [ir.TupleType.get_tuple([each.type for each in variadic.operands(op)])]
    if not op.operands or not isinstance(vector := op.operands[0].type, ir.TupleType):
        return [types.allocated(places.CPU, result.type) for result in op.results]
    if op.name == "pir.slice":
        return [vector.get_type(op.attributes["index"].value)]
    return types.members(vector) if len(op.results) == vector.num_types else [vector]
