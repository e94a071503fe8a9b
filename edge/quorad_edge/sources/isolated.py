"""Runs a radio's driver in a process of its own, since a driver may abort where no Python can
catch it: libuhd does when a send fails.

The child makes an item only when it is asked for one, so no carrier outlives a stuck agent.
"""

import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from quorad.errors import InputError, RunError

Item = TypeVar("Item")
STOP_WITHIN = 5.0  # seconds


def isolated(
    make: Callable[..., Generator[Item, None, None]], *arguments: Any
) -> Generator[Item, None, None]:
    """The items of `make(*arguments)`. They end early if its process dies."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", "-m", __name__]
        child = subprocess.Popen(command, stdin=theirs.fileno(), process_group=0)
    try:
        with Connection(ours.detach()) as line, suppress(EOFError, ConnectionError):
            line.send((make, arguments))
            while not isinstance(item := line.recv(), InputError | RunError):
                yield item
                line.send(None)
            raise item
    finally:
        with suppress(subprocess.TimeoutExpired):
            child.wait(STOP_WITHIN)
        child.kill()
        child.wait()


def _serve() -> None:
    # It stops when the agent hangs up, and then turns the radio off in good order.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    with Connection(sys.stdin.fileno()) as line, suppress(EOFError, ConnectionError):
        make, arguments = line.recv()
        try:
            with closing(make(*arguments)) as items:
                for item in items:
                    line.send(item)
                    line.recv()
        except (InputError, RunError) as error:
            line.send(error)


if __name__ == "__main__":
    _serve()
