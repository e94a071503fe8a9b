"""One spell of an open radio: the tone going out, and the echo coming in."""

import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Protocol

import numpy as np

from quorad.core.native import IQ
from quorad_edge.sources.driver import BlockClock, RadioError, Reception
from quorad_edge.sources.settings import Tuning
from quorad_edge.sources.stream import PACE
from quorad_edge.sources.tuning import Tunable, check_lock, tune

TONE = 0.7  # of full scale, which keeps the DAC's filters from clipping
SILENCE = 0.5  # seconds without a packet that mean the link is down
STALL = 1.5  # seconds in which the radio took none of the tone
DRAIN = 0.6  # seconds for the queued tone to play out
SETTLE = 0.1  # seconds of echo to drop once the carrier is on
LOCK_CHECK = 1.0  # seconds between


class LinkLost(RadioError):
    """The radio cannot be reached, so any order to it would only time out."""


class Transmitter(Protocol):
    """The carrier lasts only while `top_up` is called, so it cannot outlive a stuck agent."""

    accepted: float  # when the radio last took some of the tone

    def start(self) -> None: ...

    def top_up(self) -> bool:
        """Keeps the radio's queue full. False if it ran dry since the last call."""

    def stop(self) -> None: ...


class Receiver(ABC):
    """Reads blocks of about 50 ms, each a whole number of packets."""

    def __init__(self, rate: float, packet: int) -> None:
        self._clock = BlockClock(rate)
        self._packet = packet
        self._size = max(2, round(PACE * rate / packet)) * packet

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def _fill(self, samples: IQ) -> int | None:
        """The number of the first sample, or None if some were lost."""

    def wait(self) -> None:  # noqa: B027 (most drivers wait in their own read)
        """Sleeps until the next block is nearly complete."""

    def read(self) -> Reception | None:
        """None if samples were lost within the block.

        UHD misses a loss of 16 packets, and stamps only the start of a read. So the last packet
        is read alone: its stamp proves that all before it are there.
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
    """Transmits until `owner` is closed. Raises RadioError when it must be opened afresh."""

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
        try:
            return self._read()
        except LinkLost as error:
            self._stopping.pop_all()  # the tone has run out by itself
            raise RadioError("the radio has gone silent; check its power and its cable") from error

    def _read(self) -> Reception | None:
        self._receiver.wait()
        if not self._transmitter.top_up():
            self._steady_from = time.monotonic() + SETTLE
        elif time.monotonic() - self._transmitter.accepted > STALL:
            raise RadioError("the radio has stopped taking the tone")
        block = self._receiver.read()
        if time.monotonic() - self._lock_checked > LOCK_CHECK:
            check_lock(self._device)
            self._lock_checked = time.monotonic()
        if block and block.taken - len(block.samples) / self._rate >= self._steady_from:
            return block
        return None
