"""Estimates a live radar's clock offset, and the delay of its link.

A status was sent before it arrived, which bounds the offset from above. An answer was sent after
its call, which bounds it from below. The bounds lie one round trip apart. If the offset that the
machines' wall clocks give lies between them it is taken, and otherwise their middle.
"""

from collections import deque
from typing import NamedTuple

from quorad.listening.gathering import LONGEST_HOLD, Alignment
from quorad.protocol.statuses import RadarStatus

RECENT = 15  # statuses; more than a stalled connection can hold back
DRIFT = 2e-4  # how fast two clocks may part: two crystals of 100 ppm
# Seconds between the wall clocks of machines that keep network time; a judgement.
WALL_ERROR = 0.05
# Seconds that an answer may take beyond the link's round trips. A judgement: room for a busy agent
# or a TCP retransmission.
ANSWER_WITHIN = 2.5


class _Reading(NamedTuple):
    at: float
    offset: float  # our clock minus the radar's


class RadarClock:
    def __init__(self) -> None:
        self._upper_bounds = deque[_Reading](maxlen=RECENT)  # by arrivals
        self._lower_bounds = deque[_Reading](maxlen=RECENT)  # by calls
        self._round_trips = deque[float](maxlen=RECENT)
        self.alignment = Alignment()

    @property
    def lag(self) -> float | None:
        """How much longer the last status took to arrive than the quickest recent one."""
        offsets = [reading.offset for reading in self._upper_bounds]
        return offsets[-1] - min(offsets) if offsets else None

    @property
    def jitter(self) -> float:
        """How much longer the slowest recent status took to arrive than the quickest."""
        offsets = [reading.offset for reading in self._upper_bounds]
        return max(offsets, default=0) - min(offsets, default=0)

    @property
    def answer_timeout(self) -> float:
        """Seconds that an answer to a call may take.

        It follows the upper quartile of the round trips, so that one stall does not set it.
        """
        if not self._round_trips:
            return LONGEST_HOLD
        trips = sorted(self._round_trips)
        upper_quartile = trips[(len(trips) - 1) * 3 // 4]
        return ANSWER_WITHIN + 1.5 * upper_quartile

    def hear(self, status: RadarStatus, now: float, called: float | None, epoch: float) -> None:
        """Update `alignment` with a status that arrived at `now`.

        `called` is when the call that it answers went out. `epoch` is our clock's zero in Unix
        time.
        """
        self._upper_bounds.append(_Reading(now, now - status.clock))
        if called is not None:
            self._lower_bounds.append(_Reading(now, called - status.clock))
            self._round_trips.append(now - called)
        high = min(offset + DRIFT * (now - at) for at, offset in self._upper_bounds)
        lows = [offset - DRIFT * (now - at) for at, offset in self._lower_bounds]
        low = min(max(lows), high) if lows else high - LONGEST_HOLD / 2
        wall = None if status.time is None else status.time - status.clock - epoch
        if wall is not None and low - WALL_ERROR <= wall <= high + WALL_ERROR:
            self.alignment = Alignment(offset=min(wall, high), slack=0, delay=max(high - wall, 0))
        elif called is not None or not lows:
            half = (high - low) / 2 if lows else 0
            self.alignment = Alignment(offset=high - half, slack=half, delay=half)
        else:  # the link is as it was last measured, and only the clocks drift
            self.alignment = self.alignment._replace(offset=high - self.alignment.delay)
