"""Measures a live source's real rate against this machine's clock."""

import math
from collections import deque
from collections.abc import Callable
from itertools import pairwise

# These are judgements. Four windows of 2 s show a wrong rate within 10 s.
WINDOW = 2.0  # seconds
WINDOWS = 4
WARNING_ERROR = 0.03  # off the stated rate; crystals are far closer
FAULT_ERROR = 0.25  # Doppler is then further off than people differ
_MAX_SPREAD = 0.3  # of the windows' ratios, as a share of the error; a backlog or a stall is uneven
_MAX_RATIO = 50  # times the stated rate; beyond it, a file is being read


class Pace:
    """Estimates the ratio of a source's real rate to its stated one. `describe` words a ratio.

    Of each window it uses only the arrival that was delayed least, which jitter does not move.
    """

    def __init__(self, describe: Callable[[float], str]) -> None:
        self._describe = describe
        self.ratio = 1.0  # of the real rate to the stated one, if they clearly differ
        self._marks = deque[tuple[float, float]](maxlen=WINDOWS)  # our time, and the source's
        self._least_delayed = (math.inf, 0.0)
        self._window_ends = math.inf

    def mismatch(self) -> str:
        """Describe the wrong rate; empty if the rate is as stated."""
        ratio = self.ratio
        return "" if ratio == 1 else self._describe(ratio)

    def fault(self) -> str:
        """The mismatch, if it is so large that the radar must not vote."""
        return self.mismatch() if self._is_harmful() else ""

    def warning(self) -> str:
        """The mismatch, if it is too small to be a fault."""
        return "" if self._is_harmful() else self.mismatch()

    def _is_harmful(self) -> bool:
        return abs(math.log(self.ratio)) > math.log1p(FAULT_ERROR)

    def note(self, now: float, seconds: float) -> None:
        """Record that by `now` the source has given `seconds` of signal at its stated rate."""
        if now >= self._window_ends:
            self._marks.append(self._least_delayed)
            self._update_ratio()
        in_window = now < self._window_ends < math.inf
        if not in_window:
            self._window_ends, self._least_delayed = now + WINDOW, (now, seconds)
        then, given = self._least_delayed
        if (seconds - given) / self.ratio > now - then:
            self._least_delayed = now, seconds

    def restart(self) -> None:
        """Forget the arrivals so far, after a break in the stream. The ratio stays."""
        self._marks.clear()
        self._window_ends = math.inf

    def _update_ratio(self) -> None:
        steps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(self._marks)]
        if len(steps) < WINDOWS - 1:
            return
        ratios = [given / taken for taken, given in steps if taken > WINDOW / 4]
        ratio = sum(given for _, given in steps) / sum(taken for taken, _ in steps)
        if abs(ratio - 1) < WARNING_ERROR or not 0 < ratio < _MAX_RATIO:
            self.ratio = 1.0
            return
        steady = max(ratios) - min(ratios) < _MAX_SPREAD * abs(ratio - 1)
        changed = not math.isclose(ratio, self.ratio, rel_tol=WARNING_ERROR)
        if steady and changed:
            self.ratio = ratio
