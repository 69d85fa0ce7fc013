"""Say where an op came from: its place in a file, and the layer of the model."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mlir import ir

from paddle_mlir.core.errors import Error, located

# A named location is a layer, unless it numbers or names an op.
_NOT_A_LAYER = re.compile(r"op \d+|(\w+_op|pd_kernel|pir|prim|func|builtin|cf)\.[\w-]+")


def describe(location: ir.Location) -> str:
    """Such as `model.json: op 41: pd_op.softmax` or `model.mlir:7:5`."""
    if location.is_a_file():
        position = f":{location.start_line}:{location.start_col}" if location.start_line else ""
        return f"{location.filename}{position}"
    if location.is_a_name():
        inner = describe(location.child_loc)
        return (
            f"{inner}: {location.name_str}" if _NOT_A_LAYER.fullmatch(location.name_str) else inner
        )
    if location.is_a_fused():
        return describe(location.locations[0])
    return "<unknown>"


def layers(location: ir.Location) -> list[str]:
    """The names that Paddle calls `struct_name`. A fused op may have several."""
    if location.is_a_name():
        name = location.name_str
        return layers(location.child_loc) if _NOT_A_LAYER.fullmatch(name) else [name]
    if location.is_a_fused():
        return list(dict.fromkeys(name for each in location.locations for name in layers(each)))
    return []


def source_ops(location: ir.Location) -> list[str]:
    """The names of the ops that this one was lowered from."""
    if location.is_a_name():
        name = location.name_str
        is_op = _NOT_A_LAYER.fullmatch(name) and not name.startswith("op ")
        return source_ops(location.child_loc) or ([name] if is_op else [])
    if location.is_a_fused():
        return list(dict.fromkeys(name for each in location.locations for name in source_ops(each)))
    return []


def keep_only_layers(location: ir.Location) -> ir.Location:
    with location.context:
        return fused(map(ir.Location.name, layers(location)))


def _was_in_place(location: ir.Location) -> bool:
    """An op that was made pure goes on under the name that it has in the user's program."""
    name = location.name_str if location.is_a_name() else ""
    return name.endswith("_") and bool(_NOT_A_LAYER.fullmatch(name))


def within(location: ir.Location, name: str) -> ir.Location:
    if _was_in_place(location):
        return location
    return ir.Location.name(name, location, location.context)


def fused(locations: Iterable[ir.Location]) -> ir.Location:
    return ir.Location.fused(parts) if (parts := list(locations)) else ir.Location.unknown()


@contextmanager
def errors_at(op: ir.Operation, name: str | None = None) -> Iterator[None]:
    """Put an op's location and name before the message of any Error raised inside."""
    try:
        yield
    except Error:
        place = describe(op.location)
        with located(place if _was_in_place(op.location) else f"{place}: {name or op.name}"):
            raise


@contextmanager
def mlir_errors() -> Iterator[None]:
    """Raise MLIR's diagnostics as an Error."""
    try:
        yield
    except ir.MLIRError as error:
        lines = [f"{describe(each.location)}: {each.message}" for each in error.error_diagnostics]
        raise Error("\n".join(lines) or error.message) from None
