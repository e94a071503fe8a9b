"""An in-process stand-in for the broker, for the commands that run without one."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

from paho.mqtt.client import topic_matches_sub

from quorad.mqtt.broker import Broker
from quorad.mqtt.link import CLOSE_TIMEOUT, MAX_UNSENT, Link
from quorad.protocol.topics import Message


class Bus:
    """Stands in for a broker: it routes by topic filters and retains. Nothing is lost."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.links: list[LocalLink] = []
        self.retained: dict[str, bytes] = {}

    def __str__(self) -> str:
        return "this process"

    def second_client(self, _role: str) -> Self:
        return self


class LocalLink:
    """A `Link` to a bus. As there, `on_message` and `on_connect` run on a thread of its own."""

    trouble = ""

    def __init__(
        self,
        bus: Bus,
        subscriptions: Mapping[str, int],
        on_message: Callable[[Message], None],
        on_connect: Callable[[], None] = lambda: None,
    ) -> None:
        self._bus, self._on_message, self._on_connect = bus, on_message, on_connect
        self._filters = list(subscriptions)
        self._inbox = queue.SimpleQueue[Message | None]()
        self._undelivered = 0

    def open(self) -> None:
        with self._bus.changed:
            self._bus.links.append(self)
            for wanted in self._filters:
                self._enqueue_retained(wanted)
        threading.Thread(target=self._deliver, daemon=True).start()

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int = 0,
        retain: bool = False,
        settled: Callable[[bool], None] | None = None,
    ) -> bool:
        with self._bus.changed:
            if retain:
                self._bus.retained[topic] = payload
            for link in self._bus.links:
                if any(topic_matches_sub(wanted, topic) for wanted in link._filters):
                    link._enqueue(topic, payload, retained=False)
        if settled:
            settled(True)
        return True

    def set_subscribed(self, topic: str, wanted: bool) -> None:
        with self._bus.changed:
            if wanted and topic not in self._filters:
                self._filters.append(topic)
                self._enqueue_retained(topic)
            elif not wanted and topic in self._filters:
                self._filters.remove(topic)

    def wait_for_room(self, timeout: float | None = None) -> bool:
        return self._wait_for_backlog(MAX_UNSENT, timeout)

    def close(
        self, last_status: tuple[str, bytes] | None = None, patience: float = CLOSE_TIMEOUT
    ) -> None:
        """Leave the bus, and wait until the other links have handled all that it sent."""
        with self._bus.changed:
            self._bus.links.remove(self)
        self._inbox.put(None)
        if last_status:
            self.publish(*last_status, retain=True)
        self._wait_for_backlog(0, patience)

    def _wait_for_backlog(self, most: int, timeout: float | None) -> bool:
        with self._bus.changed:
            return self._bus.changed.wait_for(
                lambda: all(link._undelivered <= most for link in self._bus.links), timeout
            )

    def _enqueue_retained(self, wanted: str) -> None:
        for topic, payload in self._bus.retained.items():
            if payload and topic_matches_sub(wanted, topic):
                self._enqueue(topic, payload, retained=True)

    def _enqueue(self, topic: str, payload: bytes, retained: bool) -> None:
        self._undelivered += 1
        self._inbox.put(Message(topic, payload, retained, time.monotonic()))

    def _deliver(self) -> None:
        self._on_connect()
        while message := self._inbox.get():
            self._on_message(message)
            with self._bus.changed:
                self._undelivered -= 1
                self._bus.changed.notify_all()


Exchange = Broker | Bus
AnyLink = Link | LocalLink


def link_to(
    exchange: Exchange,
    subscriptions: Mapping[str, int],
    on_message: Callable[[Message], None],
    on_connect: Callable[[], None] = lambda: None,
    **for_a_broker: Any,
) -> AnyLink:
    """Make a link to a broker or a bus. `for_a_broker` are options that only a `Link` takes."""
    if isinstance(exchange, Bus):
        return LocalLink(exchange, subscriptions, on_message, on_connect)
    return Link(exchange, subscriptions, on_message, on_connect, **for_a_broker)
