"""What differentiation must know first: which values depend on its inputs."""

from collections.abc import Iterable, Sequence

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.dtypes import is_float
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.control_flow import IF, WHILE, uncast
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import blocks, operations, producer, walk, with_nested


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
    elif not ops.facts(paddle.name).stops_gradient:
        yield paddle.operands, [*paddle.results, *map(uncast, paddle.overwritten.values())]


def active_values(
    forward: Sequence[ir.Operation], inputs: Iterable[ir.Value], variables: list[list[ir.Value]]
) -> set[ir.Value]:
    """The floats that depend on the inputs. Each of the variables is several names for one."""
    flows = [flow for op in with_nested(forward) for flow in _flows(op)]
    flows += [(names, names) for names in variables]
    dependents: dict[ir.Value, list[Sequence[ir.Value]]] = {}
    for sources, targets in flows:
        for source in sources:
            dependents.setdefault(source, []).append(targets)
    active = set(inputs)
    pending = list(active)
    while pending:
        for targets in dependents.get(pending.pop(), ()):
            reached = [each for each in targets if each not in active and _can_vary(each)]
            active.update(reached)
            pending += reached
    return active
