"""Keep in-place ops from overwriting the values that gradient ops will read.

`pd-functionalize` cannot be used here. It erases ops, and the caller still holds their results.
"""

from collections.abc import Sequence

from mlir import ir

from paddle_mlir.ir import variadic
from paddle_mlir.ir.paddle.aliases import Aliases, Buffer, written_operands
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.pure_forms import copy_of
from paddle_mlir.ir.paddle.renaming import Renaming
from paddle_mlir.ir.program import entry_block, producer, with_nested


def copy_before_writing(forward: Sequence[ir.Operation]) -> None:
    """Let in-place ops work on copies.

    A variable stays one if it is a weight, or if an op in another block changes it.
    """
    block = _function_block()
    aliases, earlier = Aliases(block), set(with_nested(forward))
    writes = _shared_writes(forward, aliases)

    def is_local(buffer: Buffer) -> bool:
        if buffer.weight is not None or buffer.is_list:
            return False
        return all(op in earlier and op.block == buffer.block for op in buffer.writers)

    chosen = {buffer for buffer in writes if is_local(buffer)}
    Renaming(aliases, chosen.__contains__).run(block)
    for buffer in chosen:
        for op, position in writes[buffer]:
            with ir.InsertionPoint(op.operation), op.operation.location:
                op.operation.operands[position] = copy_of(op.operands[position])


def variables(forward: Sequence[ir.Operation]) -> list[list[ir.Value]]:
    """The names of each tensor that differs from one use to the next."""
    aliases = Aliases(_function_block())
    names: dict[Buffer, set[ir.Value]] = {x: set() for x in _shared_writes(forward, aliases)}
    for op in with_nested(forward) if names else ():
        for value in (*variadic.operands(op), *variadic.results(op)):
            for buffer in names.keys() & aliases.buffers(value):
                names[buffer].add(value)
    return [list(each) for each in names.values()]


def before_change(value: ir.Value) -> ir.Value:
    """What a value was copied from, if the copy is there only for one op to overwrite it."""
    source, users = producer(value), variadic.users(value)
    if source is None or source.name != "pd_op.assign" or len(users) != 1:
        return value
    user = PaddleOp.of(users[0])
    is_private = (
        user and user.operation.block == source.block and value in user.overwritten.values()
    )
    return source.operands[0] if is_private else value


def _function_block() -> ir.Block:
    op = ir.InsertionPoint.current.block.owner.operation
    while op.name != "func.func":
        op = op.parent
    return entry_block(op)


def _shared_writes(
    forward: Sequence[ir.Operation], aliases: Aliases
) -> dict[Buffer, list[tuple[PaddleOp, int]]]:
    """By buffer, the ops that overwrite an operand which is no private copy, and its position.

    The running statistics of a `batch_norm_` are not among them, as no gradient reads those.
    """
    writes: dict[Buffer, list[tuple[PaddleOp, int]]] = {}
    for op in filter(None, map(PaddleOp.of, with_nested(forward))):
        if op.is_kernel or not op.overwritten:
            continue
        for position in written_operands(op).values():
            operand = op.operands[position]
            if before_change(operand) == operand:
                for buffer in aliases.buffers(operand):
                    writes.setdefault(buffer, []).append((op, position))
    return writes
