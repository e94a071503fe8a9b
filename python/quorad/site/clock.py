"""Where a live radar's clock stands against ours, and how long its messages take.

A status was sent before it arrived, and an answer after its call. That brackets the clock within
the link's round trip. The machines' wall clocks settle where, if they agree with the bracket.
"""

from collections import deque
from typing import NamedTuple

from quorad.listening.gathering import LONGEST_HOLD, Alignment
from quorad.protocol.statuses import RadarStatus

RECENT = 15  # statuses; more than a stalled connection can hold back
DRIFT = 2e-4  # how fast two clocks may part
WALL_ERROR = 0.05  # seconds, of machines that keep network time
ANSWER_WITHIN = 2.5  # seconds, beyond the link's round trip


class _Reading(NamedTuple):
    at: float
    offset: float  # our clock minus the radar's


class RadarClock:
    def __init__(self) -> None:
        self._above = deque[_Reading](maxlen=RECENT)  # by arrivals
        self._below = deque[_Reading](maxlen=RECENT)  # by calls
        self._round_trips = deque[float](maxlen=RECENT)
        self.alignment = Alignment()

    @property
    def lag(self) -> float | None:
        """How much longer the last status took than the promptest."""
        offsets = [reading.offset for reading in self._above]
        return offsets[-1] - min(offsets) if offsets else None

    @property
    def jitter(self) -> float:
        """The same for the slowest."""
        offsets = [reading.offset for reading in self._above]
        return max(offsets, default=0) - min(offsets, default=0)

    @property
    def patience(self) -> float:
        """Seconds that an answer to a call may take. One stall does not set it."""
        if not self._round_trips:
            return LONGEST_HOLD
        trips = sorted(self._round_trips)
        return ANSWER_WITHIN + 1.5 * trips[(len(trips) - 1) * 3 // 4]

    def hear(self, status: RadarStatus, now: float, called: float | None, epoch: float) -> None:
        """`called` is when the call went out that it answers; `epoch`, our zero in Unix time."""
        self._above.append(_Reading(now, now - status.clock))
        if called is not None:
            self._below.append(_Reading(now, called - status.clock))
            self._round_trips.append(now - called)
        high = min(offset + DRIFT * (now - at) for at, offset in self._above)
        lows = [offset - DRIFT * (now - at) for at, offset in self._below]
        low = min(max(lows), high) if lows else high - LONGEST_HOLD / 2
        wall = None if status.time is None else status.time - status.clock - epoch
        if wall is not None and low - WALL_ERROR <= wall <= high + WALL_ERROR:
            self.alignment = Alignment(min(wall, high), 0, max(high - wall, 0))
        elif called is not None or not lows:
            half = (high - low) / 2 if lows else 0
            self.alignment = Alignment(high - half, half, half)
        else:  # the link is as it was last measured, and only the clocks drift
            self.alignment = self.alignment._replace(offset=high - self.alignment.delay)
