"""Figures as files that say which command drew them."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from quorad.files import OutputKind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")


def drawn_by(command: str) -> OutputKind:
    """The kind of output that `rendered` makes for this command, which it may overwrite."""
    return OutputKind(f"a picture by {command}", command.encode(), anywhere=True)


def rendered(figure: "Figure", path: Path, command: str, dpi: float | None = None) -> bytes:
    """Render a figure in the format of the path's suffix, with `command` in its metadata."""
    file, kind = io.BytesIO(), path.suffix[1:].lower()
    maker = {"Software" if kind == "png" else "Creator": command}
    figure.savefig(file, format=kind, dpi=dpi, metadata=maker)
    return file.getvalue()
