"""A radio that transmits: it is claimed by one agent, and taken off the air if it clips."""

import errno
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack

from quorad.acquisition import Acquisition
from quorad.errors import RunError
from quorad.listening import Chunk
from quorad_edge.sources import aborts
from quorad_edge.sources.driven import NO_SAMPLES, Driven
from quorad_edge.sources.driver import Driver
from quorad_edge.sources.health import Health
from quorad_edge.sources.stream import READING_OPTIONS, Start

NOT_FOR_RADIOS = (*READING_OPTIONS, "channels", "wait")
# Seconds off the air after the receiver has clipped. The backoff doubles, so that a receiver that
# keeps clipping is soon spared nearly all of the time.
FIRST_BACKOFF, MAX_BACKOFF = 2.0, 60.0
IDLE_STEP = 0.25  # seconds between the empty chunks of a backoff


class Radio(Driven):
    """A source that transmits. `place` names it in messages, after the words "the radio"."""

    def __init__(self, name: str, acquisition: Acquisition, place: str, driver: Driver) -> None:
        super().__init__(name, acquisition, driver, Health)
        self._place = place
        self._claim = ExitStack()

    def prepare(self) -> Start:
        # UHD lets two programs open one N210, so an abstract socket serves as a lock. It needs no
        # file, dies with the process, and has the scope of the address: the network namespace.
        claim = self._claim.enter_context(socket.socket(socket.AF_UNIX))
        try:
            claim.bind(f"\0quorad-usrp-{self._place.removeprefix('at ')}".encode()[:100])
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise RunError(
                f"the radio {self._place} is in use by another quorad-edge; stop that one, "
                "or give this one its own radio"
            ) from None
        return super().prepare()

    def chunks(self) -> Iterator[Chunk]:
        if aborts.just_restarted():
            self._report(aborts.CRASHED)
            # So that the site hears why, should it crash again.
            yield from _idle(FIRST_BACKOFF / 2)
        backoff = FIRST_BACKOFF
        while True:
            began = time.monotonic()
            with self._opened:
                yield from self._stream()
            if time.monotonic() - began > MAX_BACKOFF:
                backoff = FIRST_BACKOFF
            yield from _idle(backoff)
            backoff = min(2 * backoff, MAX_BACKOFF)

    def close(self) -> None:
        with self._claim:
            super().close()

    def _describe_opened(self) -> str:
        return f"the radio {self._place} took every setting and is locked"


def device_args(address: str) -> dict[str, str]:
    """Parse the arguments of SCHEME:KEY=VALUE,KEY=VALUE."""
    pairs = (part.partition("=") for part in address.partition(":")[2].split(","))
    return {key.strip(): value.strip() for key, _, value in pairs if key.strip()}


def _idle(seconds: float) -> Iterator[Chunk]:
    """Wait, yielding empty chunks so that the agent stays responsive."""
    for _ in range(round(seconds / IDLE_STEP)):
        yield Chunk(NO_SAMPLES, time.monotonic())
        time.sleep(IDLE_STEP)
