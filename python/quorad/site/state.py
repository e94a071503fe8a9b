"""The state of one site: messages go in, decisions come out. Time is an argument; no I/O."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from quorad.core.block import Ballot
from quorad.listening.gathering import Cast, Decision, Gatherer
from quorad.listening.replay import Replay
from quorad.listening.stamps import read_motion_stamp, unwrap
from quorad.model import Model
from quorad.protocol.states import state_of
from quorad.protocol.statuses import (
    HEARTBEAT,
    FusionStatus,
    Presence,
    RadarStatus,
    State,
    Timing,
)
from quorad.protocol.topics import VOTE_KINDS, Message, Topics
from quorad.site.drift import Drift
from quorad.site.liveness import Liveness

SECONDS_AHEAD = 1.0  # how far past its radar's clock a stamp may lie
TAKES_AHEAD = 64
CLASH_SECONDS = 2 * HEARTBEAT


@dataclass(slots=True)
class AgentRun(Liveness):
    """One run of one agent, as its messages show it."""

    state: State = State.OFFLINE
    clock: float = 0.0
    former_boot: str | None = None
    clash_until: float = -math.inf  # two agents use this name

    @property
    def awaited(self) -> bool:
        return self.state in (State.WAITING, State.VOTING)


class Site:
    """`epoch` is the Unix time at which the caller's clock read zero; the caller keeps it true."""

    def __init__(self, model: Model, topics: Topics) -> None:
        self.epoch = 0.0
        self.radars: dict[str, AgentRun] = {}
        self.rejected = Counter[str]()
        self.decisions = 0
        self.changes = 0  # counts the changes of any radar's state
        self._model = model
        self._topics = topics
        self._now = -math.inf
        self._next_expiry = math.inf
        self._live = self._gatherer(Timing.LIVE)
        self._drift = Drift(model)
        self._replays: dict[Timing, Replay] = {}
        self._decided: list[Decision] = []

    @property
    def deadline(self) -> float:
        """When `advance` must next be called, if no message comes first."""
        return min(self._live.deadline, self._next_expiry)

    def status(self, online: bool = True) -> FusionStatus:
        radars = {}
        for name, radar in self.radars.items():
            warnings = self._drift.warnings(name, radar.status.echo) if radar.awaited else ()
            radars[name] = Presence(radar.status.boot, radar.state, tuple(warnings))
        return FusionStatus(online, self._model.id, radars, self.decisions, dict(self.rejected))

    def use(self, model: Model) -> None:
        """Take up another model. What the radars' heartbeats have shown still holds."""
        self._collect(Timing.LIVE, self._live.advance(math.inf))
        awake = [name for name, radar in self.radars.items() if radar.state != State.OFFLINE]
        for name in awake:
            self._set_state(name, State.OFFLINE)
        self._model, self._drift = model, Drift(model)
        self._live = self._gatherer(Timing.LIVE)
        self.radars = {name: radar for name, radar in self.radars.items() if name in model.radars}
        for name in self.radars.keys() & awake:
            self._set_state(name, self._state_of(name))

    def receive(self, message: Message) -> list[Decision]:
        self._move_to(message.arrived)
        name, kind = self._topics.split(message.topic)
        reason = None
        if kind == "status":
            reason = self._on_status(name, message)
        elif kind in VOTE_KINDS.values():
            reason = self._on_vote(name, kind, message)
        if reason:
            self.rejected[reason] += 1
        return self.advance(message.arrived)

    def advance(self, now: float) -> list[Decision]:
        self._move_to(now)
        self._collect(Timing.LIVE, self._live.advance(self._now))
        decisions, self._decided = self._decided, []
        self.decisions += len(decisions)
        return decisions

    def _move_to(self, now: float) -> None:
        self._now = max(self._now, now)
        if self._now < self._next_expiry:
            return
        self._next_expiry = math.inf
        for name, radar in self.radars.items():
            if not radar.online(self._now):
                self._set_state(name, State.OFFLINE)
            else:
                self._next_expiry = min(self._next_expiry, radar.expiry)

    def _on_status(self, name: str, message: Message) -> str | None:
        # A retained status may be of any age, so it proves neither liveness nor an offset.
        if message.retained or name not in self._model.radars:
            return None
        try:
            status = RadarStatus.decode(message.payload)
        except ValueError:
            return "malformed status"
        radar = self.radars.get(name)
        if status.online:
            self._on_heartbeat(name, status)
        elif radar:
            radar.hear(status, self._now)
            if not radar.online(self._now):
                self._set_state(name, State.OFFLINE)
            radar.clash_until, radar.former_boot = -math.inf, None
        return None

    def _on_heartbeat(self, name: str, status: RadarStatus) -> None:
        radar = self.radars.get(name)
        if not radar or radar.is_another_run(status):
            radar = self._restart(name, status)
        radar.hear(status, self._now)
        radar.clock = max(radar.clock, status.clock)
        self._next_expiry = min(self._next_expiry, radar.expiry)
        self._set_state(name, self._state_of(name))
        if radar.awaited and status.timing != Timing.LIVE:
            self._collect(status.timing, self._replay(status.timing).reach(name, radar.clock))

    def _restart(self, name: str, status: RadarStatus) -> AgentRun:
        radar = AgentRun(status)
        if old := self.radars.get(name):
            # A run that was replaced does not come back, unless it never ended.
            if status.boot == old.former_boot:
                radar.clash_until = self._now + CLASH_SECONDS
            if old.state != State.OFFLINE and old.status.boot != status.boot:
                radar.former_boot = old.status.boot
            if old.state == State.TWO_AGENTS:
                radar.state = old.state
            else:
                self._set_state(name, State.OFFLINE)
        self.radars[name] = radar
        self._live.restart(name)
        self._drift.restart(name)
        return radar

    def _state_of(self, name: str) -> State:
        radar, has_bits = self.radars[name], bool(self._model.radars[name].bits)
        return state_of(radar.status, self._model.id, has_bits, self._now < radar.clash_until)

    def _set_state(self, name: str, state: State) -> None:
        radar = self.radars[name]
        if state == radar.state:
            return
        radar.state = state
        self.changes += 1
        timing = radar.status.timing
        if timing == Timing.LIVE:
            others = self._live.awaited - {name}
            self._live.awaited = others | {name} if radar.awaited else others
        elif not radar.awaited and (replay := self._replays.get(timing)):
            self._collect(timing, replay.leave(name))
            if replay.finished:
                del self._replays[timing]

    def _on_vote(self, name: str, kind: str, message: Message) -> str | None:
        if message.retained:
            return "retained"
        if name not in self._model.radars:
            return "unknown radar"
        radar = self.radars.get(name)
        if radar is None:
            return State.OFFLINE.value
        if not radar.awaited:
            return radar.state.value
        if kind != VOTE_KINDS[self._model.strategy]:
            return State.OTHER_MODEL.value
        try:
            tag, stamp, ballot = self._model.radars[name].unpack(message.payload)
        except ValueError:
            return "malformed"
        if tag != self._model.tag:
            return State.OTHER_MODEL.value
        if radar.status.timing == Timing.TAKES:
            return self._on_take(name, radar, stamp, ballot)
        return self._on_motion(name, radar, stamp, ballot)

    def _on_motion(self, name: str, radar: AgentRun, stamp: int, ballot: Ballot) -> str | None:
        live = radar.status.timing == Timing.LIVE
        offset = min(radar.offsets, default=0.0)
        clock = self._now - offset if live else radar.status.clock
        cast = Cast(name, *read_motion_stamp(stamp, clock), ballot)
        if cast.middle > clock + SECONDS_AHEAD:
            return "future"
        if live:
            self._collect(Timing.LIVE, self._live.add(cast, self._now, offset))
        else:
            self._replay(Timing.REPLAY).add(cast, clock)
        return None

    def _on_take(self, name: str, radar: AgentRun, stamp: int, ballot: Ballot) -> str | None:
        number = unwrap(stamp, int(radar.clock))
        if number > radar.clock + TAKES_AHEAD:
            return "future"
        radar.clock, radar.voted = max(radar.clock, number + 1), self._now
        replay = self._replay(Timing.TAKES)
        replay.add(Cast(name, number, False, ballot), number)
        self._collect(Timing.TAKES, replay.reach(name, radar.clock))
        return None

    def _replay(self, timing: Timing) -> Replay:
        if timing not in self._replays:
            self._replays[timing] = Replay(self._gatherer(timing))
        return self._replays[timing]

    def _gatherer(self, timing: Timing) -> Gatherer:
        model = self._model
        if timing == Timing.TAKES:
            return Gatherer(model.fuse, tolerance=0, longest=0, rejected=self.rejected)
        return Gatherer(model.fuse, model.tolerance, model.longest, rejected=self.rejected)

    def _collect(self, timing: Timing, decisions: list[Decision]) -> None:
        for decision in decisions:
            if timing == Timing.LIVE:
                self._drift.add(decision, self._live.awaited)
                decision = replace(decision, time=self.epoch + decision.time)
            elif timing == Timing.TAKES:
                decision = replace(decision, time=self.epoch + self._now, take=int(decision.time))
            self._decided.append(decision)
