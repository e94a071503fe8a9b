"""A service's life: starting, logging, reading its model again on SIGHUP, and stopping."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from quorad.console.output import plain, run
from quorad.errors import InputError
from quorad.model import Model, load_model

STOPS = (signal.SIGINT, signal.SIGTERM)
PROD_AFTER = 0.2  # seconds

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
    """Make SIGTERM, like Ctrl-C, raise KeyboardInterrupt, also in a background job.

    Python only notes a signal that lands on another thread, or just before a call that blocks.
    The main thread is then prodded out of that call.
    """
    handled = threading.Event()

    def interrupt(*_: object) -> NoReturn:
        handled.set()
        raise KeyboardInterrupt

    def prod() -> None:
        while os.read(noted, 1)[0] not in STOPS:
            pass
        while not handled.wait(PROD_AFTER):
            signal.pthread_kill(main, signal.SIGURG)

    main, (noted, note) = threading.get_ident(), os.pipe()
    os.set_blocking(note, False)
    signal.set_wakeup_fd(note, warn_on_full_buffer=False)
    signal.signal(signal.SIGURG, lambda *_: None)
    for number in STOPS:
        signal.signal(number, interrupt)
    threading.Thread(target=prod, daemon=True).start()


def run_service(command: click.Command) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    interrupt_on_signals()
    run(command)


def until_stopped() -> suppress:
    """Being told to stop is a service's normal end."""
    return suppress(KeyboardInterrupt)
