"""Let kernels overwrite an operand that nothing reads afterwards."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.paddle.aliases import Aliases, Buffer
from paddle_mlir.ir.paddle.ops import PaddleOp, result_flag
from paddle_mlir.ir.paddle.stale_types import repair_types, restore_types
from paddle_mlir.ir.paddle.types import AllocatedDenseTensorType, AllocatedSelectedRowsType, Type
from paddle_mlir.ir.program import Program, blocks, entry_block, operations, producer, walk
from paddle_mlir.passes.base import FunctionPass

_ANY_SHAPE = ("pd_op.reshape", "pd_op.squeeze", "pd_op.unsqueeze")
_ANY_UNKNOWN_SIZES = ("pd_op.reshape_grad", "pd_op.add_grad")
_NOT_ON_CPU = ("pd_op.add_grad", "pd_op.subtract_grad")
_INPUTS = (*ops.FEEDS, "pd_op.shadow_feed")


@dataclass(frozen=True)
class MarkInplace(FunctionPass):
    """Switch each kernel to its op's in-place form, where Paddle's inplace_pass would.

    The operand must have the result's dtype and element count, and no later reader. Inputs,
    outputs, persistable values and values from outside the block are spared.
    """

    name: ClassVar[str] = "pd-inplace"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        was_repaired = restore_types(function)  # Paddle goes by the types that it declared.
        aliases = Aliases(entry_block(function))
        nested = (block for op in walk(entry_block(function)) for block in control_flow.bodies(op))
        for block in [entry_block(function), *nested]:
            for op in list(_Liveness(block, aliases).candidates()):
                op.operation.attributes["op_name"] = to_attribute(f"{op.name}_")
                op.operation.attributes["is_inplace"] = to_attribute(True)
        if was_repaired:
            repair_types(function)


def _kernel(op: ir.Operation) -> PaddleOp | None:
    paddle = PaddleOp.of(op)
    return paddle if op.name.startswith("pd_kernel.") else None


def _reads(op: ir.Operation) -> list[ir.Value]:
    """The operands whose elements it needs."""
    if op.name in (variadic.CAST, control_flow.CAST):
        return []
    operands = list(map(control_flow.uncast, variadic.operands(op)))
    slots = kernel.signature.operands if (kernel := _kernel(op)) else ()
    unread = [each for slot, each in zip(slots, operands, strict=False) if slot.is_unread]
    return [each for each in operands if each not in unread]


def _is_temporary(value: ir.Value) -> bool:
    kinds = AllocatedDenseTensorType | AllocatedSelectedRowsType
    return isinstance(Type.from_mlir(value.type), kinds) and not result_flag(value, "persistable")


class _Liveness:
    def __init__(self, block: ir.Block, aliases: Aliases) -> None:
        self.block, self.aliases = block, aliases
        self.ops = variadic.real_operations(block)
        spared = set(self._inputs_and_outputs())
        self.reads_left: Counter[Buffer] = Counter()
        self.last_op: dict[ir.Value, ir.Operation] = {}
        for op in walk(block):
            self.reads_left.update(self._buffers(reads := _reads(op)))
            touched = [*(each for each in reads if each not in spared), *variadic.results(op)]
            if op.name != variadic.CAST:
                self.last_op |= dict.fromkeys(filter(_is_temporary, touched), op)

    def _buffers(self, values: list[ir.Value]) -> list[Buffer]:
        return [buffer for value in values for buffer in self.aliases.buffers(value)]

    def _inputs_and_outputs(self) -> Iterator[ir.Value]:
        for op in self.ops:
            name = kernel.name if (kernel := _kernel(op)) else op.name
            if name in _INPUTS:
                yield op.result
            elif name in (ops.FETCH, "pir.shadow_output"):
                yield control_flow.uncast(op.operands[0])

    def candidates(self) -> Iterator[PaddleOp]:
        frees = set(self.last_op.values())
        for op in self.ops:
            self.reads_left.subtract(self._buffers(_reads(op)))
            if (kernel := _kernel(op)) is None:
                continue
            if op in frees and (twin := _twin(kernel)):
                operands, results = kernel.operands, kernel.results
                pairs = {results[out]: operands[x] for out, x in twin.inplace.items()}
                if all(self._may_overwrite(kernel, x, out) for out, x in pairs.items()):
                    yield kernel

    def _is_needed(self, buffer: Buffer) -> bool:
        is_outer = buffer.block != self.block or buffer.weight is not None
        return is_outer or self.reads_left[buffer] > 0

    def _may_overwrite(self, op: PaddleOp, operand: ir.Value, result: ir.Value) -> bool:
        return (
            not any(map(self._is_needed, self.aliases.buffers(operand)))
            and producer(operand) is not None
            and operand in self.last_op
            and self.last_op[operand] == op.operation
            and _is_temporary(result)
            and not _may_be_persistable(operand)
            and _fits(op.name, Type.from_mlir(operand.type), Type.from_mlir(result.type))
        )


def _twin(op: PaddleOp) -> ops.Signature | None:
    twin = ops.signatures().get(f"{op.name}_")
    is_unsafe = op.name == "pd_op.transpose" or (op.name in _NOT_ON_CPU and op.key.backend == "CPU")
    if twin is None or is_unsafe:
        return None
    return None if twin.misfit(len(op.operands), len(op.results), op.operation.attributes) else twin


def _may_be_persistable(value: ir.Value) -> bool:
    """An `if` or a `while` may hand back a weight as it is."""
    op = producer(value)
    if op is None or not len(op.regions):
        return False
    ends = [op, *(operations(block)[-1] for block in blocks(op))]
    return any(result_flag(each, "persistable") for end in ends for each in _reads(end))


def _fits(name: str, operand: Type, result: Type) -> bool:
    if not isinstance(operand, AllocatedDenseTensorType):
        return operand == result
    if not isinstance(result, AllocatedDenseTensorType) or operand.dtype != result.dtype:
        return False
    if name in _ANY_SHAPE:
        return True
    # An unknown batch is taken to be the same on both sides.
    shapes = operand.dims, result.dims
    is_known = not any(-1 in dims[1:] or dims == (-1,) for dims in shapes)
    return (is_known or name in _ANY_UNKNOWN_SIZES) and len(set(map(math.prod, shapes))) == 1
