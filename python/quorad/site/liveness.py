"""Whether a radar is online, and where its clock stands. Fusion and the monitor judge alike."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

from quorad.protocol.statuses import OFFLINE_AFTER, RadarStatus, Timing

RECENT_HEARTBEATS = 15  # more than a stalled connection can hold back before it is dropped
SILENT = RadarStatus(False, "", "")


@dataclass(slots=True)
class Liveness:
    status: RadarStatus = SILENT
    beaten: float = -math.inf  # when the last heartbeat came
    voted: float = -math.inf
    # Our clock minus the radar's, at each recent heartbeat. The least is the least delayed.
    offsets: deque[float] = field(default_factory=lambda: deque(maxlen=RECENT_HEARTBEATS))

    @property
    def heard(self) -> float:
        return max(self.beaten, self.voted)

    @property
    def expiry(self) -> float:
        """When it goes offline, unless more is heard."""
        # In a long backlog of takes, the next heartbeat may be many seconds behind.
        last = self.heard if self.status.timing == Timing.TAKES else self.beaten
        return last + OFFLINE_AFTER if self.status.online else -math.inf

    def online(self, now: float) -> bool:
        return now < self.expiry

    def is_another_run(self, status: RadarStatus) -> bool:
        return (status.boot, status.timing) != (self.status.boot, self.status.timing)

    def hear(self, status: RadarStatus, arrived: float, retained: bool = False) -> None:
        old = self.status
        if not status.online:
            if old.boot == status.boot or not old.online:  # not the will of an earlier run
                self.status = status if old.boot != status.boot else replace(old, online=False)
            return
        if self.is_another_run(status):
            self.offsets.clear()
        if not retained and status.timing == Timing.LIVE:
            self.offsets.append(arrived - status.clock)
        self.status, self.beaten = status, arrived
