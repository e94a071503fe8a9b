"""What became of the messages and subscriptions of one connection."""

import math
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from paho.mqtt.reasoncodes import ReasonCode

MAX_ASKING = 10  # messages in flight
RECHECK = 10.0  # seconds between asking whether a status, or a denied topic, is allowed


class Sent(NamedTuple):
    topic: str  # empty at QoS 0, of which the broker says nothing
    settled: Callable[[bool], None] | None


class Receipts:
    """Counts what is not yet sent, and words what the broker denied. The caller locks it."""

    def __init__(self, user: str | None, warn: Callable[[str], None]) -> None:
        self.unsent = 0
        self.waiting_since = math.inf  # for any of those to get through
        self.denials: dict[str, str] = {}  # by action, such as "publish to TOPIC"
        self._who = f"user {user}" if user else "this client"
        self._warn = warn
        self._asked_at: dict[str, float] = {}
        self._halves: dict[int, Any] = {}

    def sending(self, now: float) -> None:
        self.unsent += 1
        self.waiting_since = min(self.waiting_since, now)

    def abandon(self) -> None:
        """The connection has ended."""
        for half in self._halves.values():
            if isinstance(half, Sent) and half.settled:
                half.settled(False)
        self._halves.clear()

    def asks(self, topic: str, retain: bool, now: float) -> bool:
        """Whether to send this one at QoS 1, since only an acknowledgement tells of a denial."""
        if self.unsent > MAX_ASKING:  # paho would hold it back, and later ones would overtake it
            return False
        overdue = now - self._asked_at.get(topic, now) >= RECHECK
        watched = retain or f"publish to {topic}" in self.denials
        if ask := topic not in self._asked_at or (overdue and watched):
            self._asked_at[topic] = now
        return ask

    def published(self, number: int, half: Sent | ReasonCode, now: float) -> None:
        """Pair a message with its fate; either may be known first."""
        if number not in self._halves:
            self._halves[number] = half
            return
        other = self._halves.pop(number)
        sent, code = (half, other) if isinstance(half, Sent) else (other, half)
        if sent.topic:
            self._judge(f"publish to {sent.topic}", code)
        if sent.settled:
            sent.settled(not code.is_failure)
        self.unsent -= 1
        if sent.topic or not self.unsent:  # the socket takes QoS 0 even if the broker is frozen
            self.waiting_since = now if self.unsent else math.inf
        elif not any(isinstance(half, Sent) and half.topic for half in self._halves.values()):
            self.waiting_since = now

    def subscribing(self, number: int, topic: str) -> None:
        self._halves[number] = topic

    def subscribed(self, number: int, code: ReasonCode, wanted: Container[str]) -> None:
        if (topic := self._halves.pop(number, "")) in wanted:
            self._judge(f"subscribe to {topic}", code)

    def _judge(self, action: str, code: ReasonCode) -> None:
        if not code.is_failure:
            self.denials.pop(action, None)
        elif action not in self.denials:
            self.denials[action] = (
                f"does not let {self._who} {action} ({code}); check the broker's ACL and the "
                "site's name, and that a radar logs in under its own name"
            )
            self._warn(self.denials[action])
