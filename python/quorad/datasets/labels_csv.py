"""A folder whose labels.csv says what each recording shows."""

import functools
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from quorad.datasets.dataset import Dataset
from quorad.datasets.rows import Row, assemble
from quorad.datasets.sheet import DECISION, MARK, MODEL_LABELLED, RETIRED, Sheet
from quorad.errors import InputError, located
from quorad.limits import UNKNOWN
from quorad.names import fold
from quorad.recordings import ReadOptions, Recording, open_recording
from quorad.recordings.recording import same_rate
from quorad.recordings.sigmf_file import DATA, META

LABELS_FILE = "labels.csv"
NAMES_FILE = "names.json"

# A stop time that was rounded up may pass the end of the file by this much.
_ROUNDING_SECONDS = 0.05


def load_labels(path: Path, labels: Path, options: ReadOptions) -> Dataset:
    """Load the takes that the sheet `labels` lists. `path` names the data set."""
    sheet = Sheet(labels)
    if blank := [number for number, cells in sheet.lines.items() if not cells["label"]]:
        raise InputError(
            f"{labels} line {blank[0]}: the label is empty ({len(blank)} of {len(sheet.lines)} "
            f"rows); write each motion's class, or {UNKNOWN!r} for one to ignore"
        )
    finder = _Finder(labels.parent)
    opened: dict[Path, Recording] = {}
    rows = []
    for number, cells in sheet.lines.items():
        where = f"{labels} line {number}"
        if (mark := fold(cells[MARK])) == RETIRED:
            continue
        if mark not in ("", MODEL_LABELLED):
            raise InputError(f"{where}: the mark must be {MODEL_LABELLED}, {RETIRED} or empty")
        with located(where):
            recording = _open(finder.find(cells["file"]), sheet, cells, options, opened)
            recording.check_readable()
            span = _span(sheet, cells, recording)
        names = {key: cells[key] for key in ("label", "radar", "take", "person", "day")}
        rows.append(
            Row(
                f"{where} ({cells['file']})",
                recording,
                span=span,
                decision=cells[DECISION],
                model_labelled=bool(mark),
                **names,
            )
        )
    if len({fold(row.radar) for row in rows if row.radar}) > 1 and not any(r.take for r in rows):
        raise InputError(
            f"{labels}: there are several radars; add a 'take' column that has one value "
            "for all the rows of one motion"
        )
    return assemble(path, rows, *_listed_names(labels.with_name(NAMES_FILE)))


def _open(
    path: Path,
    sheet: Sheet,
    cells: dict[str, str],
    options: ReadOptions,
    opened: dict[Path, Recording],
) -> Recording:
    """Open a row's recording, or reuse it from `opened`, and check the row's rate against it."""
    options = options.for_file(path, cells["radar"])
    rate = sheet.number("rate", cells["rate"]) if cells["rate"] else None
    if rate == 0:
        raise InputError("rate is 0; write the sample rate in Hz")
    if rate and options.rate and not same_rate(rate, options.rate):
        raise InputError(f"rate is {rate:.10g} but --rate is {options.rate:.10g}; leave out --rate")
    key = (path.with_suffix(META) if path.suffix == DATA else path).resolve()
    if key not in opened:
        opened[key] = open_recording(path, replace(options, rate=rate) if rate else options)
    if rate and not same_rate(rate, stated := opened[key].source_rate):
        raise InputError(f"rate is {rate:.10g}, but {path.name} is at {stated:.10g} Hz")
    return opened[key]


class _Finder:
    """Finds files, also where their names were written on Windows, which ignores letter case."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries = functools.cache(_entries_by_name)

    def find(self, name: str) -> Path:
        if not name or "\0" in name:
            raise InputError("the file name is missing")
        path = self._folder / name.replace("\\", "/")
        if path.exists():
            return path
        found = self._folder
        for part in PureWindowsPath(name).parts:
            matches = self._entries(found)[fold(part)]
            if len(matches) != 1:
                raise InputError(f"no file {name!r}; write its path from {self._folder}")
            found = matches[0]
        return found


def _entries_by_name(folder: Path) -> defaultdict[str, list[Path]]:
    entries = defaultdict(list)
    for entry in folder.iterdir() if folder.is_dir() else ():
        entries[fold(entry.name)].append(entry)
    return entries


def _span(sheet: Sheet, cells: dict[str, str], recording: Recording) -> tuple[int, int] | None:
    """Convert a row's start and stop to samples; None if it means the whole recording."""
    if not cells["start"] and not cells["stop"]:
        return None
    if not cells["start"] or not cells["stop"]:
        raise InputError("give both 'start' and 'stop', or neither")
    start, stop = sheet.number("start", cells["start"]), sheet.number("stop", cells["stop"])
    seconds = recording.samples / recording.rate
    if start >= seconds or stop > seconds + max(_ROUNDING_SECONDS, 1 / recording.rate):
        raise InputError(
            f"{start:g} to {stop:g} s passes the end of {recording.path.name}, at {seconds:g} s"
        )
    first, end = round(start * recording.rate), min(round(stop * recording.rate), recording.samples)
    if first >= end:
        raise InputError(f"stop ({stop:g} s) must come after start ({start:g} s)")
    return first, end


def _listed_names(path: Path) -> tuple[list[str], list[str]]:
    """Read the order of classes and radars from names.json, if there is one."""
    if not path.exists():
        return [], []
    try:
        names = json.loads(path.read_bytes())
        classes, radars = names.get("class_names", []), names.get("radar_names", [])
        valid = isinstance(classes, list) and all(isinstance(n, str) for n in classes + radars)
    except (ValueError, AttributeError, TypeError):
        valid = False
    if not valid:
        raise InputError(f"{path}: must be a JSON object with lists class_names and radar_names")
    return classes, radars
