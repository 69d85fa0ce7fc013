"""Read a model's files. This needs no MLIR, unless the program is its bytecode."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.limits import MAX_PROGRAM_BYTES, check_file_size
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.files import archives
from paddle_mlir.formats.files.layouts import (
    WEIGHTS,
    has_old_name,
    program_among,
    program_path,
    weights_beside,
)
from paddle_mlir.formats.files.pdiparams import read_pdiparams, stored_types
from paddle_mlir.formats.files.streams import STDIN, File, Stream, opened, printable
from paddle_mlir.formats.files.weight_files import WeightFiles
from paddle_mlir.formats.files.wrong_files import refuse_mistakes

PathLike = str | os.PathLike[str]
Params = File | WeightFiles | None

_MAX_READS = 100
_BYTECODE = b"ML\xefR"

# A program of Paddle 2 starts with the length of its first block, and that block's number, 0.
_PROTOBUF = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f]\x08\x00\x10")


@dataclass(frozen=True)
class Source:
    """A program, and the files of its weights."""

    program: str | bytes
    """Its text, or the protobuf message of Paddle 1 or 2."""
    name: str
    suffix: str = ""
    params: Params = None
    folder: Path | None = None
    """Where the files lie that the program names."""

    @staticmethod
    def read(path: PathLike, params: PathLike | None = None) -> "Source":
        """Read a folder, an archive, a file or standard input. Weights lie beside the program."""
        path, given = program_path(checked_path(path)), read_params(params)
        if path == STDIN or not path.is_file():
            return _read(path, given)
        # If a save falls between reading the program and its weights, both are read again.
        for _ in range(_MAX_READS):
            before = _versions(path)
            try:
                source = _read(path, given)
            except Error:
                if _versions(path) == before:
                    raise
            else:
                if _versions(path) == before:
                    return source
        raise Error(f"{printable(path)}: it keeps changing while it is read")

    @staticmethod
    def read_alone(path: PathLike) -> "Source":
        """Read one file that has no weights, such as a dialect's definition."""
        with opened(checked_path(path)) as stream:
            return Source.of(stream.load(MAX_PROGRAM_BYTES), None)

    @staticmethod
    def of(program: File, params: Params, folder: Path | None = None) -> "Source":
        with located(program.name):
            refuse_mistakes(program)
            suffix = PurePath(program.name).suffix
            return Source(_content(program), program.name, suffix, params, folder)

    @property
    def text(self) -> str:
        """The program's lines, for what shows or searches them. A protobuf message has none."""
        return self.program if isinstance(self.program, str) else ""

    def stored_types(self, declared: Mapping[str, TensorType]) -> Mapping[str, TensorType]:
        """The types that the files give these weights. Paddle 2 ignores the declared ones."""
        if self.params is None or not declared:
            return {}
        if isinstance(self.params, WeightFiles):
            return self.params.stored_types(declared)
        with located(self.params.name):
            refuse_mistakes(self.params)
            return stored_types(self.params.data, declared)

    def weights(self, declared: Mapping[str, TensorType]) -> dict[str, Array]:
        # A program with no parameters may share its name with one that has some.
        if self.params is None or not declared:
            return {}
        if isinstance(self.params, WeightFiles):
            return self.params.read(declared)
        with located(self.params.name):
            refuse_mistakes(self.params)
            return read_pdiparams(self.params.data, declared)

    def digest(self) -> str:
        """It changes with the program, but not with the weights or with where the files lie."""
        # The cache tells a message by the file's name, so it cannot where the text has that too.
        name = self.name if f"{self.name}:" in self.text else None
        digest = hashlib.sha256(ascii((name, self.suffix, self.params is None)).encode())
        digest.update(self.program.encode() if isinstance(self.program, str) else self.program)
        return digest.hexdigest()


def checked_path(path: PathLike) -> Path:
    try:
        if b"\0" not in os.fsencode(checked := Path(path)):
            return checked
    except (TypeError, UnicodeError):
        pass
    raise Error(f"{path!r:.80} is not a path")


def read_params(path: PathLike | None) -> Params:
    """A .pdiparams file, or a folder with one file for each weight."""
    if path is None:
        return None
    if os.path.isdir(checked := checked_path(path)):  # noqa: PTH112 (it never raises)
        return WeightFiles.in_folder(checked, is_required=True)
    return File.read(checked)


def _read(path: Path, params: Params) -> Source:
    if path.suffix == WEIGHTS:
        raise Error(
            f"{printable(path)}: these are weights; name their folder, "
            "or the .json or .pdmodel file beside them"
        )
    with opened(path) as stream:
        if archives.is_archive(stream):
            return _read_archive(stream, params)
        with located(stream.name):  # A checkpoint is told what it is, however large.
            refuse_mistakes(File(stream.name, memoryview(stream.head(64))))
        program = stream.load(MAX_PROGRAM_BYTES)
    if params is None and path != STDIN:
        # Unlike Path's, this isfile never raises.
        if combined := next(filter(os.path.isfile, weights_beside(path)), None):
            params = File.read(combined)
        elif path.is_file():
            params = WeightFiles.in_folder(path.parent)
    return Source.of(program, params, _folder(path))


def _read_archive(stream: Stream, params: Params) -> Source:
    members = archives.members(stream)
    with located(stream.name):
        chosen = program_among(members)
    program = members.pop(chosen).load(MAX_PROGRAM_BYTES)
    if params is None:
        if combined := next(filter(None, map(members.get, weights_beside(chosen))), None):
            params = combined.load()
        else:
            params = WeightFiles.in_archive(stream.name, members, chosen.parent)
    return Source.of(program, params)


def _versions(program: Path) -> list[tuple[int, int, int] | None]:
    """What changes when a program or its weights are written."""
    versions: list[tuple[int, int, int] | None] = []
    for file in (program, *weights_beside(program)):
        try:
            status = file.stat()
            versions.append((status.st_ino, status.st_size, status.st_mtime_ns))
        except OSError:
            versions.append(None)
    return versions


def _folder(program: Path) -> Path | None:
    """There is none for a pipe, or for a link to elsewhere, such as /dev/stdin."""
    if program == STDIN or not program.is_file():
        return None
    folder = program.parent.resolve()
    return folder if program.resolve().is_relative_to(folder) else None


def _content(file: File) -> str | bytes:
    check_file_size(len(file.data), MAX_PROGRAM_BYTES)
    start = file.data[:16].tobytes()
    # Its name counts only so that a damaged file is told what it should have been.
    is_old = has_old_name(PurePath(file.name)) and start and b"{" not in start.lstrip()[:4]
    return file.data.tobytes() if is_old or _PROTOBUF.match(start) else _decode(file.data)


def _decode(data: memoryview) -> str:
    if data[: len(_BYTECODE)] == _BYTECODE:
        from paddle_mlir.formats.mlir.bytecode import bytecode_to_text

        return bytecode_to_text(data.tobytes())
    try:
        text = str(data, json.detect_encoding(bytes(data[:4])))
    except UnicodeDecodeError as error:
        codec = error.encoding.upper()
        raise Error(f"not a program: byte {error.start} is not {codec} text") from None
    if not text.strip():
        raise Error("the file is empty")
    return text
