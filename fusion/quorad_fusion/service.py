"""Connects a site's state to the broker and the clock."""

import logging
import queue
import re
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

from quorad.acquisition import collisions
from quorad.listening.gathering import Decision
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.fields import encode
from quorad.protocol.states import problem_of
from quorad.protocol.statuses import HEARTBEAT, OFFLINE_AFTER, FusionStatus, State
from quorad.protocol.topics import Message, Topics
from quorad.service.lifecycle import ModelFile
from quorad.service.systemd import Notifier
from quorad.site.state import Site
from quorad_fusion.home_assistant import discovery
from quorad_fusion.web.shared_overview import SharedOverview

MAX_INBOX = 10_000  # messages; beyond it the network thread waits, and so does the broker
STATUS_GAP = 0.05  # seconds between statuses, at least

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self,
        file: ModelFile,
        broker: Broker,
        topics: Topics,
        show: Callable[[Decision], None],
        home_assistant: bool,
    ) -> None:
        self._file = file
        self._model = file.load()
        self._notifier = Notifier()
        self._topics = topics
        self._show = show
        self._site = Site(self._model, topics)
        self._overview: SharedOverview | None = None
        self._home_assistant = home_assistant
        self._entities: dict[str, bytes] = {}
        self._inbox = queue.Queue[Message | None](MAX_INBOX)  # None: connected afresh
        self._link = Link(
            broker,
            {topics.every_radar: 0},
            self._inbox.put,
            on_connect=lambda: self._inbox.put(None),
            will=self._farewell(),
        )
        self._announced_at = 0.0
        self._announced_changes = 0
        self._logged: set[str] = set()

    def share_overview(self) -> SharedOverview:
        """For the page. Call it before `run`."""
        self._overview = SharedOverview(self._model, self._topics)
        return self._overview

    def health(self) -> str:
        """What keeps the service from deciding, if anything. Called from other threads."""
        if not self._link.wait_for_room(0):
            return self._link.trouble or "waiting for the broker"
        stuck = time.monotonic() - self._announced_at > OFFLINE_AFTER
        return "the service is stuck" if stuck else self._link.trouble

    def run(self) -> NoReturn:
        log.info("model %s, awaiting %s", self._model.id, ", ".join(self._model.voters))
        self._link.open()
        self._notifier.ready()
        try:
            while True:
                self._step()
        finally:
            self._link.close(self._farewell())

    def _step(self) -> None:
        self._notifier.alive()
        if model := self._file.reloaded():
            self._model = model
            self._site.use(model)
            if self._overview:
                self._overview.use(model)
            self._introduce()
        for decision in self._next_decisions():
            self._link.publish(self._topics.decision, encode(decision.fields()), qos=1)
            self._show(decision)
            if self._overview:
                self._overview.decided(decision)
        if time.monotonic() >= self._status_due():
            self._announce()

    def _next_decisions(self) -> list[Decision]:
        wait = min(self._site.deadline, self._status_due()) - time.monotonic()
        try:
            message = self._inbox.get(timeout=max(0.0, wait))
        except queue.Empty:
            message = None
        else:
            if message is None:
                self._introduce()
            elif self._overview:
                self._overview.receive(message)
        now = time.monotonic()
        self._site.epoch = time.time() - now
        return self._site.receive(message) if message else self._site.advance(now)

    def _status_due(self) -> float:
        """A radar's change of state goes out at once: agents that play recordings start on it."""
        changed = self._site.changes != self._announced_changes
        return self._announced_at + (STATUS_GAP if changed else HEARTBEAT)

    def _introduce(self) -> None:
        """On every connection and with every model: the broker may have forgotten all."""
        entities = discovery(self._model, self._topics) if self._home_assistant else {}
        # An empty config removes an entity.
        for topic, config in (dict.fromkeys(self._entities, b"") | entities).items():
            self._link.publish(topic, config, retain=True)
        self._entities = entities
        self._announce()

    def _announce(self) -> None:
        status = self._site.status()
        message = Message(self._topics.fusion_status, status.encode(), False, time.monotonic())
        self._link.publish(message.topic, message.payload, retain=True)
        if self._overview:
            self._overview.receive(message)
        news = {re.sub(r"\d+(%| dB)", "", line): line for line in self._news(status)}
        for gist, line in news.items():
            if gist not in self._logged:
                log.info("%s", line)
        self._logged = set(news)
        self._announced_at = time.monotonic()
        self._announced_changes = self._site.changes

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

    def _farewell(self) -> tuple[str, bytes]:
        return self._topics.fusion_status, self._site.status(online=False).encode()
