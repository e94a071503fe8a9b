"""From a take to its range-time and Doppler-time maps; docs/wall-maps.md explains each stage."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.constants import speed_of_light
from skimage.exposure import equalize_adapthist

from quorad.acquisition import Span
from quorad.core.emd import first_modes
from quorad.core.native import IQ, Doubles, Floats
from quorad.errors import InputError
from quorad.ranging.profiles import Profiles, Sweeps, from_sweeps
from quorad.wall.corners import point_cloud

SIZE = 64
FINE = 2 * SIZE  # the stages' own resolution
LEAST_SWEEPS = 16
LEAST_BINS = 4
_CLUTTER_SECONDS = 0.5
_WINDOW_SECONDS = 0.25
_FASTEST_LIMB = 3.0  # m/s
_VALUES_AT_ONCE = 1 << 18
_CENTRES = (np.arange(FINE, dtype=np.float64) + 0.5) / FINE


class Maps(NamedTuple):
    """Range comes first, then Doppler."""

    squared: Floats  # [2, time, row], 0-1
    cloud: Floats  # [60, (time, range², Doppler²)], 0-1
    linear: Floats  # [2, time, bin], magnitudes after clutter removal


class Stages(NamedTuple):
    """Each map is [2, FINE, FINE]."""

    span: Span
    moving: Floats
    normalised: Floats
    denoised: Floats
    enhanced: Floats
    squared: Floats
    cloud: Floats


def process(
    take: Sweeps | Profiles, max_range: float | None = None, max_doppler: float | None = None
) -> Maps:
    made = stages(take, max_range, max_doppler)
    return Maps(_halved(made.squared), made.cloud, _halved(made.moving))


def stages(
    take: Sweeps | Profiles, max_range: float | None = None, max_doppler: float | None = None
) -> Stages:
    _check(take)
    profiles = as_profiles(take)
    span = span_of(profiles, max_range, max_doppler)
    moving = magnitudes(profiles._replace(values=_without_clutter(profiles)), span)
    normalised = _normalised(moving)
    denoised = _normalised(_denoised(normalised))
    enhanced = np.stack([_equalised(picture) for picture in denoised])
    squared = square_axes(enhanced)
    return Stages(span, moving, normalised, denoised, enhanced, squared, point_cloud(squared))


def as_profiles(take: Sweeps | Profiles) -> Profiles:
    return from_sweeps(take) if isinstance(take, Sweeps) else take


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
    by_range = _resampled(np.abs(values) ** 2, _CENTRES * len(values) - 0.5)
    by_range = _resampled(by_range.T, _CENTRES * bins).T
    return np.asarray(np.sqrt([by_range, _doppler_power(values, profiles.rate, span)]) * scale)


def square_axes(maps: Floats) -> Floats:
    """Rows in equal steps of range², and of Doppler² with its sign."""
    signed = 2 * _CENTRES - 1
    sources = np.sqrt(_CENTRES), (1 + np.sign(signed) * np.sqrt(np.abs(signed))) / 2
    pairs = zip(maps, sources, strict=True)
    return np.clip([_resampled(each.T, at * each.shape[1] - 0.5).T for each, at in pairs], 0, 1)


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
    cycles = np.outer(np.arange(length), (2 * _CENTRES - 1) * span.doppler / rate)
    transform = (np.exp(-2j * np.pi * cycles) * taper[:, None] / taper.sum()).astype(np.complex64)
    hop = max(1, min(length // 4, count // SIZE))
    padded = np.pad(values, ((length // 2, length // 2), (0, 0)))
    frames = sliding_window_view(padded, length, axis=0)[::hop]
    at_once = max(1, _VALUES_AT_ONCE // (values.shape[1] * max(length, FINE)))
    power = []
    for start in range(0, len(frames), at_once):
        spectra = np.ascontiguousarray(frames[start : start + at_once]) @ transform
        power.append((np.abs(spectra) ** 2).sum(axis=1))
    return _resampled(np.concatenate(power), (_CENTRES * count - length % 2 / 2) / hop)


def _resampled(rows: Floats, at: Doubles) -> Floats:
    """Rows at fractional positions: interpolated where those are dense, averaged where sparse."""
    widths = np.maximum(np.gradient(at), 1).astype(np.float32)[:, None]
    inside = np.clip(at, 0, len(rows) - 1).astype(np.float32)[:, None]
    weights = np.maximum(1 - np.abs(np.arange(len(rows), dtype=np.float32) - inside) / widths, 0)
    return np.asarray(weights @ rows / weights.sum(axis=1, keepdims=True), np.float32)


def _normalised(maps: Floats) -> Floats:
    raised = maps - maps.min(axis=(1, 2), keepdims=True)
    peaks = raised.max(axis=(1, 2), keepdims=True)
    return np.asarray(raised / np.where(peaks > 0, peaks, 1), np.float32)


def _denoised(maps: Floats) -> Floats:
    """Less each column's first mode, up to the background's level: beyond that it is the person."""
    background = np.median(maps, axis=(1, 2), keepdims=True)
    noise = np.clip(first_modes(maps), -background, background)
    return np.asarray(np.maximum(maps - noise, 0), np.float32)


def _equalised(picture: Floats) -> Floats:
    if not picture.any():
        return picture
    return np.asarray(equalize_adapthist(picture, FINE // 8, clip_limit=0.01), np.float32)


def _halved(maps: Floats) -> Floats:
    return np.asarray(maps.reshape(2, SIZE, 2, SIZE, 2).mean(axis=(2, 4)), np.float32)
