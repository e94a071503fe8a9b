"""A service's model, read again on SIGHUP."""

import logging
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from quorad.errors import InputError
from quorad.model import Model, load_model

log = logging.getLogger(__name__)


def model_option(required: bool = True, help: str = "The site's model file.") -> Callable[..., Any]:
    path = click.Path(dir_okay=False, path_type=Path)
    return click.option("--model", "model_path", type=path, required=required, help=help)


class ModelFile:
    """`check` raises InputError for a model that this service cannot use."""

    def __init__(self, path: Path | None, check: Callable[[Model], None] = lambda _: None) -> None:
        self._path, self._check = path, check
        self._asked = False
        signal.signal(signal.SIGHUP, self._ask)

    def load(self) -> Model:
        if self._path is None:
            raise InputError("no --model was given")
        model = load_model(self._path)
        self._check(model)
        return model

    def reloaded(self) -> Model | None:
        """The new model, if one was asked for and it is sound."""
        if not self._asked:
            return None
        self._asked = False
        try:
            model = self.load()
        except (InputError, OSError) as error:
            log.error("not reloaded, so nothing changes: %s", error)
            return None
        log.info("reloaded %s: model %s", self._path, model.id)
        return model

    def _ask(self, *_: object) -> None:
        self._asked = True
