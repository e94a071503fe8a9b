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
from quorad_edge.sources.driven import NOTHING, Driven
from quorad_edge.sources.driver import Driver
from quorad_edge.sources.health import Health
from quorad_edge.sources.stream import Start

NOT_FOR_RADIOS = ("format", "variable", "channels", "speed", "kind")
RESTS = (2.0, 60.0)  # seconds off the air after the receiver has clipped: at first, and at most
STEP = 0.25  # seconds of such a rest


class Radio(Driven):
    """`place` says which radio it is, after the words "the radio"."""

    def __init__(self, name: str, acquisition: Acquisition, place: str, driver: Driver) -> None:
        super().__init__(name, acquisition, driver, Health)
        self._place = place
        self._claim = ExitStack()

    def prepare(self) -> Start:
        # UHD lets two programs open one N210. This name needs no file, dies with the process,
        # and reaches as far as the address does: the network namespace.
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
            yield from _resting(RESTS[0] / 2)  # so that the site hears why, should it crash again
        rest = RESTS[0]
        while True:
            began = time.monotonic()
            with self._opened:
                yield from self._stream()
            rest = RESTS[0] if time.monotonic() - began > RESTS[1] else rest
            yield from _resting(rest)
            rest = min(2 * rest, RESTS[1])

    def close(self) -> None:
        with self._claim:
            super().close()

    def _opening(self) -> str:
        return f"the radio {self._place} took every setting and is locked"


def device_args(address: str) -> dict[str, str]:
    """From SCHEME:KEY=VALUE,KEY=VALUE."""
    pairs = (part.partition("=") for part in address.partition(":")[2].split(","))
    return {key.strip(): value.strip() for key, _, value in pairs if key.strip()}


def _resting(seconds: float) -> Iterator[Chunk]:
    for _ in range(round(seconds / STEP)):
        yield Chunk(NOTHING, time.monotonic())
        time.sleep(STEP)
