"""Find a model's files, and read them into a program."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.importer import import_module
from paddle_mlir.formats.json_reader import read_json
from paddle_mlir.formats.mlir_text import read_mlir
from paddle_mlir.formats.pdiparams import read_pdiparams
from paddle_mlir.formats.scanner import SPACE
from paddle_mlir.formats.text_reader import HEADING, read_text
from paddle_mlir.ir import types
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.paddle_ops import parameter_name
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.verifier import verify

STDIN = Path("-")

_STARTS = {
    "json": re.compile(r'\s*\{\s*"'),
    "pir": re.compile(rf"{SPACE.pattern}(?:[{{(^]|{HEADING.pattern})"),
}


@dataclass(frozen=True)
class Source:
    """The text of a program, and where its weights are."""

    text: str
    name: str
    suffix: str = ""
    params: Path | None = None

    @staticmethod
    def read(path: Path, params: Path | None) -> "Source":
        """Read a folder, a file or standard input. Weights are looked for beside the program."""
        with _os_errors(path):
            file = _program_file(path) if path != STDIN and path.is_dir() else path
            data = sys.stdin.buffer.read() if file == STDIN else file.read_bytes()
        name = "<stdin>" if file == STDIN else str(file).encode(errors="replace").decode()
        if params is None and file != STDIN and file.with_suffix(".pdiparams").is_file():
            params = file.with_suffix(".pdiparams")
        with located(name):
            return Source(_decode(data, file.suffix), name, file.suffix, params)

    @property
    def format(self) -> str:
        """Both kinds of text are told by how they start, whatever the file is called."""
        found = (name for name, start in _STARTS.items() if start.match(self.text))
        return "json" if self.suffix == ".json" else next(found, self.suffix[1:])

    def parse(self, allow_unregistered: bool = False) -> Program:
        try:
            if reader := {"json": read_json, "pir": read_text}.get(self.format):
                program = import_module(reader(self.text, self.name), self.name)
            else:
                program = read_mlir(self.text, self.name, allow_unregistered)
            verify(program)
        except RecursionError:
            raise Error(f"{self.name}: it is nested too deeply") from None
        if self.params is not None:
            declared = declared_parameters(program)
            with _os_errors(self.params), located(self.params):
                program.parameters = read_pdiparams(self.params, declared)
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
    for suffix in ("json", "mlir", "pir"):
        if (file := folder / f"inference.{suffix}").exists():
            return file
    paired = [file.with_suffix(".json") for file in sorted(folder.glob("*.pdiparams"))]
    files = [file for file in paired if file.exists()] or sorted(folder.glob("*.pdmodel"))
    files = files or sorted(folder.glob("*.json"))
    if not files:
        raise Error(f"{folder}: there is no inference.json or other program in this folder")
    if len(files) > 1:
        raise Error(f"{folder}: name one of {', '.join(file.name for file in files)}")
    return files[0]


def _decode(data: bytes, suffix: str) -> str:
    if suffix == ".pdmodel":
        raise UnsupportedError("this is Paddle 2's format; export the model again with Paddle 3")
    try:
        # PowerShell writes what it redirects as UTF-16.
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise Error(f"not a program: byte {error.start} is not UTF-8 text") from None
    if not text.strip():
        raise Error("the file is empty")
    return text


@contextmanager
def _os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"{error.filename or path}: {error.strerror}") from None
