"""The data set that `quorad record` adds to. A take counts once labels.csv names it."""

import fcntl
import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from quorad.datasets.labels_csv import LABELS_FILE
from quorad.datasets.sheet import TAKE_COLUMNS, Sheet, format_rows, write_sheet
from quorad.errors import InputError
from quorad.files import write_atomically
from quorad.names import check_label, fold
from quorad.recordings import Recording, open_recording
from quorad.recordings.sigmf_writer import SigmfWriter
from quorad.tools.capture.client import Capture

_TAKE = re.compile(r"take-(\d{1,9})", re.IGNORECASE)


def check_cell(kind: str, text: str) -> None:
    if not text.isprintable() or text.lstrip().startswith(tuple("=+-@")):
        raise InputError(
            f"the {kind} {text!r} would not stay text in a spreadsheet; "
            "use no control character, and do not begin with = + - @"
        )


def check_class(label: str) -> None:
    check_label(label)
    check_cell("label", label)


class _Labels(Sheet):
    """A sheet that can be added to in whatever layout a spreadsheet left it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if missing := [name for name in TAKE_COLUMNS if name not in self.columns]:
            raise InputError(f"{path}: to record here, add the columns {', '.join(missing)}")

    def add(self, rows: list[dict[str, str]]) -> None:
        old = self.path.read_bytes()
        ending = "\r\n" if b"\r\n" in old else "\n"
        cells = ([row.get(name or "", "") for name in self.columns] for row in rows)
        whole = old if old.endswith(b"\n") else old + ending.encode()
        write_atomically(self.path, [whole, format_rows(cells, self.delimiter, ending)])


class TakeFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise InputError(f"{self.path}: another quorad record is writing here") from None
        entries = [entry for entry in self.path.iterdir() if not entry.name.startswith(".")]
        sheets = [entry for entry in entries if entry.name.lower() == LABELS_FILE]
        self._labels = max(sheets, default=self.path / LABELS_FILE)
        if not sheets:
            if any(entry.is_dir() or entry.suffix not in (".md", ".toml") for entry in entries):
                # A new labels.csv would hide a data set of folders from training.
                raise InputError(f"{self.path}: holds files but no {LABELS_FILE}; use a new folder")
            write_sheet(self._labels, TAKE_COLUMNS)
        self.rows = list(_Labels(self._labels).lines.values())
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._lock)

    def counts(self, person: str, day: str) -> Counter[str]:
        """Takes so far, by folded label."""
        own = (
            r for r in self.rows if (fold(r["person"]), fold(r["day"])) == (fold(person), fold(day))
        )
        return Counter(label for label, _ in {(fold(r["label"]), fold(r["take"])) for r in own})

    def radars(self) -> list[str]:
        """Those of the latest take."""
        return [r["radar"] for r in self.rows if r["radar"] and r["take"] == self.rows[-1]["take"]]

    def latest(self, radar: str) -> Recording | None:
        for row in reversed(self.rows):
            path = self.path / row["file"]
            if fold(row["radar"]) == fold(radar) and path.suffix == ".sigmf-meta" and path.exists():
                return open_recording(path)
        return None

    def add(self, captures: Mapping[str, Capture], label: str, person: str, day: str) -> str:
        """Files are numbered: a radar's name comes from the network, and is never in a path."""
        sheet = _Labels(self._labels)  # afresh, since it may have been edited meanwhile
        used = [line["take"] for line in sheet.lines.values()]
        used += [entry.name for entry in self.path.iterdir()]
        numbers = (int(match[1]) for name in used if (match := _TAKE.fullmatch(name)))
        take = f"take-{max(numbers, default=0) + 1:04}"
        files = [f"{take}/{number}.sigmf-meta" for number in range(1, len(captures) + 1)]
        rows = [
            dict(zip(TAKE_COLUMNS, (file, label, radar, take, person, day), strict=True))
            for file, radar in zip(files, captures, strict=True)
        ]
        (self.path / take).mkdir()
        try:
            for file, (radar, capture) in zip(files, captures.items(), strict=True):
                about = capture.about.acquisition, f"{label}, seen by {radar}"
                with SigmfWriter(self.path / file, *about) as writer:
                    writer.write(capture.samples)
                    writer.sync()
            sheet.add(rows)
        except OSError as error:
            shutil.rmtree(self.path / take, ignore_errors=True)
            raise OSError(error.errno, error.strerror, str(self.path / take)) from None
        self.rows = [*sheet.lines.values(), *rows]
        return take
