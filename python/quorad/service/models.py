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
from quorad.service.shelf import Shelf

Kind = TypeVar("Kind", Model, Share)

log = logging.getLogger(__name__)


class Models(Generic[Kind]):
    """`read` loads a file, and raises InputError for one that this service cannot use."""

    def __init__(self, path: Path | None, state: Path | None, read: Callable[[Path], Kind]) -> None:
        self.shelf = Shelf(state) if state else None
        self.read: Callable[[Path], Kind] = read
        self.lock = threading.RLock()  # of the shelf
        self._path = path
        self._next: list[Kind] = []

    def load(self) -> Kind | None:
        """At the start. None if it has no model yet."""
        current = self.shelf and self.shelf.index.current
        try:
            model = self._from_file()
        except (InputError, OSError) as error:
            if not (self.shelf and self.shelf.index.order):
                raise
            log.error("running the deployed model, since --model cannot be used: %s", error)
            model = None
        if not (self.shelf and current) or (model and model.id == self.shelf.index.current):
            return model
        try:
            return self.read(self.shelf.path(current))
        except (InputError, OSError) as error:
            log.error("the deployed model cannot be used, and will be fetched again: %s", error)
            self.shelf.path(current).unlink(missing_ok=True)
            self.shelf.index.serial -= 1
            return model

    def reloaded(self) -> Kind | None:
        """The model to switch to, if a deploy or SIGHUP has brought a sound one."""
        if take_reload_request():
            self._reload()
        return self._next.pop() if self._next else None

    def switch(self, model: Kind, order: Order, signed: str) -> None:
        assert self.shelf
        with self.lock:
            entry = self.shelf.entry_for(model.id, signed if order.parts else "", _about(model))
            self.shelf.run(entry, order.rollback, serial=order.serial, order=signed)
            self._next[:] = [model]
        log.info("deployed: model %s", model.id)

    def _reload(self) -> None:
        try:
            model = self._from_file()
        except (InputError, OSError) as error:
            log.error("not reloaded, so nothing changes: %s", error)
            return
        if model is None or (self.shelf and self.shelf.index.current not in ("", model.id)):
            log.info("not reloaded: no --model has changed since the last deploy")
        else:
            log.info("reloaded %s: model %s", self._path, model.id)
            self._next[:] = [model]

    def _from_file(self) -> Kind | None:
        """Makes it the current model, if it has changed."""
        if self._path is None:
            return None
        model, shelf = self.read(self._path), self.shelf
        with self.lock:
            if shelf and model.id != shelf.index.file:
                try:
                    shelf.put(model.id, model.encode())
                    shelf.run(shelf.entry_for(model.id, "", _about(model)), file=model.id, order="")
                except OSError as error:
                    log.error("the model runs, but was not kept: %s", error)
                    shelf.index.current = model.id
        return model


def _about(model: Model | Share) -> dict[str, Any]:
    """For `quorad deploy --list`, which asks the fusion service."""
    if isinstance(model, Share):
        return {}
    scores = model.training.get("scores", {})
    figures = {key: scores.get(key) for key in ("accuracy", "expect", "takes")}
    return {"classes": model.classes, "radars": list(model.radars), **figures}
