"""The data set that `quorad record` adds to. A take counts once labels.csv names it."""

import codecs
import fcntl
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Self

import numpy as np

from quorad.core.native import Signal
from quorad.datasets.days import day_spellings
from quorad.datasets.labels_csv import LABELS_FILE
from quorad.datasets.sheet import (
    DECISION,
    MARK,
    RETIRED,
    TAKE_COLUMNS,
    Sheet,
    as_text,
    format_rows,
    write_sheet,
)
from quorad.errors import InputError
from quorad.files import write_atomically
from quorad.names import check_label, fold
from quorad.recordings import Recording, open_recording
from quorad.recordings.sigmf_file import DATA
from quorad.recordings.sigmf_writer import SigmfWriter
from quorad.tools.capture.client import Capture

Row = Mapping[str, str]
_SNIPPET = 16  # samples, which no two motions share
_TAKE = re.compile(r"take-(\d{1,9})", re.IGNORECASE)


def check_cell(kind: str, text: str) -> None:
    """Refuse text that a spreadsheet would take for a formula, or cannot show."""
    if not text.isprintable() or text.lstrip().startswith(tuple("=+-@")):
        raise InputError(
            f"the {kind} {text!r} would not stay text in a spreadsheet; "
            "use no control character, and do not begin with = + - @"
        )


def check_class(label: str) -> None:
    check_label(label)
    check_cell("label", label)


def _signature(capture: Capture) -> Signal:
    """Pick values that identify a motion: samples from its middle, or its strongest frame."""
    signal = capture.samples
    if capture.about.acquisition.frame:
        return np.ravel(signal[signal.sum((1, 2)).argmax()])
    return signal[len(signal) // 2 :][:_SNIPPET]


class _Labels(Sheet):
    """A sheet that can be changed in whatever layout a spreadsheet left it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if missing := [name for name in ("radar", "take") if name not in self.columns]:
            raise InputError(f"{path}: to record here, add the columns {', '.join(missing)}")

    def save(self, changed: Mapping[int, Row | None], added: Sequence[Row] = ()) -> None:
        """Rewrite the file with rows changed and added, leaving other lines as they are.

        `changed` gives new cells by line number, or None to drop the line.
        """
        rows = [*filter(None, changed.values()), *added]
        wanted = dict.fromkeys(name for row in rows for name, cell in row.items() if cell)
        extra = [name for name in wanted if name not in self.columns]
        columns, old = [*self.columns, *extra], self.path.read_bytes()
        ending = "\r\n" if b"\r" in old else "\n"

        def written(cells: Sequence[str], row: Row) -> str:
            pairs = zip_longest(columns, cells[: len(columns)], fillvalue="")
            line = [as_text(row[name]) if name and name in row else cell for name, cell in pairs]
            return format_rows([line], self.delimiter).decode()

        starts = list(self.records)
        parts = self.text[: starts[0] - 1]
        for start, stop in pairwise([*starts, len(self.text) + 1]):
            text = "".join(self.text[start - 1 : stop - 1]).removesuffix("\n")
            if start == starts[0]:
                parts.append(
                    self.delimiter.join([text, *(n.replace(" ", "_") for n in extra)]) + "\n"
                )
            elif start not in changed:
                parts.append(text + "\n")
            elif row := changed[start]:
                parts.append(written(self.records[start], row))
        text = "".join([*parts, *(written([], row) for row in added)]).replace("\n", ending)
        encoding = "utf-8-sig" if old.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16)) else "utf-8"
        write_atomically(self.path, [text.encode(encoding)])


class TakeFolder:
    """A data set that takes are added to. The `with` block holds a lock on its folder."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise InputError(f"{self.path}: another quorad command is writing here") from None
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
        """Count that person's takes on that day, by folded label."""
        days = day_spellings([day, *(row["day"] for row in self.rows)])
        takes = {
            (fold(row["label"]), fold(row["take"]))
            for row in self.rows
            if fold(row["person"]) == fold(person) and days[row["day"]] == days[day]
        }
        return Counter(label for label, _ in takes)

    def radars(self) -> list[str]:
        """Name the radars of the latest take that was recorded, not fetched or retired."""
        rows = [row for row in self.rows if not (row[DECISION] or row[MARK])]
        return [r["radar"] for r in rows if r["radar"] and r["take"] == rows[-1]["take"]]

    def latest(self, radar: str) -> Recording | None:
        """Open the radar's latest SigMF recording that is not retired, if any."""
        for row in reversed(self.rows):
            path = self.path / row["file"]
            if (
                row[MARK] != RETIRED
                and fold(row["radar"]) == fold(radar)
                and path.suffix == ".sigmf-meta"
                and path.exists()
            ):
                return open_recording(path)
        return None

    def holding(self, captures: Mapping[str, Capture]) -> str | None:
        """Find the take that already holds this motion, however it was cut."""
        for radar, capture in captures.items():
            samples = _signature(capture)
            if len(set(samples.tolist())) < _SNIPPET:  # silence or clipping matches other takes
                continue
            snippet = (samples if capture.about.acquisition.complex else samples.real).tobytes()
            own = (
                row
                for row in self.rows
                if fold(row["radar"]) == fold(radar) and _TAKE.fullmatch(row["take"])
            )
            for row in own:
                with suppress(OSError):
                    if snippet in (self.path / row["file"]).with_suffix(DATA).read_bytes():
                        return row["take"]
        return None

    def change(self, chosen: Callable[[Row], bool], cells: Row | None) -> int:
        """Set `cells` in the chosen rows, or with None drop those rows. Return how many."""
        sheet = _Labels(self._labels)
        lines = [number for number, row in sheet.lines.items() if chosen(row)]
        if lines:
            sheet.save(dict.fromkeys(lines, cells))
        self.rows = list(_Labels(self._labels).lines.values())
        return len(lines)

    def remove(self, take: str) -> None:
        """Delete a take that `add` made: its rows and its files."""
        self.change(lambda row: row["take"] == take, None)
        shutil.rmtree(self.path / take)

    def add(
        self,
        captures: Mapping[str, Capture],
        label: str,
        person: str,
        day: str,
        marks: Mapping[str, str] = {},
    ) -> str:
        """Write a take's recordings and then its rows. Return its name.

        Files are numbered, because a radar's name comes from the network and must not be in a path.
        """
        sheet = _Labels(self._labels)  # afresh, since it may have been edited meanwhile
        used = [line["take"] for line in sheet.lines.values()]
        used += [entry.name for entry in self.path.iterdir()]
        numbers = (int(match[1]) for name in used if (match := _TAKE.fullmatch(name)))
        take = f"take-{max(numbers, default=0) + 1:04}"
        files = [f"{take}/{number}.sigmf-meta" for number in range(1, len(captures) + 1)]
        rows = [
            dict(zip(TAKE_COLUMNS, (file, label, radar, take, person, day), strict=True))
            | {DECISION: "", MARK: "", **marks}
            for file, radar in zip(files, captures, strict=True)
        ]
        (self.path / take).mkdir()
        try:
            for file, (radar, capture) in zip(files, captures.items(), strict=True):
                about = capture.about.acquisition, f"{label}, seen by {radar}"
                with SigmfWriter(self.path / file, *about) as writer:
                    writer.write(capture.samples)
                    writer.sync()
            sheet.save({}, rows)
        except OSError as error:
            shutil.rmtree(self.path / take, ignore_errors=True)
            raise OSError(error.errno, error.strerror, str(self.path / take)) from None
        self.rows = [*sheet.lines.values(), *rows]
        return take
