"""Clipping, rectification and mains hum, judged from excerpts so that any length is quick."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import IQ, Floats
from quorad.core.rates import resample
from quorad.core.samples import centred, usable
from quorad.core.stft import spectrogram
from quorad.recordings import Recording

_EXCERPTS, _EXCERPT = 128, 1 << 14
_BINS = 512
_FEWEST_LEVELS = 32  # with fewer, as in faint noise, the outermost are crowded without clipping
_PILE = 4  # times the fullest bin nearby; a pure tone reaches 2.4
_FEWEST_CLIPPED = 5
_LOPSIDED = 2 / 3  # one side swings five times as far; a tone with its harmonic can reach three
_HUM_RATE = 1024
_HUM_READ = 1 << 22  # samples at a time, and four times that in all
_HUM_HARMONICS = 5
_HUM_THRESHOLD = 15.0  # dB over the bins around it; a judgement, far above a median's scatter


@dataclass(frozen=True)
class Hum:
    mains: int  # Hz
    strongest: int  # Hz, of its harmonics
    level: float  # dB above the spectrum around it


@dataclass(frozen=True)
class Faults:
    checked: float  # share of the recording
    not_finite: float  # shares of what was checked
    clipped: float
    peak: float
    constant: bool
    rectified: bool
    hum: Hum | None


def find_faults(recording: Recording, start: int, stop: int) -> Faults:
    """Check the samples `start` to `stop`, from excerpts if they are many."""
    excerpts = [recording.read(*span) for span in _excerpt_spans(start, stop, _EXCERPTS, _EXCERPT)]
    count = sum(map(len, excerpts))
    excerpts = [kept for e in excerpts if len(kept := e[usable(e)])]
    if not excerpts:
        return Faults(count / (stop - start), 1.0, 0.0, 0.0, False, False, None)
    samples = np.concatenate(excerpts)
    parts = (np.real, np.imag) if recording.complex else (np.real,)
    clipped = np.logical_or.reduce([_at_rails(part(samples)) for part in parts])
    return Faults(
        checked=count / (stop - start),
        not_finite=1 - len(samples) / count,
        clipped=float(clipped.mean()),
        peak=max(float(np.abs(part(samples)).max()) for part in parts),
        constant=bool((samples == samples[0]).all()),
        rectified=all(_lopsided([part(e) for e in excerpts]) for part in parts),
        hum=_hum(recording, start, stop),
    )


def _excerpt_spans(start: int, stop: int, count: int, length: int) -> list[tuple[int, int]]:
    """Cut a range into pieces of `length`: all of it, or `count` pieces evenly spaced."""
    if stop - start <= count * length:
        return [(first, min(first + length, stop)) for first in range(start, stop, length)]
    firsts = np.linspace(start, stop - length, count).astype(int).tolist()
    return [(first, first + length) for first in firsts]


def _at_rails(values: Floats) -> NDArray[np.bool_]:
    """Mark the clipped values: those that pile up at either end of the histogram.

    Few files say where full scale is, so the values' own range stands for it.
    """
    low, span = float(values.min()), float(np.ptp(values))
    bins = np.rint((values.astype(float) - low) * ((_BINS - 1) / (span or 1))).astype(np.int16)
    counts = np.bincount(bins, minlength=_BINS)
    piled = np.zeros(_BINS, bool)
    if np.count_nonzero(counts) >= _FEWEST_LEVELS:
        near = _BINS // _FEWEST_LEVELS
        for end, inner in ((0, counts[1 : near + 1]), (-1, counts[-near - 1 : -1])):
            piled[end] = counts[end] >= max(_PILE * inner.max(), _FEWEST_CLIPPED)
    at_rails: NDArray[np.bool_] = piled[bins]
    return at_rails


def _lopsided(excerpts: list[Floats]) -> bool:
    """Whether the signal swings much further to one side of its median, as when rectified.

    An echo swings as far up as down. Louder excerpts count for more.
    """
    quantiles = [np.quantile(e, [0.01, 0.25, 0.5, 0.75, 0.99]) for e in excerpts if len(e) >= _BINS]
    swinging = [row for row in quantiles if row[3] > row[1]]
    if not swinging:
        return False
    lowest, low, middle, high, highest = np.transpose(swinging)
    skew = (highest + lowest - 2 * middle) / (highest - lowest)
    median_skew = np.quantile(skew, 0.5, weights=high - low, method="inverted_cdf")
    return bool(abs(median_skew) > _LOPSIDED)


def _hum(recording: Recording, start: int, stop: int) -> Hum | None:
    """Find mains hum: a line at a multiple of 50 or 60 Hz that is there most of the time."""
    rate = min(recording.rate, _HUM_RATE)
    length = min(round(4 * recording.rate), _HUM_READ)
    if min(length, stop - start) < recording.rate or rate < _HUM_RATE / 4:
        return None
    spans = _excerpt_spans(start, stop, min(4 * _HUM_READ // length, 16), length)
    window = round(rate)  # one second, so that bin n is n Hz
    frames = np.concatenate(
        [
            spectrogram(_read_resampled(recording, *span, rate), window, window // 2)
            for span in spans
        ]
    )
    if not len(frames):
        return None
    power = np.median(frames, 0).astype(float) ** 2
    power += np.roll(power[::-1], 1)  # add the negative frequencies to the positive
    # In a recording with no noise, rounding alone makes lines.
    least = max(1e-10 * power.max(), np.finfo(float).tiny)

    def prominence(hz: int) -> float:
        line, around = power[hz - 1 : hz + 2].max(), np.median(power[hz - 8 : hz + 9])
        return float(line / max(around, least))

    lines = [
        (prominence(hz), mains, hz)
        for mains in (50, 60)
        for hz in range(mains, min(mains * _HUM_HARMONICS, window // 2 - 9) + 1, mains)
    ]
    ratio, mains, hz = max(lines)
    level = round(10 * float(np.log10(max(ratio, 1))), 1)
    return Hum(mains, hz, level) if level >= _HUM_THRESHOLD else None


def _read_resampled(recording: Recording, start: int, stop: int, rate: float) -> IQ:
    """Read samples without their mean, resampled to `rate`."""
    return resample(centred(recording.read(start, stop)), recording.rate, rate)
