"""What only a run can tell: sizes that are read from data, and the results of host functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64, Array
from paddle_mlir.core.effects import BuiltInFunction, Effect, HostFunction
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.prims.elementwise import convert
from paddle_mlir.prims.movement import reshape
from paddle_mlir.prims.tracing import Tensor, Types, current_trace, record, require

HOST_FUNCTIONS: dict[str, HostFunction] = {}
"""All the Python that a program can reach, besides its own py_funcs."""

PY_FUNCS: WeakValueDictionary[str, HostFunction] = WeakValueDictionary()
"""Each has a name that no other process uses, and lives as long as a program or model holds it."""


@dataclass(frozen=True, eq=False)
class Store:
    """A list that lives at run time, and that host functions change: a tensor array or a stack."""

    handle: Any
    contents: Any = None
    """What is known of its items when compiling: see `abstract_values.Contents`."""


Value: TypeAlias = Tensor | Store


def host_function(
    callee: str, effects: Effect = Effect.NONE
) -> Callable[[Callable[..., Sequence[Any]]], HostFunction]:
    """Let `call` use the decorated function. Stored programs hold the name, so it is for good."""

    def register(function: Callable[..., Sequence[Any]]) -> HostFunction:
        assert callee not in HOST_FUNCTIONS
        HOST_FUNCTIONS[callee] = BuiltInFunction(callee, function, effects)
        return HOST_FUNCTIONS[callee]

    return register


@host_function("append_rows")
def append_rows(x: Array, rows: Array) -> tuple[Array]:
    return (np.concatenate([x, rows]),)


def host_function_named(name: str) -> HostFunction:
    if function := HOST_FUNCTIONS.get(name) or PY_FUNCS.get(name):
        return function
    dialect, _, op_name = name.partition(".")
    advice = f"; define it with paddle_mlir.register_op({op_name!r}, ...)"
    raise UnsupportedError(
        f"no function is registered as {name!r}{advice if dialect == 'custom_op' else ''}"
    )


def unknown_size() -> Dim:
    """A size for a result of the next `call`, which the array that comes back will tell."""
    trace = current_trace()
    trace.unbound.add(size := trace.new_size())
    return size


def call(
    function: HostFunction, operands: Sequence[Value], types: Types, /, **options: object
) -> list[Any]:
    """Run a host function in each run. It is never folded, merged with another, or dropped."""
    trace = current_trace()
    mentioned = dict.fromkeys(size for type in types if type for size in type.shape)
    sizes = tuple(size for size in mentioned if size in trace.unbound)
    trace.unbound -= set(sizes)
    handles = trace.call(function.callee, operands, options, types, sizes)
    results = [
        Tensor(type, x) if type else Store(x) for type, x in zip(types, handles, strict=True)
    ]
    mark_underivable(f"the host function {function.callee}", operands, results)
    return results


def mark_underivable(what: str, operands: Sequence[Value], results: Sequence[Value]) -> None:
    """Make it an error to take a gradient through a step, which would otherwise be 0."""

    def refuse(grad: Tensor) -> Tensor:
        raise UnsupportedError(f"{what} has no derivative")

    for result in results:
        if isinstance(result, Tensor):
            record(refuse, [each for each in operands if isinstance(each, Tensor)], result)


def read_sizes(x: Tensor, message: str) -> Shape:
    """The elements of a tensor of integers, as sizes. A negative one is an error."""
    if not x.type.is_static:
        raise UnsupportedError(f"the number of sizes in {x.type} must be fixed")
    if x.known is not None:
        sizes = tuple(convert(x, INT64).elements.flat)
        for size in sizes:
            require(Condition(size, ">=", 0), message)
        return sizes
    return current_trace().read_sizes(reshape(convert(x, INT64), (x.type.size,)), message)
