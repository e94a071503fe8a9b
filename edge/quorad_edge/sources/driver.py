"""What a radio's driver must do: open, read and close."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import NamedTuple

from quorad.core.native import IQ

RETRY = 0.3  # seconds between attempts to open
# How much slower than the host's a device's clock may run: two crystals of 100 ppm.
DRIFT = 2e-4


class RadioError(Exception):
    """The radio failed, and may work when opened again."""


class Reception(NamedTuple):
    """One unbroken block of samples from a device."""

    samples: IQ
    end: int  # the number of the sample after these, on the radio's clock
    taken: float  # when the last was sampled, by `time.monotonic()`


class BlockClock:
    """Tells when a block was sampled, on the host's clock.

    The clock offset is the smallest seen so far, which is that of the block that was delayed least.
    It may creep up by DRIFT.
    """

    def __init__(self, rate: float) -> None:
        self.due = 0.0  # when the next block should be complete
        self._rate = rate
        self._offset = math.inf  # the host's clock less the device's
        self._origin: float | None = None  # the device's clock at sample 0

    def number_at(self, seconds: float) -> int:
        """Convert a device's timestamp to a sample number. The first timestamp is sample 0."""
        if self._origin is None:
            self._origin = seconds
        return round((seconds - self._origin) * self._rate)

    def after_loss(self, expected: int) -> int:
        """Estimate the next sample's number after an overflow of unknown length."""
        by_the_host = max(time.monotonic() - self._offset, 0) * self._rate
        return max(expected + 1, round(by_the_host))

    def stamp(self, samples: IQ, end: int) -> Reception:
        """Give a block that has just arrived its time. `end` numbers the sample after it."""
        span = len(samples) / self._rate
        self._offset = min(self._offset + DRIFT * span, time.monotonic() - end / self._rate)
        taken = self._offset + end / self._rate
        self.due = taken + span
        return Reception(samples, end, taken)


Read = Callable[[], Reception | None]
"""Gives about 50 ms of unbroken echo of an unbroken carrier, or else None."""
Driver = Callable[[ExitStack], Read]
"""Opens the radio, which transmits only while it is read, and until the stack is closed."""


def receptions(driver: Driver) -> Generator[Reception | RadioError | None, None, None]:
    """Yield the driver's reads for ever. After yielding an error, open the device again."""
    while True:
        with ExitStack() as owner:
            try:
                read = driver(owner)
                while True:
                    yield read()
            except RadioError as error:
                yield RadioError(str(error))
        time.sleep(RETRY)
