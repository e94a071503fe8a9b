"""Whether a radar is online. Fusion and the monitor judge alike."""

import math
from dataclasses import dataclass, field, replace

from quorad.protocol.statuses import RadarStatus, Timing, lifetime
from quorad.site.clock import RadarClock

NEVER_HEARD = RadarStatus(False, "", "")


@dataclass(slots=True)
class Liveness:
    """Tracks one radar's last status, and when it times out."""

    status: RadarStatus = NEVER_HEARD
    heartbeat_at: float = -math.inf
    voted: float = -math.inf
    answer_by: float = math.inf  # finite while it has been called, and has sent nothing since
    clock: RadarClock = field(default_factory=RadarClock)

    @property
    def heard(self) -> float:
        return max(self.heartbeat_at, self.voted)

    @property
    def expiry(self) -> float:
        """When it goes offline, unless more is heard."""
        if not self.status.online:
            return -math.inf
        # In a long backlog of takes, the next heartbeat may be many seconds behind.
        last = self.heard if self.status.timing == Timing.TAKES else self.heartbeat_at
        return min(last + lifetime(self.status.next), self.answer_by)

    def online(self, now: float) -> bool:
        return now < self.expiry

    def is_another_run(self, status: RadarStatus) -> bool:
        return (status.boot, status.timing) != (self.status.boot, self.status.timing)

    def hear(self, status: RadarStatus, arrived: float) -> None:
        """Take in a status. An online one is a heartbeat; an offline one ends only its own run."""
        old = self.status
        if not status.online:
            if old.boot == status.boot:
                self.status = replace(old, online=False)
            elif not old.online:  # else it is the late will of an earlier run
                self.status = status
            return
        if self.is_another_run(status):
            self.clock = RadarClock()
        self.status, self.heartbeat_at, self.answer_by = status, arrived, math.inf
