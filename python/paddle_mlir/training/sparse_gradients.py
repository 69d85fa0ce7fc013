"""The gradient of a table that only sparse embeddings read is SelectedRows, as in Paddle."""

from collections.abc import Sequence

from mlir import ir

from paddle_mlir.builder.special import embedding_grad
from paddle_mlir.ir import variadic
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import SelectedRowsType, Type
from paddle_mlir.ir.program import is_used, producer
from paddle_mlir.training.backward import filled_like, total

_SUMMING = ("pd_op.add_n", "pir.combine")


def sparse_if_asked(grad: ir.Value, table: Sequence[ir.Value]) -> ir.Value:
    """Replace a new gradient, which nothing uses yet. `table` is all the values of its weight."""
    users = [PaddleOp.of(each) for value in table for each in variadic.users(value)]
    if not all(x["sparse"] for x in users if x and x.name == "pd_op.embedding"):
        return grad
    tree = _sum_tree(grad)
    terms = [PaddleOp.of(op) for op in tree if op.name not in _SUMMING]
    lookups = [
        x for x in terms if x and x.name == "pd_op.embedding_grad" and x.operands[1] in table
    ]
    if len(lookups) != len(terms):
        return grad
    rows = total([_as_rows(each) for each in lookups])
    for op in dict.fromkeys(tree):
        if not any(map(is_used, op.results)):
            op.erase()
    return rows


def _as_rows(op: PaddleOp) -> ir.Value:
    ids, table, out_grad = op.operands
    return embedding_grad(ids, table, out_grad, op["padding_idx"], sparse=True)


def _sum_tree(value: ir.Value) -> list[ir.Operation]:
    """The ops that make a sum and its terms, each before those that it uses."""
    op = producer(value)
    assert op is not None
    operands = variadic.operands(op) if op.name in _SUMMING else ()
    return [op, *(each for operand in operands for each in _sum_tree(operand))]


def dense(grad: ir.Value, table: ir.Value) -> ir.Value:
    if not isinstance(Type.from_mlir(grad.type), SelectedRowsType):
        return grad
    return total([filled_like(table, 0), grad])
