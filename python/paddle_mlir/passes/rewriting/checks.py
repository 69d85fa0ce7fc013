"""Check what a user's pattern built and returned, before any of it becomes part of the program."""

from collections.abc import Sequence

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import checked
from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir import variadic
from paddle_mlir.ir.dominance import dominates
from paddle_mlir.ir.locations import mlir_errors
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.paddle.aliases import is_list, written_operands
from paddle_mlir.ir.paddle.declared_types import declared_type
from paddle_mlir.ir.paddle.ops import PaddleOp, source_name, stored_name
from paddle_mlir.ir.paddle.types import ShapedType, Type, VectorType
from paddle_mlir.ir.program import is_used, with_nested
from paddle_mlir.passes.rewriting.patterns import Op


def check_rewrite(
    op: Op, operands: Sequence[ir.Value], built: list[ir.Operation], values: Sequence[ir.Value]
) -> None:
    """`operands` are those that the op had before the pattern ran."""
    root, everything = op.operation, list(with_nested(built))
    if not _are_unchanged(root, operands):
        _check_new_operands(root, operands)
    own = {*root.results, *op.results, *(result for each in built for result in each.results)}
    lists = {*filter(is_list, op.operands), *own}
    for each in everything:
        with located(f"the {source_name(each)} that the pattern built"):
            _check_kind(each, op)
            for operand in each.operands:
                _check_operand(operand, each, root, own, each in built)
                if is_list(operand) and operand not in lists and dominates(operand, root):
                    raise Error(
                        "it takes a tensor array or a stack that the matched op does not; that may "
                        "have changed since another op read it"
                    )
            with mlir_errors():
                each.verify()
    for number, (result, value) in enumerate(zip(op.results, values, strict=False)):
        with located(f"the pattern's value for result {number}"):
            if checked(value) not in own and not dominates(value, root):
                raise Error("it is not defined before the op, in its block or in one around that")
            if is_used(result):
                _check_type(op, value, result)


def _are_unchanged(root: ir.Operation, operands: Sequence[ir.Value]) -> bool:
    return list(root.operands) == list(operands)


def _check_new_operands(root: ir.Operation, old: Sequence[ir.Value]) -> None:
    """A pattern may change its op in place, but what it builds comes after that op."""
    new = list(root.operands)
    # The search for a value starts from the op's operands, so those must be the valid ones.
    for position, operand in enumerate(old):
        root.operands[position] = operand
    if not all(dominates(checked(operand), root) for operand in new):
        raise Error("the pattern gave its op an operand that is not defined before that op")
    for position, operand in enumerate(new):
        root.operands[position] = operand


def _check_operand(
    operand: ir.Value, user: ir.Operation, root: ir.Operation, own: set[ir.Value], is_outer: bool
) -> None:
    if checked(operand) in own or dominates(operand, root):
        return
    # A value from inside a new branch or loop can be used only there.
    block = operand.owner if isinstance(operand.owner, ir.Block) else operand.owner.operation.block
    while not is_outer and user.block != root.block:
        if user.block == block:
            return
        user = user.parent
    raise Error("an operand is not defined before the op, in its block or in one around that")


def _check_kind(new: ir.Operation, op: Op) -> None:
    if stored_name(new) is not None:
        raise Error("a pattern cannot set a weight; use the rewriter's replace_weight")
    if (paddle := PaddleOp.of(new)) is None:
        return
    if isinstance(op, PrimOp):
        raise Error("a pattern on a primitive must build with prims, and not with pd_op")
    if (pure := ops.pure_form(paddle.name)) and written_operands(paddle):
        raise Error(f"it overwrites a value that other ops may read; build {pure.name}")
    if paddle.has_signature:
        _ = paddle.attributes


def _check_type(op: Op, value: ir.Value, result: ir.Value) -> None:
    if value.type == result.type:
        return
    if isinstance(op, PrimOp):
        if (found := types.tensor_type(value.type)) != op.type:
            raise Error(f"it is {found}, but the result is {op.type}")
    elif not _may_be_equal(declared_type(value), declared_type(result)):
        shown = declared_type(value).mlir, declared_type(result).mlir
        raise Error("it is {}, but the result is {}".format(*shown))


def _may_be_equal(a: Type, b: Type) -> bool:
    """One of two equal sizes may be dynamic."""
    if isinstance(a, VectorType) and isinstance(b, VectorType):
        return len(a.types) == len(b.types) and all(map(_may_be_equal, a.types, b.types))
    if not (isinstance(a, ShapedType) and isinstance(b, ShapedType)):
        return a == b
    if (type(a), a.dtype, len(a.dims)) != (type(b), b.dtype, len(b.dims)):
        return False
    return all(m == n or min(m, n) < 0 for m, n in zip(a.dims, b.dims, strict=True))


def as_values(given: object, op: Op) -> list[ir.Value]:
    """What a pattern returned, as a value for each of the op's leading results."""
    try:
        values = [given] if isinstance(given, ir.Value) else list(given)  # type: ignore[call-overload]
    except (TypeError, LookupError, Error):
        values = [given]
    if not all(isinstance(each, ir.Value) for each in values):
        raise Error(f"a pattern must return values or None, not {type(given).__name__}")
    results = op.results
    gives_a_vector = len(results) == 1 and isinstance(results[0].type, ir.TupleType)
    if gives_a_vector and values and not isinstance(values[0].type, ir.TupleType):
        # The builder gives a vector as the list of its members.
        return [variadic.combine(list(map(checked, values)))]
    if len(values) > len(results) or any(map(is_used, results[len(values) :])):
        raise Error(f"the pattern gave {len(values)} values for its {len(results)} results")
    return values
