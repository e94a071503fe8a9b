"""Decisions on their way to the broker, and the count of those that never got there."""

import logging
import threading
from collections import Counter, deque
from functools import partial

from quorad.listening.gathering import Decision
from quorad.mqtt.local import AnyLink
from quorad.protocol.fields import encode

# Seconds that a decision may wait for the broker. A judgement: enough for a few attempts to
# reconnect, and acting on a gesture any later would surprise whoever made it.
MAX_WAIT = 3.0

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, link: AnyLink, topic: str) -> None:
        self.accepted = self.dropped = 0
        self._link, self._topic = link, topic
        self._waiting = deque[tuple[float, Decision]]()
        self._published = Counter[str]()
        self._lock = threading.Lock()

    def published(self) -> dict[str, int]:
        """Count, by label, the decisions that the broker has acknowledged."""
        with self._lock:
            return dict(self._published)

    def add(self, decision: Decision, now: float) -> None:
        self.accepted += 1
        self._waiting.append((now, decision))

    def flush(self, now: float, may_publish: bool) -> None:
        """Publish the waiting decisions in order, as far as possible, and drop those too old."""
        while self._waiting:
            made, decision = self._waiting[0]
            settled = partial(self._settled, decision)
            if now - made > MAX_WAIT:
                settled(False)
            elif not may_publish:
                return
            else:
                payload = encode(decision.fields())
                if not self._link.publish(self._topic, payload, qos=1, settled=settled):
                    return
            self._waiting.popleft()

    def _settled(self, decision: Decision, published: bool) -> None:
        with self._lock:
            self._published[decision.label] += published
            self.dropped += not published
        if not published:
            log.warning("decision %s did not reach the broker", decision.id)
