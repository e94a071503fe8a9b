"""How far from 0 Hz the motions reach on one radar, and the rate and band that hold them."""

import math

import numpy as np

from quorad.core.native import Floats
from quorad.core.rates import resample
from quorad.core.settings import BRIDGE_JUMPS, FOLLOW_CARRIER, Framing
from quorad.datasets import Samples
from quorad.limits import MAX_WINDOW, MIN_WINDOW
from quorad.training.corpus import Corpus, FrontEnd

# These are judgements, checked as a whole by `python -m bench.accuracy`.
_HIGHEST_RATE = 25_000  # holds 60 m/s at 24 GHz
_WINDOW_SECONDS = 0.064  # of the STFT that measures the band
_TAKES = 120  # that are measured
_ABOVE_NOISE = 4  # times the median magnitude, which noise all but never reaches
_SIDE_LOBES = 1e-4  # of a take's strongest bin
_SHARE_OF_ECHO, _SHARE_OF_TAKES = 0.98, 0.9  # the band holds this much of the echo in so many
_HEADROOM = 1.2  # for people who move faster
_USABLE_BAND = 0.33  # of the working rate, to each side: where the decimator is still flat
_LOWEST_RATE = 250  # samples a second
_FALLBACK_RATE = 4000  # where no motion shows
_FEWEST_BINS = 6  # to each side
_STEADY = 0.75  # the envelope's low over its high
_LEAKING_SHARE = 0.85  # of the takes
_LINE_TAKES, _LINE_RATE = 24, 2000  # in which leakage is sought, and at what rate
_LEAKAGE_SHARE, _LEAKAGE_SPREAD = 0.95, 20  # of the power; Hz


def window_near(samples: float, most: float) -> int:
    """The nearest power of two that is a valid window and, if it can be, no more than `most`."""
    exponent = min(round(math.log2(samples)), math.floor(math.log2(max(most, 1))))
    return int(np.clip(2.0**exponent, MIN_WINDOW, MAX_WINDOW))


def working_rate(recorded: float, reaches: list[float], least: float = 0) -> float:
    """The lowest rate that holds every radar's Doppler reach, given in Hz.

    It is the recorded rate over 1, 2, 3, 4, 6, 8, 12...: few steps, so that folds mostly agree.
    """
    rates = (reach / _USABLE_BAND for reach in reaches if math.isfinite(reach))
    needed = max(max(rates, default=_FALLBACK_RATE), least, _LOWEST_RATE)
    factors = [base << shift for base in (1, 3) for shift in range(19)]
    factor = max((factor for factor in factors if recorded / factor >= needed), default=1)
    return float(np.float32(recorded / factor))


def band_of(reach: float, rate: float, window: int, is_complex: bool) -> tuple[int, int]:
    """The first bin and the number of bins that cover `reach` Hz to each side of 0."""
    side = max(math.ceil(min(reach / rate, 0.5) * window), _FEWEST_BINS)
    # One real channel has a mirror image below 0 Hz.
    first = -min(side, window // 2) if is_complex else 0
    return first, min(side, (window - 1) // 2) - first + 1


def cleaning_for(corpus: Corpus) -> int:
    """Chooses the cleaner's flags for one radar.

    The carrier is followed only where it is leakage: steady, nearly all the power of most takes,
    and at much the same frequency whatever moves. An echo alone can also be one steady line.
    """
    clips = corpus.sampled(_LINE_TAKES).recorded
    if not (clips and clips[0].acquisition.complex):
        return BRIDGE_JUMPS
    shares, lines = np.array([_strongest_line(clip) for clip in clips]).T
    lines = lines[shares > _LEAKAGE_SHARE]
    leaks = (
        len(lines) >= _LEAKING_SHARE * len(clips)
        and np.ptp(np.quantile(lines, [0.1, 0.9])) < _LEAKAGE_SPREAD
    )
    return BRIDGE_JUMPS + FOLLOW_CARRIER * bool(leaks)


def _strongest_line(clip: Samples) -> tuple[float, float]:
    """The strongest spectral line's share of the power, and its Hz; zeros if unsteady."""
    rate = clip.rate / max(clip.rate // _LINE_RATE, 1)
    iq = resample(clip.read(), clip.rate, rate)
    low, high = np.quantile(np.abs(iq), [0.02, 0.98]) if len(iq) else (0, 0)
    if not low > _STEADY * high:
        return 0, 0
    iq = iq[: round(rate)]
    power = np.abs(np.fft.fft(iq * np.hanning(len(iq)))) ** 2
    peak = int(power.argmax())
    line = power.take(range(peak - 3, peak + 4), mode="wrap").sum()
    return line / power.sum(), np.fft.fftfreq(len(power), 1 / rate)[peak]


def doppler_reach(corpus: Corpus, cleaning: int = 0) -> float:
    """The highest Doppler shift of the motions in Hz; infinite if only noise shows."""
    corpus = corpus.sampled(_TAKES)
    clips = corpus.recorded
    lowest = min(clip.rate for clip in clips)
    rate = lowest / math.ceil(lowest / _HIGHEST_RATE)
    window = window_near(_WINDOW_SECONDS * rate, min(clip.seconds for clip in clips) * rate / 2)
    front = FrontEnd(
        rate, Framing(window, window // 2, -window // 2, window, True), False, cleaning
    )
    typical, peaks = np.stack([_spectra(corpus, index, front) for index in range(len(clips))], 1)

    # Hum and fans are in every take; a motion is at least missing from some.
    steady = np.maximum(np.quantile(typical, 0.1, 0), 1)
    floor = np.maximum(steady, _SIDE_LOBES * peaks.max(1, keepdims=True))
    excess = np.maximum(peaks - _ABOVE_NOISE * floor, 0)
    offsets = np.abs(np.arange(window) - window // 2)
    outwards = np.argsort(offsets, kind="stable")
    echo = np.cumsum(excess[excess.any(1)][:, outwards], 1)
    if not len(echo):
        return math.inf
    edges = offsets[outwards][(echo >= _SHARE_OF_ECHO * echo[:, -1:]).argmax(1)]
    return float(_HEADROOM * np.quantile(edges, _SHARE_OF_TAKES) * rate / window)


def _spectra(corpus: Corpus, index: int, front: FrontEnd) -> Floats:
    """One take's typical and peak magnitude in each bin, in units of its noise."""
    clip = corpus.recorded[index]
    key = clip, front
    if key not in corpus.cache:
        spectra = np.quantile(corpus.spectrogram(clip, front, keep=False), [0.5, 0.97], 0)
        # Only rounding bounds it: a unit that followed the echo would make takes incomparable.
        noise = max(np.median(spectra[0]), 1e-7 * spectra.max(), np.finfo(np.float32).tiny)
        corpus.cache[key] = spectra / noise
    result: Floats = corpus.cache[key]
    return result
