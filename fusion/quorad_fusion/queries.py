"""Answers the operator's queries about history and models."""

import functools
import queue
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from quorad.model import Model
from quorad.mqtt.local import Exchange, link_to
from quorad.protocol.fields import encode
from quorad.protocol.queries import PAGE_BYTES, Ask, Page, Query
from quorad.protocol.topics import Message, Topics
from quorad.service.model_store import ModelStore
from quorad_fusion.archive import Archive

MAX_INBOX = 16  # queries; the asker repeats one that is dropped
# Seconds that the connection stays open after a query; longer than the asker's default --patience.
LINGER = 15.0
NO_MODELS = "the fusion service keeps no models; give it --state DIR"
NO_HISTORY = "the fusion service keeps no history; give it --state DIR, and --history-days above 0"


class QueryServer:
    """Answers on a thread and a connection of its own, so that no decision waits behind a page.

    That connection is open only while somebody asks.
    """

    def __init__(
        self,
        broker: Exchange,
        topics: Topics,
        model: Callable[[], Model],
        archive: Archive | None,
        store: ModelStore | None,
    ) -> None:
        self._broker = broker.second_client("answers")
        self._topic, self._model, self._archive, self._store = topics.answer, model, archive, store
        self._inbox = queue.Queue[Query](MAX_INBOX)
        self._encoded = functools.lru_cache(1)(Model.encode)
        threading.Thread(target=self._serve, daemon=True).start()

    def take(self, message: Message) -> None:
        if not message.retained:
            with suppress(queue.Full):
                self._inbox.put_nowait(Query.decode(message.payload))

    def _serve(self) -> None:
        while True:
            query = self._inbox.get()
            link = link_to(self._broker, {}, lambda _: None, quiet=True)
            link.open()
            with suppress(queue.Empty):
                while True:
                    try:
                        page = self._answer(query)
                    except (sqlite3.Error, ValueError) as error:
                        page = Page(query.id, problem=f"history cannot be read: {error}")
                    link.wait_for_room(LINGER)
                    link.publish(self._topic, page.encode())
                    query = self._inbox.get(timeout=LINGER)
            link.close()
            self._encoded.cache_clear()

    def _answer(self, query: Query) -> Page:
        if query.ask == Ask.MODEL:
            model, end = self._model(), query.after + PAGE_BYTES
            content = self._encoded(model) if model.id else b""
            more = end if end < len(content) else 0
            return Page(query.id, content[query.after : end], more)
        if query.ask == Ask.MODELS:
            if not self._store:
                return Page(query.id, problem=NO_MODELS)
            return Page(query.id, encode(asdict(self._store.index)))
        if not self._archive:
            return Page(query.id, problem=NO_HISTORY)
        with self._archive.current() as history:
            if query.ask == Ask.DECISIONS:
                return Page(query.id, *history.decisions(query))
            if query.ask == Ask.OUTAGES:
                lines = (encode(outage) + b"\n" for outage in history.outages(query.since))
                return Page(query.id, b"".join(lines))
            history.erase()
            return Page(query.id)
