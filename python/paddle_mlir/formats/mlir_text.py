"""Read MLIR text."""

import re

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir.locations import mlir_errors
from paddle_mlir.ir.program import Program


def read_mlir(text: str, source: str) -> ir.Module:
    """Parse into the current context. The parser calls its input `-`, so `source` is put in."""
    try:
        with mlir_errors():
            module = ir.Module.parse(text)
    except Error as error:
        raise Error(re.sub(r"(?m)^-(?=:)", lambda _: source, str(error))) from None
    for op in Program(module).walk():
        if op.location.is_a_file() and op.location.filename == "-":
            op.location = ir.Location.file(source, op.location.start_line, op.location.start_col)
    return module
