"""Takes that a program holds as arrays, laid out as in an .npz."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quorad.acquisition import Acquisition
from quorad.core.samples import UNUSABLE, all_usable
from quorad.datasets import naming
from quorad.datasets.clips import Clip, Map, Samples
from quorad.datasets.dataset import Dataset, Take
from quorad.datasets.npz_labels import optional_texts, read_labels, read_texts
from quorad.errors import InputError
from quorad.recordings import ReadOptions
from quorad.recordings.sample_type import scaled

_LAYOUTS = "samples [take, (radar,) sample] with a rate, or maps [take, radar, (kind,) time, bin]"
_MISSING_MAP_AXES = {3: (1, 2), 4: (2,), 5: ()}  # by the number of axes: radar and kind, or kind


def as_takes_array(X: ArrayLike, rate: float | None) -> NDArray[Any]:
    """Check X and return samples [take, radar, sample] or maps [take, radar, kind, time, bin].

    The values become float32 or complex64.
    """
    if rate is not None and not isinstance(rate, int | float | np.number):
        raise InputError(f"rate must be a number of Hz, not {rate!r}")
    ReadOptions(rate=rate)  # refuses an impossible rate
    values = np.asarray(X)
    of_samples = rate is not None and values.ndim in (2, 3)
    of_maps = values.ndim in (3, 4, 5) and values.dtype.kind != "c"
    if values.dtype.kind not in "iufc" or not values.size or not (of_samples or of_maps):
        raise InputError(f"X is {values.dtype} {values.shape}; it must be {_LAYOUTS}")
    if of_samples:
        values = scaled(values if values.ndim == 3 else values[:, None])
    else:
        values = as_maps(values)
    check_usable(values)
    return values


def as_maps(values: NDArray[Any]) -> NDArray[np.float32]:
    """Convert real maps to float32 [take, radar, kind, time, bin], adding the axes they lack."""
    with np.errstate(over="ignore"):
        floats = values.astype(np.float32, copy=False)
    return np.expand_dims(floats, _MISSING_MAP_AXES[values.ndim])


def check_usable(takes: NDArray[Any], advice: str = "") -> None:
    """Refuse the first take that holds NaN, infinity or a huge value."""
    if not all_usable(takes):
        first = next(number for number, take in enumerate(takes) if not all_usable(take))
        raise InputError(f"take {first} holds a value that is {UNUSABLE}{advice}")


def acquisition_of(values: NDArray[Any], rate: float | None) -> Acquisition:
    """Describe the takes in an array that `as_takes_array` returned."""
    return _clip(values[0, 0], rate, "X").acquisition


def as_texts(name: str, values: ArrayLike, count: int) -> list[str]:
    """Convert `count` values to strings, as an .npz's labels are. Errors call them `name`."""
    return read_texts({name: np.asarray(values)}, name, count)


def dataset_of(
    X: Any, y: ArrayLike, rate: float | None, people: ArrayLike | None, radars: ArrayLike | None
) -> Dataset:
    """Build the data set for `Dataset.from_arrays`."""
    if isinstance(X, list | tuple) or getattr(X, "dtype", None) == np.dtype(object):
        rows = [as_takes_array([take], rate)[0] for take in X]
    else:
        rows = list(as_takes_array(X, rate))
    if len({len(row) for row in rows}) != 1:
        raise InputError("X must hold one take or more, each with the same radars")
    names = [naming.numbered_radar(index) for index in range(len(rows[0]))]
    names = names if radars is None else as_texts("radars", radars, len(names))
    takes = []
    for number, row in enumerate(rows):
        where = f"take {number}"
        clips = {name: _clip(own, rate, where) for name, own in zip(names, row, strict=True)}
        takes.append(Take(where, "", None, None, clips))
    return relabelled(
        Dataset(Path("X"), (), naming.radar_order((), names), tuple(takes)), y, people
    )


def relabelled(dataset: Dataset, y: ArrayLike | None, people: ArrayLike | None) -> Dataset:
    """Return the data set with other labels or people. None keeps those that it has."""
    count, old = len(dataset), dataset.takes
    given = dataset.labels.tolist() if y is None else as_texts("y", y, count)
    labels, classes = read_labels({"label": np.array(given)}, count)
    persons = [take.person for take in old]
    if people is not None:
        known = [name if name is not None else "" for name in np.ravel(people).tolist()]
        persons = optional_texts({"people": np.array(known)}, "people", count)
    if set(classes) == set(dataset.classes):
        classes = dataset.classes
        if [(take.label, take.person) for take in old] == list(zip(labels, persons, strict=True)):
            return dataset
    takes = (
        replace(t, label=name, person=p) for t, name, p in zip(old, labels, persons, strict=True)
    )
    # A long recording's motions keep their old labels, so it is left behind.
    return replace(dataset, classes=classes, takes=tuple(takes), sessions=())


def _clip(values: NDArray[Any], rate: float | None, source: str) -> Clip:
    if values.ndim == 1:
        return Samples.from_array(values, rate or 0, source=source)
    return Map(values, rate=rate or 0, source=source)
