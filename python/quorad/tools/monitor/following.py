"""Fetches the model that the site runs, whenever that is not the monitor's."""

import threading
from contextlib import suppress

from quorad.errors import InputError, RunError
from quorad.model import Model
from quorad.mqtt.broker import Broker
from quorad.protocol.topics import Topics
from quorad.tools.hub import Hub

PATIENCE = 20.0  # seconds


class ModelFollower:
    """Each model is tried once, since some logins may not ask for it."""

    def __init__(self, broker: Broker, topics: Topics, model: Model | None) -> None:
        self._broker, self._topics = broker, topics
        self._asked_for = model.id if model else ""
        self._fetched: list[Model] = []

    def news(self, running: str) -> Model | None:
        """`running` is the id in fusion's status."""
        if running not in ("", self._asked_for):
            self._asked_for = running
            threading.Thread(target=self._fetch, daemon=True).start()
        return self._fetched.pop(0) if self._fetched else None

    def _fetch(self) -> None:
        with suppress(InputError, RunError), Hub(self._broker, self._topics, PATIENCE) as hub:
            self._fetched.append(hub.model())
