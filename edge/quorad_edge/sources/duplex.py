"""Runs an open radio in full duplex: the tone going out, and the echo coming in."""

import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Protocol

import numpy as np

from quorad.core.native import IQ
from quorad_edge.sources.driver import BlockClock, RadioError, Reception
from quorad_edge.sources.settings import Tuning
from quorad_edge.sources.stream import BLOCK_SECONDS
from quorad_edge.sources.tuning import Tunable, check_lock, tune

TONE = 0.7  # of full scale, which keeps the DAC's filters from clipping
# These times, in seconds, are reasoned from the blocks of 50 ms and the 0.4 s of tone that a USRP
# queues. None was measured on hardware.
RECEIVE_TIMEOUT = 0.5  # without a packet, after which the link is down
TRANSMIT_TIMEOUT = 1.5  # in which the radio took none of the tone, after which it is opened again
DRAIN = 0.6  # for the queued tone to play out
SETTLE = 0.1  # of echo to drop once the carrier is on
LOCK_CHECK = 1.0  # between checks that the oscillators are locked


class LinkLost(RadioError):
    """The radio cannot be reached, so any order to it would only time out."""


class Transmitter(Protocol):
    """Sends the tone, but only while `top_up` is called, so it cannot outlive a stuck agent."""

    accepted: float  # when the radio last took some of the tone

    def start(self) -> None: ...

    def top_up(self) -> bool:
        """Fill the radio's queue. False if it has underflowed since the last call."""

    def stop(self) -> None: ...


class Receiver(ABC):
    """Reads blocks of about 50 ms, each a whole number of packets."""

    def __init__(self, rate: float, packet: int) -> None:
        self._clock = BlockClock(rate)
        self._packet = packet
        self._size = max(2, round(BLOCK_SECONDS * rate / packet)) * packet

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def _fill(self, samples: IQ) -> int | None:
        """Read into all of `samples`. Return the first one's number, or None if some were lost."""

    def wait(self) -> None:  # noqa: B027 (most drivers wait in their own read)
        """Sleeps until the next block is nearly complete."""

    def read(self) -> Reception | None:
        """Read the next block, or return None if samples were lost within it.

        UHD's 4-bit packet count misses a loss of 16 packets, and it stamps only the start of a
        read. So the last packet is read alone: its stamp proves that all before it are there.
        """
        samples = np.empty(self._size, np.complex64)
        most = self._size - self._packet
        first = self._fill(samples[:most])
        if first is None or self._fill(samples[most:]) != first + most:
            return None
        return self._clock.stamp(samples, first + self._size)


class Device(Tunable, Protocol):
    def open_streams(self, owner: ExitStack, tuning: Tuning) -> tuple[Receiver, Transmitter]: ...


class Duplex:
    """Tunes a device, and transmits and receives until `owner` is closed.

    It raises RadioError when the device must be opened again.
    """

    def __init__(self, owner: ExitStack, device: Device, tuning: Tuning) -> None:
        self._device, self._rate = device, tuning.rate
        tune(device, tuning)
        self._receiver, self._transmitter = device.open_streams(owner, tuning)
        self._stopping = owner.enter_context(ExitStack())
        for half in (self._receiver, self._transmitter):
            self._stopping.callback(half.stop)
            half.start()
        self._lock_checked = time.monotonic()
        self._steady_from = self._lock_checked + SETTLE

    def read(self) -> Reception | None:
        """Return the next block, or None if samples were lost or the carrier was not steady."""
        try:
            return self._read()
        except LinkLost as error:
            self._stopping.pop_all()  # the tone has run out by itself
            raise RadioError("the radio has gone silent; check its power and its cable") from error

    def _read(self) -> Reception | None:
        self._receiver.wait()
        if not self._transmitter.top_up():
            self._steady_from = time.monotonic() + SETTLE
        elif time.monotonic() - self._transmitter.accepted > TRANSMIT_TIMEOUT:
            raise RadioError("the radio has stopped taking the tone")
        block = self._receiver.read()
        if time.monotonic() - self._lock_checked > LOCK_CHECK:
            check_lock(self._device)
            self._lock_checked = time.monotonic()
        if block and block.taken - len(block.samples) / self._rate >= self._steady_from:
            return block
        return None
