"""A connection to the broker that reconnects, bounds its backlog and explains its failures."""

import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from quorad.mqtt.broker import Broker
from quorad.mqtt.connection import V3, V5, Connection
from quorad.mqtt.receipts import Receipts, Sent
from quorad.protocol.statuses import HEARTBEAT
from quorad.protocol.topics import Message

RETRY = 1.0  # seconds between attempts to connect
MAX_UNSENT = 1000  # messages; paho itself would queue them without limit
PROBE_TIMEOUT = 20.0  # seconds for each answer; twice what a connection may stall
MIN_KEEPALIVE, MAX_KEEPALIVE = 5, 120  # seconds between pings
CLOSE_TIMEOUT = 2.0  # seconds that closing may take by default


log = logging.getLogger(__name__)


class Link:
    """Connects in the background, for ever, and subscribes anew each time.

    `subscriptions` maps topic filters to their QoS. `on_message` and `on_connect` run on the
    network thread. `will` is the topic and the payload, retained, that say "offline".
    It pings three times in a `heartbeat`.
    A `quiet` link logs nothing, and leaves its caller to report `trouble`.

    It speaks MQTT 5 where the broker does, since only that reports a denied publish.
    """

    def __init__(
        self,
        broker: Broker,
        subscriptions: Mapping[str, int],
        on_message: Callable[[Message], None],
        on_connect: Callable[[], None] = lambda: None,
        will: tuple[str, bytes] | None = None,
        quiet: bool = False,
        heartbeat: float = HEARTBEAT,
    ) -> None:
        self._broker = broker
        self._subscriptions = dict(subscriptions)
        self._on_message = on_message
        self._on_connect = on_connect
        self._will = will
        self._quiet = quiet
        self._tls = broker.tls_context() if broker.scheme == "mqtts" else None
        self._id = broker.client_id or f"quorad{secrets.token_hex(8)}"
        self._keepalive = round(min(max(heartbeat / 3, MIN_KEEPALIVE), MAX_KEEPALIVE))
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._client: Client | None = None  # only while connected
        self._speaks_v5 = False
        self._outage = ""
        self._receipts = Receipts(broker.user, self._warn)
        self._last_status: tuple[str, bytes] | None = None

    @property
    def trouble(self) -> str:
        """What is wrong now, with its remedy; empty if nothing is."""
        with self._changed:
            trouble = self._outage or next(iter(self._receipts.denials.values()), "")
        return trouble and f"{self._broker} {trouble}"

    def open(self) -> None:
        threading.Thread(target=self._stay_connected, daemon=True).start()

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int = 0,
        retain: bool = False,
        settled: Callable[[bool], None] | None = None,
    ) -> bool:
        """Queue a message. False if it was dropped, because the broker is away or stalled.

        Otherwise `settled` is told later, on any thread, whether the broker took it.
        """
        now = time.monotonic()
        with self._changed:
            client = self._client
            if client is None or self._receipts.unsent >= MAX_UNSENT:
                return False
            self._receipts.sending(now)
            if not qos and client.protocol == V5 and self._receipts.needs_ack(topic, retain, now):
                qos = 1
        sent = client.publish(topic, payload, qos, retain)
        self._settle(client, sent.mid, Sent(topic if qos else "", settled))
        return bool(settled) or not sent.rc

    def set_subscribed(self, topic: str, wanted: bool) -> None:
        """Subscribe to a topic or unsubscribe, now and after each reconnection."""
        with self._changed:
            client = self._client
            if wanted and topic not in self._subscriptions:
                self._subscriptions[topic] = 0
                if client:
                    self._subscribe(client, topic, 0)
            elif not wanted and self._subscriptions.pop(topic, None) is not None:
                self._receipts.denials.pop(f"subscribe to {topic}", None)
                if client:
                    client.unsubscribe(topic)

    def wait_for_room(self, timeout: float | None = None) -> bool:
        """Block until the broker is there and the next few messages will not be dropped."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._client is not None and self._receipts.unsent < MAX_UNSENT // 2,
                timeout,
            )

    def wait_for_answer(self, timeout: float) -> bool:
        """Block until the broker has accepted or denied all so far, or the connection fails."""
        with self._changed:
            return self._changed.wait_for(
                lambda: bool(self._outage or (self._client and not self._receipts.unsent)), timeout
            )

    def close(
        self, last_status: tuple[str, bytes] | None = None, patience: float = CLOSE_TIMEOUT
    ) -> None:
        """Send what is queued, then a last retained status, since a clean exit fires no will."""
        deadline = time.monotonic() + patience
        self._wait(lambda: self._receipts.unsent == 0, deadline)
        if last_status and (client := self._client):
            # A broker may discard what it has not yet passed on when a client leaves (amqtt
            # does). Hearing our own last message shows that all before it have gone through.
            self._last_status = last_status
            client.subscribe(last_status[0])
            client.publish(*last_status, retain=True)
            denied = f"publish to {last_status[0]}"
            self._wait(
                lambda: self._last_status is None or denied in self._receipts.denials, deadline
            )
        with self._changed:
            self._closing.set()
        if client := self._client:
            client.disconnect()
        # Not loop_stop(), which would wait on a stalled broker: the thread ends by itself.
        self._wait(lambda: False, deadline)

    def _wait(self, done: Callable[[], bool], deadline: float) -> None:
        with self._changed:
            left = deadline - time.monotonic()
            self._changed.wait_for(lambda: done() or self._client is None, left)

    def _stay_connected(self) -> None:
        while not self._closing.is_set():
            connection = self._try_v5()
            if connection.may_lack_v5:
                connection = self._connect(V3)
            with self._changed:
                if connection.outage != self._outage and not self._closing.is_set():
                    self._warn(f"{connection.outage}; trying again every second")
                self._outage = connection.outage
                self._changed.notify_all()
            self._closing.wait(RETRY)

    def _try_v5(self) -> Connection:
        """Connect with MQTT 5, after a trial with no will if the broker may lack it.

        amqtt misreads MQTT 5's will, and then waits for more for ever.
        """
        if self._will and not self._speaks_v5:
            handlers: dict[str, Callable[..., None]] = {
                "on_connect": lambda client: client.disconnect(),
                "on_disconnect": self._lost,
            }
            trial = Connection(self._broker, self._id, V5, handlers)
            trial.run(None, self._tls, self._keepalive, lambda: math.inf)
            if not trial.accepted:
                return trial
        return self._connect(V5)

    def _connect(self, protocol: MQTTProtocolVersion) -> Connection:
        handlers: dict[str, Callable[..., None]] = {
            "on_connect": self._connected,
            "on_disconnect": self._lost,
            "on_publish": self._settle,
            "on_subscribe": self._subscribed,
            "on_message": self._received,
        }
        connection = Connection(self._broker, self._id, protocol, handlers)
        connection.run(self._will, self._tls, self._keepalive, lambda: self._receipts.waiting_since)
        return connection

    def _connected(self, client: Client) -> None:
        with self._changed:
            if self._closing.is_set():
                client.disconnect()
                return
            self._log(logging.INFO, f"connected to {self._broker}")
            self._client = client
            self._speaks_v5 = client.protocol == V5
            self._outage = ""
            self._receipts = Receipts(self._broker.user, self._warn)
            # Still holding the lock, so that no other thread's message overtakes these.
            for topic, qos in self._subscriptions.items():
                self._subscribe(client, topic, qos)
            self._changed.notify_all()
        self._on_connect()

    def _lost(self, client: Client) -> None:
        with self._changed:
            if client is self._client:
                self._client = None
                self._receipts.abandon()
                self._changed.notify_all()

    def _subscribe(self, client: Client, topic: str, qos: int) -> None:
        with self._changed:
            if (number := client.subscribe(topic, qos)[1]) is not None:
                self._receipts.subscribing(number, topic)

    def _subscribed(self, _client: Client, number: int, codes: list[ReasonCode], _: Any) -> None:
        with self._changed:
            self._receipts.subscribed(number, codes[0], self._subscriptions)

    def _settle(self, client: Client, number: int, half: Sent | ReasonCode, _: Any = None) -> None:
        """Record a message that was sent, or the broker's verdict on it; see `Receipts`."""
        with self._changed:
            if client is self._client:
                self._receipts.published(number, half, time.monotonic())
                self._changed.notify_all()
            elif isinstance(half, Sent) and half.settled:
                half.settled(False)

    def _warn(self, trouble: str) -> None:
        self._log(logging.WARNING, f"{self._broker} {trouble}")

    def _log(self, level: int, text: str) -> None:
        if not self._quiet:
            log.log(level, text)

    def _received(self, _client: Client, message: MQTTMessage) -> None:
        if self._last_status is None:
            payload = bytes(message.payload)
            self._on_message(Message(message.topic, payload, message.retain, time.monotonic()))
        elif self._last_status == (message.topic, message.payload) and not message.retain:
            with self._changed:
                self._last_status = None
                self._changed.notify_all()


def probe(broker: Broker, topic: str | None) -> str | None:
    """Connect once and publish below `topic`, such as a service's status topic; say what to fix.

    It has a will and retains, as a service does. Both messages are empty, so that nothing is kept,
    and too deep for any service's subscription. With no topic, it only logs in.
    """
    will = (f"{topic.rstrip('/#')}/check/access", b"") if topic else None
    link = Link(broker, {}, lambda _: None, will=will, quiet=True)
    link.open()
    answered = link.wait_for_answer(PROBE_TIMEOUT)
    if will and answered and not link.trouble:
        link.publish(*will, qos=1, retain=True)
        answered = link.wait_for_answer(PROBE_TIMEOUT)
    trouble = link.trouble if answered else f"{broker} does not answer"
    link.close()
    return trouble or None
