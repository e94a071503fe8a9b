"""What every radio that we drive shares: reopening, gaps, health and the rules for transmitting."""

import errno
import logging
import math
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

import numpy as np

from quorad.acquisition import Acquisition
from quorad.errors import InputError, RunError
from quorad.listening import Chunk
from quorad.recordings.recording import to_iq
from quorad_edge.sources import aborts
from quorad_edge.sources.driver import Driver, RadioError, Reception, receptions
from quorad_edge.sources.health import BROKEN, CLIPS, FULL, Health
from quorad_edge.sources.stream import Diagnosis, Source, Start

CHECK_SECONDS = 2.0
RESTS = (2.0, 60.0)  # seconds off the air after the receiver has clipped: at first, and at most
STEP = 0.25  # seconds of such a rest
NOTHING = np.empty(0, np.complex64)

log = logging.getLogger(__name__)


class Radio(Source):
    """`place` says which radio it is, after the words "the radio"."""

    def __init__(self, name: str, acquisition: Acquisition, place: str, driver: Driver) -> None:
        super().__init__(name, acquisition)
        self._place, self._driver = place, driver
        self._claim = ExitStack()
        self._opened = ExitStack()
        self._health = Health()
        self._fault = ""
        self._taken: float | None = None  # when the last sample given out was

    def prepare(self) -> Start:
        # UHD lets two programs open one N210. This name needs no file, dies with the process,
        # and reaches as far as the address does: the network namespace.
        claim = self._claim.enter_context(socket.socket(socket.AF_UNIX))
        try:
            claim.bind(f"\0quorad-usrp-{self._place.split()[-1]}"[:100])
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise RunError(
                f"the radio {self._place} is in use by another quorad-edge; stop that one, "
                "or give this one its own radio"
            ) from None
        self._fault = "opening the radio"
        return Start(live=True, can_wait=False)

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

    def fault(self) -> str:
        return self._fault

    def close(self) -> None:
        with self._claim:
            self._opened.close()

    def check(self) -> Iterator[Diagnosis]:
        """Transmits for two seconds."""
        wanted, received, deadline = CHECK_SECONDS * self.acquisition.rate, 0, math.inf
        try:
            self.prepare()
            for chunk in self._stream(patient=False):
                deadline = min(deadline, time.monotonic() + 2 * CHECK_SECONDS)
                received += len(chunk.samples)
                if received >= wanted or time.monotonic() > deadline:
                    break
        except (InputError, RunError, RadioError) as error:
            yield Diagnosis(False, str(error))
            return
        finally:
            self.close()
        yield Diagnosis(True, f"the radio {self._place} took every setting and is locked")
        if self._fault or received < wanted:
            yield Diagnosis(False, self._fault or BROKEN)
        else:
            headroom = -20 * math.log10(self._health.leakage)
            yield Diagnosis(True, f"the carrier is heard, {headroom:.0f} dB below full scale")

    def _stream(self, patient: bool = True) -> Generator[Chunk, None, None]:
        """Ends if the receiver clips, which can damage it."""
        self._health, end = Health(), None
        for block in self._opened.enter_context(closing(receptions(self._driver))):
            now = time.monotonic()
            if isinstance(block, RadioError):
                if not patient:
                    raise block
                self._health, end = Health(), None
                self._report(str(block))
            elif self._is_usable(block, now) and block:
                yield self._chunk(block, end, now)
                end = block.end
                continue
            elif self._health.fault(now) == CLIPS:
                return
            yield Chunk(NOTHING, now)

    def _is_usable(self, block: Reception | None, now: float) -> bool:
        health = self._health
        if block is None:
            health.note_loss(now)
        usable = block is not None and health.accept(block.samples, now)
        fault = health.fault(now)
        if fault or (usable and health.leakage < FULL):
            self._report(fault)
        return usable and fault != CLIPS

    def _chunk(self, block: Reception, end: int | None, now: float) -> Chunk:
        count, gap = len(block.samples), None
        if end is not None:
            gap = abs(block.end - count - end) or None
        elif self._taken is not None:  # the radio's clock may have started again
            gap = max(0, round((block.taken - self._taken) * self.acquisition.rate) - count)
        if gap:
            self._health.note_loss(now)
        self._taken = block.taken
        samples = to_iq(block.samples[:, None], (0,), bool(self.acquisition.swapped))
        return Chunk(samples, block.taken, gap)

    def _report(self, fault: str) -> None:
        if fault != self._fault:
            self._fault = fault
            log.log(logging.WARNING if fault else logging.INFO, fault or "the radio is running")


def _resting(seconds: float) -> Iterator[Chunk]:
    for _ in range(round(seconds / STEP)):
        yield Chunk(NOTHING, time.monotonic())
        time.sleep(STEP)
