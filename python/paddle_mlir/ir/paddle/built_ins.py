"""What Paddle's built-in ops, which take no kernel, do to traced values."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import plain_value
from paddle_mlir.ir.control_flow import CAST, CONDITION
from paddle_mlir.ir.program import attributes, is_used, producer
from paddle_mlir.ops import arrays
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.assertions import assert_true
from paddle_mlir.ops.sparse_tensors import Sparse
from paddle_mlir.prims import Store, Tensor
from paddle_mlir.prims.host import Value

_PUSH = "pir.tuple_push"


def as_tensor(value: Traced) -> Tensor:
    if not isinstance(value, Tensor):
        raise Error("its operands must be tensors")
    return value


def _member(value: Traced) -> Tensor | Sparse | Store:
    return value if isinstance(value, Sparse | Store) else as_tensor(value)


def _store(value: Traced) -> Store:
    if not isinstance(value, Store):
        raise Error("its operand must be a stack")
    return value


def as_single(value: Traced) -> Value:
    if not isinstance(value, Tensor | Store):
        raise UnsupportedError("only dense tensors, tensor arrays and stacks can pass through it")
    return value


def _members(value: Traced) -> list[Value]:
    members = [] if value is None else value if isinstance(value, list) else [value]
    return list(map(as_single, members))


def _unpack(op: ir.Operation, vector: Traced) -> list[Traced]:
    if not isinstance(vector, list) or len(vector) != op.operands[0].type.num_types:
        raise Error("its operand does not hold as many tensors as its type says")
    return [*vector] if op.name == "pir.split" else [vector[op.attributes["index"].value]]


def _popped_places(end: ir.Value, count: int) -> list[int]:
    """Paddle pushes every value of a block, and few are used. `end` is an inlet or an outlet."""
    stack = producer(end)
    if stack is not None and stack.name == "pir.stack_create":
        _, inlet, outlet = stack.results
        pushes, pops = variadic.users(inlet), variadic.users(outlet)
        is_direct = all(op.name == _PUSH and variadic.operands(op)[0] == inlet for op in pushes)
        if is_direct and all(op.name == "pir.tuple_pop" for op in pops):
            results = (pair for op in pops for pair in enumerate(variadic.results(op)))
            return sorted({place for place, result in results if is_used(result) and place < count})
    return list(range(count))


def _push(op: ir.Operation, inlet: Traced, *values: Traced) -> list[Traced]:
    end, *declared = variadic.operands(op)
    items: list[Value] = []
    for place in _popped_places(end, len(values)):
        # A result that its op's definition leaves out still takes its place.
        items += _members(values[place]) or [prims.known(0, INT64)] * _count(declared[place].type)
    arrays.push(_store(inlet), items)
    return []


def _pop(op: ir.Operation, outlet: Traced) -> list[Traced]:
    declared = [each.type for each in variadic.results(op)]
    places = _popped_places(op.operands[0], len(declared))
    counts = [_count(declared[place]) for place in places]
    popped = iter(arrays.pop(_store(outlet), sum(counts)))
    results: list[Any] = [None] * len(declared)
    for place, count in zip(places, counts, strict=True):
        members = [next(popped) for _ in range(count)]
        is_vector = isinstance(declared[place], ir.TupleType)
        results[place] = members if is_vector else next(iter(members), None)
    return results


def _count(type: ir.Type) -> int:
    return type.num_types if isinstance(type, ir.TupleType) else int(str(type) != "none")


def _assert(op: ir.Operation, condition: Traced, data: Traced) -> list[Traced]:
    shown = attributes(op).get("summarize")
    summarize = -1 if shown is None else plain_value(shown)
    prims.require(isinstance(summarize, int), "attribute 'summarize' must be an integer")
    assert_true(as_tensor(condition), list(map(as_tensor, _members(data))), summarize)
    return []


def _select_input(_: ir.Operation, mask: Traced, *choices: Traced) -> list[Traced]:
    index = prims.convert(prims.reshape(as_tensor(mask), ()), INT64)
    is_valid = prims.minimum(index >= 0, index < len(choices))
    index = prims.check(index, is_valid, f"the mask must be from 0 to {len(choices) - 1}")

    def choose(at: int) -> list[Value]:
        here = [as_single(choices[at])]
        if at == len(choices) - 1:
            return here
        return prims.branch(prims.equal(index, at), lambda: here, partial(choose, at + 1))

    return [*choose(0)]


BUILT_IN: dict[str, Callable[..., list[Traced]]] = {
    CAST: lambda _, x: [x],
    CONDITION: lambda _, x: [x],
    "pir.null": lambda _: [None],
    "pir.combine": lambda _, *members: [list(map(_member, members))],
    "pir.split": _unpack,
    "pir.slice": _unpack,
    "pir.stack_create": lambda _: [arrays.create_array()] * 3,
    _PUSH: _push,
    "pir.tuple_pop": _pop,
    "pir.has_elements": lambda _, stack: [arrays.has_elements(_store(stack))],
    "pir.assert": _assert,
    "pir.select_input": _select_input,
}

STRUCTURAL = ("pir.null", "pir.combine", "pir.split", "pir.slice")
"""The ops that only pack and unpack values."""
