"""A service's life: starting, logging, reading its model again on SIGHUP, and stopping."""

import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from quorad.console.output import plain, run
from quorad.errors import InputError
from quorad.model import Model, load_model

log = logging.getLogger(__name__)


class ModelFile:
    """`check` raises InputError for a model that this service cannot use."""

    def __init__(
        self, path: Path | None, check: Callable[[Model], object] = lambda _: None
    ) -> None:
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


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain(record.message)


def interrupt_on_signals() -> None:
    """Make SIGTERM, like Ctrl-C, raise KeyboardInterrupt, also in a background job."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def run_service(command: click.Command) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    interrupt_on_signals()
    run(command)


def until_stopped() -> suppress:
    """Being told to stop is a service's normal end."""
    return suppress(KeyboardInterrupt)
