"""The samples that a table has lost: finding those that look sound, and bridging them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.recordings.timing import LONGEST_LOSS

_JUDGED = 100_000  # values, evenly spread, that show a column's range
_FAR = 8  # times the usual largest value; joining two numbers gives at least ten


def joined_values(values: NDArray[Any]) -> list[int]:
    """Where a serial link lost a line's end, so that 511 and 512 became 511512."""
    judged = values[:: len(values) // _JUDGED + 1]
    judged = judged[np.isfinite(judged)]
    if len(judged) < 20 or (judged % 1).any():
        return []
    far = _FAR * np.quantile(np.abs(judged), 0.99, method="lower")
    if not far or max(np.nanmax(values), -np.nanmin(values)) < far:
        return []
    strays = np.abs(values) >= far
    if np.count_nonzero(strays) > _JUDGED:
        return []
    low, high = np.nanmin(values[~strays]), np.nanmax(values[~strays])

    def is_joined(at: int) -> bool:
        text, alone = f"{values[at]:.0f}", np.count_nonzero(strays[max(at - 1, 0) : at + 2]) == 1
        halves = ((text[:cut], text[cut:]) for cut in range(1 + (values[at] < 0), len(text)))
        return alone and any(
            second[0] != "0" and low <= int(first) <= high and low <= int(second) <= high
            for first, second in halves
        )

    return [
        at for at in np.flatnonzero(strays).tolist() if abs(values[at]) < 1e15 and is_joined(at)
    ]


def cut_values(values: NDArray[Any]) -> list[int]:
    """A capture may begin or end within a line, so that 513 becomes 13 or 51."""
    if len(values) < 20:
        return []
    ends = {0: values[1:20], len(values) - 1: values[-20:-1]}
    return [
        at
        for at, near in ends.items()
        if not (near % 1).any() and 0 <= values[at] < near.min() / 5 and np.ptp(near) < near.min()
    ]


def bridge(values: NDArray[Any]) -> None:
    """In place: a straight line across each short run of NaN. A longer one stays a gap."""
    lost = np.flatnonzero(np.isnan(values))
    for run in np.split(lost, np.flatnonzero(np.diff(lost) > 1) + 1):
        if 0 < len(run) <= LONGEST_LOSS and len(run) < len(values):
            ends = [at for at in (run[0] - 1, run[-1] + 1) if 0 <= at < len(values)]
            values[run] = np.interp(run, ends, values[ends])


def filled(times: NDArray[Any]) -> NDArray[Any]:
    """With a straight line across every run of lost ones."""
    sound = np.isfinite(times)
    if sound.all() or not sound.any():
        return times
    mended = times.copy()
    mended[~sound] = np.interp(np.flatnonzero(~sound), np.flatnonzero(sound), times[sound])
    return mended
