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

# Samples in a row that may be interpolated; a longer jump in time is a break in the recording.
# A judgement: it covers a few dropped lines, and is short against an STFT window.
LONGEST_LOSS = 10
TIME_NAMES = {"t", "time", "second", "seconds", "timestamp", "millis", "micros"}
_FEWEST_COUNTS = 16  # in a column that no heading calls a time
_STEPS_EXAMINED = 1 << 16  # to find the usual step; bounds the time that a long file takes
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


def is_counter_or_time(values: NDArray[Any], heading: Set[str]) -> bool:
    """Whether a column is a counter or a time, and so not a signal.

    Either may wrap round now and then, but a signal falls about as often as it rises.
    """
    if CLOCK in heading:
        return True
    named = bool(heading & TIME_NAMES)
    if (len(values) < _FEWEST_COUNTS and not named) or values[:4096].imag.any():
        return False
    # The short look is enough to rule out nearly every signal.
    for part in (values[:4096], values[:_STEPS_EXAMINED]):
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
    """Find the rate, the missing rows and the pauses from a counter or a column of times.

    Times are exact if nearly every step is the usual one. Otherwise they were rounded or stamped in
    bursts: the rate is then their average, and missing rows cannot be told.
    """
    steps, none = np.diff(times), np.empty(0, np.int64)
    rises = steps[:_STEPS_EXAMINED][steps[:_STEPS_EXAMINED] > 0]
    if not len(rises):
        return Spacing(None, none, none)
    tick = float(np.median(rises))
    irregular = np.flatnonzero((steps < 0.99 * tick) | (steps > 1.01 * tick))
    ratios = steps[irregular] / tick
    jumps = np.abs(ratios - 1) > LONGEST_LOSS + 0.5
    # A counter that falls has only wrapped round, but a time has begun again.
    breaks = irregular[jumps & ((ratios > 0) | has_unit(heading))] + 1
    mostly_regular = len(irregular) < len(steps) / 10
    exact = mostly_regular and not (len(irregular) > 2 and _is_straight(times, tick))
    left_out = irregular if exact else irregular[jumps]
    span = float(times[-1] - times[0] - steps[left_out].sum())
    if not 0 < span < math.inf or len(left_out) == len(steps):
        return Spacing(None, none, breaks)
    period = span / (len(steps) - len(left_out))
    rate = _rate(period, 0 if exact else tick / span, heading)
    # A step of n whole ticks has skipped n - 1 rows.
    ticks = np.rint(ratios)
    skips = exact & ~jumps & (ratios > 1.5) & (np.abs(ratios - ticks) < 0.1)
    missing = np.repeat(irregular[skips] + 1, ticks[skips].astype(int) - 1)
    return Spacing(rate, missing, breaks)


def _is_straight(times: NDArray[Any], tick: float) -> bool:
    """Whether the times stay within a tick of a straight line.

    Rounding makes long steps too, but unlike lost rows it leaves no lasting offset.
    """
    return bool(np.ptp(times - np.linspace(times[0], times[-1], len(times))) <= 1.01 * tick)


def _rate(period: float, uncertainty: float, heading: Set[str]) -> StatedRate | None:
    """Turn a period in the heading's unit into a rate, the roundest within its uncertainty."""
    units = {_SECONDS[word] for word in heading if word in _SECONDS}
    if len(units) > 1:  # "Seconds (ms)"
        units.discard(1.0)
    unit = units.pop() if len(units) == 1 else None
    rate = 1 / period / (unit or 1) if period > 0 else 0
    if not 0 < rate < math.inf or (unit is None and rate < _SLOWEST):
        return None
    roundings = (float(f"{rate:.{digits}g}") for digits in range(1, 8))
    rate = next((r for r in roundings if abs(r / rate - 1) <= max(uncertainty, 1e-7)), rate)
    if unit is None:
        return StatedRate(rate, "its column of times, taken to be seconds", GUESSED)
    if uncertainty:
        return StatedRate(rate, "its column of times, on average", max(MEASURED, uncertainty))
    return StatedRate(float(f"{rate:.7g}"), "its column of times")


def rate_in_header(lines: Sequence[Sequence[str]]) -> StatedRate | None:
    """Find a rate or period in the cells of header lines, beside its name or below it."""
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
