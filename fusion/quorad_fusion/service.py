"""Connects a site's state to the broker and the clock."""

import logging
import queue
import time
from collections.abc import Callable
from typing import NoReturn

from quorad.gathering import Decision
from quorad.model import Model
from quorad.mqtt import Broker, Link
from quorad.protocol import HEARTBEAT, Message, Presence, State, Topics, encode
from quorad.site import Site

MAX_INBOX = 10_000  # messages; beyond it the network thread waits, and so does the broker
STATUS_GAP = 0.05  # seconds between statuses, at least

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self, model: Model, broker: Broker, topics: Topics, show: Callable[[Decision], None]
    ) -> None:
        self._model = model
        self._topics = topics
        self._show = show
        self._site = Site(model, topics)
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
        self._announced_radars: dict[str, Presence] = {}

    def run(self) -> NoReturn:
        log.info("model %s, awaiting %s", self._model.id, ", ".join(self._model.voters))
        self._link.open()
        try:
            while True:
                self._step()
        finally:
            self._link.close(self._farewell())

    def _step(self) -> None:
        for decision in self._next_decisions():
            self._link.publish(self._topics.decision, encode(decision.fields()), qos=1)
            self._show(decision)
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
                self._announce()
        now = time.monotonic()
        self._site.epoch = time.time() - now
        return self._site.receive(message) if message else self._site.advance(now)

    def _status_due(self) -> float:
        """A radar's change of state goes out at once: agents that play recordings start on it."""
        changed = self._site.changes != self._announced_changes
        return self._announced_at + (STATUS_GAP if changed else HEARTBEAT)

    def _announce(self) -> None:
        status = self._site.status()
        self._link.publish(self._topics.fusion_status, status.encode(), retain=True)
        for name, presence in status.radars.items():
            if presence != self._announced_radars.get(name):
                log.info("radar %s: %s", name, self._explain(name, presence.state))
        self._announced_at = time.monotonic()
        self._announced_changes = self._site.changes
        self._announced_radars = dict(status.radars)

    def _explain(self, name: str, state: State) -> str:
        status = self._site.radars[name].status
        if state == State.OTHER_MODEL:
            return f"runs model {status.model}, not {self._model.id}; its votes are ignored"
        return f"{state}: {status.fault}" if state == State.FAULTY else state

    def _farewell(self) -> tuple[str, bytes]:
        return self._topics.fusion_status, self._site.status(online=False).encode()
