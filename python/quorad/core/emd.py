"""Empirical mode decomposition."""

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.native import Floats, as_numbers, as_whole, floats, lib


def first_modes(signals: ArrayLike, sifts: int = 8) -> Floats:
    """The fastest mode along the last axis; zeros where a signal hardly oscillates."""
    values = np.atleast_1d(as_numbers("signals", signals, np.float32))
    length = as_whole("a signal's length", values.shape[-1], 1, lib.QUORAD_MAX_EMD_LENGTH)
    sifts = as_whole("sifts", sifts, 1, 1000)
    scratch, modes = np.empty(lib.quorad_emd_scratch(length), np.float32), np.empty_like(values)
    lib.quorad_emd_first_modes(
        floats(values), values.size // length, length, sifts, floats(scratch), floats(modes)
    )
    return modes
