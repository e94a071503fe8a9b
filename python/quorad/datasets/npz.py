"""A data set in one .npz file."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition, Span
from quorad.datasets import naming
from quorad.datasets.clips import Clip, Map, Samples
from quorad.datasets.dataset import Dataset, Take
from quorad.datasets.in_memory import as_maps, check_usable
from quorad.datasets.npz_labels import Arrays, optional_texts, read_labels, read_texts
from quorad.errors import InputError, located
from quorad.limits import MAX_LABEL_LINES, MAX_RADARS, MAX_UNPACKED_BYTES, UNKNOWN
from quorad.ranging.radar import BINS
from quorad.recordings import ReadOptions, Recording
from quorad.recordings.arrays import stored_array
from quorad.recordings.frames import stated_kind
from quorad.recordings.named_arrays import NamedArrays, npz_shape, open_arrays
from quorad.recordings.options import MAPS, RANGE_KINDS, SAMPLES
from quorad.recordings.range_arrays import named_kind, open_takes, stated_number

PER_RADAR_KEYS = ("rate", "carrier", "rx_gain", "tx_gain")

_PER_TAKE_KEYS = ("iq", "maps", "label", "person", "day", "date")
_KEYS = (*_PER_TAKE_KEYS, *PER_RADAR_KEYS, "class_names", "radar_names", "span")


def load_npz(path: Path, options: ReadOptions) -> Dataset:
    """Load takes of samples, of maps, or of a range radar's sweeps, which become maps."""
    with located(path):
        members = open_arrays(path)
        _check_counts(path, members)
        arrays = _read(members)
        layout: Mapping[str, Any] = {}
        if _is_of_a_range_radar(members, options) and not {"iq", "maps"} & set(arrays):
            made, layout = _maps_of_sweeps(members, options)
            arrays, options = arrays | made, ReadOptions()
        # A through-wall radar's takes need no labels to be voted on.
        if (layout or "cloud" in members) and "maps" in arrays:
            arrays.setdefault("label", np.full(arrays["maps"].shape[:1], UNKNOWN))
        if "label" not in arrays or ("iq" in arrays) == ("maps" in arrays):
            raise InputError("a data set needs the array 'label', and either 'iq' or 'maps'")
        if options.format or options.variable or options.channels:
            raise InputError("--format, --variable and --channels do not apply to an .npz")
        options = replace(options, trained={}).settled(MAPS if "maps" in arrays else SAMPLES)
        frame_rate = stated_number(members, "map_rate", options.rate) if "maps" in arrays else None
        data = _iq(arrays["iq"]) if "iq" in arrays else _maps(arrays["maps"])
        if frame_rate and data.min() < 0:
            raise InputError("maps with a rate must be magnitudes, and these have values below 0")
        count = len(data)
        radars = _radars(arrays, data.shape[1])
        labels, classes = read_labels(arrays, count)
        people = optional_texts(arrays, "person", count)
        days = optional_texts(arrays, "day" if "day" in arrays else "date", count)
        spans = _spans(arrays, len(radars))
        rates, *tunings = (_per_radar(arrays, key, len(radars)) for key in PER_RADAR_KEYS)
    stated = [
        Acquisition(0, True, carrier=carrier or None, rx_gain=rx_gain, tx_gain=tx_gain)
        for carrier, rx_gain, tx_gain in zip(*tunings, strict=True)
    ]

    def clip(take: int, radar: int) -> Clip:
        if "maps" in arrays:
            return Map(
                data[take, radar], spans[radar], frame_rate or 0, layout, f"{path} take {take}"
            )
        source = f"{path} take {take}, {radars[radar]}"
        stored = stored_array(source, data[take, radar])
        stored = replace(stored, rate=rates[radar], acquisition=stated[radar])
        return Samples(source, Recording(path, stored, options), 0, stored.samples)

    takes = tuple(
        Take(
            f"{path} take {take}",
            labels[take],
            people[take],
            days[take],
            {name: clip(take, radar) for radar, name in enumerate(radars)},
        )
        for take in range(count)
    )
    return Dataset(path, classes, radars, takes)


def is_one_stream(path: Path, options: ReadOptions) -> bool:
    """Whether the file has no labels, and holds one recording of frames or of a range radar."""
    try:
        members = open_arrays(path)
        if {"label", "cloud", "iq"} & set(members) - {options.variable}:
            return False
        if _is_of_a_range_radar(members, options):
            return open_takes(members, options).size == 1
    except InputError:
        return False  # loading it names the cause
    return MAPS in (options.kind, stated_kind(members, options))


def _is_of_a_range_radar(members: NamedArrays, options: ReadOptions) -> bool:
    return bool(named_kind(members, options)) or options.kind in RANGE_KINDS


def _maps_of_sweeps(members: NamedArrays, options: ReadOptions) -> tuple[Arrays, Mapping[str, Any]]:
    """Turn each take's sweeps into maps. Return the arrays `maps` and `span`, and the layout."""
    takes = open_takes(members, options)
    bytes_per_take = 2 * BINS**2 * 4  # a range map and a Doppler map, in float32
    if takes.size * bytes_per_take > MAX_UNPACKED_BYTES:
        raise InputError(
            f"the maps of {takes.size} takes pass {MAX_UNPACKED_BYTES >> 30} GiB; split it"
        )
    maps = np.array([takes.take(number).maps(takes.span) for number in range(takes.size)])
    return {"maps": maps[:, None], "span": np.array(takes.span)}, takes.reader.acquisition.layout


def _check_counts(path: Path, members: NamedArrays) -> None:
    """Refuse too many takes from the arrays' headers alone, before anything is unpacked.

    The objects for each clip can cost far more memory than its values.
    """
    for key in (key for key in _KEYS if key in members):
        shape = npz_shape(path, key)
        counted = {"iq": shape[:-1], "maps": shape[:2]}.get(key, shape)
        if math.prod(counted) > MAX_LABEL_LINES:
            raise InputError(
                f"{key!r} has shape {shape}; the limit is {MAX_LABEL_LINES:,} takes times radars"
            )


def _read(members: NamedArrays) -> Arrays:
    keys = [key for key in _KEYS if key in members]
    if sum(members[key].size for key in keys) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GiB; "
            "use a folder of recordings, which has no limit"
        )
    return {key: members[key].load() for key in keys}


def _iq(iq: NDArray[Any]) -> NDArray[Any]:
    if iq.ndim not in (2, 3) or iq.dtype.kind not in "iufc" or iq.size == 0 or iq.shape[-1] < 3:
        raise InputError(f"'iq' is {iq.dtype} {iq.shape}; it must be [take, (radar,) sample]")
    return iq if iq.ndim == 3 else iq[:, None]


def _maps(maps: NDArray[Any]) -> NDArray[np.float32]:
    if maps.ndim not in (4, 5) or maps.dtype.kind not in "iuf" or maps.size == 0:
        raise InputError(
            f"'maps' is {maps.dtype} {maps.shape}; it must be real [take, radar, (kind,) time, bin]"
        )
    values = np.ascontiguousarray(as_maps(maps))
    check_usable(values, advice="; remove it")
    return values


def _radars(arrays: Arrays, count: int) -> tuple[str, ...]:
    if count > MAX_RADARS:
        raise InputError(f"the second axis has {count} radars; the limit is {MAX_RADARS}")
    if "radar_names" in arrays:
        return naming.radar_order((), read_texts(arrays, "radar_names", count))
    return tuple(map(naming.numbered_radar, range(count)))


def _spans(arrays: Arrays, count: int) -> list[Span | None]:
    if "span" not in arrays or "maps" not in arrays:
        return [None] * count
    rows = np.atleast_2d(arrays["span"])
    if len(rows) not in (1, count):
        raise InputError("'span' must be one row, or one for each radar")
    return [Span.read(rows[radar % len(rows)]) for radar in range(count)]


def _per_radar(arrays: Arrays, key: str, count: int) -> list[float | None]:
    """Read an optional array as one number for each radar. NaN becomes None."""
    if key not in arrays:
        return [None] * count
    values = arrays[key].ravel()
    if values.dtype.kind not in "iuf" or len(values) not in (1, count):
        raise InputError(f"{key!r} must be one number, or one for each radar")
    if np.isinf(values).any():
        raise InputError(f"{key!r} is infinite")
    if key in ("rate", "carrier") and (values < 0).any():
        raise InputError(f"{key!r} is negative")
    return [None if np.isnan(value) else float(value) for value in np.broadcast_to(values, count)]
