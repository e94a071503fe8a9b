"""Which samples are usable. Any other counts as lost."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import IQ, lib

MAX_VALUE: float = lib.quorad_max_value
UNUSABLE = f"NaN, infinite or larger than {MAX_VALUE:g}"


def usable(values: NDArray[Any]) -> NDArray[np.bool_]:
    """For each value, real or complex."""
    return np.asarray(np.maximum(np.abs(values.real), np.abs(values.imag)) <= MAX_VALUE)


def all_usable(values: NDArray[Any]) -> bool:
    # One fast pass clears nearly every array.
    return bool(np.vdot(values, values).real < MAX_VALUE**2 or usable(values).all())


def mended(samples: IQ) -> IQ:
    """In place: with the mean of the others for what is lost."""
    kept = usable(samples)
    samples[~kept] = samples.mean(where=kept) if kept.any() else 0
    return samples


def centred(samples: IQ) -> IQ:
    """In place: without the mean, and with 0 for what is lost."""
    samples -= mended(samples).mean() if len(samples) else 0
    return samples
