"""Write files so that a failure, a kill or another writer leaves the old ones or the new ones.

A file is never written in place. A complete draft is renamed over its name, so a link there is
replaced, and the file that it shared with other names stays as it is.
"""

import fcntl
import filecmp
import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from paddle_mlir.core.errors import Error

DRAFT = re.compile(r"\.paddle-mlir-[0-9a-f]{16}\.draft")
"""The name of a draft, which outlives a writer that is killed."""

_STAGE = re.compile(r"\.paddle-mlir-[0-9a-f]{16}\.stage")
_ACL = "system.posix_acl_access"
_MAX_LINKS = 40


@contextmanager
def replacing(path: Path, new_mode: int = 0o666, durable: bool = True) -> Iterator[BinaryIO]:
    """Write one file. Unless it is `durable`, a power cut may damage it."""
    with _naming(path):
        if is_stream(path):
            # Opening /dev/stdout anew would truncate the file that the shell appends to.
            descriptor = _descriptor(path)
            with (
                path.open("wb")
                if descriptor is None
                else os.fdopen(os.dup(descriptor), "wb") as file
            ):
                yield file
            return
        draft = path.parent / _hidden_name("draft")
        try:
            with _drafting(draft, path, new_mode, durable) as file:
                yield file
            draft.replace(path)
        finally:
            with suppress(OSError):
                draft.unlink()


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which cannot be replaced."""
    with _naming(path):
        return _descriptor(path) is not None or (path.exists() and not path.is_file())


@contextmanager
def replacing_together(folder: Path) -> Iterator["Stage"]:
    """Write several files of one folder, which all change at the same instant."""
    with _naming(folder), _locked(folder) as is_locked:
        stage = Stage(folder)
        try:
            yield stage
            stage.commit()
        finally:
            with suppress(OSError):
                _remove_unused(folder, [stage.root])
                if is_locked:  # Then any other stage is that of a writer that was killed.
                    stages = [each for each in folder.iterdir() if _STAGE.fullmatch(each.name)]
                    _remove_unused(folder, stages)


class Stage:
    """A hidden folder with the `old` and `new` files, and a link, `current`, to either set.

    One rename changes only one name. So each name first becomes a link through `current`, which
    changes nothing that a reader sees. Then one rename points `current` to the new files. Last,
    those are moved over the links. A writer that is killed leaves links to one whole set.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self.root = folder, folder / _hidden_name("stage")
        self._old, self._new = self.root / "old", self.root / "new"
        self._current = self.root / "current"
        self._names: list[str] = []
        self._old_links: dict[str, Path] = {}
        self.root.mkdir(0o700)
        for each in (self._old, self._new):
            each.mkdir(0o700)

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        target = self._folder / name
        if is_stream(target):
            raise Error(f"{target}: it is not a plain file")
        with _naming(target), _drafting(self._new / name, target) as file:
            yield file
        self._names.append(name)

    def remove(self, name: str) -> None:
        self._names.append(name)

    def changes(self, name: str) -> bool:
        """Whether the new file differs from the one that it would replace."""
        return not filecmp.cmp(self._new / name, self._folder / name, shallow=False)

    def discard(self, name: str) -> None:
        self._names.remove(name)

    def commit(self) -> None:
        if len(self._names) == 1:
            self._move_in(self._new, self._names[0])
            return
        for name in self._names:
            self._keep_old(name)
        self._let_readers_in()
        try:
            self._current.symlink_to(self._old.name)
        except OSError:
            self._commit_without_links()
            return
        linked = []
        try:
            for name in self._names:
                linked.append(name)
                self._link(self._folder / name, Path(self.root.name, self._current.name, name))
            self._link(self._current, Path(self._new.name))
        finally:
            chosen = self.root / self._current.readlink()
            for name in linked:
                self._move_in(chosen, name)

    def _commit_without_links(self) -> None:
        """On a file system such as FAT, a failure is undone, but a kill cannot be."""
        try:
            for name in self._names:
                self._move_in(self._new, name)
        except BaseException:
            for name in self._names:
                self._move_in(self._old, name)
            raise

    def _keep_old(self, name: str) -> None:
        file, kept = self._folder / name, self._old / name
        if file.is_symlink():
            self._old_links[name] = file.readlink()
            kept.symlink_to(Path("../..", self._old_links[name]))
        elif file.exists():
            try:
                os.link(file, kept)
            except OSError:  # It is another user's, or the file system has no hard links.
                with file.open("rb") as original, _drafting(kept, file) as copy:
                    shutil.copyfileobj(original, copy)

    def _let_readers_in(self) -> None:
        """Those who may read a file must be able to follow its link."""
        mode = 0o700
        for file in (*self._old.iterdir(), *self._new.iterdir()):
            if file.exists() and file.stat().st_mode & 0o044:
                mode = 0o711
        for each in (self._old, self._new, self.root):
            with suppress(PermissionError):  # The file system has no modes.
                each.chmod(mode)

    def _link(self, path: Path, destination: Path) -> None:
        draft = self.root / _hidden_name("draft")
        draft.symlink_to(destination)
        draft.replace(path)

    def _move_in(self, files: Path, name: str) -> None:
        target = self._folder / name
        if files == self._old and name in self._old_links:
            self._link(target, self._old_links[name])
        elif (files / name).exists():
            (files / name).replace(target)
        else:
            target.unlink(missing_ok=True)


def _remove_unused(folder: Path, stages: list[Path]) -> None:
    """A stage stays while a name in the folder still leads through it."""
    links = [each for each in folder.iterdir() if each.is_symlink()]
    used = {part for link in links for part in link.readlink().parts}
    # A stage that stays may lead through an earlier one, if two writers in a row were killed.
    if not any(each.name in used for each in stages):
        for each in stages:
            shutil.rmtree(each, ignore_errors=True)


@contextmanager
def _drafting(
    draft: Path, target: Path, new_mode: int = 0o666, durable: bool = True
) -> Iterator[BinaryIO]:
    """A new file with the target's permissions. At no time is it more open than the target."""
    try:
        status = target.stat()
    except OSError:
        status = None
    mode = status.st_mode & 0o600 if status else new_mode
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        if status:
            _copy_permissions(file.fileno(), target, status)
        yield file
        file.flush()
        if durable:
            os.fsync(file.fileno())


def _copy_permissions(descriptor: int, target: Path, status: os.stat_result) -> None:
    """Where some cannot be copied, the draft stays more private than the target."""
    with suppress(OSError):  # Only root can give a file away.
        os.fchown(descriptor, status.st_uid, -1)
    mode = stat.S_IMODE(status.st_mode) & 0o777
    try:
        os.fchown(descriptor, -1, status.st_gid)
        _copy_acl(descriptor, target)
    except OSError:
        # The group is another one, so it gets only what everyone has.
        mode &= 0o707 | (mode & 0o007) << 3
    with suppress(OSError):
        os.fchmod(descriptor, mode)


def _copy_acl(descriptor: int, target: Path) -> None:
    """The draft may have inherited one from the folder, which the target does not have."""
    if _has_acl(target):
        os.setxattr(descriptor, _ACL, os.getxattr(target, _ACL))
    elif _has_acl(descriptor):
        os.removexattr(descriptor, _ACL)


def _has_acl(file: Path | int) -> bool:
    try:
        return hasattr(os, "listxattr") and _ACL in os.listxattr(file)
    except OSError:
        return False


def _descriptor(path: Path) -> int | None:
    """The open file of this process that a path such as /dev/stdout stands for."""
    descriptors = os.path.realpath("/dev/fd")
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == descriptors:
            return int(path.name)
        try:
            path = path.parent / path.readlink()
        except OSError:
            break
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Writers take turns, where the file system has locks. A killed one loses its lock."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            is_locked = True
        except OSError:
            is_locked = False
        yield is_locked
    finally:
        # Closing is not enough: a child that another thread has forked shares the lock.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _hidden_name(kind: str) -> str:
    return f".paddle-mlir-{secrets.token_hex(8)}.{kind}"


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"{path}: {error.strerror or error}") from None
