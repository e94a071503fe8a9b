"""The site's overview behind a lock, for the threads that serve the page and the metrics."""

import threading
import time
from collections.abc import Callable
from typing import Any

from quorad.listening.gathering import Decision
from quorad.model import Model
from quorad.protocol.topics import Message, Topics
from quorad.site.overview import Overview
from quorad_fusion.archive import Archive

CACHE_SECONDS = 0.2  # seconds; however many browsers ask, the service is held up no more often


class SharedOverview:
    def __init__(
        self,
        model: Model,
        topics: Topics,
        published: Callable[[], dict[str, int]],
        archive: Archive | None,
    ) -> None:
        self._overview = Overview(topics, model)
        self._published, self._archive = published, archive
        self._lock = threading.Lock()
        self._snapshot: dict[str, Any] = {}
        self._taken = -CACHE_SECONDS

    def receive(self, message: Message) -> None:
        with self._lock:
            self._overview.receive(message)

    def decided(self, decision: Decision) -> None:
        with self._lock:
            self._overview.decided(decision)

    def use(self, model: Model) -> None:
        with self._lock:
            self._overview.use(model)

    def snapshot(self) -> dict[str, Any]:
        history = self._archive and self._archive.summary()  # outside the lock: it reads the disk
        with self._lock:
            if (now := time.monotonic()) - self._taken >= CACHE_SECONDS:
                self._snapshot = self._overview.snapshot(now) | {"labels": self._published()}
                self._taken = now
            return self._snapshot | {"history": history}
