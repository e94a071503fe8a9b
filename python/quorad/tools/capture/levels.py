"""What a radar's recent samples say about its aim and gain."""

import math
from dataclasses import dataclass

import numpy as np

from quorad.core.native import Floats
from quorad.core.samples import usable
from quorad.core.stft import spectrogram
from quorad.tools.capture.client import Capture
from quorad.tools.capture.motions import motions_in
from quorad.training.doppler import window_near

CLIPPING = 0.98  # of full scale
WANTED_HEADROOM = 12.0  # dB: a near hand may add three times the leakage
_SLACK = 6.0  # dB more headroom that is not worth a change
_CLIPPED_STEP = 6.0  # dB off a clipped signal, whose true level cannot be known
_LARGEST_STEP = 20.0
_WINDOW_SECONDS = 0.1
_SILENCE = 1e-12
_LEAST_FLOOR = 1e-3  # of the peak, for frames, which may be 0 at rest
_STILL_BINS = 1  # to each side of 0 Hz: leakage, drift and breathing
_NOISE_PEAK = 4.0  # times its bin's median; Rayleigh noise passes that in one cell of 2**16
_LEAST_CELLS = 12  # above that, for a motion; a judgement, well over what noise gives


@dataclass(frozen=True)
class Levels:
    leakage: float | None  # dB of full scale; frames have none, and no headroom
    headroom: float | None  # dB
    clipping: bool
    motion_snr: float | None  # dB; None if nothing moved
    gain_change: float  # dB
    suggested_gain: float | None  # dB, where the radar states its own


@dataclass(frozen=True, eq=False)
class Picture:
    over_floor: Floats  # dB: [frame, bin], from the lowest frequency up
    frequencies: Floats
    unit: str = "Hz"  # or none, for the bins of ready-made frames


def decibels(amplitude: float) -> float:
    """Convert an amplitude to dB, rounded for display. Adding 0.0 turns -0.0 into 0.0."""
    return round(20 * math.log10(max(amplitude, _SILENCE)), 1) + 0.0


def measure(capture: Capture) -> tuple[Levels, Picture] | None:
    """Measure a capture's levels and spectrogram; None until there are enough samples.

    Frames that lost samples are blank in the picture.
    """
    about, samples = capture.about, capture.samples
    if about.acquisition.frame:
        return _measure_frames(capture)
    window = window_near(_WINDOW_SECONDS * about.acquisition.rate, about.acquisition.rate)
    kept = usable(samples)
    if not kept.any():
        return None
    leakage = samples[kept].mean()
    frames = spectrogram(np.where(kept, samples - leakage, np.nan), window, window // 2)
    frames = np.fft.fftshift(frames, 1)
    whole = np.isfinite(frames).all(1)
    if whole.sum() < 8:
        return None
    # Each bin has its own floor, so that hum and fans do not count as motion.
    floor = np.median(frames[whole], 0)
    ratio = np.nan_to_num(frames) / np.maximum(floor, max(float(np.median(floor)), _SILENCE))
    bins = np.arange(window) - window // 2
    shown = slice(0 if about.acquisition.complex else window // 2, None)
    moving = ratio[:, shown][:, np.abs(bins[shown]) > _STILL_BINS]
    echoes = moving[moving > _NOISE_PEAK]
    snr = decibels(float(echoes.max())) if len(echoes) >= _LEAST_CELLS else None

    headroom, clipping = 0.0 - decibels(capture.peak), capture.peak >= CLIPPING
    change = _gain_change(headroom, clipping) if capture.peak else 0.0
    gain = about.acquisition.rx_gain
    suggested = None if gain is None else max(gain + change, min(gain, 0.0))
    levels = Levels(decibels(float(abs(leakage))), headroom, clipping, snr, change, suggested)
    picture = Picture(
        20 * np.log10(np.maximum(ratio[:, shown], 1)),
        (bins[shown] * about.acquisition.rate / window).astype(np.float32),
    )
    return levels, picture


def _measure_frames(capture: Capture) -> tuple[Levels, Picture] | None:
    """Do as `measure` for frames. The picture is of the last kind: a range radar's Doppler."""
    frames, span = capture.samples, capture.about.acquisition.span
    whole = np.isfinite(frames).all((1, 2))
    if whole.sum() < 8:
        return None
    floor = np.maximum(np.quantile(frames[whole], 0.25, 0), _LEAST_FLOOR * frames[whole].max())
    ratio = np.nan_to_num(frames[:, -1]) / np.maximum(floor[-1], _SILENCE)
    snr = max((round(motion.peak, 1) for motion in motions_in(capture)), default=None)
    bins = frames.shape[2]
    places = np.linspace(-span.doppler, span.doppler, bins) if span else np.arange(bins)
    picture = Picture(
        20 * np.log10(np.maximum(ratio, 1)), places.astype(np.float32), "Hz" if span else ""
    )
    return Levels(None, None, False, snr, 0.0, None), picture


def _gain_change(headroom: float, clipping: bool) -> float:
    """The change of gain, in dB, that gives the wanted headroom; 0 if it is near enough."""
    if clipping:
        return -(WANTED_HEADROOM + _CLIPPED_STEP)
    spare = headroom - WANTED_HEADROOM
    if -_SLACK / 2 <= spare <= _SLACK:
        return 0.0
    return min(float(math.floor(spare)), _LARGEST_STEP)
