"""Tell which of the files in a folder or an archive is the model's program."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TypeVar

from paddle_mlir.core.errors import Error, located
from paddle_mlir.formats.files.streams import STDIN, os_errors, printable
from paddle_mlir.formats.files.wrong_files import CHECKPOINTS, OLD_PROGRAMS

AnyPath = TypeVar("AnyPath", bound=PurePath)

WEIGHTS = ".pdiparams"
_PROGRAMS = (".json", ".mlir", ".mlirbc", ".pir")


def program_path(path: Path) -> Path:
    """As in Paddle, a prefix such as `model/inference` names its .json file."""
    with located(printable(path)), os_errors():
        if path == STDIN:
            return path
        if path.is_dir():
            return _program_under(path)
        prefixed = path.with_name(f"{path.name}.json")
        return prefixed if not path.exists() and prefixed.is_file() else path


def program_among(paths: Collection[AnyPath]) -> AnyPath:
    found = _clear_programs(paths) or _possible_programs(paths)
    if len(found) > 1:
        raise _several(found)
    if not found:
        raise Error("there is no inference.json or other program in it")
    return found[0]


def _program_under(folder: Path) -> Path:
    """Unpacking an archive into a folder often leaves the model one folder further down."""
    files = _files_in(folder)
    if own := _clear_programs(files):
        return program_among(own)
    if any(map(_is_program, _visible(files))):
        return program_among(files)
    nested: list[Path] = []
    for inner in _visible([each for each in folder.iterdir() if each.is_dir()]):
        with suppress(OSError):  # It may be another user's, as lost+found is.
            inner_files = _visible(_files_in(inner))
            nested += _clear_programs(inner_files) or filter(_is_program, inner_files)
    if len(nested) > 1:
        raise _several(nested)
    return program_among(nested or files)


def _several(programs: Collection[PurePath]) -> Error:
    return Error(f"it holds several programs; name one of {', '.join(map(printable, programs))}")


def _files_in(folder: Path) -> list[Path]:
    return [each for each in folder.iterdir() if each.is_file()]


def _is_program(file: Path) -> bool:
    """Paddle's JSON is told from settings such as config.json by its first key."""
    if file.suffix != ".json":
        return any(map(file.match, OLD_PROGRAMS))
    with file.open("rb") as start:
        return b'"base_code"' in start.read(256).replace(b"\0", b"")


def _visible(paths: Collection[AnyPath]) -> list[AnyPath]:
    # macOS adds a `._NAME` for each file to the archives that it makes.
    return sorted(each for each in paths if each.name and not each.name.startswith("."))


def _clear_programs(paths: Collection[AnyPath]) -> list[AnyPath]:
    """Those that have one of Paddle's own names, or else weights beside them."""
    files = _visible(paths)
    weights = {each.with_suffix("") for each in files if each.suffix == WEIGHTS}
    paired = [each for each in files if each.with_suffix("") in weights]
    choices = (
        *([each for each in files if each.name == f"inference{suffix}"] for suffix in _PROGRAMS),
        [each for each in paired if each.name == "model.json"],
        *([each for each in paired if each.suffix == suffix] for suffix in _PROGRAMS),
        [each for each in files if each.name == "__model__.json"],
    )
    return next(filter(None, choices), [])


def _possible_programs(paths: Collection[AnyPath]) -> list[AnyPath]:
    files = _visible(paths)
    choices = (
        # These have messages of their own.
        *([each for each in files if each.match(x)][:1] for x in (*OLD_PROGRAMS, *CHECKPOINTS)),
        [each for each in files if each.name == "model.json"],
        [each for each in files if each.suffix == ".json"],
    )
    return next(filter(None, choices), [])
