"""What became of the messages and subscriptions of one connection."""

import math
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from paho.mqtt.reasoncodes import ReasonCode

MAX_IN_FLIGHT = 10  # messages in flight, beyond which none is raised to QoS 1; paho allows 20
RECHECK = 10.0  # seconds between QoS 1 checks that a status, or a denied topic, is allowed


class Sent(NamedTuple):
    topic: str  # empty at QoS 0, of which the broker says nothing
    settled: Callable[[bool], None] | None


class Receipts:
    """Counts the messages in flight, and notes what the broker denied. The caller locks it."""

    def __init__(self, user: str | None, warn: Callable[[str], None]) -> None:
        self.unsent = 0
        self.waiting_since = math.inf  # for any of those to get through
        self.denials: dict[str, str] = {}  # by action, such as "publish to TOPIC"
        self._who = f"user {user}" if user else "this client"
        self._warn = warn
        self._asked_at: dict[str, float] = {}
        self._unpaired: dict[int, Any] = {}  # by packet number: a Sent, a verdict, or a filter

    def sending(self, now: float) -> None:
        self.unsent += 1
        self.waiting_since = min(self.waiting_since, now)

    def abandon(self) -> None:
        """Report every message in flight as lost, once the connection has ended."""
        for half in self._unpaired.values():
            if isinstance(half, Sent) and half.settled:
                half.settled(False)
        self._unpaired.clear()

    def needs_ack(self, topic: str, retain: bool, now: float) -> bool:
        """Whether to send this one at QoS 1, since only an acknowledgement tells of a denial."""
        if self.unsent > MAX_IN_FLIGHT:  # paho would hold it back, and later ones would overtake it
            return False
        overdue = now - self._asked_at.get(topic, now) >= RECHECK
        watched = retain or f"publish to {topic}" in self.denials
        if ask := topic not in self._asked_at or (overdue and watched):
            self._asked_at[topic] = now
        return ask

    def published(self, number: int, half: Sent | ReasonCode, now: float) -> None:
        """Pair a message with the broker's verdict, by packet number. Either may come first."""
        if number not in self._unpaired:
            self._unpaired[number] = half
            return
        other = self._unpaired.pop(number)
        sent, code = (half, other) if isinstance(half, Sent) else (other, half)
        if sent.topic:
            self._note_verdict(f"publish to {sent.topic}", code)
        if sent.settled:
            sent.settled(not code.is_failure)
        self.unsent -= 1
        if sent.topic or not self.unsent:  # the socket takes QoS 0 even if the broker is frozen
            self.waiting_since = now if self.unsent else math.inf
        elif not any(isinstance(half, Sent) and half.topic for half in self._unpaired.values()):
            self.waiting_since = now

    def subscribing(self, number: int, topic: str) -> None:
        self._unpaired[number] = topic

    def subscribed(self, number: int, code: ReasonCode, wanted: Container[str]) -> None:
        if (topic := self._unpaired.pop(number, "")) in wanted:
            self._note_verdict(f"subscribe to {topic}", code)

    def _note_verdict(self, action: str, code: ReasonCode) -> None:
        if not code.is_failure:
            self.denials.pop(action, None)
        elif action not in self.denials:
            self.denials[action] = (
                f"does not let {self._who} {action} ({code}); check the broker's ACL and the "
                "site's name, and that a radar logs in under its own name"
            )
            self._warn(self.denials[action])
