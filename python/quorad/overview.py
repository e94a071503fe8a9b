"""What a site is doing, as its messages show it. Time is an argument; no I/O and no locks."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from quorad.ballots import ENVELOPE_BYTES, describe_decision, describe_vote, read_decision
from quorad.carriers import collisions
from quorad.limits import MAX_RADARS
from quorad.protocol import (
    MAX_STATUS_BYTES,
    OFFLINE_AFTER,
    VOTE_KINDS,
    FusionStatus,
    Message,
    Preview,
    RadarStatus,
    State,
    Timing,
    Topics,
    encode,
    two_agents,
)
from quorad.site import RECENT_HEARTBEATS
from quorad.traffic import Traffic, wire_bytes

if TYPE_CHECKING:
    from quorad.gathering import Decision
    from quorad.model import Model

MAX_DECISIONS = 50
MAX_LISTED = 2 * MAX_RADARS  # beyond it, the stranger that has been silent longest makes way

_SILENT = RadarStatus(False, "", "")
_NO_FUSION = FusionStatus(False, "", {}, 0, {})
_VOTES = frozenset(VOTE_KINDS.values())


@dataclass(slots=True)
class _Radar:
    bits: int | None = None  # None: not in the model
    status: RadarStatus = _SILENT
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


class Overview:
    def __init__(self, topics: Topics, model: Model | None) -> None:
        self._topics = topics
        self._radars: dict[str, _Radar] = {}
        self._fusion = _NO_FUSION
        self._fusion_heard = -math.inf
        self._decisions = deque[Callable[[], dict[str, Any]]](maxlen=MAX_DECISIONS)
        self._decided = 0
        self._classes: tuple[str, ...] = ()
        self._traffic = Traffic()
        self._began = math.inf
        # By topic, what its last vote cost, since the next will almost always cost the same.
        self._routes: dict[str, tuple[_Radar, int, int, int]] = {}
        self.use(model)

    def use(self, model: Model | None) -> None:
        """Take up another model. If its classes differ, earlier decisions lose their votes."""
        self._model = model
        self._routes.clear()
        bits = {name: radar.bits for name, radar in model.radars.items()} if model else {}
        heard = {name: r for name, r in self._radars.items() if r.heard > -math.inf}
        self._radars = {name: _Radar() for name in bits} | heard
        for name, radar in self._radars.items():
            radar.bits = bits.get(name)
        self._make_room(MAX_LISTED)
        classes = model.classes if model else ()
        if classes != self._classes:
            for describe in self._decisions:
                describe()["votes"] = []
        self._classes = classes

    def receive(self, message: Message) -> None:
        route = self._routes.get(message.topic)
        if route is None or route[1] != len(message.payload) or message.retained:
            self._sort(message)
            return
        radar, _, bits, size = route
        radar.vote = message
        traffic = self._traffic
        traffic.votes += 1
        traffic.codeword_bits += bits
        traffic.vote_bytes += size

    def decided(self, decision: Decision) -> None:
        """In place of the decision's message, which does not carry the ballots."""
        size = len(encode(decision.fields()))
        self._traffic.other_bytes += wire_bytes(self._topics.decision, size)
        self._add_decision(partial(describe_decision, self._model, decision))

    def snapshot(self, now: float) -> dict[str, Any]:
        """Plain JSON, shared by the monitor, the page and the metrics."""
        fusion = self._fusion
        return {
            "site": self._topics.decision.split("/")[1],
            "model": self._model.id if self._model else None,
            "classes": list(self._classes),
            "fusion": {
                "online": self._fusion_online(now),
                "model": fusion.model,
                "decisions": fusion.decisions,
                "rejected": dict(fusion.rejected),
            },
            "radars": self._describe_radars(now),
            "decisions": [dict(describe()) for describe in self._decisions],
            "link": self._traffic.fields(max(now - self._began, 0)),
        }

    def last_decision(self) -> dict[str, Any] | None:
        return dict(self._decisions[0]()) if self._decisions else None

    def last_vote(self, name: str, now: float) -> dict[str, Any] | None:
        radar = self._radars.get(name)
        if radar is None or radar.vote is None:
            return None
        model = self._model
        if model and radar.status is not _SILENT and radar.status.model != model.id:
            model = None  # the tag alone would let one other model in 256 through
        _, kind = self._topics.split(radar.vote.topic)
        age = _seconds(now - radar.vote.arrived)
        return {"age": age} | describe_vote(model, name, kind, radar.vote.payload)

    def _sort(self, message: Message) -> None:
        name, kind = self._topics.split(message.topic)
        self._began = min(self._began, message.arrived)
        # A retained message crossed the radars' link before we began to count.
        size = 0 if message.retained else wire_bytes(message.topic, len(message.payload))
        if name and kind in _VOTES and len(message.payload) <= MAX_STATUS_BYTES:
            if not message.retained:
                self._route(name, message, size)
            return
        if kind == "status":
            self._traffic.heartbeat_bytes += size
        else:
            self._traffic.other_bytes += size
        with suppress(ValueError):  # fusion counts what is malformed
            if name and kind == "status":
                self._on_status(name, RadarStatus.decode(message.payload), message)
            elif name and kind == "preview":
                preview = Preview.decode(message.payload)
                self._radar(name).preview = preview
            elif message.topic == self._topics.fusion_status:
                self._fusion = FusionStatus.decode(message.payload)
                self._fusion_heard = message.arrived
            elif message.topic == self._topics.decision and not message.retained:
                self._add_decision(read_decision(message.payload).copy)

    def _route(self, name: str, message: Message, size: int) -> None:
        radar, length = self._radar(name), len(message.payload)
        most = 8 * max(length - ENVELOPE_BYTES, 0)
        self._routes[message.topic] = radar, length, min(radar.bits or most, most), size
        self.receive(message)

    def _on_status(self, name: str, status: RadarStatus, message: Message) -> None:
        radar = self._radar(name)
        old = radar.status
        if not status.online:
            if old.boot == status.boot or not old.online:  # not the will of an earlier run
                radar.status = status if old.boot != status.boot else replace(old, online=False)
            return
        if (old.boot, old.timing) != (status.boot, status.timing):
            radar.offsets.clear()
        if not message.retained:
            if radar.online(message.arrived) and not status.fault:
                since = min(message.arrived - radar.beaten, OFFLINE_AFTER)
                self._traffic.raw_bytes += status.raw * max(since, 0)
            if status.timing == Timing.LIVE:
                radar.offsets.append(message.arrived - status.clock)
        radar.status, radar.beaten = status, message.arrived

    def _radar(self, name: str) -> _Radar:
        if name not in self._radars:
            self._make_room(MAX_LISTED - 1)
            self._radars[name] = _Radar()
        return self._radars[name]

    def _make_room(self, most: int) -> None:
        while len(self._radars) > most:
            strangers = (name for name, radar in self._radars.items() if radar.bits is None)
            name = min(strangers, key=lambda name: self._radars[name].heard)
            del self._radars[name]
            for kind in _VOTES:
                self._routes.pop(self._topics.radar(name, kind), None)

    def _add_decision(self, describe: Callable[[], dict[str, Any]]) -> None:
        self._decided += 1
        number = self._decided
        self._decisions.appendleft(_Once(lambda: {"number": number} | describe()))

    def _fusion_online(self, now: float) -> bool:
        return self._fusion.online and now - self._fusion_heard < OFFLINE_AFTER

    def _describe_radars(self, now: float) -> list[dict[str, Any]]:
        fusion = self._fusion if self._fusion_online(now) else _NO_FUSION
        unheard = sorted(fusion.radars.keys() - self._radars.keys())[:MAX_RADARS]
        radars = self._radars | {name: _Radar() for name in unheard}
        carriers = {
            name: radar.status.carrier
            for name, radar in radars.items()
            if radar.status.carrier and radar.online(now)
        }
        clashes: dict[str, list[str]] = {name: [] for name in radars}
        for pair in pairwise(sorted(carriers, key=lambda name: (carriers[name], name))):
            for name in pair:
                clashes[name] += collisions({name: carriers[name] for name in pair})
        names = sorted(radars, key=_natural)
        return [self._describe(name, radars[name], fusion, clashes[name], now) for name in names]

    def _describe(
        self, name: str, radar: _Radar, fusion: FusionStatus, clashes: list[str], now: float
    ) -> dict[str, Any]:
        status, online = radar.status, radar.online(now)
        # The model that counts is the one that decides.
        wanted = fusion.model or (self._model.id if self._model else "")
        state, problem = self._state(name, radar, fusion, wanted, now)
        presence = fusion.radars.get(name)
        warnings = [status.warning, *(presence.warnings if presence else ()), *clashes]
        timed = online and radar.offsets
        return {
            "name": name,
            "state": state.value,
            "problem": problem,
            "warnings": [warning for warning in warnings if warning and online],
            "model_match": status.model == wanted if wanted and status is not _SILENT else None,
            "bits": radar.bits,
            "level": status.level if online else None,
            "echo": status.echo if online else None,
            "gaps": status.gaps,
            "votes": status.votes,
            "dropped": status.dropped,
            # Its clock has an arbitrary zero, so its promptest recent heartbeat stands for that.
            "offset": _seconds(radar.offsets[-1] - min(radar.offsets)) if timed else None,
            "heard": _seconds(now - radar.heard) if radar.heard > -math.inf else None,
            "vote": self.last_vote(name, now),
            "preview": asdict(radar.preview) if radar.preview else None,
        }

    def _state(
        self, name: str, radar: _Radar, fusion: FusionStatus, wanted: str, now: float
    ) -> tuple[State, str]:
        """Fusion's word counts only for what a radar's own status cannot show."""
        status, model = radar.status, self._model
        if not radar.online(now):
            if status is _SILENT:
                return State.OFFLINE, "never heard; check that its agent runs on this site"
            if status.online:
                return State.OFFLINE, "its heartbeats have stopped; check its power and network"
            return State.OFFLINE, status.fault or "its agent stopped or lost the broker"
        judged = fusion.radars[name].state if name in fusion.radars else None
        ours = model is not None and model.id == wanted
        if judged == State.TWO_AGENTS:
            return State.TWO_AGENTS, two_agents(name)
        if status.fault:
            return State.FAULTY, status.fault
        if wanted and status.model != wanted:
            theirs = f"model {status.model}" if status.model else "no model"
            return State.OTHER_MODEL, f"runs {theirs}, not {wanted}; its votes are ignored"
        if ours and radar.bits is None:
            return State.OTHER_MODEL, "the model has no radar of this name"
        if judged == State.NO_BITS or (ours and not radar.bits):
            return State.NO_BITS, "training gave it no bits, so it does not vote"
        return State.WAITING if status.waiting else State.VOTING, ""


class _Once:
    """Describes a decision when someone first looks; in a busy site, most are never seen."""

    def __init__(self, describe: Callable[[], dict[str, Any]]) -> None:
        self._describe = describe
        self._fields: dict[str, Any] = {}

    def __call__(self) -> dict[str, Any]:
        self._fields = self._fields or self._describe()
        return self._fields


def _natural(name: str) -> list[str]:
    """So that radar2 comes before radar10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _seconds(seconds: float) -> float:
    return round(max(seconds, 0.0), 3)
