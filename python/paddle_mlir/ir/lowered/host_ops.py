"""The lowered ops that need Python while a model runs, and the segments that lie between them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mlir import ir

from paddle_mlir.core import dims, places
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.dims import Dim, Shape, Symbol
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import from_attribute, plain_value, to_attribute
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import DEFINE_SIZE, READ_SIZES
from paddle_mlir.ir.program import blocks, operations

HOST_CALL = "pd_kernel.host_call"
STORE = "!pir.stack"

SIZES = "sizes"
"""The attribute with the symbols that an op gives values to. It marks a lowered `if` or `while`."""

SQUEEZED = "squeezed"
"""On a fetch: the axes that the output loses in a run where their size is 1."""

SPARSE = "sparse"
"""On a feed or a fetch: the format of the sparse tensor whose shape it stands for.

The next two hold that tensor's indices and values.
"""


def defining(sizes: Shape) -> dict[str, object]:
    return {SIZES: list(map(str, sizes))}


def defined_sizes(op: ir.Operation) -> tuple[Symbol, ...]:
    if op.name not in (HOST_CALL, READ_SIZES, DEFINE_SIZE) and not is_lowered_control_flow(op):
        return ()
    names = from_attribute(op.attributes[SIZES])
    if not isinstance(names, tuple) or not all(str(each)[1:].isdecimal() for each in names):
        raise Error(f"attribute '{SIZES}' must list symbols")
    return tuple(symbol for name in names for symbol in dims.symbols(parse_dim(str(name))))


def read_definition(op: ir.Operation) -> tuple[Symbol, Dim]:
    """The symbol of a `prim.define_size`, and its value."""
    sizes = defined_sizes(op)
    if len(sizes) != 1:
        raise Error(f"attribute '{SIZES}' must list one symbol")
    return sizes[0], dims.maximum(parse_dim(from_attribute(op.attributes["value"])), 0)


def is_lowered_control_flow(op: ir.Operation) -> bool:
    return op.name in (control_flow.IF, control_flow.WHILE) and SIZES in op.attributes


def is_lowered_edge(op: ir.Operation) -> bool:
    """Whether it is a cast or a condition that feeds a lowered `if` or `while`."""
    is_edge = op.name in (control_flow.CAST, control_flow.CONDITION)
    return is_edge and any(map(is_lowered_control_flow, variadic.users(op.result)))


def stored_type(type: TensorType | None) -> ir.Type:
    if type is None:
        return ir.Type.parse(STORE)
    return types.allocated(places.CPU, types.symbolic_tensor(type))


def type_of(value: ir.Value) -> TensorType | None:
    return None if str(value.type) == STORE else types.tensor_type(value.type)


def create_call(
    callee: str,
    operands: Sequence[ir.Value],
    options: Mapping[str, object],
    results: Sequence[TensorType | None],
    sizes: Shape,
) -> list[ir.Value]:
    named = ir.DictAttr.get({name: to_attribute(value) for name, value in options.items()})
    attributes = defining(sizes) | {"callee": callee, "options": named}
    return variadic.create(HOST_CALL, operands, list(map(stored_type, results)), attributes)


def call_options(op: ir.Operation) -> dict[str, Any]:
    named = op.attributes["options"]
    return {named[n].name: plain_value(named[n].attr) for n in range(len(named))}


def is_native(op: ir.Operation) -> bool:
    """Whether it can run with no Python: all its sizes are known before it starts."""
    if op.name == DEFINE_SIZE:
        return True
    if op.name in (HOST_CALL, READ_SIZES) or defined_sizes(op):
        return False
    if not len(op.regions):
        return True
    inner = (each for block in blocks(op) for each in operations(block))
    return all(str(each.type) != STORE for each in op.results) and all(map(is_native, inner))


def stretches(block: ir.Block) -> Iterator[tuple[bool, list[ir.Operation]]]:
    """The ops of a block in groups, with whether a group is a segment: one native call."""
    for is_segment, ops in itertools.groupby(variadic.real_operations(block), is_native):
        yield is_segment, list(ops)


def segments(block: ir.Block) -> Iterator[list[ir.Operation]]:
    """Those of the block, and of the branches and loops in it that Python drives."""
    for is_segment, ops in stretches(block):
        if is_segment:
            yield ops
        else:
            yield from (x for op in ops for inner in blocks(op) for x in segments(inner))
