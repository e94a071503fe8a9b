"""The maps of every take in a file: made from its sweeps or profiles, or read as saved."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from quorad.acquisition import Span
from quorad.console.progress import steps
from quorad.core.native import Floats
from quorad.datasets.npz_labels import optional_texts, read_labels
from quorad.errors import InputError, located
from quorad.files import write_atomically
from quorad.limits import UNKNOWN
from quorad.ranging.radar import BINS
from quorad.recordings.named_arrays import NamedArrays, open_arrays
from quorad.recordings.options import NO_OPTIONS, ReadOptions
from quorad.recordings.range_arrays import RangeArray, open_takes
from quorad.wall.corners import CORNERS
from quorad.wall.maps import process

_SHAPES = ((2, BINS, BINS), (2 * CORNERS, 3), (2, BINS, BINS))
_SAVED = ("squared", "cloud", "maps")
_TAKES_A_WORKER = 60  # fewer do not repay its start
_MOST_WORKERS = 8
_REPORT_EVERY = 100


class MapSet(NamedTuple):
    """The arrays of `Maps`, stacked [take, ...]."""

    squared: Floats
    cloud: Floats
    linear: Floats
    span: Span
    labels: NDArray[np.intp] | None = None  # indices into class_names, which may end in unknown
    class_names: tuple[str, ...] = ()
    people: tuple[str, ...] | None = None  # "" for a take with no person
    layout: Mapping[str, Any] = {}  # of the sweeps, as `Acquisition` has it


def read_maps(path: Path | str, options: ReadOptions = NO_OPTIONS) -> MapSet:
    with located(path):
        arrays = open_arrays(Path(path))
        if holds_maps(arrays):
            if options != NO_OPTIONS:
                raise InputError("holds finished maps; leave out the options for reading sweeps")
            squared, cloud, linear = _saved(arrays)
            if "span" not in arrays:
                raise InputError("the maps state no 'span'; make them again")
            span = Span.read(arrays["span"].load())
            return MapSet(squared, cloud, linear, span, *_names(arrays, len(cloud)))
        takes = open_takes(arrays, options)
        names = _names(arrays, takes.size)
        squared, cloud, linear = _made(takes, options)
        return MapSet(squared, cloud, linear, takes.span, *names, takes.reader.acquisition.layout)


def holds_maps(arrays: NamedArrays) -> bool:
    return all(name in arrays for name in _SAVED)


def save_maps(path: Path, maps: MapSet) -> None:
    arrays: dict[str, Any] = {
        "squared": maps.squared,
        "cloud": maps.cloud,
        "maps": maps.linear[:, None],
        "span": maps.span,
    }
    if maps.labels is not None:
        arrays |= {"label": maps.labels, "class_names": maps.class_names}
    if maps.people is not None:
        arrays["person"] = maps.people
    file = io.BytesIO()
    np.savez(file, **arrays)
    write_atomically(path, [file.getvalue()])


def _saved(arrays: NamedArrays) -> list[Floats]:
    saved = [arrays[name].load() for name in _SAVED]
    takes = saved[0].shape[:1]
    for name, values, shape in zip(_SAVED, saved, _SHAPES, strict=True):
        wanted = (*takes, 1, *shape) if name == "maps" else (*takes, *shape)
        usable = values.shape == wanted and values.size and values.dtype.kind == "f"
        if not (usable and np.isfinite(values).all()):
            raise InputError(f"{name!r} must be finite numbers, {wanted}; make the maps again")
    return [np.asarray(values, np.float32) for values in (*saved[:2], saved[2][:, 0])]


def _made(takes: RangeArray, options: ReadOptions) -> list[Floats]:
    stacks = [np.empty((takes.size, *shape), np.float32) for shape in _SHAPES]
    workers = max(1, min(cpu_count(), _MOST_WORKERS, takes.size // _TAKES_A_WORKER))
    jobs = (
        delayed(process)(takes.take(number), options.max_range, options.max_doppler)
        for number in range(takes.size)
    )
    with steps() as progress, threadpool_limits(1):
        progress.expect(-(-takes.size // _REPORT_EVERY))
        made = Parallel(workers, return_as="generator", max_nbytes=None)(jobs)
        for number, maps in enumerate(made):
            if takes.size > _REPORT_EVERY and number % _REPORT_EVERY == 0:
                progress.begin(f"Making maps: {number} of {takes.size} takes")
            for stack, values in zip(stacks, maps, strict=True):
                stack[number] = values
    return stacks


def _names(
    arrays: NamedArrays, count: int
) -> tuple[NDArray[np.intp] | None, tuple[str, ...], tuple[str, ...] | None]:
    texts = {
        name: arrays[name].load() for name in arrays if name in ("label", "class_names", "person")
    }
    people = tuple(person or "" for person in optional_texts(texts, "person", count))
    labels, classes = read_labels(texts, count) if "label" in texts else ([], ())
    if UNKNOWN in labels:
        classes = (*classes, UNKNOWN)
    indices = np.array([classes.index(label) for label in labels]) if labels else None
    return indices, classes, people if any(people) else None
