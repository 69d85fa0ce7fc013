"""Read the files that a program names. None outside the program's own folder can be reached."""

import os
from collections.abc import Sequence
from pathlib import Path

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.files.pdiparams import read_pdiparams
from paddle_mlir.formats.files.source import checked_path
from paddle_mlir.formats.files.streams import File, os_errors, printable


def read_tensors(folder: Path | None, path: str, types: Sequence[TensorType]) -> list[Array]:
    """All that a file in the format of `.pdiparams` holds, in its order."""
    with located(repr(path)):
        file = File.read(_inside(folder, checked_path(path)))
        digits = len(str(len(types)))
        named = read_pdiparams(file.data, {f"{n:0{digits}}": x for n, x in enumerate(types)})
    # A run needs them aligned, and may hand them to its caller.
    return [each.copy() for each in named.values()]


def _inside(folder: Path | None, path: Path) -> Path:
    if folder is None:
        raise Error(
            "the model has no folder to read it from, as it comes from an archive, a saved or "
            "pickled Model, a link or memory; compile it from a folder that holds both files"
        )
    outside = Error(f"it lies outside the model's folder, {printable(folder)}")
    if not Path(os.path.normpath(folder / path)).is_relative_to(folder):
        raise outside
    with os_errors():
        # Only a strict search follows all links: a lenient one gives up at a loop.
        file = Path(os.path.realpath(folder / path, strict=True))
    if not file.is_relative_to(folder):
        raise outside
    if not file.is_file():
        raise Error("it is not a plain file")
    return file
