"""A connection to the broker that mends itself, holds a bounded backlog and names its troubles."""

import logging
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from quorad.mqtt.broker import Broker
from quorad.mqtt.connection import Attempt
from quorad.protocol.statuses import Message

KEEPALIVE = 5  # seconds; paho gives up on a frozen broker after twice this
RETRY = 1.0  # seconds between attempts to connect
V5_PATIENCE = 1.0  # seconds before a silent broker is asked in MQTT 3.1.1
MAX_UNSENT = 1000  # messages; paho itself would queue them without limit
MAX_ASKING = 10  # messages in flight
FRESH = 2.0  # seconds that a QoS 1 message may wait for a broker that is away
RECHECK = 10.0  # seconds between asking whether a status, or a denied topic, is allowed
PROBE_PATIENCE = 20.0  # seconds for each answer

FAREWELL = 2.0  # seconds that closing may take by default

V5, V3 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311

log = logging.getLogger(__name__)


def _guarded(callback: Callable[..., None]) -> Callable[..., None]:
    """An exception in a callback would end paho's thread, with the client still "connected"."""

    def call(*arguments: Any) -> None:
        try:
            callback(*arguments)
        except Exception:
            log.exception("failed to handle an MQTT event")

    return call


class Link:
    """Connects in the background, for ever, and subscribes anew each time.

    `subscriptions` maps topic filters to their QoS. `on_message` and `on_connect` run on the
    network thread. `will` is the topic and the payload, retained, that say "offline".
    A `quiet` link logs nothing, and leaves its caller to report `trouble`.

    Each connection has a client of its own, so what one left unsent is never sent late or twice.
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
    ) -> None:
        self._broker = broker
        self._subscriptions = dict(subscriptions)
        self._on_message = on_message
        self._on_connect = on_connect
        self._will = will
        self._quiet = quiet
        self._tls = broker.tls_context() if broker.scheme == "mqtts" else None
        self._id = f"quorad{secrets.token_hex(8)}"
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._client: Client | None = None  # only while connected
        self._speaks_v5 = False
        self._outage = ""
        self._denials: dict[str, str] = {}
        self._held = deque[tuple[float, str, bytes, int, bool]](maxlen=MAX_UNSENT)
        self._unsent = 0
        self._asked_at: dict[str, float] = {}
        self._halves: dict[int, Any] = {}
        self._farewell: tuple[str, bytes] | None = None

    @property
    def trouble(self) -> str:
        """What is wrong now, with its remedy; empty if nothing is."""
        with self._changed:
            trouble = self._outage or next(iter(self._denials.values()), "")
        return trouble and f"{self._broker} {trouble}"

    def open(self) -> None:
        threading.Thread(target=self._stay_connected, daemon=True).start()

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> bool:
        """False if the message was dropped, because the broker is away or stalled.

        While it is away, a QoS 1 message is kept for FRESH seconds.
        """
        now = time.monotonic()
        with self._changed:
            client = self._client
            if client is None and qos:
                self._held.append((now, topic, payload, qos, retain))
                return True
            if client is None or self._unsent >= MAX_UNSENT:
                return False
            self._unsent += 1
            if not qos and client.protocol == V5 and self._should_ask(topic, retain, now):
                self._asked_at[topic] = now
                qos = 1  # only an acknowledgement tells of a denial
        sent = client.publish(topic, payload, qos, retain)
        self._settle(client, sent.mid, topic if qos else "")
        return not sent.rc

    @contextmanager
    def subscription(self, topic: str) -> Iterator[None]:
        """Subscribe for a while, to spare the link the messages afterwards."""
        with self._changed:
            self._subscriptions[topic] = 0
        if client := self._client:
            self._subscribe(client, topic, 0)
        try:
            yield
        finally:
            with self._changed:
                del self._subscriptions[topic]
                self._denials.pop(f"subscribe to {topic}", None)
            if client := self._client:
                client.unsubscribe(topic)

    def wait_for_room(self, timeout: float | None = None) -> bool:
        """Block until the broker is there and the next few messages will not be dropped."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._client is not None and self._unsent < MAX_UNSENT // 2, timeout
            )

    def wait_for_answer(self, timeout: float) -> bool:
        """Block until the broker has accepted or denied all so far, or the connection fails."""
        with self._changed:
            return self._changed.wait_for(
                lambda: bool(self._outage or (self._client and not self._unsent)), timeout
            )

    def close(self, farewell: tuple[str, bytes] | None = None, patience: float = FAREWELL) -> None:
        """Send what is queued, then a last retained status, since a clean exit fires no will."""
        deadline = time.monotonic() + patience
        self._wait(lambda: self._unsent == 0, deadline)
        if farewell and (client := self._client):
            # A broker may discard what it has not yet passed on when a client leaves (amqtt
            # does). Hearing our own last message shows that all before it have gone through.
            self._farewell = farewell
            client.subscribe(farewell[0])
            client.publish(*farewell, retain=True)
            denied = f"publish to {farewell[0]}"
            self._wait(lambda: self._farewell is None or denied in self._denials, deadline)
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

    def _should_ask(self, topic: str, retain: bool, now: float) -> bool:
        if self._unsent > MAX_ASKING:  # paho would hold it back, and later ones would overtake it
            return False
        if topic not in self._asked_at:
            return True
        overdue = now - self._asked_at[topic] >= RECHECK
        return overdue and (retain or f"publish to {topic}" in self._denials)

    def _stay_connected(self) -> None:
        while not self._closing.is_set():
            attempt = self._connect(V5)
            if attempt.may_lack_v5:
                attempt = self._connect(V3)
            with self._changed:
                if attempt.outage != self._outage and not self._closing.is_set():
                    self._warn(f"{attempt.outage}; trying again every second")
                self._outage = attempt.outage
                self._changed.notify_all()
            self._closing.wait(RETRY)

    def _connect(self, protocol: MQTTProtocolVersion) -> Attempt:
        """Returns when the connection has failed or ended."""
        attempt = Attempt(self._broker)
        client = Client(
            CallbackAPIVersion.VERSION2,
            self._id,
            userdata=attempt,
            protocol=protocol,
            reconnect_on_failure=False,
        )
        client.on_socket_open = _guarded(_send_at_once)
        client.on_log = _guarded(attempt.note_error)
        client.on_connect = _guarded(self._answered)
        client.on_disconnect = _guarded(self._lost)
        client.on_publish = _guarded(self._sent)
        client.on_subscribe = _guarded(self._subscribed)
        client.on_message = _guarded(self._received)
        if self._will:
            client.will_set(*self._will, retain=True)
        if self._broker.user is not None:
            client.username_pw_set(self._broker.user, self._broker.password)
        if self._tls:
            client.tls_set_context(self._tls)
        try:
            if client.connect(self._broker.host, self._broker.port, KEEPALIVE):
                attempt.hung_up(timed_out=False)
            else:
                client.loop_start()
                untried = protocol == V5 and not self._speaks_v5
                if untried and not attempt.heard.wait(V5_PATIENCE):
                    client.disconnect()  # amqtt misreads the will, and waits for more for ever
                attempt.ended.wait()
        except OSError as error:
            attempt.outage = self._broker.explain_failure(error)
        return attempt

    def _answered(
        self, client: Client, attempt: Attempt, _flags: Any, code: ReasonCode, _: Any
    ) -> None:
        client.on_log = None  # or paho would format a line for every message
        attempt.answered(code)
        if code.is_failure:
            return
        with self._changed:
            if self._closing.is_set():
                client.disconnect()
                return
            self._log(logging.INFO, f"connected to {self._broker}")
            self._client = client
            self._speaks_v5 = client.protocol == V5
            self._outage = ""
            self._unsent = 0
            self._halves.clear()
            self._asked_at.clear()
            self._denials.clear()
            # Still holding the lock, so that no other thread's message overtakes these.
            for topic, qos in self._subscriptions.items():
                self._subscribe(client, topic, qos)
            while self._held:
                made, *message = self._held.popleft()
                if time.monotonic() - made <= FRESH:
                    self.publish(*message)  # type: ignore[arg-type]
            self._changed.notify_all()
        self._on_connect()

    def _lost(
        self, client: Client, attempt: Attempt, _flags: Any, code: ReasonCode, _: Any
    ) -> None:
        with self._changed:
            if client is self._client:
                self._client = None
                self._changed.notify_all()
        attempt.hung_up(timed_out=code == "Keep alive timeout")

    def _subscribe(self, client: Client, topic: str, qos: int) -> None:
        with self._changed:
            if (number := client.subscribe(topic, qos)[1]) is not None:
                self._halves[number] = topic

    def _subscribed(
        self, _client: Client, _attempt: Any, number: int, codes: list[ReasonCode], _: Any
    ) -> None:
        with self._changed:
            if (topic := self._halves.pop(number, None)) in self._subscriptions:
                self._judge(f"subscribe to {topic}", codes[0])

    def _sent(self, client: Client, _attempt: Any, number: int, code: ReasonCode, _: Any) -> None:
        self._settle(client, number, code)

    def _settle(self, client: Client, number: int, half: str | ReasonCode) -> None:
        """Pair a message's topic (empty at QoS 0) with its fate; either may be known first."""
        with self._changed:
            if client is not self._client:
                return
            if number not in self._halves:
                self._halves[number] = half
                return
            other = self._halves.pop(number)
            topic, code = (half, other) if isinstance(half, str) else (other, half)
            if topic:
                self._judge(f"publish to {topic}", code)
            self._unsent -= 1
            self._changed.notify_all()

    def _judge(self, action: str, code: ReasonCode) -> None:
        if not code.is_failure:
            self._denials.pop(action, None)
        elif action not in self._denials:
            who = f"user {self._broker.user}" if self._broker.user else "this client"
            self._denials[action] = (
                f"does not let {who} {action} ({code}); check the broker's ACL and the site's"
                " name, and that a radar logs in under its own name"
            )
            self._warn(self._denials[action])

    def _warn(self, trouble: str) -> None:
        self._log(logging.WARNING, f"{self._broker} {trouble}")

    def _log(self, level: int, text: str) -> None:
        if not self._quiet:
            log.log(level, text)

    def _received(self, _client: Client, _attempt: Any, message: MQTTMessage) -> None:
        if self._farewell is None:
            payload = bytes(message.payload)
            self._on_message(Message(message.topic, payload, message.retain, time.monotonic()))
        elif self._farewell == (message.topic, message.payload) and not message.retain:
            with self._changed:
                self._farewell = None
                self._changed.notify_all()


def _send_at_once(_client: Client, _attempt: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def probe(broker: Broker, topic: str) -> str | None:
    """Connect once and publish below `topic`, such as a service's status topic; say what to fix.

    The message is empty, not retained, and too deep for any service's subscription.
    """
    link = Link(broker, {}, lambda _: None, quiet=True)
    link.open()
    answered = link.wait_for_answer(PROBE_PATIENCE)
    if answered and not link.trouble:
        link.publish(f"{topic.rstrip('/#')}/check/access", b"", qos=1)
        answered = link.wait_for_answer(PROBE_PATIENCE)
    trouble = link.trouble if answered else f"{broker} does not answer"
    link.close()
    return trouble or None
