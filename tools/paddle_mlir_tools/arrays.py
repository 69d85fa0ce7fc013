"""Read and write the arrays that the commands take and give, as .npy and .npz files."""

import io
import os
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from paddle_mlir import Error
from paddle_mlir.core.dtypes import Array
from paddle_mlir.formats.files.source import checked_path
from paddle_mlir.formats.files.streams import File
from paddle_mlir_tools.command import output

Named = tuple[str | None, Array]

# All that NumPy and zipfile raise for a damaged file.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, MemoryError, OSError),
    *(OverflowError, RuntimeError, SyntaxError, TypeError, ValueError),
)


def read_arrays(argument: str) -> list[Named]:
    """From `IN.npz`, `NAME=IN.npy` or `IN.npy`. The last has no name."""
    is_named = "=" in argument and not os.path.exists(argument)  # noqa: PTH110 (it never raises)
    name, path = argument.split("=", 1) if is_named else (None, argument)
    file = File.read(checked_path(path))
    try:
        if file.starts_with(np.lib.format.MAGIC_PREFIX):
            return [(name, np.load(io.BytesIO(file.data)))]
        if name is None and file.starts_with(b"PK"):
            return list(np.load(io.BytesIO(file.data)).items())
    except _DAMAGE as error:
        raise Error(f"{file.name}: cannot read its arrays: {error}") from None
    raise Error(f"{file.name}: cannot read it as an {'.npy' if name else '.npz or .npy'} file")


def by_name(given: Sequence[Named], names: Sequence[str]) -> dict[str, Array]:
    inputs: dict[str, Array] = {}
    for name, array in given:
        if name is None and len(names) != 1:
            raise Error(f"give each .npy file as NAME=FILE; the inputs are {', '.join(names)}")
        if inputs.setdefault(name := names[0] if name is None else name, array) is not array:
            raise Error(f"input {name!r} is given twice")
    return inputs


def write_outputs(name: str, arrays: list[tuple[str, Array]]) -> None:
    if not name.endswith(".npy"):
        with output(name) as file:
            write_npz(file, arrays)
    elif len(arrays) != 1:
        raise Error(f"{name}: an .npy file cannot hold {len(arrays)} outputs; name an .npz file")
    else:
        with output(name) as file:
            np.save(file, arrays[0][1])


def write_npz(file: BinaryIO, arrays: list[tuple[str, Array]]) -> None:
    # np.savez takes the names as keywords, so it fails on an output called "file".
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays:
            with archive.open(f"{member_name(key)}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def member_name(name: str) -> str:
    """A name from a model must not lead out of the folder that the file is unzipped in."""
    return "/".join("_" + x if x == ".." else x for x in name.replace("\0", "_").split("/"))
