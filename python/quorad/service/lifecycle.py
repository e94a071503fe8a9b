"""A service's life: starting, logging, reading its model again on SIGHUP, and stopping."""

import logging
import os
import signal
import threading
import time
from contextlib import suppress

import click

from quorad.console.output import plain, run

WAKE_AFTER = 0.2  # seconds that the main thread gets to handle a signal before it is woken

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
    """Make SIGTERM and SIGHUP, like Ctrl-C, raise KeyboardInterrupt, also in a background job.

    With `reloads`, SIGHUP asks for the model again instead, unless the terminal has closed.
    """
    # Under nohup, the service is meant to outlive its terminal.
    heeds_hang_up = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    terminals_at_start = _count_terminals() if heeds_hang_up else 0

    def handle(number: int, _: object) -> None:
        if number == signal.SIGHUP and reloads and _count_terminals() >= terminals_at_start:
            _reload_asked.append(number)
            return
        _stop_asked.append(number)
        raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if reloads or heeds_hang_up:
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, handle)
    _wake_after_signals()


def is_stopping() -> bool:
    return bool(_stop_asked)


def _count_terminals() -> int:
    """How many of the standard streams, and the controlling terminal, are open terminals."""
    count = sum(map(os.isatty, range(3)))
    with suppress(OSError):
        os.close(os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK))
        count += 1
    return count


def _wake_after_signals() -> None:
    """Follow each signal with a SIGURG, which wakes the main thread from a blocking call.

    Python only notes a signal that lands on another thread, or just before a call that blocks, and
    runs its handler once that call returns.
    """

    def wake() -> None:
        while True:
            if os.read(read_end, 1)[0] != signal.SIGURG:
                time.sleep(WAKE_AFTER)
                signal.pthread_kill(main, signal.SIGURG)

    main = threading.get_ident()
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
    signal.signal(signal.SIGURG, lambda *_: None)
    threading.Thread(target=wake, daemon=True).start()


def log_to_stderr(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    logging.basicConfig(level=level, handlers=[handler])


def run_service(command: click.Command) -> None:
    log_to_stderr(logging.INFO)
    interrupt_on_signals(reloads=True)
    run(command)


def until_stopped() -> suppress:
    """Suppress KeyboardInterrupt, since being told to stop is a service's normal end."""
    return suppress(KeyboardInterrupt)
