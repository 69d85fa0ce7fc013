"""Load the dialects that a user defines in IRDL."""

from collections.abc import Iterator

from mlir import ir
from mlir.dialects import irdl

from paddle_mlir.core.errors import Error, located
from paddle_mlir.formats.files.source import Source
from paddle_mlir.formats.mlir.probe import failing_step
from paddle_mlir.formats.mlir.reader import parse_module
from paddle_mlir.ir.program import operations, with_nested


def load_dialects(source: Source, context: ir.Context) -> None:
    """MLIR aborts on some definitions, so a child process tries them first."""
    definitions = parse_module(source.text, source.name, context)
    with located(source.name):
        dialects = operations(definitions.body)
        if not dialects or any(op.name != "irdl.dialect" for op in dialects):
            raise Error("it must hold irdl.dialect ops, and nothing else")
        for dialect in dialects:
            name = dialect.attributes["sym_name"].value
            if _is_known(name, context):
                raise Error(f"the dialect {name!r} is defined already")

        if any(op.name == "irdl.c_pred" for op in with_nested(dialects)):
            raise Error("MLIR cannot load an irdl.c_pred, which is C++")

        def attempt() -> Iterator[int]:
            irdl.load_dialects(definitions)
            yield 0

        if failing_step(attempt()) is not None:
            raise Error("MLIR cannot load these definitions; look for an any_of over irdl.base")
    irdl.load_dialects(definitions)


def _is_known(name: str, context: ir.Context) -> bool:
    try:
        context.get_dialect_descriptor(name)
    except ValueError:
        return False
    return True
