"""Which model a service runs: whichever came last, a changed --model or a deploy."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from quorad.errors import InputError
from quorad.model import Model
from quorad.model.share import Share
from quorad.protocol.deploys import Order
from quorad.service.lifecycle import take_reload_request
from quorad.service.model_store import ModelStore

Kind = TypeVar("Kind", Model, Share)

log = logging.getLogger(__name__)


class Models(Generic[Kind]):
    """Gives a service its model, from --model or from the store of deployed ones.

    `read` loads a file, and raises InputError for one that this service cannot use.
    """

    def __init__(self, path: Path | None, state: Path | None, read: Callable[[Path], Kind]) -> None:
        self.store = ModelStore(state) if state else None
        self.read: Callable[[Path], Kind] = read
        self.lock = threading.RLock()  # of the store
        self._path = path
        self._next: list[Kind] = []

    def load(self) -> Kind | None:
        """Load the model to start with; None if there is none yet."""
        current = self.store and self.store.index.current
        try:
            model = self._from_file()
        except (InputError, OSError) as error:
            if not (self.store and self.store.index.current):
                raise
            log.error("running the last good model, since --model cannot be used: %s", error)
            model = None
        if not (self.store and current) or (model and model.id == self.store.index.current):
            return model
        try:
            return self.read(self.store.path(current))
        except (InputError, OSError) as error:
            log.error("the deployed model cannot be used, and will be fetched again: %s", error)
            self.store.path(current).unlink(missing_ok=True)
            self.store.index.serial -= 1  # so that the retained order counts as new
            return model

    def reloaded(self) -> Kind | None:
        """Return the model to switch to, once, if a deploy or SIGHUP has brought a usable one."""
        if take_reload_request():
            self._reload()
        return self._next.pop() if self._next else None

    def switch(self, model: Kind, order: Order, signed: str) -> None:
        """Record a deployed model as the current one, and have `reloaded` return it."""
        assert self.store
        with self.lock:
            entry = self.store.entry_for(model.id, signed if order.parts else "", _summary(model))
            self.store.make_current(entry, order.rollback, serial=order.serial, order=signed)
            self._next[:] = [model]
        log.info("deployed: model %s", model.id)

    def _reload(self) -> None:
        try:
            model = self._from_file()
        except (InputError, OSError) as error:
            log.error("not reloaded, so nothing changes: %s", error)
            return
        if model is None or (self.store and self.store.index.current not in ("", model.id)):
            log.info("not reloaded: no --model has changed since the last deploy")
        else:
            log.info("reloaded %s: model %s", self._path, model.id)
            self._next[:] = [model]

    def _from_file(self) -> Kind | None:
        """Read --model. If it has changed since it was last read, store it as the current model."""
        if self._path is None:
            return None
        model, store = self.read(self._path), self.store
        with self.lock:
            if store and model.id != store.index.file:
                try:
                    store.put(model.id, model.encode())
                    entry = store.entry_for(model.id, "", _summary(model))
                    store.make_current(entry, file=model.id, order="")
                except OSError as error:
                    log.error("the model runs, but was not kept: %s", error)
                    store.index.current = model.id
        return model


def _summary(model: Model | Share) -> dict[str, Any]:
    """Summarise a whole model for `quorad deploy --list`. An agent's share needs no summary."""
    if isinstance(model, Share):
        return {}
    scores = model.training.get("scores", {})
    figures = {key: scores.get(key) for key in ("accuracy", "expect", "takes")}
    return {"classes": model.classes, "radars": list(model.radars), **figures}
