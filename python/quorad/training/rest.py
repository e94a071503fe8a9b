"""What a radar's takes show of its room at rest, even where they hold none."""

from collections.abc import Iterable

import numpy as np

from quorad.core.native import Floats

_QUANTILES = (0.15, 0.4)
_SHARES_OF_THE_MEAN = np.array([[0.455], [0.807]])  # of noise, which is Rayleigh


def _lows(frames: Floats) -> Floats:
    # The low quantile sees past a motion, but would overrate hum, which is steady.
    lows = (np.quantile(frames, _QUANTILES, 0) / _SHARES_OF_THE_MEAN).min(0)
    return np.asarray(np.maximum(lows, 1e-6 * frames.max() + 1e-30), np.float32)


def floor_of(maps: Iterable[Floats]) -> Floats:
    """Each bin's mean magnitude at rest, in units of the noise. A motion may hide it in one take,
    but not in all."""
    shapes = [lows / np.median(lows) for lows in map(_lows, maps)]
    return np.asarray(np.quantile(shapes, 0.3, 0), np.float32)


def noise_in(frames: Floats, floor: Floats) -> float:
    """That unit, in one take."""
    return float(np.median(_lows(frames) / floor))
