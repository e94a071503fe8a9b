"""The source behind radios and sound cards: it reopens the device, and finds gaps and faults."""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing

import numpy as np

from quorad.acquisition import Acquisition
from quorad.errors import InputError, RunError
from quorad.listening import Chunk
from quorad.recordings.channels import to_iq
from quorad_edge.sources.driver import Driver, RadioError, Reception, receptions
from quorad_edge.sources.health import BROKEN, CLIPS, FULL_SCALE, Health
from quorad_edge.sources.stream import Diagnosis, Source, Start

CHECK_SECONDS = 2.0  # of signal for --check: longer than `Health` needs to find no carrier
NO_SAMPLES = np.empty(0, np.complex64)

log = logging.getLogger(__name__)


class Driven(Source):
    """Reads a device through its `driver`. `health` makes a monitor for each opening.

    While there is no usable signal it yields empty chunks, so that the agent stays responsive.
    """

    def __init__(
        self, name: str, acquisition: Acquisition, driver: Driver, health: Callable[[], Health]
    ) -> None:
        super().__init__(name, acquisition)
        self._driver, self._new_health = driver, health
        self._opened = ExitStack()
        self._health = health()
        self._fault = ""
        self._taken: float | None = None  # the time of the last sample that was yielded

    def prepare(self) -> Start:
        self._fault = "opening the radio"
        return Start(live=True, can_wait=False)

    def chunks(self) -> Iterator[Chunk]:
        return self._stream()

    def fault(self) -> str:
        return self._fault

    def close(self) -> None:
        self._opened.close()

    def check(self) -> Iterator[Diagnosis]:
        """Open the device, read CHECK_SECONDS of signal, and report on both."""
        wanted, received, deadline = CHECK_SECONDS * self.acquisition.rate, 0, math.inf
        try:
            self.prepare()
            for chunk in self._stream(retry=False):
                deadline = min(deadline, time.monotonic() + 2 * CHECK_SECONDS)
                received += len(chunk.samples)
                if received >= wanted or time.monotonic() > deadline:
                    break
        except (InputError, RunError, RadioError) as error:
            yield Diagnosis(False, str(error))
            return
        finally:
            self.close()
        yield Diagnosis(True, self._describe_opened())
        if self._fault or received < wanted:
            yield Diagnosis(False, self._fault or BROKEN)
        else:
            yield Diagnosis(True, self._health.summary())

    def _describe_opened(self) -> str:
        """Say what a successful opening has proved, for --check."""
        return f"{self.name} gives {self.acquisition.form}, {self.acquisition.rate:g} a second"

    def _stream(self, retry: bool = True) -> Generator[Chunk, None, None]:
        """Yield the device's chunks until the receiver clips, which can damage it.

        After an error the device is opened again if `retry`; otherwise the error is raised.
        """
        self._health, end = self._new_health(), None
        for block in self._opened.enter_context(closing(receptions(self._driver))):
            now = time.monotonic()
            if isinstance(block, RadioError):
                if not retry:
                    raise block
                self._health, end = self._new_health(), None
                self._report(str(block))
            elif self._is_usable(block, now) and block:
                yield self._chunk(block, end, now)
                end = block.end
                continue
            elif self._health.fault(now) == CLIPS:
                return
            yield Chunk(NO_SAMPLES, now)

    def _is_usable(self, block: Reception | None, now: float) -> bool:
        health = self._health
        if block is None:
            health.note_loss(now)
        usable = block is not None and health.accept(block.samples, now)
        fault = health.fault(now)
        if fault or (usable and health.leakage < FULL_SCALE):
            self._report(fault)
        return usable and fault != CLIPS

    def _chunk(self, block: Reception, end: int | None, now: float) -> Chunk:
        """Make a block into a chunk, with the gap since the last block's `end`."""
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
