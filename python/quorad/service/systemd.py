"""What a running service tells systemd, and gets from it. All is a no-op outside systemd."""

import math
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

FEEDS = 10  # notifications within the watchdog's deadline, so that a few late ones do no harm


def credential(name: str) -> Path | None:
    """Find a file that the unit's LoadCredential delivered. An empty one counts as none."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and (path := Path(folder, name)).is_file() and path.stat().st_size:
        return path
    return None


class Notifier:
    """Sends sd_notify messages. It never blocks or raises, so any thread may call it."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._gap = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / FEEDS
        self._feed_at = 0.0 if self._gap else math.inf

    def ready(self) -> None:
        self._send("READY=1")

    def alive(self) -> None:
        """Feed the watchdog, at a limited rate. Call it on all progress, or systemd restarts us."""
        if (now := time.monotonic()) >= self._feed_at:
            self._feed_at = now + self._gap
            self._send("WATCHDOG=1")

    def _send(self, line: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(line.encode(), socket.MSG_DONTWAIT, self._address)
