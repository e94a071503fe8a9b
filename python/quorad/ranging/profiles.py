"""Range profiles: a radar's echo by distance."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal
from scipy.constants import speed_of_light

from quorad.core.native import IQ
from quorad.ranging.sweeps import Sweeps

LEAST_SWEEPS = 16
LEAST_BINS = 4


class Profiles(NamedTuple):
    """Bin 0 is at range 0. The phase of a point that comes closer advances."""

    values: IQ  # [time, bin]
    rate: float  # profiles a second
    step: float | None = None  # metres a bin
    band: tuple[float, float] | None = None  # Hz, of the sweeps


def from_sweeps(sweeps: Sweeps) -> Profiles:
    count, low, high = len(sweeps.frequencies), sweeps.frequencies[0], sweeps.frequencies[-1]
    taper = np.hanning(count + 2)[1:-1]
    bins = fft.next_fast_len(2 * count)
    values = fft.ifft(
        sweeps.values * (taper / taper.sum()).astype(np.float32), bins, norm="forward"
    )
    unambiguous = speed_of_light * (count - 1) / (2 * (high - low))
    return Profiles(values, sweeps.rate, float(unambiguous / bins), (float(low), float(high)))


def from_pulses(samples: NDArray[Any], rate: float, step: float | None = None) -> Profiles:
    """From an impulse radar's real radio-frequency samples, [time, bin]."""
    return Profiles(signal.hilbert(samples).astype(np.complex64), rate, step)


def as_profiles(take: Sweeps | Profiles) -> Profiles:
    return from_sweeps(take) if isinstance(take, Sweeps) else take
