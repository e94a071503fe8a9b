"""The takes in an array of sweeps, range profiles, pulses or chirps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Span
from quorad.core.native import IQ, Doubles
from quorad.core.samples import UNUSABLE, all_usable
from quorad.errors import InputError
from quorad.ranging.maps import RangeTake
from quorad.ranging.radar import LEAST_BINS, LEAST_SWEEPS
from quorad.recordings.named_arrays import NamedArrays
from quorad.recordings.options import AXES, KINDS, RANGE_KINDS, ReadOptions
from quorad.recordings.sweep_reader import SweepReader

_METADATA = (
    "frequencies",
    "sweep_rate",
    "range_step",
    "label",
    "class_names",
    "person",
    "height",
    "rate",
)
_USUAL_AXES = {2: "time,bin", 3: "take,time,bin"}


class RangeArray(NamedTuple):
    """A range radar's array of equally long takes, read on demand."""

    reader: SweepReader
    size: int  # takes
    sweeps: int  # in each
    arranged: Callable[[], NDArray[Any]]

    def read(self, take: int, start: int = 0, stop: int | None = None) -> IQ:
        """Return the sweeps `start` to `stop` of one take, as [time, antenna, value]."""
        parts = self.arranged()[take, start:stop]
        with np.errstate(over="ignore", invalid="ignore"):
            rows = parts[..., 0] + 1j * parts[..., 1] if parts.shape[-1] == 2 else parts[..., 0]
        return self.reader.sweeps(rows)

    def take(self, number: int) -> RangeTake:
        values = self.read(number)
        if not all_usable(values):
            raise InputError(f"take {number} holds a value that is {UNUSABLE}; remove it")
        return RangeTake(self.reader.radar, values)

    @property
    def span(self) -> Span:
        return self.reader.span(self.sweeps / self.reader.radar.rate)


def named_kind(arrays: NamedArrays, options: ReadOptions) -> str | None:
    """The kind of range radar that an array's name states."""
    names = [kind for kind in RANGE_KINDS if kind in arrays and options.variable in (None, kind)]
    return names[0] if len(names) == 1 else None


def open_takes(arrays: NamedArrays, options: ReadOptions) -> RangeArray:
    """Open the array of sweeps, with the radar that the file and the options describe."""
    name, named = variable_in(arrays, options.variable), named_kind(arrays, options)
    if not (named or options.kind or options.usual.frame):
        raise InputError(f"give --kind, one of {', '.join(RANGE_KINDS)}")
    options = options.settled(named)
    if options.kind not in RANGE_KINDS:
        raise InputError(f"give --kind, one of {', '.join(RANGE_KINDS)}")
    loaded = arrays[name].load()
    data = _arranged(loaded, options)
    takes, sweeps, antennas, values, parts = data.shape
    stated: dict[str, Any] = {"sweep_rate": stated_number(arrays, "sweep_rate", options.sweep_rate)}
    falling = False
    if options.kind in ("profiles", "pulses"):
        stated["range_step"] = stated_number(arrays, "range_step", options.range_step)
    elif "frequencies" in arrays:
        even = _frequencies(arrays, options.band, values)
        stated["band"] = float(even.min()), float(even.max())
        falling = bool(even[0] > even[-1])
    is_complex = data.dtype.kind == "c" or parts == 2
    reader = SweepReader.of(replace(options, **stated), (antennas, values), is_complex, falling)
    if isinstance(loaded, np.memmap):  # mapping it afresh lets go of the pages already read
        return RangeArray(reader, takes, sweeps, lambda: _arranged(arrays[name].load(), options))
    return RangeArray(reader, takes, sweeps, lambda: data)


def variable_in(arrays: NamedArrays, asked: str | None) -> str:
    """Name the array that holds the signal. `asked` is the user's --variable."""
    names = [name for name in arrays if name not in _METADATA]
    likely = [name for name in names if name in KINDS] or names
    if not names:
        raise InputError("no array holds a signal")
    if asked in names or (asked is None and len(likely) == 1):
        return asked or likely[0]
    cause = "several arrays" if asked is None else f"no array {asked!r}"
    raise InputError(f"{cause}; give --variable, one of {', '.join(names)}")


def _arranged(data: NDArray[Any], options: ReadOptions) -> NDArray[Any]:
    """View the array as [take, time, antenna, bin, part], where the parts are 1, or I and Q."""
    if data.dtype.kind not in "iufc" or data.ndim < 2 or not data.size:
        raise InputError(f"the array is {data.dtype} {data.shape}; it must be numbers, [time, bin]")
    given = options.axes or _USUAL_AXES.get(data.ndim, "")
    axes = [axis.strip().lower() for axis in given.split(",")]
    if not (len(axes) == len(set(axes)) == data.ndim and {"time", "bin"} <= set(axes) <= set(AXES)):
        raise InputError(
            f"the array is {data.shape}; name each axis once with --axes, from {','.join(AXES)}"
        )
    axes += [axis for axis in AXES if axis not in axes]
    with_all_axes = np.expand_dims(data, tuple(range(data.ndim, len(AXES))))
    data = with_all_axes.transpose([axes.index(axis) for axis in AXES])
    _, _, times, bins, parts = data.shape
    if "iq" in given.lower() and (parts != 2 or data.dtype.kind == "c"):
        raise InputError("the axis 'iq' must hold two real numbers, I and Q")
    if times < LEAST_SWEEPS or bins < LEAST_BINS:
        raise InputError(
            f"read as {given}, a take has {times} sweeps of {bins} bins, and needs "
            f"{LEAST_SWEEPS} of {LEAST_BINS}; if the axes are in another order, give --axes"
        )
    return data.swapaxes(1, 2)


def stated_number(arrays: NamedArrays, name: str, given: float | None) -> float | None:
    """Return the file's scalar `name`, or else the option `given`; refuse if they disagree."""
    if name not in arrays:
        return given
    stated = arrays[name].load()
    if stated.size != 1 or stated.dtype.kind not in "iuf" or not 0 < stated.item() < np.inf:
        raise InputError(f"{name!r} must be one number above 0")
    value = float(stated.item())
    if given and not np.isclose(given, value, 1e-4, 0):
        raise InputError(f"--{name.replace('_', '-')} {given:g} contradicts the file's {value:g}")
    return value


def _frequencies(arrays: NamedArrays, band: tuple[float, float] | None, count: int) -> Doubles:
    """Check the file's frequencies, which must be evenly spaced, and return them exactly so."""
    stated = arrays["frequencies"].load().ravel()
    if stated.dtype.kind not in "iuf" or len(stated) != count:
        raise InputError(f"'frequencies' must be {count} numbers, one for each bin; check --axes")
    even = np.linspace(float(stated[0]), float(stated[-1]), count)
    slack = abs(even[1] - even[0]) / 100
    if not (even.min() >= 1e6 and (np.abs(stated - even) < slack).all()):
        raise InputError("'frequencies' must be in Hz, from 1 MHz up, and in equal steps")
    if band and not np.allclose(band, (even.min(), even.max()), 0, slack):
        raise InputError(f"--band contradicts the file's {even.min():g} to {even.max():g} Hz")
    return even
