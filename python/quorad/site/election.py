"""Leader election among a site's fusion services. Time is an argument; no I/O."""

import math
from enum import Enum, auto

from quorad.protocol.statuses import QUICK_HEARTBEAT, FusionStatus, lifetime

# Seconds that a candidate waits for a leader. One of 0.1.0 answers no call, so this outlasts its
# heartbeat.
ANSWER_WITHIN = QUICK_HEARTBEAT + 0.5


class Role(Enum):
    CANDIDATE = auto()
    LEADER = auto()
    STANDBY = auto()


class Election:
    """Decides whether this service leads, and so publishes decisions, or stands by.

    A candidate leads unless it hears an online service's status. A leader answers every roll call
    and every other service's status with its own; of two leaders, the lower boot id stays. A
    standby takes over when the leader goes offline, or its heartbeat is overdue.
    """

    def __init__(self, boot: str) -> None:
        self.role = Role.CANDIDATE
        self.deadline = math.inf  # when it takes the lead, unless it hears from a leader
        self.must_announce = False  # for the caller to clear
        self._boot = boot
        self._call = 0
        self._rival: str | None = None

    def connect(self, call: int, now: float) -> None:
        """Become a candidate, on each new connection. `call` numbers its own roll call."""
        self.role, self.deadline = Role.CANDIDATE, now + ANSWER_WITHIN
        self._call, self._rival = call, None

    def hear_call(self, call: int) -> None:
        if call != self._call:
            self.must_announce = self.role == Role.LEADER
        elif self.role == Role.CANDIDATE and self._rival is None:
            self._lead()  # a retained status would have come before this echo

    def hear_status(self, status: FusionStatus, retained: bool, now: float) -> None:
        if status.boot == self._boot and status.online:
            return
        outranks_us = status.online and status.boot < self._boot
        if retained:  # it may be of any age
            self._rival = status.boot if status.online else None
        elif self.role == Role.LEADER and not outranks_us:
            self.must_announce = True
        elif status.online:
            self.role, self._rival = Role.STANDBY, status.boot
            self.deadline = now + lifetime(status.next)
        elif status.boot == self._rival:
            self._lead()

    def advance(self, now: float) -> None:
        if now >= self.deadline:
            self._lead()

    def _lead(self) -> None:
        self.role, self.deadline, self.must_announce = Role.LEADER, math.inf, True
