"""What a radio's driver must do: open, read and close."""

import time
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import NamedTuple

from quorad.core.native import IQ

RETRY = 0.3  # seconds between attempts to open


class RadioError(Exception):
    """The radio failed, and may work when opened again."""


class Reception(NamedTuple):
    samples: IQ
    end: int  # the number of the sample after these, on the radio's clock
    taken: float


Read = Callable[[], Reception | None]
"""Gives about 50 ms of unbroken echo of an unbroken carrier, or else None."""
Driver = Callable[[ExitStack], Read]
"""Opens the radio, which transmits only while it is read, and until the stack is closed."""


def receptions(driver: Driver) -> Generator[Reception | RadioError | None, None, None]:
    """For ever: after an error, the radio is opened afresh."""
    while True:
        with ExitStack() as owner:
            try:
                read = driver(owner)
                while True:
                    yield read()
            except RadioError as error:
                yield RadioError(str(error))
        time.sleep(RETRY)
