"""Writing files so that a slip, a crash or a full disk never damages what was there."""

import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from quorad.errors import InputError

_DRAFT = ".draft"
_DRAFTS = _DRAFT + "[a-z0-9_]" * 8  # as tempfile names them


class OutputKind(NamedTuple):
    """A kind of file that a command recognises as its own by `mark`, and so may overwrite."""

    name: str
    mark: bytes
    anywhere: bool = False  # in the file, and not only at its start

    def holds(self, path: Path) -> bool:
        with path.open("rb") as file:
            return self.mark in file.read(-1 if self.anywhere else len(self.mark))


def open_text(path: Path, errors: str = "strict") -> TextIO:
    """Open text in UTF-8, or in the UTF-16 that Windows writes, telling by the first bytes."""
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors=errors)


def refuse_to_overwrite(*paths: Path, but: OutputKind | None = None) -> None:
    """Raise `InputError` if any of the paths exists, even as a broken link.

    With `but`, an earlier output of that kind is allowed, and so is an empty file.
    """
    for path in filter(os.path.lexists, paths):
        replaceable = but and path.is_file() and (not path.stat().st_size or but.holds(path))
        if not replaceable:
            unlike = f" and is not {but.name}" if but else ""
            raise InputError(f"{path} already exists{unlike}; move it away, or choose another name")


def check_output(path: Path, kind: OutputKind) -> None:
    """Check that an output can be written. Call it before long work, which a slip would waste."""
    folder = Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise InputError(f"{path}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{path}: the folder {folder} cannot be written to")
    refuse_to_overwrite(path, but=kind)


def prepare_new_file(path: Path, *suffixes: str) -> None:
    """Check an output's name, and make its folder."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    refuse_to_overwrite(path)
    path.parent.mkdir(parents=True, exist_ok=True)


def prepare_new_folder(folder: Path) -> None:
    """Make a folder, or check that it is empty but for stale drafts, which are deleted."""
    if folder.exists() and {*folder.iterdir()} - {*folder.glob(_DRAFTS)}:
        raise InputError(f"{folder}: the folder is not empty; name a new or empty one")
    folder.mkdir(parents=True, exist_ok=True)
    sweep_drafts(folder)


def sweep_drafts(folder: Path) -> None:
    """Delete the drafts that a killed writer has left in the folder."""
    for draft in folder.glob(_DRAFTS):
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder whose contents move into the new or empty `folder` on success."""
    prepare_new_folder(folder)
    with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as scratch:
        yield Path(scratch)
        # Files first: an index that names what is not there yet is refused, not half read.
        for entry in sorted(Path(scratch).iterdir(), key=Path.is_dir):
            entry.rename(folder / entry.name)


def keep_copy(path: Path) -> Path | None:
    """Copy room.quorad to room.1.quorad, or the next free number; None if it holds nothing."""
    if not (path.exists() and path.stat().st_size):
        return None
    names = (path.with_stem(f"{path.stem}.{number}") for number in itertools.count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    with drafted(copy) as draft:
        shutil.copy2(path, draft)
    return copy


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or folder, which on success atomically replaces `path`.

    A link is followed, and a file that is replaced hands on its mode and owner.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a plain file; move it away, or choose another name")
    try:
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            sync(draft, *draft.rglob("*"))
            if target.exists():
                old = target.stat()
                with suppress(PermissionError):  # only root may give a file away
                    os.chown(draft, old.st_uid, old.st_gid)
                shutil.copymode(target, draft)
            draft.replace(target)
        sync(target.parent)
    except OSError as error:
        if error.filename and _DRAFT not in str(error.filename):
            raise
        raise type(error)(error.errno, error.strerror, str(path)) from None


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    with drafted(path) as draft, draft.open("wb") as file:
        file.writelines(parts)


def sync(*paths: Path) -> None:
    """Put files, or a folder's list of them, on the disk, so that a power cut cannot undo them."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
