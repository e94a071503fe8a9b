"""A folder for an experiment's files, in which only an earlier run's are ever replaced."""

import io
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from quorad.errors import InputError
from quorad.files import write_atomically
from quorad.reproductions.report import CSV_HEADER

_MAKER = "quorad reproduce"
_MARKS = {".csv": CSV_HEADER.encode(), ".png": f"Software\0{_MAKER}".encode()}
_HEAD_BYTES = 256


def claim_files(folder: Path, names: Iterable[str]) -> None:
    """Before the long part, so that a slip costs no time."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        _check_ours(folder / name)


def save(path: Path, content: bytes | Figure) -> None:
    if isinstance(content, Figure):
        image = io.BytesIO()
        content.savefig(image, format="png", dpi=130, metadata={"Software": _MAKER})
        content = image.getvalue()
    _check_ours(path)
    write_atomically(path, [content])


def _check_ours(path: Path) -> None:
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            if _MARKS[path.suffix] in file.read(_HEAD_BYTES):
                return
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists and is not from an earlier run; choose another folder")
