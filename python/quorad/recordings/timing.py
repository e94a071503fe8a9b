"""The rate of a table of samples, from a column of times or from its header."""

import math
import re
from collections.abc import Sequence, Set
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.recordings.recording import GUESSED, MEASURED, StatedRate
from quorad.recordings.text_table import CLOCK, UNSIGNED

LONGEST_LOSS = 10  # samples; a longer jump in time is a break in the recording
TIME_NAMES = {"t", "time", "second", "seconds", "timestamp", "millis", "micros"}
_FEWEST_COUNTS = 16  # in a column that no heading calls a time
_JUDGED = 1 << 16  # steps, which show the usual one
_SLOWEST = 50  # Hz; times with no unit that would give less are not in seconds
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", CLOCK), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanosecond", "nanoseconds"), 1e-9),
}
_PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "K": 1e3, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "n": 1e-9}
_SETTING = re.compile(
    r"(?i:(?P<rate>sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\bfs|^\W{0,3}rate)"
    r"|sampl(?:e|ing)[ _]?(?:interval|period)|increment|\bt_?inc|delta_x|\bdt)"
    r"[ _]?[(\[]?(?:(?P<before>[GMkKmuµn]?)(?i:hz|sa?/s|s))?[)\]]?[\s:=,;\"]{1,8}"
    rf"(?P<number>\+?{UNSIGNED})(?![,.]\d)(?:[ ,;]?(?P<after>[GMkKmuµn])(?i:hz|s))?",
    re.ASCII,
)


def only_counts(values: NDArray[Any], heading: Set[str]) -> bool:
    """Whether it is a counter or a time. Either may wrap round, but a signal falls as it rises."""
    if CLOCK in heading:
        return True
    named = bool(heading & TIME_NAMES)
    if (len(values) < _FEWEST_COUNTS and not named) or values[:4096].imag.any():
        return False
    for part in (values[:4096], values[:_JUDGED]):  # the first clears nearly every signal
        steps = np.diff(part.real)
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        if falls > rises / 10:
            return False
    return named or bool(rises >= 3)


class Spacing(NamedTuple):
    rate: StatedRate | None
    missing: NDArray[np.int64]  # for each missing sample, the row that follows it
    breaks: NDArray[np.int64]  # the rows that follow a pause


def has_unit(heading: Set[str]) -> bool:
    return bool(heading & _SECONDS.keys())


def spacing(times: NDArray[Any], heading: Set[str]) -> Spacing:
    """From a counter or a time, which may be rounded, or stamped in bursts."""
    steps, none = np.diff(times), np.empty(0, np.int64)
    rises = steps[:_JUDGED][steps[:_JUDGED] > 0]
    if not len(rises):
        return Spacing(None, none, none)
    tick = float(np.median(rises))
    odd = np.flatnonzero((steps < 0.99 * tick) | (steps > 1.01 * tick))
    ratios = steps[odd] / tick
    jumps = np.abs(ratios - 1) > LONGEST_LOSS + 0.5
    # A counter that falls has only wrapped round, but a time has begun again.
    breaks = odd[jumps & ((ratios > 0) | has_unit(heading))] + 1
    exact = len(odd) < len(steps) / 10 and not (len(odd) > 2 and _is_straight(times, tick))
    left_out = odd if exact else odd[jumps]
    span = float(times[-1] - times[0] - steps[left_out].sum())
    if not 0 < span < math.inf or len(left_out) == len(steps):
        return Spacing(None, none, breaks)
    rate = _rate(span / (len(steps) - len(left_out)), 0 if exact else tick / span, heading)
    skips = exact & ~jumps & (ratios > 1.5) & (np.abs(ratios - np.rint(ratios)) < 0.1)
    return Spacing(rate, np.repeat(odd[skips] + 1, np.rint(ratios[skips]).astype(int) - 1), breaks)


def _is_straight(times: NDArray[Any], tick: float) -> bool:
    """Rounding makes long steps too, but unlike lost rows they keep to a straight line."""
    return bool(np.ptp(times - np.linspace(times[0], times[-1], len(times))) <= 1.01 * tick)


def _rate(period: float, doubt: float, heading: Set[str]) -> StatedRate | None:
    units = {_SECONDS[word] for word in heading if word in _SECONDS}
    if len(units) > 1:  # "Seconds (ms)"
        units.discard(1.0)
    unit = units.pop() if len(units) == 1 else None
    rate = 1 / period / (unit or 1) if period > 0 else 0
    if not 0 < rate < math.inf or (unit is None and rate < _SLOWEST):
        return None
    roundings = (float(f"{rate:.{digits}g}") for digits in range(1, 8))
    rate = next((r for r in roundings if abs(r / rate - 1) <= max(doubt, 1e-7)), rate)
    if unit is None:
        return StatedRate(rate, "its column of times, taken to be seconds", GUESSED)
    if doubt:
        return StatedRate(rate, "its column of times, on average", max(MEASURED, doubt))
    return StatedRate(float(f"{rate:.7g}"), "its column of times")


def rate_in_header(lines: Sequence[Sequence[str]]) -> StatedRate | None:
    """From the lines' cells. A setting's value stands beside its name, or below it."""
    beside = [" ".join(cells) for cells in lines]
    below = [
        f"{name} {value}"
        for names, values in pairwise(lines)
        for name, value in zip(names, values, strict=False)
    ]
    for found in filter(None, (_SETTING.search(text[:1000]) for text in (*beside, *below))):
        value = float(found["number"]) * _PREFIXES.get(found["before"] or found["after"], 1)
        rate = value if found["rate"] or not value else 1 / value
        if _SLOWEST / 10 < rate < math.inf:
            return StatedRate(float(f"{rate:.7g}"), "its header", GUESSED)
    return None
