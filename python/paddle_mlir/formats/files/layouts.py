"""Tell which of the files in a folder or an archive is the model's program."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TypeVar

from paddle_mlir.core.errors import Error, located
from paddle_mlir.formats.files.streams import STDIN, os_errors, printable
from paddle_mlir.formats.files.wrong_files import CHECKPOINTS

AnyPath = TypeVar("AnyPath", bound=PurePath)

WEIGHTS = ".pdiparams"
_PROGRAMS = (".json", ".mlir", ".mlirbc", ".pir")
_OLD_SUFFIX = ".pdmodel"

# Paddle 1 has no suffixes. It calls a program `__model__`, and some of its toolkits `model`.
_OLD_WEIGHTS = {"__model__": ("__params__", "params"), "model": ("params", "__params__")}


def program_path(path: Path) -> Path:
    """As in Paddle, a prefix such as `model/inference` names its .json or .pdmodel file."""
    with located(printable(path)), os_errors():
        if path == STDIN:
            return path
        if path.is_dir():
            return _program_under(path)
        return path if path.exists() else prefixed_program(path) or path


def prefixed_program(prefix: Path) -> Path | None:
    files = (prefix.with_name(f"{prefix.name}{suffix}") for suffix in (".json", _OLD_SUFFIX))
    return next((each for each in files if os.path.isfile(each)), None)  # noqa: PTH113 (it never raises)


def weights_beside(program: AnyPath) -> list[AnyPath]:
    """The names that the one file of a program's weights may have, the likeliest first."""
    old_names = _OLD_WEIGHTS.get(program.name, ())
    return [program.with_suffix(WEIGHTS), *(program.with_name(name) for name in old_names)]


def has_old_name(program: PurePath) -> bool:
    """Whether it is named as only the programs of Paddle 1 and 2 are."""
    return program.suffix == _OLD_SUFFIX or program.name == "__model__"


def program_among(paths: Collection[AnyPath]) -> AnyPath:
    return _only(_clear_programs(paths) or _possible_programs(paths))


def _only(found: Sequence[AnyPath]) -> AnyPath:
    if len(found) > 1:
        raise Error(f"it holds several programs; name one of {', '.join(map(printable, found))}")
    if not found:
        raise Error("there is no inference.json or other program in it")
    return found[0]


def _program_under(folder: Path) -> Path:
    """Unpacking an archive into a folder often leaves the model one folder further down."""
    files = _files_in(folder)
    if own := _clear_programs(files):
        return _only(own)
    if any(map(_is_program, _visible(files))):
        return program_among(files)
    nested: list[Path] = []
    for inner in _visible([each for each in folder.iterdir() if each.is_dir()]):
        with suppress(OSError):  # It may be another user's, as lost+found is.
            inner_files = _visible(_files_in(inner))
            nested += _clear_programs(inner_files) or filter(_is_program, inner_files)
    return _only(nested) if nested else program_among(files)


def _files_in(folder: Path) -> list[Path]:
    return [each for each in folder.iterdir() if each.is_file()]


def _is_program(file: Path) -> bool:
    """Paddle's JSON is told from settings such as config.json by its first key."""
    if file.suffix != ".json":
        return has_old_name(file)
    with file.open("rb") as start:
        return b'"base_code"' in start.read(256).replace(b"\0", b"")


def _visible(paths: Collection[AnyPath]) -> list[AnyPath]:
    # macOS adds a `._NAME` for each file to the archives that it makes.
    return sorted(each for each in paths if each.name and not each.name.startswith("."))


def _clear_programs(paths: Collection[AnyPath]) -> list[AnyPath]:
    """Those that have one of Paddle's own names, or else weights beside them."""
    files = _visible(paths)
    present = set(files)
    paired = [each for each in files if not present.isdisjoint(weights_beside(each))]
    choices = (
        *([each for each in files if each.name == f"inference{suffix}"] for suffix in _PROGRAMS),
        [each for each in paired if each.name == "model.json"],
        *([each for each in paired if each.suffix == suffix] for suffix in _PROGRAMS),
        [each for each in files if each.name == "__model__.json"],
        [each for each in files if each.name == f"inference{_OLD_SUFFIX}"],
        [each for each in paired if each.name == f"model{_OLD_SUFFIX}"],
        [each for each in paired if each.suffix == _OLD_SUFFIX],
        [each for each in files if each.name == "__model__"],
        [each for each in paired if each.name == "model"],
    )
    return next(filter(None, choices), [])


def _possible_programs(paths: Collection[AnyPath]) -> list[AnyPath]:
    files = _visible(paths)
    choices = (
        [each for each in files if each.suffix == _OLD_SUFFIX],
        # These have messages of their own.
        *([each for each in files if each.match(x)][:1] for x in CHECKPOINTS),
        [each for each in files if each.name == "model.json"],
        [each for each in files if each.suffix == ".json"],
    )
    return next(filter(None, choices), [])
