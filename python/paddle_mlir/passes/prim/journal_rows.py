"""Keep the rows of a weight that a scatter changes, so that it need not copy the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered.kernel_ops import JOURNAL
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_ops
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder, traced
from paddle_mlir.ir.paddle.ops import parameter_name, stored_name
from paddle_mlir.ir.program import Program, entry_block, operations, producer
from paddle_mlir.passes.pd_op.inline import FlatPass

_ROWS = prims.Gather(0)


@dataclass(frozen=True)
class JournalRows(FlatPass):
    """Put a journal before each scatter that updates rows of a weight.

    The scatter may then write where the weight lies, as a run that fails can put the rows back.
    """

    name: ClassVar[str] = "pd-journal-rows"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = entry_block(function)
        stores = {name: op for op in operations(block) if (name := stored_name(op)) is not None}
        # Only the last store counts, and the others would keep their values from being overwritten.
        variadic.erase(
            [op for op in operations(block) if stores.get(stored_name(op) or "", op) != op]
        )
        for name, store in stores.items():
            for scatter in _updates(name, store.operands[0]):
                if all(user.name != JOURNAL for user in variadic.users(scatter.operands[0])):
                    _add_journal(block, scatter)


def _updates(name: str, value: ir.Value) -> list[PrimOp]:
    """The scatters of rows that make a value from the weight, if nothing else does."""
    scatters = []
    while (op := PrimOp.defining(value)) and isinstance(op.primitive, prims.Scatter):
        if op.primitive.axis != 0:
            return []
        scatters.append(op)
        value = op.operands[0]
    return scatters if parameter_name(producer(value)) == name else []


def _add_journal(block: ir.Block, scatter: PrimOp) -> None:
    table, ids, _ = scatter.operands
    read = dict(_store_lookups(block, table, scatter))
    with PrimBuilder(block).before(scatter.operation):
        index = prims.convert(traced(ids), INT64)
        rows = read.get(_unshaped(ids)) or prims.gather(traced(table), traced(ids), 0).handle
        # Kernels take row 0 for a bad index. A mark of 0 says that the run did not come here.
        is_inside = prims.minimum(index >= 0, index < scatter.type.shape[0])
        marks = prims.select(is_inside, index, 0) + 1
        variadic.create(JOURNAL, [table, marks.handle, rows])


def _store_lookups(
    block: ir.Block, table: ir.Value, scatter: PrimOp
) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Keep fusion from putting off a read of the old rows. Gives each with its indices."""
    for op in prim_ops(block):
        if op.operation == scatter.operation:
            return
        is_lookup = op.primitive == _ROWS and op.operands[0] == table
        if is_lookup and op.operation.block == block:
            with PrimBuilder(block).before(op.operation):
                rows = prims.materialize(prims.bind(_ROWS, *map(traced, op.operands))).handle
            op.result.replace_all_uses_with(rows)
            yield _unshaped(op.operands[1]), rows


def _unshaped(ids: ir.Value) -> ir.Value:
    while (op := PrimOp.defining(ids)) and isinstance(op.primitive, prims.Reshape):
        ids = op.operands[0]
    return ids
