"""The takes in a file of sweeps or range profiles."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import IQ, Doubles
from quorad.core.samples import UNUSABLE, all_usable
from quorad.errors import InputError
from quorad.ranging.options import AXES, KINDS, RangeOptions
from quorad.ranging.profiles import LEAST_BINS, LEAST_SWEEPS, Profiles, from_pulses
from quorad.ranging.sweeps import Sweeps
from quorad.recordings.named_arrays import NamedArrays

_FACTS = ("frequencies", "sweep_rate", "range_step", "label", "class_names", "person", "height")
_USUAL_AXES = {2: "time,bin", 3: "take,time,bin"}


class TakeReader(NamedTuple):
    size: int
    read: Callable[[int], Sweeps | Profiles]


def open_takes(arrays: NamedArrays, options: RangeOptions) -> TakeReader:
    name = _variable(arrays, options.variable)
    kind = options.kind or name
    if kind not in KINDS:
        raise InputError(f"give --kind, one of {', '.join(KINDS)}")
    if name in KINDS and kind != name:
        raise InputError(f"--kind {kind} contradicts the array's name, {name!r}")
    rate = _number(arrays, "sweep_rate", options.sweep_rate)
    if rate is None:
        raise InputError("give --sweep-rate, the sweeps or profiles a second")
    data = _arranged(arrays[name].load(), options)
    is_complex = data.dtype.kind == "c" or data.shape[-1] == 2
    if kind == "sweeps" and not is_complex:
        raise InputError("sweeps must be complex; if an axis holds I and Q, name it in --axes")
    if kind == "pulses" and is_complex:
        raise InputError("pulses are real samples; for complex ones give --kind profiles")
    if options.range_step if kind == "sweeps" else options.band:
        raise InputError("--band is for sweeps only, and --range-step for profiles and pulses")
    if kind == "sweeps":
        frequencies = _frequencies(arrays, options.band, data.shape[2])
        order = frequencies.argsort()
        return TakeReader(
            len(data), lambda n: Sweeps(_take(data, n)[:, order], frequencies[order], rate)
        )
    step = _number(arrays, "range_step", options.range_step)
    if options.max_range and not step:
        raise InputError("--max-range needs --range-step")
    if kind == "pulses":
        return TakeReader(len(data), lambda n: from_pulses(_take(data, n).real, rate, step))
    return TakeReader(len(data), lambda n: Profiles(_take(data, n), rate, step))


def _variable(arrays: NamedArrays, asked: str | None) -> str:
    names = [name for name in arrays if name not in _FACTS]
    likely = [name for name in names if name in KINDS] or names
    if not names:
        raise InputError("no array holds sweeps or range profiles")
    if asked in names or (asked is None and len(likely) == 1):
        return asked or likely[0]
    cause = "several arrays" if asked is None else f"no array {asked!r}"
    raise InputError(f"{cause}; give --variable, one of {', '.join(names)}")


def _arranged(data: NDArray[Any], options: RangeOptions) -> NDArray[Any]:
    """As [take, time, bin, 1 or I and Q]."""
    if data.dtype.kind not in "iufc" or data.ndim < 2 or not data.size:
        raise InputError(f"the array is {data.dtype} {data.shape}; it must be numbers, [time, bin]")
    given = options.axes or _USUAL_AXES.get(data.ndim, "")
    axes = [axis.strip().lower() for axis in given.split(",")]
    if not (len(axes) == len(set(axes)) == data.ndim and {"time", "bin"} <= set(axes) <= set(AXES)):
        raise InputError(
            f"the array is {data.shape}; name each axis once with --axes, from {','.join(AXES)}"
        )
    axes += [axis for axis in AXES if axis not in axes]
    data = data[(..., *[None] * (len(AXES) - data.ndim))].transpose([*map(axes.index, AXES)])
    _, antennas, times, bins, parts = data.shape
    if "iq" in given.lower() and (parts != 2 or data.dtype.kind == "c"):
        raise InputError("the axis 'iq' must hold two real numbers, I and Q")
    if times < LEAST_SWEEPS or bins < LEAST_BINS:
        raise InputError(
            f"read as {given}, a take has {times} sweeps of {bins} bins, and needs "
            f"{LEAST_SWEEPS} of {LEAST_BINS}; if the axes are in another order, give --axes"
        )
    antenna = 1 if options.antenna is None and antennas == 1 else options.antenna
    if antenna is None or not 1 <= antenna <= antennas:
        raise InputError(f"give --antenna, from 1 to {antennas}")
    return data[:, antenna - 1]


def _take(data: NDArray[Any], number: int) -> IQ:
    parts = data[number]
    with np.errstate(over="ignore", invalid="ignore"):
        values = parts[..., 0] + 1j * parts[..., 1] if parts.shape[-1] == 2 else parts[..., 0]
        take = np.array(values, np.complex64, order="C")
    if not all_usable(take):
        raise InputError(f"take {number} holds a value that is {UNUSABLE}; remove it")
    return take


def _number(arrays: NamedArrays, name: str, given: float | None) -> float | None:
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
    if "frequencies" not in arrays:
        if band is None:
            raise InputError("give --band, the first and last frequency of a sweep in Hz")
        return np.linspace(*band, count)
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
