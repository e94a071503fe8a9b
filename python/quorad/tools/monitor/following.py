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
    """Fetches the running model in the background.

    Each model is tried only once, since some logins are not allowed to ask for it.
    """

    def __init__(self, broker: Broker, topics: Topics, model: Model | None) -> None:
        self._broker, self._topics = broker, topics
        self._asked_for = model.id if model else ""
        self._fetched: list[Model] = []

    def poll(self, running: str) -> Model | None:
        """Return a newly fetched model, if any; start a fetch if fusion's id `running` is new."""
        if running not in ("", self._asked_for):
            self._asked_for = running
            threading.Thread(target=self._fetch, daemon=True).start()
        return self._fetched.pop(0) if self._fetched else None

    def _fetch(self) -> None:
        with suppress(InputError, RunError), Hub(self._broker, self._topics, PATIENCE) as hub:
            self._fetched.append(hub.model())
