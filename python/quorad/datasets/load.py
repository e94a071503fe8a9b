"""Which layout a data set has."""

from pathlib import Path

from quorad.datasets.dataset import Dataset
from quorad.datasets.folders import LAYOUTS, load_annotated, load_folders
from quorad.datasets.labels_csv import LABELS_FILE, load_labels
from quorad.datasets.npz import is_one_stream, load_npz
from quorad.errors import InputError
from quorad.recordings import ReadOptions
from quorad.recordings.options import NO_OPTIONS
from quorad.recordings.sigmf_file import ARCHIVE, DATA, META


def is_dataset(path: Path | str, options: ReadOptions = NO_OPTIONS) -> bool:
    """Whether the path can only be a data set. An annotated SigMF file is first a recording."""
    path = Path(path)
    if path.suffix.lower() == ".npz":
        return not is_one_stream(path, options)
    return path.is_dir() or path.name.lower() == LABELS_FILE


def load_dataset(path: Path | str, options: ReadOptions = NO_OPTIONS) -> Dataset:
    """Load a data set from a folder, a labels.csv, an .npz or annotated SigMF."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        labels = [entry for entry in path.iterdir() if entry.name.lower() == LABELS_FILE]
        return load_labels(path, max(labels), options) if labels else load_folders(path, options)
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return load_npz(path, options)
    if suffix in (".csv", ".tsv"):
        return load_labels(path, path, options)
    if suffix in (META, DATA, ARCHIVE):
        return load_annotated(path, [path], options)
    raise InputError(f"{path}: not a data set; {LAYOUTS}")
