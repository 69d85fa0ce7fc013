"""Paddle's `if` and `while`, as upstream's scf ops.

A loop carries its condition as its first value, so that its body yields what Paddle's does:

    scf.while (%go = %cond, %x = %start) {
      scf.condition(pir.condition(%go)) %x
    } do { ^body(%x): ... scf.yield %next_cond, %next_x }

scf wants equal types along each edge, and Paddle does not. `pir.cast` makes up the difference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.program import attributes, blocks, operations, producer

IF, WHILE, YIELD = "scf.if", "scf.while", "scf.yield"
CAST, CONDITION = "pir.cast", "pir.condition"
UNREACHABLE = "llvm.unreachable"

PADDLE_NAMES = {IF: "pd_op.if", WHILE: "pd_op.while", YIELD: "cf.yield"}

ARGUMENT_ATTRIBUTES = "pir.argument_attributes"
"""On an op with a block: a dictionary for each of the block's arguments."""

DECLARED = "declared"
"""On a cast: it gives a loop's result the type that Paddle declared for that result."""


def cast(value: ir.Value, type: ir.Type, **attributes: object) -> ir.Value:
    return value if value.type == type else variadic.create(CAST, [value], [type], attributes)[0]


def uncast(value: ir.Value) -> ir.Value:
    while (op := producer(value)) is not None and op.name == CAST:
        value = op.operands[0]
    return value


def _condition(tensor: ir.Value) -> ir.Value:
    return variadic.create(CONDITION, [tensor], [ir.IntegerType.get_signless(1)])[0]


def create_if(
    condition: ir.Value, types: Sequence[ir.Type], attributes: Mapping[str, object]
) -> ir.Operation:
    """With two empty blocks."""
    op = variadic.create_op(IF, [_condition(condition)], types, attributes, regions=2)
    for region in op.regions:
        region.blocks.append()
    return op


def with_results(draft: ir.Operation, types: Sequence[ir.Type]) -> ir.Operation:
    """Replace an `if` by one with the same blocks and these results."""
    op = variadic.create_op(IF, list(draft.operands), types, regions=2)
    for block, region in zip(blocks(draft), op.regions, strict=True):
        block.append_to(region)
    draft.erase()
    return op


def with_more_results(op: ir.Operation, types: Sequence[ir.Type]) -> ir.Operation:
    """A new `if` that takes over the blocks of this one. They must then yield the new values."""
    new = _taking_blocks(op, [], types)
    if not len(otherwise := new.regions[1].blocks):
        ir.Operation.create(YIELD, ip=ir.InsertionPoint(otherwise.append()))
    return new


def with_more_carried(op: ir.Operation, inputs: Sequence[ir.Value]) -> ir.Operation:
    """A new `while` that takes over the blocks of this one. Its body must then yield more."""
    new = _taking_blocks(op, inputs, [each.type for each in inputs])
    header, body = blocks(new)
    passed_on = [header.add_argument(each.type, op.location) for each in inputs]
    append_operands(operations(header)[-1], passed_on)
    for each in inputs:
        body.add_argument(each.type, op.location)
    if ARGUMENT_ATTRIBUTES in new.attributes:
        listed = [*new.attributes[ARGUMENT_ATTRIBUTES], *(ir.DictAttr.get({}) for _ in inputs)]
        new.attributes[ARGUMENT_ATTRIBUTES] = ir.ArrayAttr.get(listed)
    return new


def _taking_blocks(
    op: ir.Operation, more_operands: Sequence[ir.Value], more_types: Sequence[ir.Type]
) -> ir.Operation:
    named: dict[str, object] = {**attributes(op)}
    for flag in ("stop_gradient", "persistable"):
        if isinstance(flags := named.get(flag), ir.ArrayAttr):
            named[flag] = [*flags, *(False for _ in more_types)]
    types = [*(each.type for each in op.results), *more_types]
    new = variadic.create_op(op.name, [*op.operands, *more_operands], types, named, regions=2)
    for block, region in zip(blocks(op), new.regions, strict=False):
        block.append_to(region)
    return new


def append_operands(terminator: ir.Operation, values: Sequence[ir.Value]) -> None:
    """The bindings cannot add an operand to an op, so this replaces it."""
    with ir.InsertionPoint(terminator), terminator.location:
        operands = [*terminator.operands, *values]
        variadic.create_op(terminator.name, operands, [], attributes(terminator))
    terminator.erase()


def create_while(
    condition: ir.Value,
    inputs: Sequence[ir.Value],
    types: Sequence[ir.Type],
    attributes: Mapping[str, object],
) -> ir.Operation:
    """With an empty body, whose arguments have these types."""
    start = [condition, *map(cast, inputs, types)]
    op = variadic.create_op(WHILE, start, types, attributes, regions=2)
    header = op.regions[0].blocks.append(*(each.type for each in start))
    op.regions[1].blocks.append(*types)
    go, *carried = header.arguments
    with ir.InsertionPoint(header):
        ir.Operation.create("scf.condition", [], [_condition(go), *carried])
    return op


def yielded_types(owner: ir.Operation) -> list[ir.Type]:
    return [each.type for each in (owner.results if owner.name == IF else owner.operands)]


def create_yield(
    owner: ir.Operation, values: Sequence[ir.Value], attributes: Mapping[str, object]
) -> None:
    """End a block of an `if` or a `while`."""
    if len(values) != len(types := yielded_types(owner)):
        raise Error(f"its block must yield {len(types)} values, not {len(values)}")
    variadic.create(YIELD, list(map(cast, values, types)), [], attributes)


def bodies(op: ir.Operation) -> list[ir.Block]:
    """The blocks that Paddle knows of: a loop's header is not one."""
    return blocks(op)[1:] if op.name == WHILE else blocks(op)


def argument_attributes(op: ir.Operation) -> list[dict[str, ir.Attribute]]:
    listed = attributes(op).get(ARGUMENT_ATTRIBUTES, ())
    if listed and not isinstance(listed, ir.ArrayAttr):
        raise Error(f"attribute '{ARGUMENT_ATTRIBUTES}' must be an array")
    dictionaries = (each if isinstance(each, ir.DictAttr) else () for each in listed)
    return [{each[n].name: each[n].attr for n in range(len(each))} for each in dictionaries]


def tested_tensor(bit: ir.Value) -> ir.Value:
    if (op := producer(bit)) is None or op.name != CONDITION:
        raise Error(f"its condition must come from {CONDITION}")
    return op.operands[0]


@dataclass(frozen=True)
class Loop:
    """A view of scf.while. Upstream's passes may have dropped or hoisted values from its header."""

    operation: ir.Operation

    @property
    def header(self) -> ir.Block:
        return blocks(self.operation)[0]

    def passed_on(self, given: Sequence[ir.Value]) -> list[ir.Value]:
        """The condition and the body's arguments, when the header is given these values."""
        *others, last = operations(self.header)
        if any(op.name != CONDITION for op in others):
            raise Error("its first region may only test a value and pass values on")
        arguments = dict(zip(self.header.arguments, given, strict=True))
        bit, *carried = last.operands
        return [arguments.get(each, each) for each in (tested_tensor(bit), *carried)]
