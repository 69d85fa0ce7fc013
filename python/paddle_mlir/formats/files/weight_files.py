"""Weights in one file each, named after the parameter, as `separate_parameters=True` saves them."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path, PurePosixPath

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.files.archives import Member
from paddle_mlir.formats.files.pdiparams import read_pdiparams, stored_type
from paddle_mlir.formats.files.streams import File, printable
from paddle_mlir.formats.files.wrong_files import refuse_mistakes


class WeightFiles:
    """Each file is read once, so that a cache's key and the compiler see the same weights."""

    def __init__(
        self, name: str, find: Callable[[PurePosixPath], File | None], is_required: bool = False
    ) -> None:
        self.name, self._find, self._is_required = name, cache(find), is_required

    @staticmethod
    def in_folder(folder: Path, is_required: bool = False) -> "WeightFiles":
        return WeightFiles(printable(folder), partial(_find_in, folder), is_required)

    @staticmethod
    def in_archive(
        name: str, members: Mapping[PurePosixPath, Member], folder: PurePosixPath
    ) -> "WeightFiles":
        """They are read now, as their names are known only once the archive is closed."""
        files = {
            path.relative_to(folder): member.load()
            for path, member in members.items()
            if path.is_relative_to(folder)
        }
        return WeightFiles(f"{name}/{printable(folder)}", files.get)

    def are_present(self, names: Iterable[str]) -> bool:
        """A program may also lie in a folder without its weights."""
        return self._is_required or any(self._find(PurePosixPath(name)) for name in names)

    def stored_types(self, names: Iterable[str]) -> dict[str, TensorType]:
        """Of those of these weights that have a file."""
        types = {}
        for name in names:
            if file := self._find(PurePosixPath(name)):
                with located(file.name):
                    refuse_mistakes(file)
                    types[name] = stored_type(file.data)
        return types

    def read(self, declared: Mapping[str, TensorType]) -> dict[str, Array]:
        weights: dict[str, Array] = {}
        for name, type in declared.items():
            if file := self._find(PurePosixPath(name)):
                with located(file.name):
                    refuse_mistakes(file)
                    weights |= read_pdiparams(file.data, {name: type})
        if missing := declared.keys() - weights.keys():
            raise Error(
                f"{self.name}: it has files for {len(weights)} of {len(declared)} parameters, "
                f"but none for {min(missing)!r}; download or copy it again"
            )
        return weights


def _find_in(folder: Path, name: PurePosixPath) -> File | None:
    """A name cannot lead out of the folder. The file may be a link, as in a model hub's cache."""
    path = folder.absolute() / name
    if not os.path.isfile(path):  # noqa: PTH113 (unlike Path's, it never raises)
        return None
    return File.read(path) if path.parent.resolve().is_relative_to(folder.resolve()) else None
