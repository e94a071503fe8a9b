"""Takes that a program holds as arrays, laid out as in an .npz."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quorad.acquisition import Acquisition
from quorad.core.samples import UNUSABLE, all_usable, usable
from quorad.datasets import naming
from quorad.datasets.clips import Clip, Map, Samples
from quorad.datasets.dataset import Dataset, Take
from quorad.datasets.npz_labels import optional_texts, read_labels, read_texts
from quorad.errors import InputError
from quorad.recordings import ReadOptions
from quorad.recordings.sample_type import scaled

_LAYOUTS = "samples [take, (radar,) sample] with a rate, or maps [take, radar, (kind,) time, bin]"


def as_takes_array(X: ArrayLike, rate: float | None) -> NDArray[Any]:
    """Samples as [take, radar, sample], or maps as [take, radar, kind, time, bin], in float32."""
    if rate is not None and not isinstance(rate, int | float | np.number):
        raise InputError(f"rate must be a number of Hz, not {rate!r}")
    ReadOptions(rate=rate)
    values = np.asarray(X)
    of_samples = rate is not None and values.ndim in (2, 3)
    of_maps = values.ndim in (3, 4, 5) and values.dtype.kind != "c"
    if values.dtype.kind not in "iufc" or not values.size or not (of_samples or of_maps):
        raise InputError(f"X is {values.dtype} {values.shape}; it must be {_LAYOUTS}")
    if of_samples:
        values = scaled(values if values.ndim == 3 else values[:, None])
    else:
        with np.errstate(over="ignore"):
            values = np.expand_dims(values.astype(np.float32, copy=False), _NEW_AXES[values.ndim])
    if not all_usable(values):
        raise InputError(
            f"take {np.argwhere(~usable(values))[0, 0]} holds a value that is {UNUSABLE}"
        )
    return values


_NEW_AXES = {3: (1, 2), 4: (2,), 5: ()}  # a lone radar, and a lone kind


def acquisition_of(values: NDArray[Any], rate: float | None) -> Acquisition:
    """Of an array that `as_takes_array` gave."""
    return _clip(values[0, 0], rate, "X").acquisition


def as_texts(name: str, values: ArrayLike, count: int) -> list[str]:
    return read_texts({name: np.asarray(values)}, name, count)


def dataset_of(
    X: Any, y: ArrayLike, rate: float | None, people: ArrayLike | None, radars: ArrayLike | None
) -> Dataset:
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
    count, old = len(dataset), dataset.takes
    given = dataset.labels.tolist() if y is None else as_texts("y", y, count)
    labels, classes = read_labels({"label": np.array(given)}, count)
    who = [take.person for take in old]
    if people is not None:
        known = [name if name is not None else "" for name in np.ravel(people).tolist()]
        who = optional_texts({"people": np.array(known)}, "people", count)
    if set(classes) == set(dataset.classes):
        classes = dataset.classes
        if [(take.label, take.person) for take in old] == list(zip(labels, who, strict=True)):
            return dataset
    takes = (replace(t, label=name, person=p) for t, name, p in zip(old, labels, who, strict=True))
    # A long recording's motions keep their old labels, so it is left behind.
    return replace(dataset, classes=classes, takes=tuple(takes), sessions=())


def _clip(values: NDArray[Any], rate: float | None, source: str) -> Clip:
    if values.ndim == 1:
        return Samples.from_array(values, rate or 0, source=source)
    return Map(values, rate=rate or 0, source=source)
