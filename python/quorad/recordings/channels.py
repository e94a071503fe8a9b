"""Which columns of a signal are its one real channel, or its I and Q."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.recordings.options import ReadOptions

I_NAMES = {"i", "re", "real", "ifi", "inphase"}
Q_NAMES = {"q", "im", "imag", "ifq", "quadrature"}
TABLE_HINT = (
    "; if the samples run along the lines, give --table run, or --table rows for a channel a line"
)
# A channel 20 dB below the other is dead. Chosen to lie well beyond the imbalance of a working
# receiver's I and Q, which is taken to be 6 dB at worst.
_DEAD_POWER_RATIO = 1e-2
# Two channels whose difference is 30 dB below them are copies. True I and Q are in quadrature, so
# their difference has about as much power as they do; the exact figure is a judgement.
_COPY_POWER_RATIO = 1e-3


def choose_columns(
    where: object,
    options: ReadOptions,
    count: int,
    is_complex: bool,
    iq_columns: tuple[int, ...] | None = None,
) -> tuple[int, ...]:
    """Return the one column to read, or those of I and Q; none if the user must choose."""
    columns: tuple[int, ...]
    if options.channels is None:
        columns = iq_columns or ((0,) if count == 1 else ())
    else:
        columns = tuple(number - 1 for number in options.channels)
        if max(columns) >= count:
            raise InputError(f"{where}: --channels asks for channel {max(columns) + 1} of {count}")
        if is_complex and len(columns) == 2:
            raise InputError(f"{where}: each channel is already I/Q; give --channels one number")
    if options.swap_iq and len(columns) == 1 and not is_complex:
        raise InputError(f"{where}: one real channel has no I and Q; leave out --swap-iq")
    return columns


def to_iq(values: NDArray[Any], columns: tuple[int, ...], swap: bool) -> NDArray[np.complex64]:
    """Turn the chosen columns of [sample, column] values into complex samples."""
    if len(columns) == 2:
        iq = np.ascontiguousarray(values[:, list(columns)]).view(np.complex64)[:, 0]
    else:
        iq = np.ascontiguousarray(values[:, columns[0]], np.complex64)
    if swap:
        parts = iq.view(np.float32).reshape(-1, 2)
        iq = parts[:, ::-1].copy().view(np.complex64)[:, 0]
    return iq


def live_columns(pair: NDArray[Any]) -> tuple[int, ...]:
    """Return both columns if they can be I and Q, or one if the other is dead or a copy."""
    values = pair[np.isfinite(pair).all(axis=1)].astype(np.float64)
    if len(values) < 3:
        return 0, 1
    # A small motion may move only I. Noise is in both, and shows in the steps between samples.
    power = values.var(axis=0)
    noise = np.diff(values, axis=0).var(axis=0)
    for live, other in ((0, 1), (1, 0)):
        no_signal = power[other] < _DEAD_POWER_RATIO * power[live]
        no_noise = noise[other] <= _DEAD_POWER_RATIO * noise[live]
        if no_signal and no_noise:
            return (live,)
    difference_power = np.var(values[:, 0] - values[:, 1])
    return (0,) if difference_power < _COPY_POWER_RATIO * power[0] else (0, 1)
