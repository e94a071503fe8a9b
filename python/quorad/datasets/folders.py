"""Data sets with no labels.csv: labelled by their folders, or by SigMF annotations."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from quorad.datasets.dataset import Dataset
from quorad.datasets.rows import Row, assemble
from quorad.errors import InputError
from quorad.recordings import ReadOptions, Recording, open_recording
from quorad.recordings.sigmf_file import ARCHIVE, DATA, META

LAYOUTS = (
    "a data set is a folder with labels.csv, folders LABEL/FILE or LABEL/TAKE/RADAR.ext, "
    "an .npz, or SigMF with labelled annotations"
)

_CLUTTER = re.compile(
    r"\..*|__MACOSX|Thumbs\.db|desktop\.ini|(README|LICENSE|NOTES)(\.txt)?"
    r"|.*\.(md|png|jpe?g|svg|pdf|html|json)",
    re.IGNORECASE,
)


def load_folders(path: Path, options: ReadOptions) -> Dataset:
    """Load LABEL/FILE or LABEL/TAKE/RADAR.ext, or a folder of annotated SigMF files."""
    entries = _entries(path)
    folders = [entry for entry in entries if entry.is_dir()]
    annotated = [entry for entry in entries if entry.suffix in (META, ARCHIVE)]
    if annotated and folders:
        raise InputError(f"{annotated[0]}: not in any label's folder; move it, or add a labels.csv")
    if annotated:
        return load_annotated(path, annotated, options)
    opened: dict[Path, Recording] = {}
    rows = []
    for folder in folders:
        for file, radar, take in _files(folder):
            own = options.for_file(file, radar)
            recording = opened.setdefault(file.resolve(), open_recording(file, own))
            rows.append(Row(str(file), recording, folder.name, radar, take))
    if not rows:
        raise InputError(f"{path}: found no takes; {LAYOUTS}")
    loose = [row for row in rows if not row.take]
    if 0 < len(loose) < len(rows):
        raise InputError(
            f"{loose[0].where}: other takes are folders; move this to LABEL/TAKE/RADAR.ext"
        )
    return assemble(path, rows)


def load_annotated(path: Path, files: Sequence[Path], options: ReadOptions) -> Dataset:
    """Load SigMF recordings, with a take for each labelled annotation."""
    rows = []
    for file in files:
        recording = open_recording(file, options)
        if not recording.annotations:
            raise InputError(f"{file}: no annotation has a core:label; {LAYOUTS}")
        for label, start, stop in recording.annotations:
            where = f"{file} at sample {start}"
            if start == stop:
                raise InputError(f"{where}: the annotation {label!r} covers no samples")
            rows.append(Row(where, recording, label, span=(start, stop)))
    return assemble(path, rows)


def _files(label: Path) -> Iterator[tuple[Path, str, str]]:
    """Each recording of one label, with its radar and take where folders name them."""
    for entry in _entries(label):
        if entry.is_dir():
            for file in _entries(entry):
                yield file, file.stem, f"{label.name}/{entry.name}"
        else:
            yield entry, "", ""


def _entries(folder: Path) -> list[Path]:
    """List a folder in natural order, without clutter or the data files of SigMF pairs."""
    entries = set(folder.iterdir())
    kept = (
        entry
        for entry in entries
        if not _CLUTTER.fullmatch(entry.name)
        and not (entry.suffix == DATA and entry.with_suffix(META) in entries)
    )
    return sorted(kept, key=_natural_order)


def _natural_order(path: Path) -> tuple[str, str]:
    """A sort key that puts take2 before take10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)
    return padded, path.name
