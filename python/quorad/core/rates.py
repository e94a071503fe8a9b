"""Changing the sample rate."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quorad.core.native import (
    INSTRUCTION_SETS,
    IQ,
    Native,
    as_iq,
    as_takes,
    as_whole,
    ffi,
    floats,
    lib,
    simd,
)
from quorad.errors import InputError


class Decimator:
    """Moves `shift` Hz to 0 and keeps every `factor`-th sample of a stream.

    The inner 60% of the output band is flat to 0.8 dB and its aliases are 60 dB down. The output
    lags by four of its own samples. Any chunking gives the same samples.
    """

    def __init__(self, rate: float, factor: int, shift: float = 0.0) -> None:
        self.factor = as_whole("factor", factor, 1, lib.QUORAD_MAX_FACTOR)
        if not 0 < rate < np.inf:
            raise InputError(f"rate must be a positive number of Hz, not {rate}")
        if not abs(shift) <= rate / 2:
            raise InputError(f"shift must be within ±{rate / 2:g} Hz, half the rate, not {shift}")
        size = lib.quorad_decimator_size(factor)
        self._native = Native(size, lib.quorad_decimator_init, factor, shift / rate)

    def __call__(self, iq: ArrayLike) -> IQ:
        samples = as_iq(iq)
        out = np.empty(len(samples) // self.factor + 1, np.complex64)
        made = lib.quorad_decimate(self._native.pointer, floats(samples), len(samples), floats(out))
        return out[:made]


def check_rates(rate: float, working_rate: float) -> None:
    if not (working_rate > 0 and lib.quorad_resampler_size(rate / working_rate)):
        raise InputError(f"{rate:g} samples a second cannot be brought to {working_rate:g}")


def resample(iq: ArrayLike, rate: float, working_rate: float, cleaning: int = 0) -> IQ:
    """A take at the working rate, exactly as the detector would hold it in a stream."""
    check_rates(rate, working_rate)
    samples, rates = as_iq(iq), (float(working_rate), float(rate))
    native = Native(lib.quorad_cleaner_size(*rates), lib.quorad_cleaner_init, cleaning, *rates)
    out = np.empty(_most_made(len(samples), rate, working_rate), np.complex64)
    return out[: lib.quorad_clean(native.pointer, floats(samples), len(samples), floats(out))]


def resample_takes(iq: NDArray[Any], rate: float, working_rate: float, cleaning: int) -> IQ:
    """Like `resample`, for each row of [take, sample]."""
    check_rates(rate, working_rate)
    memory = np.empty(lib.quorad_cleaner_size(working_rate, rate), np.uint8)
    settings = ffi.from_buffer(memory), cleaning, working_rate, rate, INSTRUCTION_SETS[simd()]
    out = np.empty((len(iq), _most_made(iq.shape[1], rate, working_rate)), np.complex64)
    with as_takes(iq.astype(np.complex64, copy=False)) as takes:
        return out[:, : lib.quorad_clean_takes(*settings, takes, floats(out), 2 * out.shape[1])]


def _most_made(count: int, rate: float, working_rate: float) -> int:
    # C takes a ratio within a float32's rounding of a whole number for that number.
    return int((count + 1) * working_rate / rate * (1 + 1e-6)) + 3
