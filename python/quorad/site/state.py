"""The state of one site: messages go in, decisions come out. Time is an argument; no I/O."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from quorad.core.block import Ballot
from quorad.limits import MAX_RADARS
from quorad.listening.gathering import PATIENCE, STALE_AFTER, Cast, Decision, Gatherer
from quorad.listening.replay import Replay
from quorad.listening.stamps import read_motion_stamp, unwrap
from quorad.model import Model
from quorad.protocol.states import state_of
from quorad.protocol.statuses import (
    QUICK_HEARTBEAT,
    FusionStatus,
    Presence,
    RadarStatus,
    State,
    Timing,
    new_boot_id,
)
from quorad.protocol.topics import VOTE_KINDS, Message, Topics
from quorad.site.calls import EVERYONE, Call, Calls
from quorad.site.drift import Drift
from quorad.site.liveness import Liveness

# How far past its radar's clock a stamp may lie. A true one lies before it, so these judgements
# only leave room for an error in our estimate of that clock.
SECONDS_AHEAD = 1.0
TAKES_AHEAD = 64
CLASH_SECONDS = 2 * QUICK_HEARTBEAT  # in which each of two agents with one name is heard again
SLOW_LINK = 0.5  # seconds of delay that get a warning: more than a decision takes otherwise


@dataclass(slots=True)
class AgentRun(Liveness):
    """One run of one agent, as its messages show it."""

    state: State = State.OFFLINE
    reached: float = 0.0  # of a recording, or in takes
    former_boot: str | None = None
    clash_until: float = -math.inf  # two agents use this name

    @property
    def awaited(self) -> bool:
        """Whether decisions wait for its votes."""
        return self.state in (State.WAITING, State.VOTING)

    @property
    def answers(self) -> bool:
        """Whether it is live, and can be called."""
        return self.status.call is not None and self.status.timing == Timing.LIVE


class Site:
    """Tracks the radars' states and clocks, checks their votes, and gathers them into decisions.

    The caller must keep `epoch` up to date: the Unix time at which its clock read zero. After
    `receive` or `advance`, it must send the `calls`.
    """

    def __init__(self, model: Model, topics: Topics) -> None:
        self.epoch = 0.0
        self.boot = new_boot_id()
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
        self._calls = Calls()
        self._replays: dict[Timing, Replay] = {}
        self._decided: list[Decision] = []

    @property
    def deadline(self) -> float:
        """When `advance` must next be called, if no message comes first."""
        return min(self._live.deadline, self._next_expiry, self._calls.deadline)

    @property
    def can_decide(self) -> bool:
        return any(radar.awaited for radar in list(self.radars.values()))

    def roll_call(self, now: float) -> Call:
        """Make a call to every radar, for a new connection, which has missed their statuses."""
        self._move_to(now)
        return self._calls.make(EVERYONE, self._now)

    def calls(self) -> list[Call]:
        """Make the calls that are due, above all to radars that a decision is held for.

        A radar that then does not answer in time goes offline.
        """
        wanted = {}
        for name, since in self._live.overdue().items():
            clock, last = self.radars[name].clock, self._calls.last_to(name)
            if last < since:  # not yet called about this motion
                wanted[name] = since + clock.alignment.delay
            else:
                wanted[name] = last + clock.answer_timeout
        calls = self._calls.due(self._now, wanted)
        for name, _ in calls:
            if (radar := self.radars.get(name)) and radar.answers and radar.online(self._now):
                radar.answer_by = min(radar.answer_by, self._now + radar.clock.answer_timeout)
                self._next_expiry = min(self._next_expiry, radar.expiry)
        return calls

    def status(self, online: bool = True) -> FusionStatus:
        radars = {}
        for name, radar in self.radars.items():
            warnings = self._warnings(name, radar) if radar.awaited else ()
            radars[name] = Presence(radar.status.boot, radar.state, tuple(warnings))
        counts = self.decisions, dict(self.rejected)
        return FusionStatus(online, self._model.id, radars, *counts, boot=self.boot)

    def use(self, model: Model) -> None:
        """Take up another model. What the radars' heartbeats have shown still holds."""
        self._collect(Timing.LIVE, self._live.advance(math.inf))
        online_names = [name for name, radar in self.radars.items() if radar.state != State.OFFLINE]
        for name in online_names:
            self._set_state(name, State.OFFLINE)
        self._model, self._drift = model, Drift(model)
        heard_until, self._live = self._live.heard_until, self._gatherer(Timing.LIVE)
        self._live.heard_until = heard_until
        self.radars = {
            name: radar for name, radar in self.radars.items() if self._tracks(name, radar.status)
        }
        for name in self.radars.keys() & online_names:
            self._set_state(name, self._state_of(name))
        for name in model.radars.keys() - self.radars.keys():
            self._calls.plan(name)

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
        return decisions

    def _warnings(self, name: str, radar: AgentRun) -> Iterator[str]:
        if (delay := radar.clock.alignment.delay) > SLOW_LINK:
            yield f"its link takes about {delay:.1f} s, and decisions wait for it"
        yield from self._drift.warnings(name, radar.status.echo)

    def _move_to(self, now: float) -> None:
        """Advance the clock, and set offline the radars that have timed out."""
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
        """Take in a status. Return the reason to count it as rejected, if there is one."""
        # A retained status may be of any age, so it proves neither liveness nor an offset.
        if message.retained:
            return None
        try:
            status = RadarStatus.decode(message.payload)
        except ValueError:
            return "malformed status" if name in self._model.radars else None
        radar = self.radars.get(name)
        if not (radar or self._tracks(name, status)):
            return None
        if status.online:
            self._on_heartbeat(name, status)
        elif radar:
            radar.hear(status, self._now)
            if not radar.online(self._now):
                self._set_state(name, State.OFFLINE)
            radar.clash_until, radar.former_boot = -math.inf, None
            self._calls.plan(name)  # another run may still be there
        return None

    def _tracks(self, name: str, status: RadarStatus) -> bool:
        """Whether to track this radar. One that the model lacks may be about to join it."""
        is_guest = (status.keeps or status.deploys) and len(self.radars) < 2 * MAX_RADARS
        return name in self._model.radars or is_guest

    def _on_heartbeat(self, name: str, status: RadarStatus) -> None:
        radar = self.radars.get(name)
        if not radar or radar.is_another_run(status):
            radar = self._restart(name, status)
        unmeasured = not (radar.answers and radar.online(self._now))
        radar.hear(status, self._now)
        if status.timing == Timing.LIVE:
            self._update_timing(name, radar, unmeasured)
        radar.reached = max(radar.reached, status.clock)
        self._next_expiry = min(self._next_expiry, radar.expiry)
        self._set_state(name, self._state_of(name))
        if radar.awaited and status.timing != Timing.LIVE:
            self._collect(status.timing, self._replay(status.timing).reach(name, radar.reached))

    def _update_timing(self, name: str, radar: AgentRun, unmeasured: bool) -> None:
        """Update a live radar's clock offset from its status, and how long decisions wait for it.

        A radar that can be called is waited for until it has answered. For the others, the wait
        grows with their jitter.
        """
        called, heard_until = self._calls.sent_at(radar.status.call), self._live.heard_until
        radar.clock.hear(radar.status, self._now, called, self.epoch)
        if radar.answers:
            before = heard_until.get(name, -math.inf)
            heard_until[name] = before if called is None else max(before, called)
        else:
            heard_until.pop(name, None)
            uncalled = (r for r in self.radars.values() if not r.answers and r.online(self._now))
            jitter = max(r.clock.jitter for r in uncalled)
            self._live.patience = PATIENCE + min(jitter, STALE_AFTER / 2)
        needs_round_trip = unmeasured and called is None
        if radar.answers and (needs_round_trip or self._now < radar.clash_until):
            self._calls.plan(name)

    def _restart(self, name: str, status: RadarStatus) -> AgentRun:
        """Begin a new run of a radar's agent, and notice two agents that take turns."""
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
        radar, has_bits = self.radars[name], name in self._model.voters
        clashing = self._now < radar.clash_until
        return state_of(radar.status, self._model.id, has_bits, clashing, bool(self._live.awaited))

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
            if not others:  # the site may have become live, or ceased to be
                self._rejudge_replays()
        elif not radar.awaited and (replay := self._replays.get(timing)):
            self._collect(timing, replay.leave(name))
            if replay.finished:
                del self._replays[timing]

    def _rejudge_replays(self) -> None:
        for name, radar in self.radars.items():
            if radar.status.timing != Timing.LIVE and radar.state != State.OFFLINE:
                self._set_state(name, self._state_of(name))

    def _on_vote(self, name: str, kind: str, message: Message) -> str | None:
        """Check a vote and gather it. Return the reason to reject it, if there is one."""
        if message.retained:
            return "retained"
        if name not in self._model.radars:
            return "unknown radar"
        radar = self.radars.get(name)
        if radar is None:
            return State.OFFLINE.value
        if radar.answer_by < math.inf:  # its link was only held up
            radar.answer_by = math.inf
            if radar.online(self._now):
                self._next_expiry = min(self._next_expiry, radar.expiry)
                self._set_state(name, self._state_of(name))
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
        alignment = radar.clock.alignment
        clock = self._now - alignment.offset if live else radar.status.clock
        cast = Cast(name, *read_motion_stamp(stamp, clock), ballot)
        if cast.middle > clock + SECONDS_AHEAD:
            return "future"
        if live:
            late_before = self._late_votes()
            self._collect(Timing.LIVE, self._live.add(cast, self._now, alignment))
            self._drift.note_arrival(name, late=self._late_votes() > late_before)
        else:
            self._replay(Timing.REPLAY).add(cast, clock)
        return None

    def _late_votes(self) -> int:
        return self.rejected["late"] + self.rejected["stale"]

    def _on_take(self, name: str, radar: AgentRun, stamp: int, ballot: Ballot) -> str | None:
        number = unwrap(stamp, int(radar.reached))
        if number > radar.reached + TAKES_AHEAD:
            return "future"
        radar.reached, radar.voted = max(radar.reached, number + 1), self._now
        replay = self._replay(Timing.TAKES)
        replay.add(Cast(name, number, False, ballot), number)
        self._collect(Timing.TAKES, replay.reach(name, radar.reached))
        return None

    def _replay(self, timing: Timing) -> Replay:
        if timing not in self._replays:
            self._replays[timing] = Replay(self._gatherer(timing))
        return self._replays[timing]

    def _gatherer(self, timing: Timing) -> Gatherer:
        model = self._model
        if timing == Timing.TAKES:
            return Gatherer(model.fuse_unpacked, tolerance=0, longest=0, rejected=self.rejected)
        return Gatherer.of(model, rejected=self.rejected)

    def _places(self, timing: Timing, time: float) -> dict[str, tuple[str, float]]:
        """For each radar that keeps motions, give its boot id and `time` on its own clock."""
        return {
            name: (radar.status.boot, round(time - radar.clock.alignment.offset, 2))
            for name, radar in self.radars.items()
            if radar.status.keeps
            and radar.status.timing == timing
            and (radar.state != State.OFFLINE or timing == Timing.REPLAY)
        }

    def _collect(self, timing: Timing, decisions: list[Decision]) -> None:
        """Give decisions their ids and published times, and queue them for `advance` to return."""
        for decision in decisions:
            if timing != Timing.TAKES:
                decision = replace(decision, places=self._places(timing, decision.time))
            if timing == Timing.LIVE:
                self._drift.add(decision, self._live.awaited)
                decision = replace(decision, time=self.epoch + decision.time)
            elif timing == Timing.TAKES:
                decision = replace(decision, time=self.epoch + self._now, take=int(decision.time))
            self.decisions += 1
            self._decided.append(replace(decision, id=f"{self.boot}-{self.decisions}"))
