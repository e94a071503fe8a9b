"""Fusion's side of a deploy: it passes orders on to the radars, and serves their parts."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from quorad.errors import InputError
from quorad.limits import MAX_RADARS
from quorad.model import Model, load_model
from quorad.protocol.deploys import FUSION, Order, Progress, Report, piece_for
from quorad.protocol.topics import Message, Topics
from quorad.service.follower import DeployFollower
from quorad.service.models import Models


class DeployDistributor(DeployFollower[Model]):
    """Follows each order first, so that no radar is ahead of fusion, and then hands it on.

    It serves the parts from its own store, so a radar that was away can catch up. Only the leader
    does either.
    """

    def __init__(
        self, models: Models[Model], key: Path, topics: Topics, leads: Callable[[], bool]
    ) -> None:
        super().__init__(FUSION, models, key, topics)
        self.topics += [topics.deploy_request, topics.deploy_report("+")]
        self._leads = leads
        self._load = functools.lru_cache(1)(load_model)
        self._part = functools.lru_cache(MAX_RADARS)(self._read_part)

    def announce(self) -> None:
        """Publish the running model's order, retained, or clear it if there is none."""
        self._link.publish(
            self._site_topics.deploy_order, self._store.index.order.encode(), retain=True
        )

    def handle(self, message: Message) -> None:
        name = message.topic.rpartition("/")[2]
        if message.topic != self._site_topics.deploy_report(name):
            # Its own orders come back to it, and hold nothing new.
            if message.topic != self._site_topics.deploy_order or not self._leads():
                super().handle(message)
        elif self._leads():
            self._serve(name, Report.decode(message.payload))

    def followed(self, order: Order, signed: bytes) -> None:
        if self._leads():
            self._link.publish(self._site_topics.deploy_order, signed, retain=order.switch)

    def _serve(self, name: str, report: Report) -> None:
        if report.progress == Progress.FETCHING and report.boot != self._boot:
            with suppress(InputError, OSError):  # it may not be here yet
                piece = piece_for(report, self._part(report.model, name))
                self._link.publish(self._site_topics.deploy_part(name), piece)

    def _read_part(self, model: str, name: str) -> bytes:
        path = self._store.path(model)
        return path.read_bytes() if name == FUSION else self._load(path).share(name).encode()
