"""Read MLIR text."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from mlir import ir

from paddle_mlir.core.errors import Error, located
from paddle_mlir.formats.mlir.probe import failing_step
from paddle_mlir.formats.text_limits import check_mlir
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.context import new_context
from paddle_mlir.ir.irdl_parameters import quote
from paddle_mlir.ir.locations import describe
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import Program, attributes, blocks
from paddle_mlir.ir.verifier import verify_selections

# The start of a line that ends in a layer's name, with no position under that.
_BARE_LAYER = re.compile(
    r'^(\s*(?:%[^=]*= )?).* loc\((?:fused\[)?"(?:\\.|[^"\\])*"(?=[),])',
)


def read_mlir(text: str, source: str, prepare: Callable[[ir.Context], None]) -> Program:
    """`prepare` may load more dialects into the program's context."""
    check_mlir(text, source)
    if " loc(" in text:
        text = "\n".join(_positioned(*each, source) for each in enumerate(text.split("\n"), 1))
    context = new_context()
    prepare(context)
    try:
        return _parse(text, source, context)
    except Error as error:
        if "expected base attribute" in str(error):
            # MLIR does not say which attribute. Without the constraint, our verifier does.
            lenient = None
            with suppress(Error):
                lenient = _parse(text, source, new_context(check_attributes=False))
            verify_selections(lenient.walk() if lenient else ())
        raise


def parse_module(text: str, source: str, context: ir.Context) -> ir.Module:
    """Read MLIR that is no program, with the same care."""
    check_mlir(text, source)
    return _parse(text, source, context).module


def _positioned(number: int, line: str, source: str) -> str:
    """A location in the text replaces the op's position, which messages need."""
    if not (match := _BARE_LAYER.match(line)):
        return line
    position = f"({quote(source)}:{number}:{len(match[1]) + 1})"
    return match[0] + position + line[match.end() :]


def _parse(text: str, source: str, context: ir.Context) -> Program:
    """The parser calls its input `-`, so `source` is put in."""
    with located(source):
        line = failing_step(_touch_everything(text, context))
    if line is not None:
        place = f"{source}:{line}" if line else source
        raise Error(f"{place}: MLIR crashes on this text; look for a malformed op or attribute")
    try:
        program = Program(_module(text, context), source=source)
    except Error as error:
        raise Error(re.sub(r"(?m)^-(?=:)", lambda _: source, str(error))) from None
    for op in program.walk():
        if (at := op.location).is_a_file() and at.filename == "-":
            op.location = ir.Location.file(source, at.start_line, at.start_col, context)
    return program


def _touch_everything(text: str, context: ir.Context) -> Iterator[int]:
    """Upstream's parser and bindings abort on too many mistakes to look for. It yields lines."""
    try:
        program = Program(_module(text, context))
    except Error:
        return
    program.module.operation.get_asm(binary=True)
    for op in (program.module.operation, *program.walk()):
        yield op.location.start_line if op.location.is_a_file() else 0
        for attribute in attributes(op).values():
            with suppress(Error):
                from_attribute(attribute)
        for value in (*op.results, *(x for block in blocks(op) for x in block.arguments)):
            with suppress(Error):
                Type.from_mlir(value.type)


def _module(text: str, context: ir.Context) -> ir.Module:
    """The lexer can report an error and go on. Left to themselves, the bindings then abort."""
    errors = []

    def record(diagnostic: ir.Diagnostic) -> bool:
        if diagnostic.severity == ir.DiagnosticSeverity.ERROR:
            errors.append(f"{describe(diagnostic.location)}: {diagnostic.message}")
        return True

    context.emit_error_diagnostics = True
    try:
        with context.attach_diagnostic_handler(record), suppress(ir.MLIRError):
            module = ir.Module.parse(text, context)
            if not errors:
                return module
    finally:
        context.emit_error_diagnostics = False
    raise Error("\n".join(errors) or "-: this is not valid MLIR")
