"""Find a model's files. This needs no MLIR."""

import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TypeVar

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.limits import MAX_PROGRAM_BYTES, check_file_size
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.contents import STDIN, File, os_errors, printable
from paddle_mlir.formats.mistakes import CHECKPOINTS, OLD_PROGRAMS, refuse_mistakes
from paddle_mlir.formats.pdiparams import read_pdiparams

PathLike = str | os.PathLike[str]
AnyPath = TypeVar("AnyPath", bound=PurePath)

WEIGHTS = ".pdiparams"
_PROGRAMS = (".json", ".mlir", ".pir")


@dataclass(frozen=True)
class Source:
    """The text of a program, and the file of its weights."""

    text: str
    name: str
    suffix: str = ""
    params: File | None = None
    folder: Path | None = None
    """Where the files lie that the program names."""

    @staticmethod
    def read(path: PathLike, params: PathLike | None = None) -> "Source":
        """Read a folder, a .tar, a file or standard input. Weights lie beside the program."""
        path = _program_path(checked_path(path))
        program, weights = File.read(path), read_params(params)
        if program.is_tar:
            files = program.members()
            with located(program.name):
                chosen = _program_among(files)
            return Source.of(files[chosen], weights or files.get(chosen.with_suffix(WEIGHTS)))
        if weights is None and path != STDIN and path.with_suffix(WEIGHTS).is_file():
            weights = File.read(path.with_suffix(WEIGHTS))
        return Source.of(program, weights, _folder(path))

    @staticmethod
    def of(program: File, params: File | None, folder: Path | None = None) -> "Source":
        with located(program.name):
            refuse_mistakes(program)
            if (suffix := PurePath(program.name).suffix) == WEIGHTS:
                raise Error("these are weights; name their folder, or the .json file beside them")
            return Source(_decode(program.data), program.name, suffix, params, folder)

    def weights(self, declared: Mapping[str, TensorType]) -> dict[str, Array]:
        if self.params is None:
            return {}
        with located(self.params.name):
            refuse_mistakes(self.params)
            return read_pdiparams(self.params.data, declared)

    def digest(self) -> str:
        """It changes with the text, the weights, and the name, which messages hold."""
        weights = self.params and hashlib.sha256(self.params.data).hexdigest()
        named = f"{(self.name, self.suffix, weights)!a}{self.text}"
        return hashlib.sha256(named.encode()).hexdigest()


def checked_path(path: PathLike) -> Path:
    try:
        if b"\0" not in os.fsencode(checked := Path(path)):
            return checked
    except (TypeError, UnicodeError):
        pass
    raise Error(f"{path!r:.80} is not a path")


def read_params(path: PathLike | None) -> File | None:
    return None if path is None else File.read(checked_path(path))


def _program_path(path: Path) -> Path:
    """As in Paddle, a prefix such as `model/inference` names its .json file."""
    with located(printable(path)), os_errors():
        if path == STDIN:
            return path
        if path.is_dir():
            return _program_among([each for each in path.iterdir() if each.is_file()])
        prefixed = path.with_name(f"{path.name}.json")
        return prefixed if not path.exists() and prefixed.is_file() else path


def _folder(program: Path) -> Path | None:
    """There is none for a pipe, or for a link to elsewhere, such as /dev/stdin."""
    if program == STDIN or not program.is_file():
        return None
    folder = program.parent.resolve()
    return folder if program.resolve().is_relative_to(folder) else None


def _program_among(paths: Collection[AnyPath]) -> AnyPath:
    # macOS adds a `._NAME` for each file to the archives that it makes.
    files = sorted(each for each in paths if each.name and not each.name.startswith("."))
    weights = {each.with_suffix("") for each in files if each.suffix == WEIGHTS}
    programs = [each for each in files if each.suffix in _PROGRAMS]
    paired = [each for each in programs if each.with_suffix("") in weights]
    for found in (
        *([each for each in files if each.name == f"inference{suffix}"] for suffix in _PROGRAMS),
        [each for each in paired if each.name == "model.json"],
        *([each for each in paired if each.suffix == suffix] for suffix in _PROGRAMS),
        # These have messages of their own.
        *([each for each in files if each.match(x)][:1] for x in (*OLD_PROGRAMS, *CHECKPOINTS)),
        [each for each in programs if each.name == "model.json"],
        [each for each in programs if each.suffix == ".json"],
    ):
        if len(found) > 1:
            raise Error(
                f"it holds several programs; name one of {', '.join(map(printable, found))}"
            )
        if found:
            return found[0]
    raise Error("there is no inference.json or other program in it")


def _decode(data: memoryview) -> str:
    check_file_size(len(data), MAX_PROGRAM_BYTES)
    try:
        # PowerShell writes what it redirects as UTF-16.
        is_wide = bytes(data[:2]) in (b"\xff\xfe", b"\xfe\xff")
        text = str(data, "utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise Error(f"not a program: byte {error.start} is not UTF-8 text") from None
    if not text.strip():
        raise Error("the file is empty")
    return text
