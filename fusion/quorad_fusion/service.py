"""Connects a site's state to the broker and the clock."""

import logging
import queue
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from quorad.acquisition import collisions
from quorad.listening.gathering import Decision
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.states import problem_of
from quorad.protocol.statuses import QUICK_HEARTBEAT, FusionStatus, State, decode_call, encode_call
from quorad.protocol.topics import Message, Topics
from quorad.service.lifecycle import ModelFile
from quorad.service.systemd import Notifier
from quorad.site.election import Election, Role
from quorad.site.state import Site
from quorad_fusion.home_assistant import discovery, discovery_filter
from quorad_fusion.outbox import Outbox
from quorad_fusion.web.shared_overview import SharedOverview

MAX_INBOX = 10_000  # messages; beyond it the network thread waits, and so does the broker
STATUS_GAP = 0.05  # seconds between statuses, at least
TICK = 0.25  # seconds between steps, at most
STUCK_AFTER = 7.0

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self,
        file: ModelFile,
        broker: Broker,
        topics: Topics,
        heartbeat: float,
        show: Callable[[Decision], None],
        home_assistant: bool,
    ) -> None:
        self._file = file
        self._model = file.load()
        self._notifier = Notifier()
        self._topics = topics
        self._heartbeat = heartbeat
        self._show = show
        self._site = Site(self._model, topics)
        self._election = Election(self._site.boot)
        self._role = Role.CANDIDATE
        self._overview: SharedOverview | None = None
        self._home_assistant = home_assistant
        self._entities: set[str] = set()
        self._inbox = queue.Queue[Message | None](MAX_INBOX)  # None: connected afresh
        wanted = [topics.fusion_status, topics.roll_call, topics.every_radar]
        wanted += [discovery_filter(topics)] if home_assistant else []
        self._link = Link(
            broker,
            dict.fromkeys(wanted, 0),
            self._inbox.put,
            on_connect=lambda: self._inbox.put(None),
            will=(topics.fusion_status, self._site.status(online=False).encode()),
            heartbeat=heartbeat,
        )
        self._outbox = Outbox(self._link, topics.decision)
        self._announced: FusionStatus | None = None
        self._stepped_at = self._announced_at = self._reviewed_at = 0.0
        self._reviewed_changes = 0
        self._logged: set[str] = set()

    def share_overview(self) -> SharedOverview:
        """For the page. Call it before `run`."""
        self._overview = SharedOverview(self._model, self._topics, self._outbox.published)
        return self._overview

    def health(self) -> str:
        """What keeps the site from deciding, if anything. Called from other threads."""
        if not self._link.wait_for_room(0):
            return self._link.trouble or "waiting for the broker"
        if time.monotonic() - self._stepped_at > STUCK_AFTER:
            return "the service is stuck"
        return self._link.trouble or ("" if self._site.can_decide else "no radar can vote")

    def run(self) -> NoReturn:
        log.info("model %s, awaiting %s", self._model.id, ", ".join(self._model.voters))
        self._link.open()
        self._notifier.ready()
        try:
            while True:
                self._step()
        finally:
            farewell = self._topics.fusion_status, self._status(online=False).encode()
            self._link.close(farewell if self._role == Role.LEADER else None)

    def _step(self) -> None:
        self._notifier.alive()
        if model := self._file.reloaded():
            self._model = model
            self._site.use(model)
            if self._overview:
                self._overview.use(model)
            self._introduce()
        decisions = self._next_decisions()
        now = self._stepped_at = time.monotonic()
        self._follow_election(now)
        for decision in decisions:
            if self._role != Role.STANDBY:
                self._outbox.add(decision, now)
                self._show(decision)
            if self._overview:
                self._overview.decided(decision)
        self._outbox.flush(now, self._role == Role.LEADER)
        for radar, number in self._site.calls():
            self._link.publish(self._topics.call(radar), encode_call(number))
        if now >= self._review_due():
            self._review(now)

    def _next_decisions(self) -> list[Decision]:
        wait = min(self._site.deadline, self._review_due()) - time.monotonic()
        try:
            message = self._inbox.get(timeout=min(max(wait, 0), TICK))
        except queue.Empty:
            message = None
        else:
            if message is None:
                self._call_the_roll()
        now = time.monotonic()
        self._site.epoch = time.time() - now
        if message and self._topics.split(message.topic)[0]:
            if self._overview:
                self._overview.receive(message)
            return self._site.receive(message)
        if message:
            with suppress(ValueError):
                self._on_other_message(message)
        return self._site.advance(message.arrived if message else now)

    def _call_the_roll(self) -> None:
        """Retained, which shows each agent that calls get through to it."""
        now = time.monotonic()
        number = self._site.roll_call(now).number
        self._election.connect(number, now)
        self._link.publish(self._topics.roll_call, encode_call(number), retain=True)

    def _on_other_message(self, message: Message) -> None:
        if message.topic == self._topics.fusion_status:
            status = FusionStatus.decode(message.payload)
            self._election.hear_status(status, message.retained, message.arrived)
        elif message.topic == self._topics.roll_call:
            if not message.retained:
                self._election.hear_call(decode_call(message.payload))
        elif message.payload:
            self._entities.add(message.topic)  # perhaps an earlier model's

    def _follow_election(self, now: float) -> None:
        self._election.advance(now)
        before, role = self._role, self._election.role
        self._role = role
        if role == before:
            return
        if role == Role.STANDBY:
            log.warning("another fusion service decides for this site; standing by")
        elif role == Role.LEADER:
            if before == Role.STANDBY:
                log.warning("the other fusion service has gone; taking over")
            self._introduce()

    def _introduce(self) -> None:
        """On taking the lead and with every model: the broker may have forgotten all."""
        if self._role != Role.LEADER:
            return
        entities = discovery(self._model, self._topics) if self._home_assistant else {}
        # An empty config removes an entity.
        for topic, config in (dict.fromkeys(self._entities, b"") | entities).items():
            self._link.publish(topic, config, retain=True)
        self._entities = set(entities)
        self._election.must_announce = True

    def _review_due(self) -> float:
        """A radar's change of state goes out at once: agents that play recordings start on it."""
        urgent = self._site.changes != self._reviewed_changes or self._election.must_announce
        return self._reviewed_at + (STATUS_GAP if urgent else min(QUICK_HEARTBEAT, self._heartbeat))

    def _review(self, now: float) -> None:
        """Publishes the status if it holds news, or if the heartbeat would be late otherwise."""
        status = self._status()
        message = Message(self._topics.fusion_status, status.encode(), False, now)
        due = now + QUICK_HEARTBEAT > self._announced_at + self._heartbeat
        if due or status != self._announced or self._election.must_announce:
            self._announced, self._announced_at = status, now
            if self._role == Role.LEADER:
                self._link.publish(message.topic, message.payload, retain=True)
            if self._overview:
                self._overview.receive(message)
        self._election.must_announce = False
        self._reviewed_at, self._reviewed_changes = now, self._site.changes
        news = {re.sub(r"[\d.]+(%| dB| s)", "", line): line for line in self._news(status)}
        for gist, line in news.items():
            if gist not in self._logged:
                log.info("%s", line)
        self._logged = set(news)

    def _status(self, online: bool = True) -> FusionStatus:
        dropped = self._outbox.dropped
        return replace(
            self._site.status(online),
            decisions=self._outbox.accepted - dropped,
            dropped=dropped,
            next=self._heartbeat,
        )

    def _news(self, status: FusionStatus) -> Iterator[str]:
        carriers = {}
        for name, radar in self._site.radars.items():
            problem = problem_of(name, radar.state, radar.status, self._model.id)
            yield f"radar {name}: {radar.state}" + (problem and f": {problem}")
            yield from (f"radar {name}: {drift}" for drift in status.radars[name].warnings)
            if radar.state != State.OFFLINE and radar.status.warning:
                yield f"radar {name}: {radar.status.warning}"
            if radar.state != State.OFFLINE and radar.status.carrier:
                carriers[name] = radar.status.carrier
        yield from collisions(carriers)
