"""What a site is doing, as its messages show it. Time is an argument; no I/O and no locks."""

import math
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from quorad.acquisition import collisions
from quorad.limits import MAX_RADARS
from quorad.listening.gathering import Decision
from quorad.model import Model
from quorad.protocol.fields import MAX_MESSAGE_BYTES, encode
from quorad.protocol.states import problem_of, state_of
from quorad.protocol.statuses import FusionStatus, Preview, RadarStatus, State, Timing, lifetime
from quorad.protocol.topics import VOTE_KINDS, Message, Topics
from quorad.site.descriptions import ENVELOPE_BYTES, describe_decision, describe_vote, read_decision
from quorad.site.liveness import NEVER_HEARD, Liveness

MAX_DECISIONS = 50
# Radars; beyond it, the longest silent of those that the model lacks is dropped.
MAX_LISTED = 2 * MAX_RADARS

_NO_FUSION = FusionStatus(False, "", {}, 0, {})
_VOTES = frozenset(VOTE_KINDS.values())


TCP_IP_BYTES = 40  # IPv4's and TCP's headers, without options


def wire_bytes(topic: str, payload: int) -> int:
    """Count the bytes of one MQTT 5 publish at QoS 0, in a TCP packet of its own."""
    rest = 2 + len(topic.encode()) + 1 + payload  # the topic's length; no properties
    fixed_header = 1 + (rest.bit_length() + 6) // 7  # the type, and the length at 7 bits a byte
    return TCP_IP_BYTES + fixed_header + rest


@dataclass(slots=True)
class Traffic:
    votes: int = 0
    codeword_bits: int = 0
    vote_bytes: int = 0
    heartbeat_bytes: int = 0
    other_bytes: int = 0
    raw_bytes: float = 0  # what the radars' samples would have taken

    def fields(self, seconds: float) -> dict[str, Any]:
        return {"seconds": round(seconds, 3), **asdict(self), "raw_bytes": round(self.raw_bytes)}


@dataclass(slots=True)
class Sighting(Liveness):
    """What an observer has heard from one radar."""

    bits: int | None = None  # None: not in the model
    vote: Message | None = None
    preview: Preview | None = None
    later_votes: int = 0  # since its last status

    def raw_bytes(self, now: float) -> float:
        """What its samples would have taken since its last status."""
        seconds = min(now, self.expiry) - self.heartbeat_at if self.status.online else 0
        return 0 if self.status.fault else self.status.raw * max(seconds, 0)

    def state(
        self, name: str, judged: State | None, model: str, knows_bits: bool, now: float
    ) -> tuple[State, str]:
        """Give the radar's state, and why it does not vote.

        `judged` is its state by fusion, which counts only for what its own status cannot show.
        """
        status = self.status
        if not self.online(now):
            if status is NEVER_HEARD:
                return State.OFFLINE, "never heard; check that its agent runs on this site"
            if status.online:
                return State.OFFLINE, "its heartbeats have stopped; check its power and network"
            return State.OFFLINE, status.fault or "its agent stopped or lost the broker"
        if judged == State.OFFLINE:
            return State.OFFLINE, "it does not answer fusion; check its power and network"
        no_bits = judged == State.NO_BITS or (knows_bits and not self.bits)
        clashing, live_site = judged == State.TWO_AGENTS, judged == State.NOT_LIVE
        state = state_of(status, model, not no_bits, clashing, live_site)
        if state == State.NO_BITS and knows_bits and self.bits is None:
            return State.OTHER_MODEL, "the model has no radar of this name"
        return state, problem_of(name, state, status, model)


class Overview:
    """Follows a site's messages, for the monitor, the live page and the metrics."""

    def __init__(self, topics: Topics, model: Model | None) -> None:
        self._topics = topics
        self._radars: dict[str, Sighting] = {}
        self._fusion = _NO_FUSION
        self._fusion_heard = -math.inf
        self._decisions = deque[Callable[[], dict[str, Any]]](maxlen=MAX_DECISIONS)
        self._decided = 0
        self._classes: tuple[str, ...] = ()
        self._traffic = Traffic()
        self._began = math.inf
        # By topic: the radar, and its last vote's payload bytes, codeword bits and wire bytes.
        # The next will almost always be the same.
        self._vote_costs: dict[str, tuple[Sighting, int, int, int]] = {}
        self.use(model)

    def use(self, model: Model | None) -> None:
        """Take up another model. If its classes differ, earlier decisions lose their votes."""
        self._model = model
        self._vote_costs.clear()
        bits = {name: radar.bits for name, radar in model.radars.items()} if model else {}
        heard = {name: r for name, r in self._radars.items() if r.heard > -math.inf}
        self._radars = {name: Sighting() for name in bits} | heard
        for name, radar in self._radars.items():
            radar.bits = bits.get(name)
        self._make_room(MAX_LISTED)
        classes = model.classes if model else ()
        if classes != self._classes:
            for describe in self._decisions:
                describe()["votes"] = []
        self._classes = classes

    def receive(self, message: Message) -> None:
        """Take in any message. A vote of the same size as its topic's last takes a fast path."""
        cost = self._vote_costs.get(message.topic)
        if cost is None or cost[1] != len(message.payload) or message.retained:
            self._dispatch(message)
            return
        radar, _, bits, size = cost
        radar.vote, radar.voted = message, message.arrived
        radar.later_votes += 1
        traffic = self._traffic
        traffic.votes += 1
        traffic.codeword_bits += bits
        traffic.vote_bytes += size

    def decided(self, decision: Decision) -> None:
        """Add a decision of this process, with the ballots that its message would lack."""
        size = len(encode(decision.fields()))
        self._traffic.other_bytes += wire_bytes(self._topics.decision, size)
        self._add_decision(partial(describe_decision, self._model, decision))

    def snapshot(self, now: float) -> dict[str, Any]:
        """Describe the whole site as plain JSON."""
        fusion, traffic = self._fusion, self._traffic
        raw = traffic.raw_bytes + sum(radar.raw_bytes(now) for radar in self._radars.values())
        return {
            "site": self._topics.site,
            "model": (self._model and self._model.id) or None,
            "classes": list(self._classes),
            "fusion": {
                "online": self._fusion_online(now),
                "model": fusion.model,
                "decisions": fusion.decisions,
                "dropped": fusion.dropped,
                "muted": fusion.muted,
                "rejected": dict(fusion.rejected),
            },
            "radars": self._describe_radars(now),
            "decisions": [dict(describe()) for describe in self._decisions],
            "link": replace(traffic, raw_bytes=raw).fields(max(now - self._began, 0)),
        }

    def running_model(self, now: float) -> str:
        return self._fusion.model if self._fusion_online(now) else ""

    def last_decision(self) -> dict[str, Any] | None:
        return dict(self._decisions[0]()) if self._decisions else None

    def last_vote(self, name: str, now: float) -> dict[str, Any] | None:
        radar = self._radars.get(name)
        if radar is None or radar.vote is None:
            return None
        model = self._model
        if model and radar.status is not NEVER_HEARD and radar.status.model != model.id:
            model = None  # the tag alone would let one other model in 256 through
        _, kind = self._topics.split(radar.vote.topic)
        age = _seconds(now - radar.vote.arrived)
        return {"age": age} | describe_vote(model, name, kind, radar.vote.payload)

    def _dispatch(self, message: Message) -> None:
        name, kind = self._topics.split(message.topic)
        self._began = min(self._began, message.arrived)
        # A retained message crossed the radars' link before we began to count.
        size = 0 if message.retained else wire_bytes(message.topic, len(message.payload))
        if name and kind in _VOTES and len(message.payload) <= MAX_MESSAGE_BYTES:
            if not message.retained:
                self._first_vote(name, message, size)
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

    def _first_vote(self, name: str, message: Message, size: int) -> None:
        radar, length = self._radar(name), len(message.payload)
        most = 8 * max(length - ENVELOPE_BYTES, 0)
        self._vote_costs[message.topic] = radar, length, min(radar.bits or most, most), size
        self.receive(message)

    def _on_status(self, name: str, status: RadarStatus, message: Message) -> None:
        radar, now = self._radar(name), message.arrived
        raw = radar.raw_bytes(now)
        radar.hear(status, now)
        self._traffic.raw_bytes += raw - radar.raw_bytes(now)
        if status.online:
            radar.later_votes = 0
            if not message.retained and status.timing == Timing.LIVE:
                radar.clock.hear(status, now, None, 0)

    def _radar(self, name: str) -> Sighting:
        if name not in self._radars:
            self._make_room(MAX_LISTED - 1)
            self._radars[name] = Sighting()
        return self._radars[name]

    def _make_room(self, most: int) -> None:
        while len(self._radars) > most:
            unmodelled = (name for name, radar in self._radars.items() if radar.bits is None)
            name = min(unmodelled, key=lambda name: self._radars[name].heard)
            del self._radars[name]
            for kind in _VOTES:
                self._vote_costs.pop(self._topics.radar(name, kind), None)

    def _add_decision(self, describe: Callable[[], dict[str, Any]]) -> None:
        self._decided += 1
        number = self._decided
        self._decisions.appendleft(_LazyDescription(lambda: {"number": number} | describe()))

    def _fusion_online(self, now: float) -> bool:
        return self._fusion.online and now - self._fusion_heard < lifetime(self._fusion.next)

    def _describe_radars(self, now: float) -> list[dict[str, Any]]:
        fusion = self._fusion if self._fusion_online(now) else _NO_FUSION
        unheard = sorted(fusion.radars.keys() - self._radars.keys())[:MAX_RADARS]
        radars = self._radars | {name: Sighting() for name in unheard}
        carriers = {
            name: radar.status.carrier
            for name, radar in radars.items()
            if radar.status.carrier and radar.online(now)
        }
        clashes: dict[str, list[str]] = {name: [] for name in radars}
        for pair in pairwise(sorted(carriers, key=lambda name: (carriers[name], name))):
            for name in pair:
                clashes[name] += collisions({name: carriers[name] for name in pair})
        names = sorted(radars, key=_natural_key)
        return [self._describe(name, radars[name], fusion, clashes[name], now) for name in names]

    def _describe(
        self, name: str, radar: Sighting, fusion: FusionStatus, clashes: list[str], now: float
    ) -> dict[str, Any]:
        status, online = radar.status, radar.online(now)
        # The model that counts is the one that decides.
        wanted = fusion.model or (self._model.id if self._model else "")
        ours = self._model is not None and self._model.id == wanted
        presence = fusion.radars.get(name)
        judged = presence.state if presence else None
        if presence and judged == State.OFFLINE and presence.boot != status.boot:
            judged = None  # of an earlier run
        unanswered = radar.clock.lag is None and now - radar.heartbeat_at > lifetime(None)
        if not presence and unanswered and fusion.model == status.model != "":
            judged = State.OFFLINE  # only a retained status speaks of it
        state, problem = radar.state(name, judged, wanted, ours, now)
        warnings = [status.warning, *(presence.warnings if presence else ()), *clashes]
        lag = radar.clock.lag if online else None
        return {
            "name": name,
            "state": state.value,
            "problem": problem,
            "warnings": [warning for warning in warnings if warning and online],
            "model_match": status.model == wanted if wanted and status is not NEVER_HEARD else None,
            "bits": radar.bits,
            "level": status.level if online else None,
            "echo": status.echo if online else None,
            "gaps": status.gaps,
            "votes": status.votes + radar.later_votes,
            "dropped": status.dropped,
            # Its clock has an arbitrary zero, so this is from its quickest recent heartbeat.
            "offset": None if lag is None else _seconds(lag),
            "heard": _seconds(now - radar.heard) if radar.heard > -math.inf else None,
            "vote": self.last_vote(name, now),
            "preview": asdict(radar.preview) if radar.preview else None,
        }


class _LazyDescription:
    """Describes a decision on first use, and caches that; in a busy site, most are never seen."""

    def __init__(self, describe: Callable[[], dict[str, Any]]) -> None:
        self._describe = describe
        self._fields: dict[str, Any] = {}

    def __call__(self) -> dict[str, Any]:
        self._fields = self._fields or self._describe()
        return self._fields


def _natural_key(name: str) -> list[str]:
    """A key for natural sorting, so that radar2 comes before radar10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _seconds(seconds: float) -> float:
    return round(max(seconds, 0.0), 3)
