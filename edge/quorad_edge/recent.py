"""A ring buffer of a radar's last two minutes: decimated samples, or frames."""

import math
import threading
import time
from dataclasses import replace

import numpy as np

from quorad.acquisition import LIGHT_SPEED, Acquisition
from quorad.core.native import Signal, as_iq, lib
from quorad.core.rates import Decimator
from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.protocol.captures import (
    MAX_RING_SAMPLES,
    RING_SECONDS,
    Reply,
    blank,
    fitting,
)
from quorad.protocol.statuses import new_boot_id

LOWEST_RATE = 100.0
_LOWEST_DEFAULT_RATE = 2000.0
# The default rate holds the Doppler of this speed in m/s, judged to be more than a gesture's.
_MAX_SPEED = 10.0
_USUAL_CARRIER = 24.125e9  # where none is stated: the higher of the common Doppler modules
_PASSBAND = 0.3  # the decimator's passband to each side, as a share of its output rate
# Outputs of a new decimator's transient, in which it rises to the leakage like a motion.
_SETTLING = 9
_MAX_PEAK = float(np.finfo(np.float16).max)  # peaks are stored as float16


def default_rate(carrier: float | None) -> float:
    """Choose a capture rate whose passband holds the fastest motion's Doppler at this carrier."""
    doppler = 2 * _MAX_SPEED * (carrier or _USUAL_CARRIER) / LIGHT_SPEED
    return max(doppler / _PASSBAND, _LOWEST_DEFAULT_RATE)


class Ring:
    """The last `size` samples, each with the peak of the chunk it came from."""

    def __init__(self, size: int, acquisition: Acquisition) -> None:
        self._samples = blank(acquisition, size, 0)
        self._peaks = np.zeros(size, np.float16)
        self._size = size
        self.end = 0

    @property
    def first(self) -> int:
        return max(self.end - self._size, 0)

    def add(self, samples: Signal, peak: float) -> None:
        self.end += max(len(samples) - self._size, 0)
        samples = samples[-self._size :]
        while len(samples):
            at = self.end % self._size
            count = min(len(samples), self._size - at)
            self._samples[at : at + count] = samples[:count]
            self._peaks[at : at + count] = peak
            self.end += count
            samples = samples[count:]

    def lose(self, count: int) -> None:
        """Add NaN in place of `count` lost samples, so that later ones keep their numbers."""
        self.add(np.broadcast_to(np.float32(np.nan), (count, *self._samples.shape[1:])), 0)

    def read(self, start: int, count: int) -> tuple[Signal, float]:
        """Return up to `count` samples from number `start`, and their peak; none if overwritten."""
        stop = min(start + count, self.end) if start >= self.first else start
        places = np.arange(start, stop) % self._size
        return self._samples[places], float(self._peaks[places].max(initial=0))


class Recent:
    """Decimates a source's chunks to `rate` or a little above, into a ring buffer.

    One thread feeds it, and any may read.
    """

    def __init__(self, acquisition: Acquisition, rate: float | None) -> None:
        if rate is not None and not rate >= LOWEST_RATE:
            raise InputError(f"--capture-rate must be at least {LOWEST_RATE:g} Hz, not {rate:g}")
        if rate is not None and acquisition.frame:
            raise InputError("frames are kept as they are; leave out --capture-rate")
        factor = 1
        if not acquisition.frame:
            factor = int(acquisition.rate / (rate or default_rate(acquisition.carrier)))
        self._factor = min(max(factor, 1), lib.QUORAD_MAX_FACTOR)
        self.acquisition = replace(acquisition, rate=acquisition.rate / self._factor)
        self._input_rate = acquisition.rate
        self._boot = new_boot_id()
        size = min(RING_SECONDS * self.acquisition.rate, fitting(acquisition, MAX_RING_SAMPLES))
        self._ring = Ring(math.ceil(size), acquisition)
        self._lock = threading.Lock()
        self._taken = time.monotonic()
        self._peak = 0.0
        self._unsettled = 0
        self._reset_decimator()

    def feed(self, chunk: Chunk) -> None:
        if chunk.gap is not None:
            self._reset_decimator()
            with self._lock:
                self._ring.lose(round(chunk.gap / self._factor))
        if not len(chunk.samples):
            return
        if self.acquisition.frame:  # they have no full scale, and so no peak
            self._add(chunk.samples, chunk.taken)
            return
        values = as_iq(chunk.samples).view(np.float32)
        peak = max(float(values.max()), -float(values.min()))
        self._peak = min(max(self._peak, peak), _MAX_PEAK)  # a NaN leaves it as it was
        kept = self._decimate(chunk.samples)
        if not len(kept):
            return
        kept[: self._unsettled] = np.nan
        self._unsettled = max(self._unsettled - len(kept), 0)
        self._add(kept, chunk.taken)

    def _add(self, kept: Signal, taken: float | None) -> None:
        with self._lock:
            self._ring.add(kept, self._peak)
            self._taken = time.monotonic() if taken is None else taken
        self._peak = 0.0

    def _reset_decimator(self) -> None:
        self._decimate = Decimator(self._input_rate, self._factor)
        self._unsettled = _SETTLING

    def read(self, start: int, count: int) -> Reply:
        ring = self._ring
        with self._lock:
            samples, peak = ring.read(start, count)
            first, end = ring.first, ring.end
            age = max(time.monotonic() - self._taken, 0.0)
        return Reply("", self._boot, self.acquisition, first, end, age, peak, samples)
