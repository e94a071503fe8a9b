"""Damaged samples in a text table: finding those that still parse, and bridging lost ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.recordings.timing import LONGEST_LOSS

_SAMPLE_SIZE = 100_000  # values, evenly spread, that estimate a column's range; bounds the time
_FEWEST_VALUES = 20  # needed to say what is usual in a column; a judgement
_OUTLIER_RATIO = 8  # times the 99th percentile; joining two numbers gives at least ten


def joined_values(values: NDArray[Any]) -> list[int]:
    """Find the values that are two run together, such as 511512 for 511 and 512.

    A serial link makes them when it loses a line's end. One counts only if it is an isolated
    outlier among whole numbers, and its digits split into two values within the column's range.
    """
    sample = values[:: len(values) // _SAMPLE_SIZE + 1]
    sample = sample[np.isfinite(sample)]
    if len(sample) < _FEWEST_VALUES or (sample % 1).any():
        return []
    limit = _OUTLIER_RATIO * np.quantile(np.abs(sample), 0.99, method="lower")
    if not limit or max(np.nanmax(values), -np.nanmin(values)) < limit:
        return []
    outliers = np.abs(values) >= limit
    if np.count_nonzero(outliers) > _SAMPLE_SIZE:
        return []
    low, high = np.nanmin(values[~outliers]), np.nanmax(values[~outliers])

    def is_joined(at: int) -> bool:
        text = f"{values[at]:.0f}"
        alone = np.count_nonzero(outliers[max(at - 1, 0) : at + 2]) == 1
        halves = ((text[:cut], text[cut:]) for cut in range(1 + (values[at] < 0), len(text)))
        return alone and any(
            second[0] != "0" and low <= int(first) <= high and low <= int(second) <= high
            for first, second in halves
        )

    candidates = np.flatnonzero(outliers).tolist()
    # A double holds only 15 digits exactly.
    return [at for at in candidates if abs(values[at]) < 1e15 and is_joined(at)]


def cut_values(values: NDArray[Any]) -> list[int]:
    """Find a first or last value that has lost digits, such as 13 or 51 for 513.

    A capture may begin or end within a line. A lost digit leaves a tenth or so, and the test is for
    under a fifth of steady neighbours.
    """
    if len(values) < _FEWEST_VALUES:
        return []

    def is_cut(value: float, neighbours: NDArray[Any]) -> bool:
        if (neighbours % 1).any():
            return False
        least = neighbours.min()
        return bool(0 <= value < least / 5 and np.ptp(neighbours) < least)

    ends = {0: values[1:_FEWEST_VALUES], len(values) - 1: values[-_FEWEST_VALUES:-1]}
    return [at for at, neighbours in ends.items() if is_cut(values[at], neighbours)]


def bridge(values: NDArray[Any]) -> None:
    """Interpolate each short run of NaN linearly, in place. A longer run stays a gap."""
    lost = np.flatnonzero(np.isnan(values))
    for run in np.split(lost, np.flatnonzero(np.diff(lost) > 1) + 1):
        if 0 < len(run) <= LONGEST_LOSS and len(run) < len(values):
            ends = [at for at in (run[0] - 1, run[-1] + 1) if 0 <= at < len(values)]
            values[run] = np.interp(run, ends, values[ends])


def interpolated(times: NDArray[Any]) -> NDArray[Any]:
    """Return the times with every lost one interpolated linearly."""
    known = np.isfinite(times)
    if known.all() or not known.any():
        return times
    result = times.copy()
    result[~known] = np.interp(np.flatnonzero(~known), np.flatnonzero(known), times[known])
    return result
