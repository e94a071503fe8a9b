"""A service's life: starting, logging, reading its model again on SIGHUP, and stopping."""

import logging
import os
import signal
import threading
import time
from contextlib import suppress

import click

from quorad.console.output import plain, run

PROD_AFTER = 0.2  # seconds

# Lists, since a signal handler may take no lock.
_reload_asked: list[int] = []
_stop_asked: list[int] = []


def take_reload_request() -> bool:
    """Whether SIGHUP has asked for the model again, since the last call."""
    asked = bool(_reload_asked)
    if asked:
        _reload_asked.clear()
    return asked


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain(record.message)


def interrupt_on_signals(reloads: bool = False) -> None:
    """Make SIGTERM, like Ctrl-C, raise KeyboardInterrupt, also in a background job.

    So does SIGHUP, but if it `reloads` and its terminal has not closed, that asks for the model.
    """
    # Under nohup, the service is meant to outlive its terminal.
    heeds_hang_up = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    terminal = heeds_hang_up and _terminal_ties()

    def handle(number: int, _: object) -> None:
        if number != signal.SIGHUP or not reloads or _terminal_ties() < terminal:
            _stop_asked.append(number)
            raise KeyboardInterrupt
        _reload_asked.append(number)

    for number in (signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (reloads or heeds_hang_up)):
        signal.signal(number, handle)
    _prod_after_signals()


def is_stopping() -> bool:
    return bool(_stop_asked)


def _terminal_ties() -> int:
    """How many of the standard streams, and the controlling terminal, are open terminals."""
    ties = sum(map(os.isatty, range(3)))
    with suppress(OSError):
        os.close(os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK))
        ties += 1
    return ties


def _prod_after_signals() -> None:
    """Python only notes a signal that lands on another thread, or just before a call that blocks.
    A second signal, which does nothing, gets the main thread out of that call."""

    def prod() -> None:
        while True:
            if os.read(noted, 1)[0] != signal.SIGURG:
                time.sleep(PROD_AFTER)
                signal.pthread_kill(main, signal.SIGURG)

    main, (noted, note) = threading.get_ident(), os.pipe()
    os.set_blocking(note, False)
    signal.set_wakeup_fd(note, warn_on_full_buffer=False)
    signal.signal(signal.SIGURG, lambda *_: None)
    threading.Thread(target=prod, daemon=True).start()


def log_to_stderr(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    logging.basicConfig(level=level, handlers=[handler])


def run_service(command: click.Command) -> None:
    log_to_stderr(logging.INFO)
    interrupt_on_signals(reloads=True)
    run(command)


def until_stopped() -> suppress:
    """Being told to stop is a service's normal end."""
    return suppress(KeyboardInterrupt)
