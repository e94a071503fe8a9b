"""What a radar's takes show of its room at rest, even where they hold none."""

from collections.abc import Iterable, Sequence

import numpy as np

from quorad.core.native import Floats
from quorad.datasets import Map

_QUANTILES = (0.15, 0.4)  # low enough to see past a motion
_SHARES_OF_THE_MEAN = np.array([[0.455], [0.807]])  # of noise, which is Rayleigh
_QUIETEST, _MOST_FRAMES = 0.02, 256  # the share of frames taken as rest, and their limit
_NOISE_PEAK = 4  # times the mean


def _floor_estimate(frames: Floats) -> Floats:
    """Each bin's mean noise magnitude in one take, from its low quantiles over time."""
    # The low quantile sees past a motion, but would overrate hum, which is steady.
    lows = (np.quantile(frames, _QUANTILES, 0) / _SHARES_OF_THE_MEAN).min(0)
    return np.asarray(np.maximum(lows, 1e-6 * frames.max() + 1e-30), np.float32)


def floor_of(maps: Iterable[Floats]) -> Floats:
    """The noise floor: each bin's mean magnitude at rest, relative to the median bin's.

    A motion may hide it in one take, but not in all.
    """
    shapes = [lows / np.median(lows) for lows in map(_floor_estimate, maps)]
    return np.asarray(np.quantile(shapes, 0.3, 0), np.float32)


def noise_in(frames: Floats, floor: Floats) -> float:
    """One take's noise level: the factor that scales `floor` to its frames."""
    return float(np.median(_floor_estimate(frames) / floor))


def as_rows(values: Floats) -> Floats:
    """Reshapes a map [kind, frame, bin] to [frame, value]."""
    return values.swapaxes(0, 1).reshape(values.shape[1], -1)


class Rest:
    """The quietest frames of some ready-made takes, which stand in for their room at rest."""

    def __init__(self, clips: Sequence[Map]) -> None:
        frames = np.concatenate([as_rows(clip.frames_for(True)) for clip in clips])
        count = int(np.clip(_QUIETEST * len(frames), 1, _MOST_FRAMES))
        quietest = frames[frames.sum(1).argsort()[:count]]
        # Takes may hold no rest at all, but each bin is at rest in some of their frames.
        noise = np.quantile(frames, _QUANTILES[0], 0) / _SHARES_OF_THE_MEAN[0]
        self.frames = np.where(quietest > _NOISE_PEAK * noise, noise, quietest).astype(np.float32)
        self._noise = _noise_level(self.frames)

    def beside(self, clip: Map) -> Floats:
        """The rest frames, scaled to that take's noise level."""
        noise = _noise_level(as_rows(clip.values))
        ratio = noise / self._noise if noise and self._noise else 1
        # Beyond this it is not noise that differs, but the faint skirts of motions.
        ratio = np.clip(ratio, 1 / _NOISE_PEAK**2, _NOISE_PEAK**2)
        return np.asarray(ratio * self.frames, np.float32)

    def join(self, placed: Sequence[tuple[float, Map]], seconds: float) -> Floats:
        """A stream [frame, value] with each take at its time, and its own rest around it."""
        rate, rng = placed[0][1].acquisition.rate, np.random.default_rng(0)
        starts = [round(start * rate) for start, _ in placed]
        stops = [at + clip.values.shape[1] for at, (_, clip) in zip(starts, placed, strict=True)]
        middles = [(stop + start) // 2 for stop, start in zip(stops, starts[1:], strict=False)]
        edges = [0, *middles, max(round(seconds * rate), stops[-1])]
        stream = np.empty((edges[-1], self.frames.shape[1]), np.float32)
        for number, (_, clip) in enumerate(placed):
            around = stream[edges[number] : edges[number + 1]]
            around[:] = self.beside(clip)[rng.integers(len(self.frames), size=len(around))]
            stream[starts[number] : stops[number]] = as_rows(clip.values)
        return stream


def _noise_level(frames: Floats) -> float:
    """The noise level, as a low quantile of all cells: a motion fills few of them."""
    return float(np.quantile(frames, _QUANTILES[0]))
