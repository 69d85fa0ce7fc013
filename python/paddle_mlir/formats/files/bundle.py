"""The file of a compiled model: a .tar of its program, weights, options and machine code."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.formats.files.archives import is_archive, tar_members
from paddle_mlir.formats.files.pdiparams import write_pdiparams
from paddle_mlir.formats.files.source import Source
from paddle_mlir.formats.files.streams import File, Stream
from paddle_mlir.formats.files.wrong_files import refuse_mistakes

VERSION = 1

# A program is told by how its text starts, so one name serves for all formats of text.
_MANIFEST, _PROGRAM, _WEIGHTS, _CODE = "manifest", "inference.mlir", "inference.pdiparams", "code"
_OLD_PROGRAM = "inference.pdmodel"


@dataclass(frozen=True)
class Bundle:
    source: Source
    options: dict[str, Any]
    code: Stream


def write_bundle(
    file: BinaryIO, program: str | bytes, weights: Mapping[str, Array], options: object, code: bytes
) -> None:
    write_pdiparams(params := io.BytesIO(), weights)
    model = {_PROGRAM: program.encode()} if isinstance(program, str) else {_OLD_PROGRAM: program}
    model[_WEIGHTS] = params.getvalue()
    manifest = {"version": VERSION, "options": options, "sha256": _checksums(model)}
    members = {_MANIFEST: json.dumps(manifest).encode(), **model, _CODE: code}
    with tarfile.open(fileobj=file, mode="w|", bufsize=1 << 16) as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))


def read_bundle(file: Stream) -> Bundle:
    """Its `code` can be read while the file is open."""
    start = File(file.name, memoryview(file.head(64)))
    is_tar = is_archive(file) and not start.starts_with(b"PK")
    members = {str(path): each for path, each in tar_members(file).items()} if is_tar else {}
    with located(file.name):
        if _MANIFEST not in members:
            refuse_mistakes(start)
            raise Error("this is not a compiled model; `compile` takes other models")
        try:
            manifest = json.loads(members[_MANIFEST].load().data.tobytes())
            if (version := manifest["version"]) != VERSION:
                raise UnsupportedError(
                    f"it has format version {version}, and this paddle-mlir reads version "
                    f"{VERSION}; install a newer one"
                )
            name = _OLD_PROGRAM if _OLD_PROGRAM in members else _PROGRAM
            program, weights = members[name].load(), members[_WEIGHTS].load()
            code = members[_CODE]
            if _checksums({name: program.data, _WEIGHTS: weights.data}) != manifest["sha256"]:
                raise ValueError
            options = dict(manifest["options"])
        except (LookupError, RecursionError, TypeError, ValueError):
            raise Error("the file is damaged or cut off") from None
    return Bundle(Source.of(program, weights if len(weights.data) else None), options, code)


def _checksums(members: Mapping[str, bytes | memoryview]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
