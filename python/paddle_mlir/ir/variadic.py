"""Build and read ops that take or give any number of values of mixed types.

An IRDL variadic group holds values of one type, so these ops have GROUPS groups with one value in
each. Longer lists pass through a cast to or from a tuple, which the functions here hide.
"""

from collections.abc import Mapping, Sequence

from mlir import ir

from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.definitions import GROUPS, MIXED, OPERATIONS
from paddle_mlir.ir.program import attributes, is_used, operations, producer

CAST = "builtin.unrealized_conversion_cast"
SEGMENTS = ("operandSegmentSizes", "resultSegmentSizes")

_MIXED_RESULTS = {name for name, each in OPERATIONS.items() if each.results == MIXED}
_MIXED_OPERANDS = {name for name, each in OPERATIONS.items() if each.operands == MIXED} | {
    "prim.concatenate"
}


def create(
    name: str,
    operands: Sequence[ir.Value] = (),
    types: Sequence[ir.Type] = (),
    attributes: Mapping[str, object] | None = None,
) -> list[ir.Value]:
    """Create any op of our dialects at the current insertion point, and return its results."""
    return results(create_op(name, operands, types, attributes))


def create_op(
    name: str,
    operands: Sequence[ir.Value] = (),
    types: Sequence[ir.Type] = (),
    attributes: Mapping[str, object] | None = None,
    regions: int = 0,
) -> ir.Operation:
    named = {key: to_attribute(value) for key, value in (attributes or {}).items()}
    own_types = list(types)
    if name in _MIXED_OPERANDS:
        if len(operands) > GROUPS:
            operands = [_cast(operands, [_tuple_of(operands)]).result]
        named["operandSegmentSizes"] = _segments(len(operands))
    if name in _MIXED_RESULTS:
        if len(types) > GROUPS:
            own_types = [ir.TupleType.get_tuple(own_types)]
        named["resultSegmentSizes"] = _segments(len(own_types))
    op = ir.Operation.create(name, own_types, list(operands), named, regions=regions).operation
    if len(own_types) != len(types):
        _cast([op.result], types)
    return op


def combine(values: Sequence[ir.Value]) -> ir.Value:
    return create("pir.combine", values, [_tuple_of(values)])[0]


def split(vector: ir.Value) -> list[ir.Value]:
    return create("pir.split", [vector], members(vector.type))


def members(type: ir.TupleType) -> list[ir.Type]:
    return [type.get_type(position) for position in range(type.num_types)]


def real_operations(block: ir.Block) -> list[ir.Operation]:
    """The ops of a block, without the casts."""
    return [op for op in operations(block) if op.name != CAST]


def operands(op: ir.Operation) -> list[ir.Value]:
    return list(_holder_of_operands(op).operands)


def users(value: ir.Value) -> list[ir.Operation]:
    direct = (use.owner.operation for use in value.uses)
    return [
        user
        for op in direct
        for user in (users(op.result) if op.name == CAST and len(op.results) == 1 else [op])
    ]


def set_operand(op: ir.Operation, position: int, value: ir.Value) -> None:
    _holder_of_operands(op).operands[position] = value


def results(op: ir.Operation) -> list[ir.Value]:
    return list(_holder_of_results(op).results)


def own_attributes(op: ir.Operation) -> dict[str, ir.Attribute]:
    """An op's attributes, without those that count its groups."""
    return {name: each for name, each in attributes(op).items() if name not in SEGMENTS}


def retype(op: ir.Operation, types: Sequence[ir.Type]) -> None:
    """Give an op new result types, once its operands have theirs."""
    if (cast := _holder_of_operands(op)) != op:
        cast.result.set_type(_tuple_of(list(cast.operands)))
    if _holder_of_results(op) != op:
        op.result.set_type(ir.TupleType.get_tuple(list(types)))
    for result, type in zip(results(op), types, strict=True):
        result.set_type(type)


def with_casts(op: ir.Operation) -> list[ir.Operation]:
    """An op, and the casts that hold its long lists, in program order."""
    return list(dict.fromkeys([_holder_of_operands(op), op, _holder_of_results(op)]))


def erase(ops: Sequence[ir.Operation]) -> None:
    """Erase ops, given in program order, that have no users but each other."""
    for op in reversed(ops):
        for each in reversed(with_casts(op)):
            if not any(map(is_used, each.results)):
                each.erase()


def _holder_of_operands(op: ir.Operation) -> ir.Operation:
    if op.name in _MIXED_OPERANDS and len(op.operands) == 1:
        source = producer(op.operands[0])
        if source is not None and source.name == CAST and len(source.operands) > GROUPS:
            return source
    return op


def _holder_of_results(op: ir.Operation) -> ir.Operation:
    if op.name not in _MIXED_RESULTS or len(op.results) != 1:
        return op
    uses = op.result.uses if isinstance(op.result.type, ir.TupleType) else ()
    users = (use.owner.operation for use in uses)
    return next((user for user in users if user.name == CAST and len(user.results) > GROUPS), op)


def _segments(count: int) -> ir.Attribute:
    return ir.DenseI32ArrayAttr.get([1] * count + [0] * (GROUPS - count))


def _tuple_of(values: Sequence[ir.Value]) -> ir.Type:
    return ir.TupleType.get_tuple([each.type for each in values])


def _cast(values: Sequence[ir.Value], types: Sequence[ir.Type]) -> ir.Operation:
    return ir.Operation.create(CAST, list(types), list(values)).operation
