"""Find a model's files. This needs no MLIR."""

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.pdiparams import read_pdiparams

PathLike = str | os.PathLike[str]

STDIN = Path("-")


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

    def weights(self, declared: Mapping[str, TensorType]) -> dict[str, Array]:
        if self.params is None:
            return {}
        with _os_errors(self.params), located(self.params):
            return read_pdiparams(self.params, declared)

    def digest(self) -> str:
        """It changes with the text, the weights, and the name, which messages hold."""
        weights = ""
        if self.params is not None:
            with _os_errors(self.params), self.params.open("rb") as file:
                weights = hashlib.file_digest(file, "sha256").hexdigest()
        named = f"{(self.name, self.suffix, weights)!a}{self.text}"
        return hashlib.sha256(named.encode()).hexdigest()


def checked_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise Error(f"{path!r:.80} is not a path")
    return Path(path)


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
