"""Draws any stretch of a recording in bounded time and memory."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from quorad.console.output import plain
from quorad.core.rates import resample
from quorad.core.samples import centred
from quorad.core.stft import spectrogram
from quorad.recordings import Recording
from quorad.tools.inspection.segmenter import DopplerSegmenter, Segmenter
from quorad.training.doppler import window_near

_COLUMN_READ = 1 << 17  # samples, unless one window needs more
_COLUMN_FRAMES = 32
_LONGEST_WINDOW = 512
_WINDOW_SECONDS = 0.1
_BAND_MARGIN = 1.5  # times the band, for the fastest motions
_RANGE = 60  # dB


def draw_doppler(axes: Axes, segmenter: Segmenter, start: int, stop: int, columns: int) -> None:
    """Draw the band in which things move or, for frames, their last kind."""
    if not isinstance(segmenter, DopplerSegmenter):
        draw_frames(axes, segmenter.recording, start, stop, -1, columns)
        return
    draw_spectrogram(axes, segmenter.recording, start, stop, segmenter.rate, columns)
    axes.set_ylim(*np.clip(_BAND_MARGIN * np.array(segmenter.band), *axes.get_ylim()))


def draw_spectrogram(
    axes: Axes, recording: Recording, start: int, stop: int, rate: float, columns: int
) -> None:
    """Draw the samples `start` to `stop`, resampled to `rate`.

    A column shows the strongest of its frames, so that brief echoes stay visible.
    """
    ratio = recording.rate / rate
    window = window_near(_WINDOW_SECONDS * rate, min((stop - start) / ratio / 8, _LONGEST_WINDOW))
    least = round((window + 2) * ratio)
    if stop - start <= least:
        axes.text(0.5, 0.5, "too short to draw", ha="center", transform=axes.transAxes)
        axes.set_ylim(-rate / 2, rate / 2)
        return
    strongest = []
    for first, end in pairwise(np.linspace(start, stop - least, columns + 1).astype(int).tolist()):
        samples = recording.read(first, first + max(min(end - first + least, _COLUMN_READ), least))
        slowed = resample(centred(samples), recording.rate, rate)
        strongest.append(spectrogram(slowed, window, window // 2).max(0, initial=1e-20))
    levels = 20 * np.log10(np.fft.fftshift(strongest, 1).T)
    floor, half_bin = float(np.median(levels)), rate / window / 2
    top = max(float(levels.max()), floor + _RANGE / 3)
    darkest = max(floor, top - 1.5 * _RANGE)
    times = (start + least / 2) / recording.rate, (stop - least / 2) / recording.rate
    axes.imshow(
        levels,
        "magma",
        aspect="auto",
        origin="lower",
        extent=(*times, -rate / 2 - half_bin, rate / 2 - half_bin),
        vmin=darkest,
        vmax=min(top, darkest + _RANGE),
    )
    axes.set_facecolor("black")
    axes.set(xlim=(start / recording.rate, stop / recording.rate), ylabel="Hz")
    axes.set_ylim(-rate / 2 if recording.complex else 0, rate / 2)


def draw_frames(
    axes: Axes, recording: Recording, start: int, stop: int, kind: int, columns: int
) -> None:
    """Draw one kind of a recording of frames. A column shows the strongest that it reads."""
    edges = np.unique(np.linspace(start, stop, columns + 1).astype(int)).tolist()
    strongest = [
        np.fmax.reduce(recording.read(first, min(end, first + _COLUMN_FRAMES))[:, kind])
        for first, end in pairwise(edges)
    ]
    levels = 20 * np.log10(np.nan_to_num(strongest).T + 1e-20)
    span, top = recording.acquisition.span, float(levels.max())
    unit, low, high = "bin", 0.0, float(len(levels))
    if span and kind:
        unit, low, high = "Hz", -span.doppler, span.doppler
    elif span:
        unit, high = "m" if span.in_metres else "bin", span.reach
    extent = start / recording.rate, stop / recording.rate, low, high
    least = max(float(np.median(levels)), top - _RANGE)
    axes.imshow(levels, "magma", aspect="auto", origin="lower", extent=extent, vmin=least, vmax=top)
    axes.set_ylabel(unit)


def literal(text: object) -> str:
    """Escape a name, so that matplotlib does not take it for a formula."""
    return plain(text).replace("$", r"\$")
