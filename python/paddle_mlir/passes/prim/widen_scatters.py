"""Keep the sums of a scatter accurate, however many updates hit one place."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT64
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.paddle.ops import parameter_name, stored_name
from paddle_mlir.ir.program import Program, entry_block, producer, walk
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.reduction import is_long_sum


@dataclass(frozen=True)
class WidenScatters(FlatPass):
    """Add in float64 where a float32 scatter may add many updates to one place.

    Its sums lie in memory, so they cannot go block by block as those of other kernels do. A step
    that updates rows of a weight stays as it is: it must not touch the other rows, and it rounds
    after each update in Paddle too.
    """

    name: ClassVar[str] = "pd-widen-scatters"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        @cache
        def changing_weights() -> set[str | None]:
            return set(map(stored_name, walk(entry_block(function)))) - {None}

        @pattern("prim.scatter")
        def widen(op: PrimOp) -> Tensor | None:
            if not _is_long(op) or _updated_weight(op) in changing_weights():
                return None
            x, ids, updates = op.tensors
            x, updates = prims.convert(x, FLOAT64), prims.convert(updates, FLOAT64)
            return prims.convert(prims.bind(op.primitive, x, ids, updates), op.type.dtype)

        rewrite_once(function, program, [widen])


def _is_long(op: PrimOp) -> bool:
    assert isinstance(op.primitive, prims.Scatter)
    return is_long_sum(op.primitive.combiner, op.type.dtype, op.operand_types[1].size)


def _updated_weight(scatter: PrimOp) -> str | None:
    """The weight that a chain of scatters starts from."""
    table = scatter.operands[0]
    while (op := PrimOp.defining(table)) and isinstance(op.primitive, prims.Scatter):
        table = op.operands[0]
    return parameter_name(producer(table))
