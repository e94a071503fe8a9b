"""From a take to its range-time and Doppler-time maps, with what stands still taken away."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.constants import speed_of_light

from quorad.acquisition import Span
from quorad.core.native import IQ, Doubles, Floats
from quorad.errors import InputError
from quorad.ranging.options import RangeOptions
from quorad.ranging.profiles import LEAST_BINS, LEAST_SWEEPS, Profiles, as_profiles
from quorad.ranging.sweeps import Sweeps
from quorad.ranging.takes import open_takes
from quorad.recordings.named_arrays import NamedArrays

SIZE = 64
FINE = 2 * SIZE  # the stages' own resolution
_CLUTTER_SECONDS = 0.5
_WINDOW_SECONDS = 0.25
_FASTEST_LIMB = 3.0  # m/s
_VALUES_AT_ONCE = 1 << 18
CENTRES = (np.arange(FINE, dtype=np.float64) + 0.5) / FINE


def moving_maps(
    take: Sweeps | Profiles, max_range: float | None = None, max_doppler: float | None = None
) -> tuple[Floats, Span]:
    """[2, FINE, FINE], and what their axes cover."""
    _check(take)
    profiles = as_profiles(take)
    span = span_of(profiles, max_range, max_doppler)
    return magnitudes(profiles._replace(values=_without_clutter(profiles)), span), span


def maps_of_takes(arrays: NamedArrays) -> tuple[Floats, Span]:
    """[take, 2, SIZE, SIZE], from a file that says all about its sweeps."""
    takes = open_takes(arrays, RangeOptions())
    maps = np.empty((takes.size, 2, SIZE, SIZE), np.float32)
    for number, out in enumerate(maps):
        moving, span = moving_maps(takes.read(number))
        out[:] = halved(moving)
    return maps, span


def span_of(profiles: Profiles, max_range: float | None, max_doppler: float | None) -> Span:
    count, bins = profiles.values.shape
    if max_doppler is None and profiles.band:
        carrier = sum(profiles.band) / 2
        max_doppler = 2 * _FASTEST_LIMB * carrier / speed_of_light
    return Span(
        count / profiles.rate,
        min(bins * (profiles.step or 1), max_range or np.inf),
        min(profiles.rate / 2, max_doppler or np.inf),
        profiles.step is not None,
        *profiles.band or (),
    )


def magnitudes(profiles: Profiles, span: Span) -> Floats:
    """The range-time and the Doppler-time map."""
    bins = span.reach / (profiles.step or 1)
    values = profiles.values[:, : int(bins) + 2]
    # A power of two loses nothing, and keeps the squares within float32.
    scale = np.float32(2.0 ** np.clip(np.frexp(np.abs(values).max())[1], -120, 120))
    values = values / scale
    by_range = resampled(np.abs(values) ** 2, CENTRES * len(values) - 0.5)
    by_range = resampled(by_range.T, CENTRES * bins).T
    return np.asarray(np.sqrt([by_range, _doppler_power(values, profiles.rate, span)]) * scale)


def _check(take: Sweeps | Profiles) -> None:
    shape = take.values.shape
    if len(shape) != 2 or shape[0] < LEAST_SWEEPS or shape[1] < LEAST_BINS:
        raise InputError(
            f"a take is [time, bin], at least {LEAST_SWEEPS} by {LEAST_BINS}, not {list(shape)}"
        )
    if not np.isfinite(take.values).all():
        raise InputError("the take holds NaN or infinity; remove it")


def _without_clutter(profiles: Profiles) -> IQ:
    # Taking the first profile away first makes a still scene exactly zero.
    changes = np.asarray(profiles.values - profiles.values[0], np.complex64)
    length = int(np.clip(_CLUTTER_SECONDS * profiles.rate, 8, len(changes))) | 1
    return np.asarray(changes - ndimage.uniform_filter1d(changes, length, axis=0))


def _doppler_power(values: IQ, rate: float, span: Span) -> Floats:
    """Each range bin's short-time spectrum, added in power."""
    count = len(values)
    # A window longer than this would resolve lines that fall between the map's bins.
    longest = min(_WINDOW_SECONDS * rate, FINE * rate / (2 * span.doppler), count)
    length = max(int(longest), LEAST_SWEEPS)
    taper = np.hamming(length)
    cycles = np.outer(np.arange(length), (2 * CENTRES - 1) * span.doppler / rate)
    transform = (np.exp(-2j * np.pi * cycles) * taper[:, None] / taper.sum()).astype(np.complex64)
    hop = max(1, min(length // 4, count // SIZE))
    padded = np.pad(values, ((length // 2, length // 2), (0, 0)))
    frames = sliding_window_view(padded, length, axis=0)[::hop]
    at_once = max(1, _VALUES_AT_ONCE // (values.shape[1] * max(length, FINE)))
    power = []
    for start in range(0, len(frames), at_once):
        spectra = np.ascontiguousarray(frames[start : start + at_once]) @ transform
        power.append((np.abs(spectra) ** 2).sum(axis=1))
    return resampled(np.concatenate(power), (CENTRES * count - length % 2 / 2) / hop)


def resampled(rows: Floats, at: Doubles) -> Floats:
    """Rows at fractional positions: interpolated where those are dense, averaged where sparse."""
    widths = np.maximum(np.gradient(at), 1).astype(np.float32)[:, None]
    inside = np.clip(at, 0, len(rows) - 1).astype(np.float32)[:, None]
    weights = np.maximum(1 - np.abs(np.arange(len(rows), dtype=np.float32) - inside) / widths, 0)
    return np.asarray(weights @ rows / weights.sum(axis=1, keepdims=True), np.float32)


def halved(maps: Floats) -> Floats:
    return np.asarray(maps.reshape(2, SIZE, 2, SIZE, 2).mean(axis=(2, 4)), np.float32)
