"""The paper's denoising of a take's maps; docs/reproductions.md explains each stage."""

from typing import NamedTuple

import numpy as np
from skimage.exposure import equalize_adapthist

from quorad.acquisition import Span
from quorad.core.emd import first_modes
from quorad.core.native import Doubles, Floats, Reals
from quorad.ranging.maps import RangeTake
from quorad.ranging.radar import BINS
from quorad.ranging.sweeps import Sweeps
from quorad.wall.corners import point_cloud

FINE = 2 * BINS  # the stages' own resolution
CENTRES = (np.arange(FINE, dtype=np.float64) + 0.5) / FINE


class Maps(NamedTuple):
    """One take's inputs to the three methods. In each, range comes first and then Doppler."""

    squared: Floats  # [2, time, row], 0-1
    cloud: Floats  # [60, (time, range², Doppler²)], 0-1
    linear: Floats  # [2, time, bin], magnitudes after clutter removal


class Stages(NamedTuple):
    """One take's maps after each stage of processing, each [2, FINE, FINE]."""

    span: Span
    moving: Floats
    normalised: Floats
    denoised: Floats
    enhanced: Floats
    squared: Floats
    cloud: Floats


def process(
    take: Sweeps | RangeTake, max_range: float | None = None, max_doppler: float | None = None
) -> Maps:
    take = RangeTake.of(take) if isinstance(take, Sweeps) else take
    made = stages(take, max_range, max_doppler)
    halved = made.squared.reshape(2, BINS, 2, BINS, 2).mean(axis=(2, 4), dtype=np.float32)
    return Maps(halved, made.cloud, take.maps(made.span))


def stages(
    take: RangeTake, max_range: float | None = None, max_doppler: float | None = None
) -> Stages:
    span = take.span(max_range, max_doppler)
    # Neighbouring moments overlap, which steadies the noise that the later stages would raise.
    finer = np.square(take.maps(span, 2 * FINE, FINE), dtype=float)
    moving = np.sqrt(_resampled(finer, CENTRES * 2 * FINE - 0.5)).astype(np.float32)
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
    return np.clip([_resampled(each.T, at * each.shape[1] - 0.5).T for each, at in pairs], 0, 1)


def _resampled(rows: Reals, at: Doubles) -> Reals:
    """Rows at fractional positions: interpolated where those are dense, averaged where sparse."""
    widths = np.maximum(np.gradient(at), 1).astype(np.float32)[:, None]
    count = rows.shape[-2]
    inside = np.clip(at, 0, count - 1).astype(np.float32)[:, None]
    weights = np.maximum(1 - np.abs(np.arange(count, dtype=np.float32) - inside) / widths, 0)
    return np.asarray(weights @ rows / weights.sum(axis=1, keepdims=True))


def _normalised(maps: Floats) -> Floats:
    raised = maps - maps.min(axis=(1, 2), keepdims=True)
    peaks = raised.max(axis=(1, 2), keepdims=True)
    return np.asarray(raised / np.where(peaks > 0, peaks, 1), np.float32)


def _denoised(maps: Floats) -> Floats:
    """Subtracts each column's first EMD mode, up to the background: the rest is the person."""
    background = np.median(maps, axis=(1, 2), keepdims=True)
    noise = np.clip(first_modes(maps), -background, background)
    return np.asarray(np.maximum(maps - noise, 0), np.float32)


def _equalised(picture: Floats) -> Floats:
    if not picture.any():
        return picture
    return np.asarray(equalize_adapthist(picture, FINE // 8, clip_limit=0.01), np.float32)
