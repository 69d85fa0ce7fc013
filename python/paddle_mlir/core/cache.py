"""The cache on disk. Processes share it with no locks, and whatever goes wrong in it is a miss."""

import hashlib
import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from paddle_mlir import dialects
from paddle_mlir.core.container import Container
from paddle_mlir.core.errors import Error
from paddle_mlir.core.libllvm import library_file
from paddle_mlir.core.output import DRAFT, replacing

_log = logging.getLogger(__name__)

DEFAULT_MEGABYTES = 2048

# The folder may hold other people's files.
_OURS = re.compile(rf"[0-9a-f]{{64}}\.pdc|{DRAFT.pattern}")

# How many bytes this process may still add to each folder before it looks at the size again.
_allowances: dict[Path, int] = {}


@cache
def compiler_version() -> str:
    """It changes with any edit of the package, and with LLVM or NumPy."""
    llvm = library_file().stat()
    digest = hashlib.sha256(f"{llvm.st_size} {np.__version__}".encode())
    files = [*Path(__file__).parents[1].rglob("*.py"), *dialects.DEFINITIONS.iterdir()]
    for file in sorted(filter(Path.is_file, files)):
        digest.update(file.name.encode() + b"\0" + file.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path | None
    """None if it is off."""
    limit: int = DEFAULT_MEGABYTES << 20

    @staticmethod
    def from_environment() -> "Cache":
        megabytes = os.environ.get("PADDLE_MLIR_CACHE_MB") or str(DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            raise Error(f"PADDLE_MLIR_CACHE_MB must be a whole number, not {megabytes!r}")
        limit, named = int(megabytes) << 20, os.environ.get("PADDLE_MLIR_CACHE")
        if named == "off" or not limit:
            return Cache(None)
        return Cache(Path(named).absolute() if named else _default_folder(), limit)

    def get(self, key: str) -> Container | None:
        if (path := self._path(key)) is None:
            return None
        try:
            entry = Container.from_bytes(path.read_bytes())
        except FileNotFoundError:
            return None
        except (Error, OSError) as error:
            _log.info("the cache entry %s is not used: %s", path, error)
            return None
        match entry.fields:
            case [path.name, fields]:
                with suppress(OSError):
                    os.utime(path)  # What was used last is removed last.
                return Container(fields, entry.blocks)
        _log.info("the cache entry %s is not used: it holds something else", path)
        return None

    def put(self, key: str, entry: Container) -> None:
        if (path := self._path(key)) is None:
            return
        data = Container([path.name, entry.fields], entry.blocks).to_bytes()
        try:
            if len(data) > self._low_mark:
                raise Error("it is too large to keep")
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            # An entry has a checksum, so one that a power cut damages is only a miss.
            with replacing(path, new_mode=0o600, durable=False) as file:
                file.write(data)
            self._make_room(path.parent, len(data))
        except (Error, OSError) as error:
            _log.info("the cache entry %s is not written: %s", path, error)

    def get_object(self, key: str) -> bytes | None:
        entry = self.get(key)
        return entry.blocks[0] if entry else None

    def put_object(self, key: str, code: bytes) -> None:
        self.put(key, Container(None, [code]))

    def _path(self, key: str) -> Path | None:
        if self.folder is None:
            return None
        name = hashlib.sha256(f"{compiler_version()} {key}".encode()).hexdigest()
        return self.folder / f"{name}.pdc"

    @property
    def _low_mark(self) -> int:
        return self.limit - self.limit // 8

    def _make_room(self, folder: Path, added: int) -> None:
        """Listing the folder is slow, so it is trimmed well under the limit, and seldom."""
        _allowances[folder] = _allowances.get(folder, 0) - added
        if _allowances[folder] >= 0:
            return
        _allowances[folder], entries = self.limit - self._low_mark, []
        for entry in os.scandir(folder):
            if _OURS.fullmatch(entry.name):
                with suppress(OSError):  # Another process removed it.
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            if (total := total + size) > self._low_mark:
                with suppress(OSError):
                    Path(path).unlink()


def _default_folder() -> Path | None:
    if (base := Path(os.environ.get("XDG_CACHE_HOME", ""))).is_absolute():
        return base / "paddle-mlir"
    try:
        return Path.home() / ".cache" / "paddle-mlir"
    except RuntimeError:  # A container's user may have no home.
        return None
