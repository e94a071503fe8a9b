"""A connection to the broker that mends itself and holds a bounded backlog."""

import logging
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from quorad.errors import InputError
from quorad.protocol import Message

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE = 5  # seconds; paho gives up on a frozen broker after twice this
MAX_UNSENT = 1000  # paho itself would queue QoS 0 messages without limit
FAREWELL = 2.0  # seconds that closing may take by default

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broker:
    """A broker's address. Neither its text nor its repr shows the password."""

    scheme: str
    host: str
    port: int
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        # The message leaves the URL out: in a malformed one, the password could be anywhere.
        malformed = InputError(
            "the broker must be mqtt://[user[:password]@]host[:port], or the same with mqtts://;"
            " in a password, write / ? # as %2F %3F %23"
        )
        try:
            parts = urlsplit(url)
            port, host = parts.port, (parts.hostname or "").encode("idna").decode()
        except ValueError:
            raise malformed from None
        surplus = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in PORTS or not host or port == 0 or surplus:
            raise malformed
        user, password = (text and unquote(text) for text in (parts.username, parts.password))
        return cls(parts.scheme, host, port or PORTS[parts.scheme], user, password)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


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
    """

    def __init__(
        self,
        broker: Broker,
        subscriptions: Mapping[str, int],
        on_message: Callable[[Message], None],
        on_connect: Callable[[], None] = lambda: None,
        will: tuple[str, bytes] | None = None,
    ) -> None:
        self._broker = broker
        self._subscriptions = dict(subscriptions)
        self._on_message = on_message
        self._on_connect = on_connect
        self._changed = threading.Condition()
        self._connected = False
        self._closing = False
        self._unsent = 0
        self._farewell: tuple[str, bytes] | None = None
        self._trouble = ""

        client = self._client = Client(CallbackAPIVersion.VERSION2, f"quorad{secrets.token_hex(8)}")
        client.reconnect_delay_set(1, 1)
        client.on_socket_open = _guarded(self._opened)
        client.on_connect = _guarded(self._answered)
        client.on_connect_fail = _guarded(self._unreachable)
        client.on_disconnect = _guarded(self._lost)
        client.on_publish = _guarded(self._sent)
        client.on_message = _guarded(self._received)
        if will:
            client.will_set(*will, retain=True)
        if broker.user is not None:
            client.username_pw_set(broker.user, broker.password)
        if broker.scheme == "mqtts":
            client.tls_set()

    def open(self) -> None:
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE)
        self._client.loop_start()

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> bool:
        """False if the message was dropped, as at QoS 0 while the broker is away or stalled."""
        with self._changed:
            if qos == 0 and (not self._connected or self._unsent >= MAX_UNSENT):
                return False
            self._unsent += 1
        result = self._client.publish(topic, payload, qos, retain).rc
        if result == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            self._sent()
            return False
        return qos > 0 or result == MQTTErrorCode.MQTT_ERR_SUCCESS

    @contextmanager
    def subscription(self, topic: str) -> Iterator[None]:
        """Subscribe for a while, to spare the link the messages afterwards."""
        self._subscriptions[topic] = 0
        self._client.subscribe(topic)
        try:
            yield
        finally:
            del self._subscriptions[topic]
            self._client.unsubscribe(topic)

    def wait_for_room(self) -> None:
        """Block until the broker is there and the next few messages will not be dropped."""
        with self._changed:
            self._changed.wait_for(lambda: self._connected and self._unsent < MAX_UNSENT // 2)

    def close(self, farewell: tuple[str, bytes] | None = None, patience: float = FAREWELL) -> None:
        """Send what is queued, then a last retained status, since a clean exit fires no will."""
        deadline = time.monotonic() + patience
        if farewell:
            self._wait(lambda: self._unsent == 0, deadline)
            # A broker may discard what it has not yet passed on when a client leaves (amqtt
            # does). Hearing our own last message shows that all before it have gone through.
            self._farewell = farewell
            self._client.subscribe(farewell[0])
            self._client.publish(*farewell, retain=True)
            self._wait(lambda: self._farewell is None, deadline)
        self._closing = True
        self._client.disconnect()
        # Not loop_stop(), which would wait on a stalled broker: the thread ends by itself.
        self._wait(lambda: False, deadline)

    def _wait(self, done: Callable[[], bool], deadline: float) -> None:
        with self._changed:
            left = deadline - time.monotonic()
            self._changed.wait_for(lambda: done() or not self._connected, left)

    def _opened(self, _client: Client, _data: Any, connection: Any) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _answered(self, client: Client, _data: Any, _flags: Any, code: ReasonCode, _: Any) -> None:
        if code.is_failure:
            self._report(f"refused the connection ({code}); check the user and password")
            return
        log.info("connected to %s", self._broker)
        self._trouble = ""
        if subscriptions := list(self._subscriptions.items()):
            client.subscribe(subscriptions)
        with self._changed:
            self._connected = True
            self._unsent = 0  # paho has dropped its QoS 0 backlog
            self._changed.notify_all()
        self._on_connect()

    def _unreachable(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it handles the error.
        self._report(f"cannot be reached ({sys.exception()})")

    def _lost(self, *_: Any) -> None:
        if not self._closing and not self._trouble:
            self._report("dropped the connection")
        with self._changed:
            self._connected = False
            self._changed.notify_all()

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("%s %s; trying again every second", self._broker, trouble)
        self._trouble = trouble

    def _sent(self, *_: Any) -> None:
        with self._changed:
            self._unsent = max(0, self._unsent - 1)
            self._changed.notify_all()

    def _received(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if self._farewell is None:
            payload = bytes(message.payload)
            self._on_message(Message(message.topic, payload, message.retain, time.monotonic()))
        elif self._farewell == (message.topic, message.payload) and not message.retain:
            with self._changed:
                self._farewell = None
                self._changed.notify_all()
