"""One decision for each activity, from the votes on sliding windows."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from quorad.core.block import Ballot
from quorad.core.settings import SLIDES
from quorad.limits import UNKNOWN
from quorad.model import Verdict

# In windows. These are judgements, checked by `python -m bench.frame_streams`.
_SMOOTHED = 3  # whose votes are averaged
_RUN = 2  # with one class, before it is decided
_PAUSE = SLIDES // 2  # with none, after which the same class is a new activity
_UNKNOWN_RUN = SLIDES + 2  # fewer can lie around and between known activities

Ballots = Mapping[str, Ballot]


class ClassRun(NamedTuple):
    verdict: Verdict
    time: float
    ballots: Ballots


class Runs:
    """Averages each radar's last few votes, fuses those, and tells when a new class has held."""

    def __init__(self, fuse: Callable[[Ballots], Verdict], stride: float) -> None:
        self._fuse, self._stride = fuse, stride
        self._recent = deque[tuple[float, Ballots]](maxlen=_SMOOTHED)
        self._label = self._decided = UNKNOWN
        self._length = 0
        self._began, self._last = 0.0, -math.inf

    def add(self, middle: float, ballots: Ballots) -> ClassRun | None:
        """Takes one window's ballots, and returns a decision if one is due."""
        if abs(middle - self._last) > _PAUSE * self._stride:
            self._recent.clear()
            self._decided, self._length = UNKNOWN, 0
        self._last = middle
        self._recent.append((middle, ballots))
        smoothed, time = self._smoothed(), float(np.mean([time for time, _ in self._recent]))
        verdict = self._fuse(smoothed)
        if verdict.label != self._label or not self._length:
            self._label, self._length, self._began = verdict.label, 0, time
        self._length += 1
        if verdict.label == UNKNOWN and self._length == _PAUSE:
            self._decided = UNKNOWN
        if verdict.label == UNKNOWN:
            due = self._length == _UNKNOWN_RUN
        else:
            due = self._length == _RUN and verdict.label != self._decided
        if not due:
            return None
        self._decided = verdict.label
        # Where unknown begins and ends, it may still overlap a known activity.
        return ClassRun(
            verdict, (self._began + time) / 2 if verdict.label == UNKNOWN else time, smoothed
        )

    def _smoothed(self) -> Ballots:
        """Averages each radar's recent ballots; None if it knew under half of the windows."""
        smoothed: dict[str, Ballot] = {}
        for radar in sorted({radar for _, ballots in self._recent for radar in ballots}):
            own = [ballots[radar] for _, ballots in self._recent if radar in ballots]
            known = [ballot for ballot in own if ballot is not None]
            smoothed[radar] = np.mean(known, 0) if 2 * len(known) >= len(own) else None
        return smoothed
