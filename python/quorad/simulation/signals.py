"""Functions of time. None keeps state, so a scene is the same however it is cut into chunks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import IQ, Reals

CYCLE_STEPS = 1 << 16


def random_stream(seed: int, *purpose: int) -> np.random.Generator:
    """A generator for one purpose, so that adding a fan to a scene changes nothing else."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=purpose))


def ease(x: Reals, start: float, stop: float) -> Reals:
    """Go from 0 to 1 with the least jerk, as a reaching arm does."""
    u: Reals = np.clip((x - start) / (stop - start), 0, 1)
    return u * u * u * (10 + u * (6 * u - 15))


def plateau(x: Reals, start: float, stop: float, ramp: float) -> Reals:
    return ease(x, start, start + ramp) - ease(x, stop - ramp, stop)


class Wander:
    """Smooth random drift of a given RMS, with periods in a given range: [channel, time]."""

    TONES = 4

    def __init__(
        self, rng: np.random.Generator, channels: int, rms: float, periods: tuple[float, float]
    ) -> None:
        shape = (self.TONES, channels, 1)
        self._speeds = 2 * np.pi / rng.uniform(*periods, shape)
        self._phases = rng.uniform(0, 2 * np.pi, shape)
        self._amplitude = rms * (2 / self.TONES) ** 0.5

    def __call__(self, times: Reals) -> Reals:
        drift: Reals = self._amplitude * np.sin(self._speeds * times + self._phases).sum(axis=0)
        return drift


def interpolated(signal: Callable[[Reals], NDArray[Any]], rate: float, times: Reals) -> Any:
    """`signal(times)`, as [channel, time], computed at no more than `rate` and joined by cubics."""
    position = times * rate
    step = np.floor(position).astype(np.int64)
    grid = np.arange(step[0] - 1, step[-1] + 3)
    if len(times) > 1 and position[1] - position[0] > 0.999:
        return signal(times)
    values = signal(grid / rate)
    here = values[:, 1:-2]
    # Differences first: single precision then still resolves what rides on a large constant.
    before, after, beyond = values[:, :-3] - here, values[:, 2:-1] - here, values[:, 3:] - here
    square = (before + after) / 2
    cube = (beyond - before) / 6 - after / 2
    fraction = (position - step).astype(values.real.dtype)
    repeats = np.bincount(step - step[0])
    result = np.repeat(cube, repeats, axis=1)
    for coefficient in (square, after - square - cube, here):
        result *= fraction
        result += np.repeat(coefficient, repeats, axis=1)
    return result


class Cycle:
    """A periodic signal for each radar, less the harmonics that the receiver's filter stops."""

    def __init__(self, period: NDArray[Any], frequency: float, rate: float) -> None:
        count = period.shape[1]
        order = np.fft.fftfreq(count, 1 / count).round().astype(int)
        passed = np.abs(order) * frequency < rate / 2
        spectrum = np.zeros((len(period), CYCLE_STEPS), np.complex64)
        spectrum[:, order[passed]] = np.fft.fft(period, norm="forward")[:, passed]
        self._table = np.fft.ifft(spectrum, norm="forward").astype(np.complex64)

    def __call__(self, turns: Reals) -> IQ:
        return self._table.take((turns * CYCLE_STEPS).astype(np.int64) & (CYCLE_STEPS - 1), axis=1)
