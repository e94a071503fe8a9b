"""Which samples are usable. Any other counts as lost."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import IQ, lib

MAX_VALUE: float = lib.quorad_max_value
UNUSABLE = f"NaN, infinite or larger than {MAX_VALUE:g}"


def usable(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Marks the values whose real and imaginary parts are finite and within range."""
    return np.asarray(np.maximum(np.abs(values.real), np.abs(values.imag)) <= MAX_VALUE)


def all_usable(values: NDArray[Any]) -> bool:
    # One fast pass clears nearly every array.
    return bool(np.vdot(values, values).real < MAX_VALUE**2 or usable(values).all())


def mended(samples: IQ) -> IQ:
    """Replaces unusable samples with the mean of the others, in place."""
    kept = usable(samples)
    samples[~kept] = samples.mean(where=kept) if kept.any() else 0
    return samples


def centred(samples: IQ) -> IQ:
    """Subtracts the mean in place, and leaves 0 for unusable samples."""
    samples -= mended(samples).mean() if len(samples) else 0
    return samples
