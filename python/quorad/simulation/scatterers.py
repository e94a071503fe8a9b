"""Point scatterers: from paths to ranges and amplitudes, and from those to an echo."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quorad.simulation.signals import Reals, Samples

LIGHT_SPEED = 299_792_458.0
NEAR_FIELD = 0.2  # m; closer than this, an echo grows no further


class Scatterers(NamedTuple):
    paths: Reals  # [point, xyz, time], m
    cross_sections: Reals  # [point, time or 1], m^2

    def seen_from(self, position: Sequence[float]) -> tuple[Reals, Reals]:
        """Ranges and amplitudes, each [point, time], by the radar equation."""
        offsets = self.paths - np.asarray(position, self.paths.dtype)[:, None]
        squared = np.einsum("pxt,pxt->pt", offsets, offsets)
        return np.sqrt(squared), np.sqrt(self.cross_sections) / np.maximum(squared, NEAR_FIELD**2)


def echo(ranges: Reals, amplitudes: Reals, frequency: float | Reals) -> Samples:
    """The baseband echo [time] at one frequency, or at one for each time. Approach is positive."""
    turns = ranges * np.asarray(-2 * frequency / LIGHT_SPEED, ranges.dtype)
    # Single-precision sines are several times faster, and exact enough within one turn.
    phases = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(ranges.shape[1], np.complex64)
    result.real = (amplitudes * np.cos(phases)).sum(axis=0)
    result.imag = (amplitudes * np.sin(phases)).sum(axis=0)
    return result
