"""Serves a radar's samples to the operator: its recent ones, or the motions that it has kept."""

import time
from dataclasses import replace
from typing import Self

from quorad.mqtt.local import Exchange, link_to
from quorad.protocol.captures import MAX_REPLY_SAMPLES, REPLY, Reply, Request, fitting
from quorad.protocol.statuses import HEARTBEAT
from quorad.protocol.topics import Message, Topics
from quorad_edge.kept import KeptMotions
from quorad_edge.recent import Recent

_REPLIES_A_SECOND = 500  # a rate limit, so that a flood of requests cannot take the processor


class CaptureServer:
    """Answers capture requests, on its own connection so that no vote queues behind samples.

    Kept motions are always served, and the `recent` samples only if `live`.
    """

    def __init__(
        self,
        recent: Recent,
        radar: str,
        broker: Exchange,
        topics: Topics,
        heartbeat: float = HEARTBEAT,
        live: bool = True,
        kept: KeptMotions | None = None,
    ) -> None:
        self._recent, self._radar, self._live, self._kept = recent, radar, live, kept
        self._second = self._replies = 0
        self._topic = topics.radar(radar, REPLY)
        broker = broker.second_client("captures")
        self._link = link_to(broker, {topics.capture_request: 0}, self._answer, heartbeat=heartbeat)

    def __enter__(self) -> Self:
        self._link.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def _answer(self, message: Message) -> None:
        try:
            request = Request.decode(message.payload)
        except ValueError:
            return
        if message.retained or request.radar not in ("", self._radar) or self._over_rate_limit():
            return
        if reply := self._reply_to(request):
            self._link.publish(self._topic, replace(reply, id=request.id).encode())

    def _reply_to(self, request: Request) -> Reply | None:
        count = min(request.count, fitting(self._recent.acquisition, MAX_REPLY_SAMPLES))
        if not (request.boot or request.erase):
            return self._recent.read(request.start, count) if self._live else None
        if self._kept and request.erase:
            self._kept.erase()
        motion = self._kept and self._kept.find(request.boot, request.at, request.reach)
        if not motion:  # an `end` of 0 says that it was not kept
            return replace(self._recent.read(0, 0), first=0, end=0, boot=request.boot)
        return replace(motion, samples=motion.samples[request.start :][:count])

    def _over_rate_limit(self) -> bool:
        """Count one more request, and tell whether this second's limit is passed."""
        second = int(time.monotonic())
        self._replies = self._replies + 1 if second == self._second else 1
        self._second = second
        return self._replies > _REPLIES_A_SECOND
