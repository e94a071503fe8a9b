"""One connection to the broker, from its first try to how it ended, in words for the user."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from typing import Any

from paho.mqtt.client import MQTT_LOG_ERR, Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from quorad.mqtt.broker import Broker

KEEPALIVE = 5  # seconds; paho gives up on a frozen broker after twice this
V5_PATIENCE = 1.0  # seconds before a silent broker is asked in MQTT 3.1.1
V5, V3 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311

log = logging.getLogger(__name__)


class Connection:
    """Has a client of its own, so what it leaves unsent is never sent late or twice.

    `handlers` are paho's callbacks by name, such as on_message, less their second argument.
    on_connect is called only if the broker accepts.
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
        self._accepted = False
        self._heard, self._ended = threading.Event(), threading.Event()
        self._client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        own: dict[str, Callable[..., None]] = {
            "on_socket_open": _send_at_once,
            "on_log": self._note_error,
            "on_connect": self._answered,
            "on_disconnect": self._lost,
        }
        for name, handler in {**handlers, **own}.items():
            setattr(self._client, name, _guarded(handler))

    def run(self, will: tuple[str, bytes] | None, tls: ssl.SSLContext | None, wary: bool) -> None:
        """Returns when it has failed or ended. If `wary`, a broker that stays silent is left."""
        client, broker = self._client, self._broker
        if will:
            client.will_set(*will, retain=True)
        if broker.user is not None:
            client.username_pw_set(broker.user, broker.password)
        if tls:
            client.tls_set_context(tls)
        try:
            if client.connect(broker.host, broker.port, KEEPALIVE):
                self._hung_up(timed_out=False)
                return
            client.loop_start()
            if wary and not self._heard.wait(V5_PATIENCE):
                client.disconnect()  # amqtt misreads the will, and waits for more for ever
            self._ended.wait()
        except OSError as error:
            self.outage = broker.explain_failure(error)

    def _note_error(self, _client: Client, level: int, text: str) -> None:
        """Under TLS 1.3 a client certificate is refused after the handshake, on the first read."""
        if level == MQTT_LOG_ERR:
            self._cause = text.partition(": ")[2]

    def _answered(self, client: Client, _flags: Any, code: ReasonCode, _: Any) -> None:
        client.on_log = None  # or paho would format a line for every message
        self._accepted = not code.is_failure
        self._heard.set()
        if self._accepted:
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
        elif self._accepted:
            self.outage = "dropped the connection"
        else:
            self.outage = self._broker.explain_hang_up(self._cause)
            self.may_lack_v5 = True
        self._heard.set()
        self._ended.set()


def _guarded(callback: Callable[..., None]) -> Callable[..., None]:
    """An exception in a callback would end paho's thread, with the client still "connected"."""

    def call(client: Client, _userdata: Any, *arguments: Any) -> None:
        try:
            callback(client, *arguments)
        except Exception:
            log.exception("failed to handle an MQTT event")

    return call


def _send_at_once(_client: Client, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
