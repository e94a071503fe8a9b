"""Measures a live source's real rate against this machine's clock."""

import math
from collections import deque
from itertools import pairwise

SPELL = 2.0  # seconds; the promptest arrival in each stands for it
SPELLS = 4
NOTICED = 0.03  # off the stated rate; crystals are far closer
HARMFUL = 0.25  # Doppler is then further off than people differ
_STEADY = 0.3  # how far the spells may differ, of the error; a backlog or a stall is uneven
_FASTEST = 50  # times the stated rate; beyond it, a file is being read


class Pace:
    def __init__(self) -> None:
        self.ratio = 1.0  # of the real rate to the stated one, if they clearly differ
        self._marks = deque[tuple[float, float]](maxlen=SPELLS)  # our time, and the source's
        self._promptest = (math.inf, 0.0)
        self._spell_ends = math.inf

    @property
    def harmful(self) -> bool:
        return abs(math.log(self.ratio)) > math.log1p(HARMFUL)

    def note(self, now: float, seconds: float) -> None:
        """By now, the source has given so many seconds at its stated rate."""
        if now >= self._spell_ends:
            self._marks.append(self._promptest)
            self._judge()
        if not now < self._spell_ends < math.inf:
            self._spell_ends, self._promptest = now + SPELL, (now, seconds)
        then, given = self._promptest
        if (seconds - given) / self.ratio > now - then:
            self._promptest = now, seconds

    def restart(self) -> None:
        """After a break in the stream."""
        self._marks.clear()
        self._spell_ends = math.inf

    def _judge(self) -> None:
        steps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(self._marks)]
        if len(steps) < SPELLS - 1:
            return
        ratios = [given / taken for taken, given in steps if taken > SPELL / 4]
        ratio = sum(given for _, given in steps) / sum(taken for taken, _ in steps)
        if abs(ratio - 1) < NOTICED or not 0 < ratio < _FASTEST:
            self.ratio = 1.0
        elif max(ratios) - min(ratios) < _STEADY * abs(ratio - 1) and not math.isclose(
            ratio, self.ratio, rel_tol=NOTICED
        ):
            self.ratio = ratio
