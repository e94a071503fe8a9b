"""Writing files so that a slip, a crash or a full disk never damages what was there."""

import os
from collections.abc import Iterable
from pathlib import Path

from quorad.errors import InputError


def refuse_to_overwrite(*paths: Path) -> None:
    """A link counts as there, even if it leads nowhere."""
    for path in filter(os.path.lexists, paths):
        raise InputError(f"{path} already exists; move it away, or choose another name")


def prepare_new_file(path: Path, *suffixes: str) -> None:
    """Check an output's name, and make its folder."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    refuse_to_overwrite(path)
    path.parent.mkdir(parents=True, exist_ok=True)


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
