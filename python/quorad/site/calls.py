"""Fusion's calls: polls for a radar's status, which stand in for frequent heartbeats.

An answer measures the link's round trip. It also shows that the radar is alive, and that no vote
from before the call is still on its way, since a connection keeps its messages in order.
"""

import math
import secrets
from collections.abc import Mapping
from typing import NamedTuple

from quorad.protocol.statuses import QUICK_HEARTBEAT

EVERYONE = ""
_REMEMBERED = 1024  # calls whose answers are still recognised; only a bound on memory


class Call(NamedTuple):
    radar: str
    number: int


class Calls:
    """Numbers and schedules calls, and remembers when each was sent."""

    def __init__(self) -> None:
        self.deadline = math.inf  # of the next one
        self._number = 1 + secrets.randbelow(1 << 24)  # apart from another fusion service's
        self._sent: dict[int, float] = {}
        self._last: dict[str, float] = {}
        self._planned: dict[str, float] = {}

    def sent_at(self, number: int | None) -> float | None:
        return self._sent.get(number or 0)

    def last_to(self, radar: str) -> float:
        return self._last.get(radar, -math.inf)

    def plan(self, radar: str) -> None:
        """Schedule a call to a radar, no sooner than QUICK_HEARTBEAT after its last.

        Without that pause, two agents with one name would be called without end.
        """
        self._planned[radar] = self.last_to(radar) + QUICK_HEARTBEAT

    def due(self, now: float, wanted: Mapping[str, float]) -> list[Call]:
        """Make the calls whose time has come: the planned ones, and those in `wanted`, by radar."""
        times = {**self._planned, **wanted}
        self.deadline = min((time for time in times.values() if time > now), default=math.inf)
        return [self.make(radar, now) for radar, time in times.items() if time <= now]

    def make(self, radar: str, now: float) -> Call:
        self._number += 1
        self._sent[self._number] = self._last[radar] = now
        self._sent.pop(self._number - _REMEMBERED, None)
        self._planned.pop(radar, None)
        return Call(radar, self._number)
