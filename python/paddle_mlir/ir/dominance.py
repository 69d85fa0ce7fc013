"""Where a value may be used."""

import itertools
from collections import deque
from collections.abc import Iterator

from mlir import ir

from paddle_mlir.ir.program import producer

_NEAR = 256


def dominates(value: ir.Value, op: ir.Operation) -> bool:
    """Whether an op of a function could take the value as an operand."""
    # MLIR numbers a whole block again to compare new ops, so the usual case avoids asking it.
    if value in itertools.islice(_sources(op), _NEAR):
        return True
    definer = producer(value)
    block = value.owner if definer is None else definer.block
    while op.name != "func.func":
        if op.block == block:
            return definer is None or definer.is_before_in_block(op)
        op = op.parent
    return False


def _sources(op: ir.Operation) -> Iterator[ir.Value]:
    """What an op is computed from, the nearest first."""
    pending = deque([op])
    while pending:
        for operand in pending.popleft().operands:
            yield operand
            if (definer := producer(operand)) is not None:
                pending.append(definer)
