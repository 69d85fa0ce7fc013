"""How long the memory of each result is needed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.control_flow import WHILE
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL, JOIN, SLICE, VIEW, storage
from paddle_mlir.ir.program import producer, with_nested


@dataclass(frozen=True)
class Lifetime:
    """From the position of the first kernel that writes some memory to that of its last reader."""

    value: ir.Value
    """The result of a kernel or a join that fills the memory."""
    start: int
    end: int


def joined_pieces(segment: Sequence[ir.Operation]) -> dict[ir.Value, ir.Value]:
    """For each operand of a join, the result of the outermost join that it lies in."""
    ops = list(with_nested(segment))
    writers = {op for op in ops if op.name in (FUSED_KERNEL, JOIN)}
    wholes: dict[ir.Value, ir.Value] = {}
    for join in (op for op in reversed(ops) if op.name == JOIN):
        for piece in variadic.operands(join):
            writer = producer(piece)
            is_near = writer is not None and writer in writers and writer.block == join.block
            if not is_near or piece in wholes:
                with errors_at(join):
                    raise Error(
                        "each operand must come from a kernel or a join in the same block and "
                        "segment, and can be joined only once"
                    )
            wholes[piece] = wholes.get(join.result, join.result)
    return wholes


def lifetimes(
    segment: Sequence[ir.Operation], wholes: Mapping[ir.Value, ir.Value]
) -> list[Lifetime]:
    """Of the results that only kernels of their segment read, in order.

    `wholes` is what `joined_pieces` gives.
    """
    ops = [op for op in with_nested(segment) if op.name != variadic.CAST]
    readers = {op for op in ops if op.name in (FUSED_KERNEL, JOIN)}
    living: dict[ir.Value, Lifetime] = {}
    names: dict[ir.Value, list[ir.Value]] = defaultdict(list)
    loops: list[range] = []
    for position, op in enumerate(ops):
        if op.name == WHILE:
            length = sum(each.name != variadic.CAST for each in with_nested([op]))
            loops.append(range(position, position + length))
        for stored in map(storage, variadic.operands(op)):
            if (read := wholes.get(stored, stored)) in living:
                # The next iteration of a loop reads it again.
                start = living[read].start
                around = (loop[-1] for loop in loops if position in loop and start not in loop)
                living[read] = replace(living[read], end=max(around, default=position))
        for result in op.results if op in readers else ():
            whole = wholes.get(result, result)
            living.setdefault(whole, Lifetime(whole, position, position))
            names[whole].append(result)

    def stays(value: ir.Value) -> bool:
        return all(
            stays(user.result) if user.name in (VIEW, SLICE) else user in readers
            for user in variadic.users(value)
        )

    return [lifetime for whole, lifetime in living.items() if all(map(stays, names[whole]))]
