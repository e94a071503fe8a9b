"""Which columns of a signal are its one real channel, or its I and Q."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.recordings.options import ReadOptions

I_NAMES = {"i", "re", "real", "ifi", "inphase"}
Q_NAMES = {"q", "im", "imag", "ifq", "quadrature"}
ALONG_LINES = (
    "; if the samples run along the lines, give --table run, or --table rows for a channel a line"
)
DEAD = 1e-2  # of the other's power; a real I and Q differ by 6 dB at worst
IDENTICAL = 1e-3  # the power of their difference, against their own


def choose_columns(
    where: object,
    options: ReadOptions,
    count: int,
    is_complex: bool,
    iq_columns: tuple[int, ...] | None = None,
) -> tuple[int, ...]:
    """The column to read, or those of I and Q; none if the user has yet to choose."""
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
    if len(columns) == 2:
        iq = np.ascontiguousarray(values[:, list(columns)]).view(np.complex64)[:, 0]
    else:
        iq = np.ascontiguousarray(values[:, columns[0]], np.complex64)
    if swap:
        iq = iq.view(np.float32).reshape(-1, 2)[:, ::-1].copy().view(np.complex64)[:, 0]
    return iq


def live_columns(pair: NDArray[Any]) -> tuple[int, ...]:
    """Both columns if they can be I and Q. If one is dead, or they are the same, only one."""
    values = pair[np.isfinite(pair).all(axis=1)].astype(np.float64)
    if len(values) < 3:
        return 0, 1
    # A small motion may move only I. Noise is in both, and shows in the steps between samples.
    power, steps = values.var(axis=0), np.diff(values, axis=0).var(axis=0)
    for live, other in ((0, 1), (1, 0)):
        if power[other] < DEAD * power[live] and steps[other] <= DEAD * steps[live]:
            return (live,)
    return (0,) if np.var(values[:, 0] - values[:, 1]) < IDENTICAL * power[0] else (0, 1)
