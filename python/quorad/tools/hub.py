"""The operator's line to the fusion service: queries, and the statuses of the site."""

from __future__ import annotations

import json
import queue
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from paho.mqtt.client import topic_matches_sub

from quorad.errors import InputError, RunError
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.queries import Ask, Page, Query
from quorad.protocol.statuses import FusionStatus, RadarStatus, State
from quorad.protocol.topics import Message, Topics

if TYPE_CHECKING:
    from quorad.model import Model

RESEND = 1.0  # seconds before a query is first sent again

Record = dict[str, Any]
"""A decision, as history keeps it."""


class Hub:
    """A client that queries the fusion service and follows the site's statuses.

    `patience` is the seconds that an answer may take. `handlers` subscribe to further topics.
    """

    def __init__(
        self,
        broker: Broker,
        topics: Topics,
        patience: float,
        handlers: Mapping[str, Callable[[Message], None]] = {},
    ) -> None:
        self.topics, self.patience = topics, patience
        self.fusion: FusionStatus | None = None
        self.statuses: dict[str, RadarStatus] = {}
        self._broker, self._handlers = broker, handlers
        self._waiting: dict[str, queue.SimpleQueue[Page]] = {}
        wanted = topics.fusion_status, topics.radar("+", "status"), *handlers, topics.answer
        own = broker.second_client("queries")
        self.link = Link(own, dict.fromkeys(wanted, 0), self._on_message, quiet=True)

    def __enter__(self) -> Self:
        self.link.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close()

    def online(self) -> dict[str, RadarStatus]:
        """The statuses of the radars that say they are online, unless fusion finds them gone.

        Make a query first, so that the retained statuses have had time to arrive.
        """
        judged = self.fusion.radars if self.fusion else {}
        gone = {name for name, radar in judged.items() if radar.state == State.OFFLINE}
        return {
            n: status
            for n, status in dict(self.statuses).items()
            if status.online and n not in gone
        }

    def pages(self, ask: Ask, **filters: Any) -> Iterator[bytes]:
        """Yield the pages of an answer, requesting the next while the caller reads each."""
        query = Query(secrets.token_hex(8), ask, **filters)
        sent = self._send(query)
        while True:
            page = self._answer_to(query, sent)
            if page.problem:
                raise RunError(page.problem)
            if page.more:
                query = replace(query, id=secrets.token_hex(8), after=page.more)
                sent = self._send(query)
            yield page.body
            if not page.more:
                return

    def records(self, ask: Ask = Ask.DECISIONS, **filters: Any) -> Iterator[Record]:
        """Yield the records of an answer whose pages are JSON lines."""
        for page in self.pages(ask, **filters):
            yield from json.loads(b"[" + b",".join(page.splitlines()) + b"]")

    def decision(self, key: str) -> Record:
        for record in self.records(decision=key) if key else ():
            return record
        raise InputError(f"history has no decision {key!r}; quorad history lists their ids")

    def model(self) -> Model:
        """Fetch the model that the site runs."""
        from quorad.model.file import decode_model

        if not (content := b"".join(self.pages(Ask.MODEL))):
            raise RunError("the site has no model yet")
        return decode_model(content, "the fusion service's model")

    def _send(self, query: Query) -> bool:
        self._waiting.setdefault(query.id, queue.SimpleQueue())
        return self.link.publish(self.topics.query, query.encode())

    def _answer_to(self, query: Query, sent: bool) -> Page:
        """Wait for a query's page, resending the query at doubling intervals."""
        deadline, wait = time.monotonic() + self.patience, RESEND
        try:
            while (left := deadline - time.monotonic()) > 0 and self.link.wait_for_room(left):
                if not sent:
                    self._send(query)
                with suppress(queue.Empty):
                    return self._waiting[query.id].get(timeout=min(wait, left))
                sent, wait = False, 2 * wait
        finally:
            del self._waiting[query.id]
        raise RunError(
            self.link.trouble
            or f"no fusion service answers on {self._broker}; check that it runs, --site, "
            "and after an upgrade, that quorad install acl has been run"
        )

    def _on_message(self, message: Message) -> None:
        name, _ = self.topics.split(message.topic)
        with suppress(ValueError, KeyError):
            if message.topic == self.topics.answer:
                page = Page.decode(message.payload)
                self._waiting[page.id].put(page)
            elif message.topic == self.topics.fusion_status:
                self.fusion = FusionStatus.decode(message.payload)
            elif name:
                self.statuses[name] = RadarStatus.decode(message.payload)
            else:
                for wanted, handle in self._handlers.items():
                    if topic_matches_sub(wanted, message.topic):
                        handle(message)
