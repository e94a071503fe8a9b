"""Whether raw bytes look like the sample type that the user gave.

A signal takes fewer bits to describe than it is stored in. Read as the wrong type, it is noise at
full scale, and takes them all.
"""

import numpy as np
from numpy.typing import NDArray

from quorad.recordings.sample_type import SampleType

JUDGED_BYTES = 1 << 14
_FEWEST_BYTES = 1 << 10
# Both shares are judgements, set high so that a correct --format is not questioned.
_NOISE_SHARE = 0.8  # of the stored bits, which the given type must need to be doubted
_MARGIN = 0.12  # how much smaller a share another type must need
_COMMON_TYPES = ("f32_le", "i16_le", "i8", "u8", "f64_le", "u16_le", "i32_le", "i16_be", "f32_be")


def likelier_type(data: bytes, given: SampleType) -> SampleType | None:
    """Suggest another sample type, if the given one reads as noise and that one as a signal."""
    data = data[: len(data) // 16 * 16]
    if len(data) < _FEWEST_BYTES:
        return None
    needed = _bits_needed(data, given).max()
    if needed < _NOISE_SHARE:
        return None
    prefix = "c" if given.complex else "r"
    others = [SampleType.parse(prefix + name, "") for name in _COMMON_TYPES]
    shares = {other: _bits_needed(data, other) for other in others}
    fitting = [other for other in others if shares[other].max() < min(needed, 1) - _MARGIN]
    return min(fitting, key=lambda other: shares[other].mean(), default=None)


def _bits_needed(data: bytes, sample_type: SampleType) -> NDArray[np.float64]:
    """Estimate the share of their stored bits that the even and the odd values need.

    The estimate is the entropy of a Laplace distribution, log2(2e * spread / step). The spread is
    that of the values or of their differences, whichever is smaller.
    """
    stored = np.frombuffer(data, sample_type.component).reshape(-1, 2)
    with np.errstate(all="ignore"):
        values = stored.astype(np.float64)
        spread = np.minimum(
            np.abs(values - np.median(values, axis=0)).mean(axis=0),
            np.abs(np.diff(values, axis=0)).mean(axis=0),
        )
        steps = np.ones_like(values)
        if sample_type.component.kind == "f":
            size = np.where(values == 0, spread, np.abs(values))
            steps = size * np.finfo(sample_type.component).eps
        bits = np.log2(1 + 2 * np.e * spread / (steps + 1e-300)).mean(axis=0)
    shares: NDArray[np.float64] = np.nan_to_num(bits, nan=np.inf) / (8 * stored.itemsize)
    return shares
