"""The paper's denoising of a take's maps; docs/wall-maps.md explains each stage."""

from typing import NamedTuple

import numpy as np
from skimage.exposure import equalize_adapthist

from quorad.acquisition import Span
from quorad.core.emd import first_modes
from quorad.core.native import Floats
from quorad.ranging.frames import CENTRES, FINE, halved, moving_maps, resampled
from quorad.ranging.profiles import Profiles
from quorad.ranging.sweeps import Sweeps
from quorad.wall.corners import point_cloud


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
    return Maps(halved(made.squared), made.cloud, halved(made.moving))


def stages(
    take: Sweeps | Profiles, max_range: float | None = None, max_doppler: float | None = None
) -> Stages:
    moving, span = moving_maps(take, max_range, max_doppler)
    normalised = _normalised(moving)
    denoised = _normalised(_denoised(normalised))
    enhanced = np.stack([_equalised(picture) for picture in denoised])
    squared = square_axes(enhanced)
    return Stages(span, moving, normalised, denoised, enhanced, squared, point_cloud(squared))


def square_axes(maps: Floats) -> Floats:
    """Rows in equal steps of range², and of Doppler² with its sign."""
    signed = 2 * CENTRES - 1
    sources = np.sqrt(CENTRES), (1 + np.sign(signed) * np.sqrt(np.abs(signed))) / 2
    pairs = zip(maps, sources, strict=True)
    return np.clip([resampled(each.T, at * each.shape[1] - 0.5).T for each, at in pairs], 0, 1)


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
