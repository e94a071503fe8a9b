"""One attempt to connect to the broker, which lasts until it fails, and then says why."""

import io
import logging
import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from paho.mqtt.client import MQTT_LOG_ERR, Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from quorad.mqtt.broker import Broker

# Seconds in which nothing that was sent got through, after which the connection is cut. A
# judgement: longer than fusion holds a decision for a slow vote.
STALLED = 10.0
POLL = 1.0  # seconds between checks for such a stall
READ_AHEAD = 1 << 14  # bytes read at once: a TLS record, or some 400 votes
V5, V3 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311

log = logging.getLogger(__name__)


class _Client(Client):
    """A paho client that buffers its reads, and reports its network thread's death to `on_crash`.

    paho makes four system calls for each packet, and each hands the GIL to another thread. In paho
    2.1 the thread dies in silence on a packet that it cannot read, such as an unknown reason code.
    """

    on_crash: Callable[[Exception], None]
    _received: io.BytesIO | None = None  # from this turn's one read of the socket
    _unread = 0

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        """Read the socket once, and handle every packet that came."""
        self._received = None
        while not (error := super().loop_read(max_packets)) and self._unread and self.socket():
            pass
        return error

    def _sock_recv(self, bufsize: int) -> bytes:
        if self._received is None:
            data = super()._sock_recv(READ_AHEAD)
            self._received, self._unread = io.BytesIO(data), len(data)
        elif not self._unread:
            raise BlockingIOError  # so that a flood cannot keep paho from writing
        data = self._received.read(bufsize)
        self._unread -= len(data)
        return data

    def loop_forever(self, *arguments: Any, **options: Any) -> MQTTErrorCode:
        try:
            return super().loop_forever(*arguments, **options)
        except Exception as error:
            self.on_crash(error)
            return MQTTErrorCode.MQTT_ERR_PROTOCOL


class Connection:
    """One connection, with a paho client of its own, so that nothing is sent late or twice.

    `handlers` are paho's callbacks by name, such as on_message, less their second argument.
    on_connect is called only if the broker accepts. After `run`, `outage` says what ended it.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        protocol: MQTTProtocolVersion,
        handlers: Mapping[str, Callable[..., None]],
    ) -> None:
        self.outage = ""
        self.may_lack_v5 = False
        self._broker, self._handlers = broker, handlers
        self._cause = "no reason given"
        self.accepted = False
        self._ended = threading.Event()
        self._client = _Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        self._client.on_crash = self._crashed
        own: dict[str, Callable[..., None]] = {
            "on_socket_open": _tune_socket,
            "on_log": self._note_error,
            "on_connect": self._on_connack,
            "on_disconnect": self._lost,
        }
        for name, handler in {**handlers, **own}.items():
            setattr(self._client, name, _guarded(handler))

    def run(
        self,
        will: tuple[str, bytes] | None,
        tls: ssl.SSLContext | None,
        keepalive: int,
        waiting_since: Callable[[], float],
    ) -> None:
        """Connect, and block until the connection has failed or ended.

        `waiting_since` tells from when what was sent has gone unanswered, on the monotonic clock.
        """
        client, broker = self._client, self._broker
        if will:
            client.will_set(*will, retain=True)
        if broker.user is not None:
            client.username_pw_set(broker.user, broker.password)
        if tls:
            client.tls_set_context(tls)
        try:
            if client.connect(broker.host, broker.port, keepalive):
                self._hung_up(timed_out=False)
                return
            client.loop_start()
            began = time.monotonic()
            while not self._ended.wait(POLL):
                unanswered_since = waiting_since() if self.accepted else began
                if time.monotonic() - unanswered_since > STALLED:
                    self._cut("does not answer")
        except OSError as error:
            self.outage = broker.explain_failure(error)

    def _crashed(self, error: Exception) -> None:
        self._cut(f"sent what the MQTT library cannot read ({error!r})")
        self._handlers["on_disconnect"](self._client)
        self._ended.set()

    def _cut(self, outage: str) -> None:
        """Shut the socket with no DISCONNECT, so that the broker publishes the will."""
        self.outage = outage
        if isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # below any TLS

    def _note_error(self, _client: Client, level: int, text: str) -> None:
        """Keep the cause from paho's error log, which alone tells of a refused client certificate.

        Under TLS 1.3 that refusal comes after the handshake, on the first read.
        """
        if level == MQTT_LOG_ERR:
            self._cause = text.partition(": ")[2]

    def _on_connack(self, client: Client, _flags: Any, code: ReasonCode, _: Any) -> None:
        client.on_log = None  # or paho would format a line for every message
        self.accepted = not code.is_failure
        if self.accepted:
            self._handlers["on_connect"](client)
        else:
            self.outage = self._broker.explain_refusal(str(code))
            self.may_lack_v5 = code == "Unsupported protocol version"

    def _lost(self, client: Client, _flags: Any, code: ReasonCode, _: Any) -> None:
        self._handlers["on_disconnect"](client)
        self._hung_up(timed_out=code == "Keep alive timeout")

    def _hung_up(self, timed_out: bool) -> None:
        if self.outage:
            pass
        elif timed_out:
            self.outage = "does not answer"
        elif self.accepted:
            self.outage = "dropped the connection"
        else:
            self.outage = self._broker.explain_hang_up(self._cause)
            self.may_lack_v5 = True
        self._ended.set()


def _guarded(callback: Callable[..., None]) -> Callable[..., None]:
    """Wrap a callback to log its exceptions, which would otherwise end paho's thread."""

    def call(client: Client, _userdata: Any, *arguments: Any) -> None:
        try:
            callback(client, *arguments)
        except Exception:
            log.exception("failed to handle an MQTT event")

    return call


def _tune_socket(_client: Client, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Pings are rare, so TCP must give up on a dead link by itself.
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * STALLED))
