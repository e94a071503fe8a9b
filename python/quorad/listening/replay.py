"""Puts the votes of radars that play recordings, each at its own pace, in recording order."""

import heapq
import math
from itertools import count

from quorad.listening.gathering import Cast, Decision, Gatherer

MAX_QUEUED = 250_000  # votes; beyond it, the slowest radar is no longer waited for


class Replay:
    """Holds each vote back from the gatherer until every radar has played past its time."""

    def __init__(self, gatherer: Gatherer) -> None:
        self._gatherer = gatherer
        self._reached: dict[str, float] = {}
        self._queue: list[tuple[float, str, int, Cast]] = []
        self._arrivals = count()
        self._now = -math.inf

    @property
    def finished(self) -> bool:
        return not self._reached

    def reach(self, radar: str, time: float) -> list[Decision]:
        """Note that a radar, which joins if it is new, has no more votes before `time`."""
        if radar not in self._reached:
            self._gatherer.awaited |= {radar}
            self._gatherer.restart(radar)
        self._reached[radar] = time
        return self._release()

    def leave(self, radar: str) -> list[Decision]:
        self._reached.pop(radar, None)
        return self._release()

    def add(self, cast: Cast, time: float) -> None:
        heapq.heappush(self._queue, (time, cast.radar, next(self._arrivals), cast))

    def _release(self) -> list[Decision]:
        passed = min(self._reached.values(), default=math.inf)
        decisions = []
        while self._queue and (self._queue[0][0] < passed or len(self._queue) > MAX_QUEUED):
            time, _, _, cast = heapq.heappop(self._queue)
            self._now = max(self._now, time)
            decisions += self._gatherer.add(cast, self._now)
        self._now = max(self._now, passed)
        return decisions + self._gatherer.advance(self._now)
