"""Say which values of a fused program lie on the GPU, and copy those that cross over."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.places import Place
from paddle_mlir.ir import variadic
from paddle_mlir.ir.control_flow import CAST, IF, WHILE, YIELD
from paddle_mlir.ir.lowered import host_ops, types
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL, INITIALIZER, JOIN, SLICE, VIEW
from paddle_mlir.ir.lowered.prim_ops import READ_SIZES
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name, stored_name
from paddle_mlir.ir.program import (
    Program,
    blocks,
    entry_block,
    operations,
    producer,
    renew_signature,
)
from paddle_mlir.passes.paddle_kernels import transfers
from paddle_mlir.passes.pd_op.inline import FlatPass


@dataclass(frozen=True)
class PlaceOnGpu(FlatPass):
    """Put the fused kernels on the GPU, with a memcpy wherever Python gives or takes a value.

    That is at inputs, outputs and weights that a run sets, and around the steps that Python takes.
    """

    name: ClassVar[str] = "pd-place-on-gpu"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = entry_block(function)
        variables = set(map(stored_name, operations(block))) - {None}
        weights = (op.result for op in operations(block) if parameter_name(op) in variables)
        for value in (*block.arguments, *weights):
            _put(value, places.CPU)
        _block(block, cache(_copy))
        renew_signature(function)


def _block(block: ir.Block, copy: Callable[[ir.Value, Place], ir.Value]) -> None:
    for op in variadic.real_operations(block):
        if wanted := _operand_place(op):
            for position, operand in enumerate(variadic.operands(op)):
                if types.place_of(operand.type) not in (None, wanted):
                    variadic.set_operand(op, position, copy(operand, wanted))
            variadic.retype(op, [each.type for each in variadic.results(op)])
        if op.name in (VIEW, CAST):
            _put(op.result, types.place_of(op.operands[0].type))
        elif op.name in (FUSED_KERNEL, INITIALIZER, SLICE, JOIN):
            for result in op.results:
                _put(result, places.GPU)
        elif op.name in (IF, WHILE):
            arguments = (each for inner in blocks(op) for each in inner.arguments)
            for value in (*op.results, *arguments):
                _put(value, _home(op))
        for inner in blocks(op):
            _block(inner, copy)


def _copy(value: ir.Value, place: Place) -> ir.Value:
    """It comes right after the value, and so not in each iteration of a loop that reads it."""
    start = ir.InsertionPoint.after if producer(value) else ir.InsertionPoint.at_block_begin
    with start(value.owner), value.location:
        return transfers.memcpy(value, place)


def _operand_place(op: ir.Operation) -> Place | None:
    if op.name in (FUSED_KERNEL, SLICE, JOIN):
        return places.GPU
    if op.name == CAST:
        (edge, *_) = variadic.users(op.result)
        return _operand_place(edge)
    if op.name in (WHILE, YIELD):
        return _home(op if op.name == WHILE else op.parent)
    is_fetch = (paddle := PaddleOp.of(op)) and paddle.name == ops.FETCH
    readers = (host_ops.HOST_CALL, READ_SIZES, "func.return", "pir.shadow_output")
    return places.CPU if is_fetch or op.name in readers or stored_name(op) else None


def _home(control_flow: ir.Operation) -> Place:
    """Where the values of a branch or a loop lie."""
    return places.GPU if host_ops.is_native(control_flow) else places.CPU


def _put(value: ir.Value, place: Place | None) -> None:
    if place and types.place_of(value.type):
        value.set_type(types.allocated(place, types.dense(value.type)))
