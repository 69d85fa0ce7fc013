"""Find a model's files, and read them into a program."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlir import ir

from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.mlir_text import read_mlir
from paddle_mlir.formats.pdiparams import read_pdiparams
from paddle_mlir.formats.pir_json import read_json
from paddle_mlir.ir import types
from paddle_mlir.ir.context import new_context
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.paddle_ops import parameter_name
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.verifier import check_supported, verify

STDIN = Path("-")


def read_program(path: Path, params: Path | None) -> Program:
    """Read a folder, a file or standard input. Weights beside the program are read with it."""
    with _os_errors(path):
        file = _program_file(path) if path != STDIN and path.is_dir() else path
        data = sys.stdin.buffer.read() if file == STDIN else file.read_bytes()
    source = "<stdin>" if file == STDIN else str(file).encode(errors="replace").decode()
    program = Program(_parse(data, file.suffix, source), source=source)
    try:
        verify(program)
    except Error as error:
        # In a saved model this is mostly an op from another release. Mending it would be
        # wasted work if some op cannot be compiled anyway, so that is said too.
        if file.suffix == ".json":
            with located(f"{error}\nalso"):
                check_supported(program)
        raise
    if params is None and file != STDIN and file.with_suffix(".pdiparams").is_file():
        params = file.with_suffix(".pdiparams")
    if params is not None:
        declared = declared_parameters(program)
        with _os_errors(params), located(params):
            program.parameters = read_pdiparams(params, declared)
    return program


def declared_parameters(program: Program) -> dict[str, TensorType]:
    declared: dict[str, TensorType] = {}
    for op in program.walk():
        if (name := parameter_name(op)) is not None:
            with blaming(op):
                type = types.tensor_type(op.result.type)
                if declared.setdefault(name, type) != type:
                    raise Error(f"{name!r} is declared as both {declared[name]} and {type}")
    return declared


def _program_file(folder: Path) -> Path:
    if (folder / "inference.json").exists():
        return folder / "inference.json"
    paired = [file.with_suffix(".json") for file in sorted(folder.glob("*.pdiparams"))]
    files = [file for file in paired if file.exists()] or sorted(folder.glob("*.pdmodel"))
    files = files or sorted(folder.glob("*.json"))
    if not files:
        raise Error(f"{folder}: there is no inference.json or other program in this folder")
    if len(files) > 1:
        raise Error(f"{folder}: name one of {', '.join(file.name for file in files)}")
    return files[0]


def _parse(data: bytes, suffix: str, source: str) -> ir.Module:
    with located(source):
        if suffix == ".pdmodel":
            raise UnsupportedError(
                "this is Paddle 2's format; export the model again with Paddle 3"
            )
        if suffix == ".pir":
            raise UnsupportedError("PIR text is not supported; use the model's .json file")
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise Error(f"not a program: byte {error.start} is not UTF-8 text") from None
        if not text.strip():
            raise Error("the file is empty")
    is_json = suffix == ".json" or (suffix != ".mlir" and text.lstrip().startswith("{"))
    with new_context():
        return (read_json if is_json else read_mlir)(text, source)


@contextmanager
def _os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"{error.filename or path}: {error.strerror}") from None
