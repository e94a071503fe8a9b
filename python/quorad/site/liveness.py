"""What an onlooker has heard from one radar, and the state that follows."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

from quorad.protocol.states import problem_of, state_of
from quorad.protocol.statuses import OFFLINE_AFTER, Message, Preview, RadarStatus, State, Timing
from quorad.site.state import RECENT_HEARTBEATS

SILENT = RadarStatus(False, "", "")


@dataclass(slots=True)
class Sighting:
    bits: int | None = None  # None: not in the model
    status: RadarStatus = SILENT
    beaten: float = -math.inf  # when the last heartbeat came
    vote: Message | None = None
    preview: Preview | None = None
    offsets: deque[float] = field(default_factory=lambda: deque(maxlen=RECENT_HEARTBEATS))

    @property
    def heard(self) -> float:
        return max(self.beaten, self.vote.arrived) if self.vote else self.beaten

    def online(self, now: float) -> bool:
        # In a long backlog of takes, the next heartbeat may be many seconds behind.
        heard = self.heard if self.status.timing == Timing.TAKES else self.beaten
        return self.status.online and now - heard < OFFLINE_AFTER

    def hear(self, status: RadarStatus, message: Message) -> None:
        old = self.status
        if not status.online:
            if old.boot == status.boot or not old.online:  # not the will of an earlier run
                self.status = status if old.boot != status.boot else replace(old, online=False)
            return
        if (old.boot, old.timing) != (status.boot, status.timing):
            self.offsets.clear()
        if not message.retained and status.timing == Timing.LIVE:
            self.offsets.append(message.arrived - status.clock)
        self.status, self.beaten = status, message.arrived

    def state(
        self, name: str, judged: State | None, model: str, knows_bits: bool, now: float
    ) -> tuple[State, str]:
        """Fusion's word, `judged`, counts only for what a radar's own status cannot show."""
        status = self.status
        if not self.online(now):
            if status is SILENT:
                return State.OFFLINE, "never heard; check that its agent runs on this site"
            if status.online:
                return State.OFFLINE, "its heartbeats have stopped; check its power and network"
            return State.OFFLINE, status.fault or "its agent stopped or lost the broker"
        mute = judged == State.NO_BITS or (knows_bits and not self.bits)
        state = state_of(status, model, not mute, judged == State.TWO_AGENTS)
        if state == State.NO_BITS and knows_bits and self.bits is None:
            return State.OTHER_MODEL, "the model has no radar of this name"
        return state, problem_of(name, state, status, model)
