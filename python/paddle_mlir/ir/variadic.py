"""Build and read ops that take or give any number of values of mixed types.

An IRDL variadic group holds values of one type, so these ops have GROUPS groups with one value in
each. Longer lists pass through a cast to or from a tuple, which the functions here hide.
"""

from collections.abc import Mapping, Sequence

from mlir import ir

from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.program import is_used, operations, producer

GROUPS = 8
CAST = "builtin.unrealized_conversion_cast"
SEGMENTS = ("operandSegmentSizes", "resultSegmentSizes")

_KERNELS = ("pd_kernel.phi_kernel", "pd_kernel.legacy_kernel")
_MIXED_RESULTS = (*_KERNELS, "pir.split")
_MIXED_OPERANDS = (
    *_KERNELS,
    "pd_kernel.fused_kernel",
    "pd_kernel.initializer",
    "pir.combine",
    "prim.concatenate",
)


def create(
    name: str,
    operands: Sequence[ir.Value] = (),
    types: Sequence[ir.Type] = (),
    attributes: Mapping[str, object] | None = None,
) -> list[ir.Value]:
    """Create any op of our dialects at the current insertion point, and return its results."""
    named = {key: to_attribute(value) for key, value in (attributes or {}).items()}
    own_types = list(types)
    if name in _MIXED_OPERANDS:
        if len(operands) > GROUPS:
            operands = _cast(operands, [ir.TupleType.get_tuple([each.type for each in operands])])
        named["operandSegmentSizes"] = _segments(len(operands))
    if name in _MIXED_RESULTS:
        if len(types) > GROUPS:
            own_types = [ir.TupleType.get_tuple(own_types)]
        named["resultSegmentSizes"] = _segments(len(own_types))
    values = list(ir.Operation.create(name, own_types, list(operands), named).results)
    return values if len(values) == len(types) else _cast(values, types)


def real_operations(block: ir.Block) -> list[ir.Operation]:
    """The ops of a block, without the casts."""
    return [op for op in operations(block) if op.name != CAST]


def operands(op: ir.Operation) -> list[ir.Value]:
    return list(_holder_of_operands(op).operands)


def set_operand(op: ir.Operation, position: int, value: ir.Value) -> None:
    _holder_of_operands(op).operands[position] = value


def results(op: ir.Operation) -> list[ir.Value]:
    return list(_holder_of_results(op).results)


def erase(ops: Sequence[ir.Operation]) -> None:
    """Erase ops, given in program order, that have no users but each other."""
    for op in reversed(ops):
        before, after = _holder_of_operands(op), _holder_of_results(op)
        for each in dict.fromkeys([after, op, before]):
            if not any(map(is_used, each.results)):
                each.erase()


def _holder_of_operands(op: ir.Operation) -> ir.Operation:
    if op.name in _MIXED_OPERANDS and len(op.operands) == 1:
        source = producer(op.operands[0])
        if source is not None and source.name == CAST and len(source.operands) > GROUPS:
            return source
    return op


def _holder_of_results(op: ir.Operation) -> ir.Operation:
    uses = op.results[0].uses if len(op.results) == 1 and op.name in _MIXED_RESULTS else ()
    users = (use.owner.operation for use in uses)
    return next((user for user in users if user.name == CAST and len(user.results) > GROUPS), op)


def _segments(count: int) -> ir.Attribute:
    return ir.DenseI32ArrayAttr.get([1] * count + [0] * (GROUPS - count))


def _cast(values: Sequence[ir.Value], types: Sequence[ir.Type]) -> list[ir.Value]:
    return list(ir.Operation.create(CAST, list(types), list(values)).results)
