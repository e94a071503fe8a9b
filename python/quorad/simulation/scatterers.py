"""Point scatterers: from paths to ranges and amplitudes, and from those to an echo."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quorad.acquisition import LIGHT_SPEED
from quorad.core.native import IQ, Reals

NEAR_FIELD = 0.2  # m; closer than this, an echo grows no further


class Scatterers(NamedTuple):
    paths: Reals  # [point, xyz, time], m
    cross_sections: Reals  # [point, time or 1], m^2

    def seen_from(self, position: Sequence[float]) -> tuple[Reals, Reals]:
        """Ranges and amplitudes, each [point, time], by the radar equation."""
        offsets = self.paths - np.asarray(position, self.paths.dtype)[:, None]
        squared = np.einsum("pxt,pxt->pt", offsets, offsets)
        return np.sqrt(squared), np.sqrt(self.cross_sections) / np.maximum(squared, NEAR_FIELD**2)


def echo(ranges: Reals, amplitudes: Reals, frequency: float | Reals) -> IQ:
    """The baseband echo [time] at one frequency, or at one for each time. Approach is positive."""
    phases = _phases(ranges, frequency)
    result = np.empty(ranges.shape[1], np.complex64)
    result.real = (amplitudes * np.cos(phases)).sum(axis=0)
    result.imag = (amplitudes * np.sin(phases)).sum(axis=0)
    return result


def swept_echo(ranges: Reals, amplitudes: Reals, frequencies: Reals) -> IQ:
    """The echo [time, frequency] at each of several frequencies in equal steps."""
    # Each frequency is a coarse one plus a fine offset, so the sum over points is a matrix
    # product, and needs only twice the square root of the number of sines.
    group = math.isqrt(len(frequencies))
    coarse = _phasors(ranges.T[:, None, :], frequencies[::group, None])
    fine = _phasors(ranges.T[:, :, None], frequencies[:group] - frequencies[0])
    coarse *= amplitudes.T[:, None, :].astype(np.float32)
    return (coarse @ fine).reshape(ranges.shape[1], -1)[:, : len(frequencies)]


def _phasors(ranges: Reals, frequencies: Reals) -> IQ:
    phases = _phases(ranges, frequencies)
    result = np.empty(phases.shape, np.complex64)
    result.real, result.imag = np.cos(phases), np.sin(phases)
    return result


def _phases(ranges: Reals, frequency: float | Reals) -> Reals:
    turns = ranges * np.asarray(-2 * frequency / LIGHT_SPEED, ranges.dtype)
    # Single-precision sines are several times faster, and exact enough within one turn.
    phases: Reals = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return phases
