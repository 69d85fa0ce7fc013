"""Move a set of ops into a private function, and call that. This is for partitioners."""

import itertools
from collections.abc import Iterable

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.calls import RETURN, create_call
from paddle_mlir.ir.effects import is_ordered
from paddle_mlir.ir.locations import describe, errors_at, fused
from paddle_mlir.ir.paddle.aliases import written_operands
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name, source_name, stored_name
from paddle_mlir.ir.program import (
    Program,
    add_function,
    blocks,
    entry_block,
    operations,
    producer,
    renew_signature,
    with_nested,
)


def outline(
    program: Program, members: Iterable[PaddleOp | ir.Operation], name: str = "part"
) -> ir.Operation:
    """Move these ops of one block into a new private function, and return the call of it.

    The function takes the values that the ops read, and returns those that other ops read. It gets
    a number after its name if that is taken. No op is erased, so the caller's handles stay valid.
    A set is refused, and nothing changes, if a path leads out of it and back in.
    """
    if not isinstance(program, Program):
        raise Error(f"expected a Program, not {program!r:.60}")
    if not isinstance(name, str) or not name.isprintable() or not name:
        raise Error(f"{name!r:.60} is not a name for a function")
    chosen = _chosen(program, members)
    everything = operations(next(iter(chosen)).block)
    _check_functional(everything[0], chosen)
    positions = [n for n, op in enumerate(everything) if op in chosen]
    span, following = everything[positions[0] : positions[-1] + 1], everything[positions[-1] + 1]
    inside = [op for op in span if op in chosen]
    delayed = _dependents(span, chosen)
    with program.context, fused(op.location for op in inside):
        call = _replace_by_call(program, inside, _free_name(program, name), following)
    for op in delayed:
        op.move_before(following)
    return call


def _chosen(program: Program, members: Iterable[PaddleOp | ir.Operation]) -> set[ir.Operation]:
    """With the casts and conditions that belong to the ops."""
    if not isinstance(members, Iterable) or isinstance(members, ir.Operation | ir.OpView):
        raise Error(f"expected a list of ops, not {members!r:.60}")
    chosen: set[ir.Operation] = set()
    for member in members:
        if not isinstance(member, PaddleOp | ir.Operation | ir.OpView):
            raise Error(f"expected an op, not {member!r:.60}")
        op = member.operation
        if not program.holds(op) or op.parent is None or op.parent.parent is None:
            raise Error(f"{program.source}: an op to outline is in no function of this program")
        with errors_at(op):
            _check_movable(op)
            if chosen and op.block != next(iter(chosen)).block:
                raise Error("the ops to outline must lie in one block")
        chosen.update(variadic.with_casts(op))
    if not chosen:
        raise Error("there are no ops to outline")
    for op in list(chosen):
        test = producer(op.operands[0]) if op.name == control_flow.IF else None
        if test is not None and test.name == control_flow.CONDITION and test.block == op.block:
            chosen.add(test)
    return chosen


def _check_movable(op: ir.Operation) -> None:
    paddle = PaddleOp.of(op)
    if ir.InsertionPoint.after(op).ref_operation is None:
        raise Error("it ends its block, so it cannot be outlined")
    if op.name.startswith("prim."):
        raise Error("primitives cannot be outlined; do this before pd-decompose")
    is_interface = paddle is not None and paddle.name in (*ops.FEEDS, ops.FETCH)
    if (is_interface and parameter_name(op) is None) or op.name == "pir.shadow_output":
        raise Error("the inputs and outputs of a program stay where they are")
    if stored_name(op) is not None:
        raise Error("an op that sets a weight stays where it is")


def _check_functional(member: ir.Operation, chosen: set[ir.Operation]) -> None:
    """A function takes copies, so it would hide a write from the ops on its other side."""
    function = member.parent
    while function.name != "func.func" and function.parent is not None:
        function = function.parent
    everything = list(with_nested([function]))
    changing = set(map(stored_name, everything)) - {None}
    for each in chosen:
        if parameter_name(each) in changing:
            with errors_at(each):
                raise Error("the program sets this weight, so it must be an argument")
    for op in map(PaddleOp.of, everything):
        if op and ops.pure_form(op.name) and written_operands(op):
            with errors_at(op.operation, op.name):
                raise Error("it writes in place; run pd-functionalize before you pick the ops")


def _reads(op: ir.Operation) -> list[ir.Value]:
    return [operand for each in with_nested([op]) for operand in each.operands]


def _dependents(span: list[ir.Operation], chosen: set[ir.Operation]) -> list[ir.Operation]:
    """The other ops in the span that must wait for the call. None of the chosen may need them."""
    delayed: list[ir.Operation] = []
    given: set[ir.Value] = set()
    waiting: dict[ir.Value, ir.Operation] = {}
    has_effect, waiting_effect = False, None
    for op in span:
        reads, ordered = _reads(op), any(map(is_ordered, with_nested([op])))
        obstacle = next((waiting[each] for each in reads if each in waiting), None)
        if op in chosen:
            if obstacle is not None or (ordered and (obstacle := waiting_effect) is not None):
                raise Error(
                    f"{describe(obstacle.location)}: {source_name(obstacle)}: it must run "
                    "between two of the ops to outline, which makes a cycle; add it, or split "
                    "the set"
                )
            given.update(op.results)
            has_effect |= ordered
            continue
        is_behind = ordered and (has_effect or waiting_effect is not None)
        if obstacle is not None or is_behind or not given.isdisjoint(reads):
            delayed.append(op)
            waiting.update(dict.fromkeys(op.results, op))
            if ordered:
                waiting_effect = op
    return delayed


def _free_name(program: Program, name: str) -> str:
    symbols = (op.attributes for op in program.module.body)
    taken = {named["sym_name"].value for named in symbols if "sym_name" in named}
    candidates = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(1)))
    return next(each for each in candidates if each not in taken)


def _replace_by_call(
    program: Program, inside: list[ir.Operation], name: str, following: ir.Operation
) -> ir.Operation:
    nested = list(with_nested(inside))
    own = {result for op in nested for result in op.results}
    own |= {argument for op in nested for block in blocks(op) for argument in block.arguments}
    inputs = list(dict.fromkeys(x for op in nested for x in op.operands if x not in own))
    members = set(nested)
    outer_uses = {}
    for result in (result for op in inside for result in op.results):
        uses = ((use.owner.operation, use.operand_number) for use in result.uses)
        outer_uses[result] = [(user, position) for user, position in uses if user not in members]
    outputs = [result for result, uses in outer_uses.items() if uses]

    function = add_function(program.module, name, [each.type for each in inputs], private=True)
    arguments = dict(zip(inputs, entry_block(function).arguments, strict=True))
    end = ir.Operation.create(RETURN, operands=outputs, ip=ir.InsertionPoint(entry_block(function)))
    renew_signature(function)
    for op in inside:
        op.move_before(end)
    for op in nested:
        for position, operand in enumerate(op.operands):
            if operand in arguments:
                op.operands[position] = arguments[operand]

    with ir.InsertionPoint(following):
        call = create_call(function, inputs)
    for output, result in zip(outputs, call.results, strict=True):
        for user, position in outer_uses[output]:
            user.operands[position] = result
    return call
