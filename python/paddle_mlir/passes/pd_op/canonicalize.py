"""Bring a function to a simpler form that computes just the same."""

from collections import ChainMap
from dataclasses import dataclass
from typing import Any, ClassVar

from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.builder.functions import op_function
from paddle_mlir.core.dtypes import is_float
from paddle_mlir.core.effects import Effect
from paddle_mlir.ir import variadic
from paddle_mlir.ir.effects import is_removable, touches_a_list
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import STATEMENTS, PrimOp
from paddle_mlir.ir.lowered.prim_trace import shortest_view
from paddle_mlir.ir.paddle.aliases import Aliases
from paddle_mlir.ir.paddle.built_ins import STRUCTURAL
from paddle_mlir.ir.paddle.identities import Identities
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import Program, blocks, entry_block, is_used, renew_signature
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.pd_op.fold_constants import FoldConstants
from paddle_mlir.passes.pd_op.functionalize import Functionalize
from paddle_mlir.passes.pd_op.replacement import replace_uses, uses_of
from paddle_mlir.passes.rewriting import Rewriter, pattern, rewrite_to_fixpoint
from paddle_mlir.prims import Tensor

_RESHAPES = ("pd_op.reshape", "pd_op.flatten", "pd_op.squeeze", "pd_op.unsqueeze")


@dataclass(frozen=True)
class Canonicalize(FunctionPass):
    """Merge common subexpressions, fold constants, and remove identities and dead ops.

    It also composes transposes, reshapes and the views of prim. Results stay the same bit for bit,
    so `x * 1` goes, and `x + 0` stays for floats: it turns -0 into 0. It takes any stage, and runs
    pd-functionalize first.
    """

    name: ClassVar[str] = "pd-canonicalize"

    def apply(self, program: Program) -> None:
        Functionalize().apply(program)
        super().apply(program)

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        remove_dead_ops(function)
        has_changed = True
        while has_changed:
            has_changed = rewrite_to_fixpoint(function, program, _PATTERNS)
            FoldConstants().rewrite(function, program)
            has_changed |= _ValueNumbering(entry_block(function)).run()
            remove_dead_ops(function)
        renew_signature(function)


def _build(name: str, *arguments: Any) -> ir.Value:
    return op_function(ops.signatures()[name])(*arguments)


def _inner(op: PaddleOp, *names: str) -> PaddleOp | None:
    """The op that gives the first operand, unless an opaque op may overwrite what it reads."""
    inner = PaddleOp.defining(op["x"], *names)
    if inner is None or not inner.has_signature:
        return None
    users = (PaddleOp.of(user) for x in (op["x"], inner["x"]) for user in variadic.users(x))
    return inner if all(user is None or user.has_signature for user in users) else None


@pattern("pd_op.transpose")
def _compose_transposes(op: PaddleOp) -> ir.Value | None:
    if (inner := _inner(op, "pd_op.transpose")) is None:
        return None
    first, rank = inner["perm"], len(inner["perm"])
    if len(op["perm"]) != rank or not all(-rank <= axis < rank for axis in op["perm"]):
        return None
    return _build("pd_op.transpose", inner["x"], [first[axis] for axis in op["perm"]])


@pattern("pd_op.reshape")
def _compose_reshapes(op: PaddleOp, rewriter: Rewriter) -> ir.Value | None:
    if (inner := _inner(op, *_RESHAPES)) is None:
        return None
    # A 0 copies a size of the operand, and the inner op's operand has other sizes.
    if (shape := rewriter.constant(op["shape"])) is None or not shape.all():
        return None
    return _build("pd_op.reshape", inner["x"], op["shape"])


@pattern("pd_op.cast")
def _cancel_widening(op: PaddleOp) -> ir.Value | None:
    if (inner := _inner(op, "pd_op.cast")) is None:
        return None
    narrow, wide, result = (types.dtype_of(x.type) for x in (inner["x"], op["x"], op["out"]))
    is_alike = (is_float(narrow) and is_float(wide)) or narrow.kind + wide.kind in ("ii", "ui")
    is_exact = is_alike and narrow.itemsize < wide.itemsize
    return inner["x"] if is_exact and result == narrow else None


@pattern("prim.reindex", "prim.reshape")
def _merge_views(op: PrimOp) -> Tensor | None:
    (x,), view = op.tensors, op.primitive
    assert isinstance(view, prims.Reindex | prims.Reshape)
    is_shortest = shortest_view(view, x.handle) == (view, x.handle)
    return None if is_shortest and view != prims.Reshape(x.shape) else prims.bind(view, x)


@pattern("prim.convert", "prim.concatenate")
def _drop_copy(op: PrimOp) -> ir.Value | None:
    return op.operands[0] if op.operand_types == [op.type] else None


_PATTERNS = (_compose_transposes, _compose_reshapes, _cancel_widening, _merge_views, _drop_copy)


class _ValueNumbering:
    """Gives each use the first value in scope that is equal to the one it has.

    Two values are equal if equal ops give them, or if the ops between them change nothing.
    """

    def __init__(self, block: ir.Block) -> None:
        self._block, self._aliases, self._identities = block, Aliases(block), Identities(block)
        self._replacements: dict[ir.Value, ir.Value] = {}
        self._has_changed = False

    def run(self) -> bool:
        self._visit(self._block, ChainMap())
        return self._has_changed

    def _visit(self, block: ir.Block, known: ChainMap[object, Any]) -> None:
        for argument in block.arguments:
            self._first_equal(argument, known)
        for op in variadic.real_operations(block):
            for inner in blocks(op):
                self._visit(inner, known.new_child())
            results = variadic.results(op)
            values = [self._first_equal(result, known) for result in results]
            if not self._may_bypass(op):
                continue
            if values == results and _is_repeatable(op):
                values = known.setdefault(_key(op), results)
            for result, value in zip(results, values, strict=True):
                self._replacements[result] = value
                if value != result and is_used(result):
                    self._has_changed = True
                    with ir.InsertionPoint(op), op.location:
                        replace_uses(uses_of(result), value, result)

    def _first_equal(self, value: ir.Value, known: ChainMap[object, Any]) -> ir.Value:
        contents = self._identities.contents(value)
        if contents is None or self._aliases.may_change(value):
            return value
        type = Type.from_mlir(value.type)
        # A copy to another place or layout is no identity.
        key = contents, getattr(type, "place", None), getattr(type, "layout", None)
        first = known.setdefault(key, value)
        return self._replacements.get(first, first)

    def _may_bypass(self, op: ir.Operation) -> bool:
        if paddle := PaddleOp.of(op):
            if not (paddle.has_signature and ops.definition(paddle.name) and is_removable(op)):
                return False
        elif op.name not in STRUCTURAL and not op.name.startswith("prim."):
            return False
        results = variadic.results(op)
        # In Paddle a shadow_output gives the variable its name, so each needs a value of its own.
        is_named = any(x.name == "pir.shadow_output" for y in results for x in variadic.users(y))
        may_change = any(map(self._aliases.may_change, (*variadic.operands(op), *results)))
        return not (is_named or may_change or op.name in STATEMENTS or touches_a_list(op))


def _is_repeatable(op: ir.Operation) -> bool:
    paddle = PaddleOp.of(op)
    return paddle is None or ops.facts(paddle.name).effects in (Effect.NONE, Effect.MAY_FAIL)


def _key(op: ir.Operation) -> object:
    named = variadic.own_attributes(op)
    named.pop("origin_id", None)  # Paddle numbers its kernel ops.
    result_types = tuple(each.type for each in variadic.results(op))
    return op.name, tuple(variadic.operands(op)), tuple(named.items()), result_types
