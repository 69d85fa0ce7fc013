"""What differentiation must know first: which values depend on its inputs, and which change."""

from collections.abc import Iterable, Sequence

from mlir import ir

from paddle_mlir.core.dtypes import is_float
from paddle_mlir.ir import control_flow, types, variadic
from paddle_mlir.ir.control_flow import IF, WHILE, uncast
from paddle_mlir.ir.paddle_ops import PaddleOp, parameter_name
from paddle_mlir.ir.paddle_types import Type
from paddle_mlir.ir.program import blocks, operations, producer, walk, with_nested

# Their results do not move with their operands. `share_data` is Paddle's `detach`.
_CONSTANT = ("floor_divide", "full_batch_size_like", "full_like", "share_data")


def is_float_tensor(value: ir.Value) -> bool:
    if not isinstance(value.type, ir.RankedTensorType):
        return False
    return is_float(dtype := types.dtype_of(value.type)) or dtype.kind == "c"


def _can_vary(value: ir.Value) -> bool:
    """Vectors, tensor arrays, stacks and sparse tensors may hold floats."""
    if isinstance(value.type, ir.TupleType):
        dtypes = (str(getattr(x, "dtype", "")) for x in Type.from_mlir(value.type).tensors())
        return any("float" in each or "complex" in each for each in dtypes)
    return is_float_tensor(value) or not isinstance(value.type, ir.RankedTensorType | ir.NoneType)


def captured(op: ir.Operation, inside_only: bool = False) -> list[ir.Value]:
    """The values from outside an op that it uses, as operands or in its blocks."""
    inner = [each for block in blocks(op) for each in walk(block)]
    own = {x for each in (op, *inner) for block in blocks(each) for x in block.arguments}
    own |= {x for each in inner for x in each.results}
    used = [] if inside_only else variadic.operands(op)
    return list(
        dict.fromkeys([*used, *(x for each in inner for x in each.operands if x not in own)])
    )


def _flows(op: ir.Operation) -> Iterable[tuple[Sequence[ir.Value], Sequence[ir.Value]]]:
    """Pairs of some values, and of those that depend on them."""
    if op.name in (IF, WHILE):
        for block in control_flow.bodies(op):
            yielded = list(operations(block)[-1].operands)
            if op.name == IF:
                yield from (([x], [y]) for x, y in zip(yielded, op.results, strict=True))
                continue
            ends = (control_flow.Loop(op).passed_on(x)[1:] for x in (list(op.operands), yielded))
            for *sources, argument, result in zip(*ends, block.arguments, op.results, strict=True):
                yield sources, (argument, result)
    elif op.name == "pir.tuple_push":
        inlet, *values = variadic.operands(op)
        yield values, variadic.results(stack) if (stack := producer(inlet)) else ()
    elif (paddle := PaddleOp.of(op)) is None:
        yield variadic.operands(op), variadic.results(op)
    elif paddle.name.removeprefix("pd_op.").removesuffix("_") not in _CONSTANT:
        yield paddle.operands, [*paddle.results, *map(uncast, paddle.overwritten.values())]


def active_values(forward: Sequence[ir.Operation], inputs: Iterable[ir.Value]) -> set[ir.Value]:
    """The floats that depend on the inputs."""
    flows = [flow for op in with_nested(forward) for flow in _flows(op)]
    active, count = set(inputs), 0
    while count < (count := len(active)):
        for sources, targets in flows:
            if not active.isdisjoint(sources):
                active.update(filter(_can_vary, targets))
    return active


def _changes(forward: Sequence[ir.Operation]) -> dict[ir.Value, list[tuple[PaddleOp, ir.Value]]]:
    """For each variable, the ops that overwrite it, and their names for it."""
    changes: dict[ir.Value, list[tuple[PaddleOp, ir.Value]]] = {}
    variables: dict[ir.Value, ir.Value] = {}
    for op in filter(None, map(PaddleOp.of, with_nested(forward))):
        for result, operand in op.overwritten.items():
            is_shared = before_change(operand) == operand and not isinstance(
                operand.type, ir.NoneType
            )
            if is_shared and op.name != "pd_op.share_data_":
                variables[result] = variables.get(uncast(operand), uncast(operand))
                changes.setdefault(variables[result], []).append((op, result))
    return changes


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


def overwritten_values(forward: Sequence[ir.Operation]) -> set[ir.Value]:
    """Those that differ from one use to the next."""
    return {
        x for first, each in _changes(forward).items() for x in (first, *(name for _, name in each))
    }


def copy_before_writing(forward: Sequence[ir.Operation]) -> None:
    """Let in-place ops work on copies, so that gradient ops can read the old values.

    A variable stays one if it is a weight, or if an op in another block changes it.
    """
    for variable, changes in _changes(forward).items():
        source = producer(variable)
        home = variable.owner if source is None else source.block
        is_local = all(op.operation.block == home for op, _ in changes)
        if (
            not is_local
            or parameter_name(source)
            or not isinstance(variable.type, ir.RankedTensorType)
        ):
            continue
        names, latest = {variable, *(result for _, result in changes)}, variable
        for op in list(walk(home)):
            for position, operand in enumerate(op.operands):
                if operand in names:
                    op.operands[position] = latest
            if (writer := PaddleOp.of(op)) and (results := names.intersection(writer.overwritten)):
                with ir.InsertionPoint(op), op.location:
                    (copy,) = variadic.create("pd_op.assign", [latest], [latest.type])
                latest = results.pop()
                op.operands[writer.signature.inplace[writer.results.index(latest)]] = copy
