"""Say where an op came from."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mlir import ir

from paddle_mlir.core.errors import Error, located


def describe(location: ir.Location) -> str:
    """Such as `model.json: op 41: pd_op.softmax` or `model.mlir:7:5`."""
    if location.is_a_file():
        position = f":{location.start_line}:{location.start_col}" if location.start_line else ""
        return f"{location.filename}{position}"
    if location.is_a_name():
        return f"{describe(location.child_loc)}: {location.name_str}"
    if location.is_a_fused():
        return describe(location.locations[0])
    return "<unknown>"


def within(location: ir.Location, name: str) -> ir.Location:
    return ir.Location.name(name, location, location.context)


def fused(locations: Iterable[ir.Location]) -> ir.Location:
    return ir.Location.fused(list(locations))


@contextmanager
def blaming(op: ir.Operation, name: str | None = None) -> Iterator[None]:
    """Put an op's location and name before the message of any Error raised inside."""
    try:
        yield
    except Error:
        with located(f"{describe(op.location)}: {name or op.name}"):
            raise


@contextmanager
def mlir_errors() -> Iterator[None]:
    """Raise MLIR's diagnostics as an Error."""
    try:
        yield
    except ir.MLIRError as error:
        lines = [f"{describe(each.location)}: {each.message}" for each in error.error_diagnostics]
        raise Error("\n".join(lines) or error.message) from None
