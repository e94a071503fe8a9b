"""How one connection to the broker failed or ended, in words for the user."""

import threading
from typing import Any

from paho.mqtt.client import MQTT_LOG_ERR, Client
from paho.mqtt.reasoncodes import ReasonCode

from quorad.mqtt.broker import Broker


class Attempt:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._cause = "no reason given"
        self._accepted = False
        self.heard = threading.Event()
        self.ended = threading.Event()
        self.outage = ""
        self.may_lack_v5 = False

    def note_error(self, _client: Client, _attempt: Any, level: int, text: str) -> None:
        """Under TLS 1.3 a client certificate is refused after the handshake, on the first read."""
        if level == MQTT_LOG_ERR:
            self._cause = text.partition(": ")[2]

    def answered(self, code: ReasonCode) -> None:
        self._accepted = not code.is_failure
        self.heard.set()
        if code.is_failure:
            self.outage = self._broker.explain_refusal(str(code))
            self.may_lack_v5 = code == "Unsupported protocol version"

    def hung_up(self, timed_out: bool) -> None:
        if self.outage:
            pass
        elif timed_out:
            self.outage = "does not answer"
        elif self._accepted:
            self.outage = "dropped the connection"
        else:
            self.outage = self._broker.explain_hang_up(self._cause)
            self.may_lack_v5 = True
        self.heard.set()
        self.ended.set()
