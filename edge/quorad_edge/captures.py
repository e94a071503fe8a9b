"""Keeps a radar's recent samples, decimated, and serves them to `quorad record` and `scope`."""

import math
import threading
import time
from dataclasses import replace
from typing import Self

import numpy as np

from quorad.acquisition import Acquisition
from quorad.core.native import IQ, as_iq, lib
from quorad.core.rates import Decimator
from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.captures import (
    MAX_RING_SAMPLES,
    REPLY,
    RING_SECONDS,
    Reply,
    Request,
)
from quorad.protocol.statuses import HEARTBEAT, new_boot_id
from quorad.protocol.topics import Message, Topics

LOWEST_RATE = 100.0
_LOWEST_DEFAULT_RATE = 2000.0
_FASTEST = 10.0  # m/s, which the default rate holds
_USUAL_CARRIER = 24.125e9  # where none is stated: the higher of the common Doppler modules
_FLAT_BAND = 0.3  # of the decimator's output rate, to each side
_LIGHT = 299_792_458
_SETTLING = 9  # outputs in which a new decimator rises to the leakage, like a motion
_LOUDEST = float(np.finfo(np.float16).max)
_REPLIES_A_SECOND = 500  # so that a flood of requests cannot take the processor


def default_rate(carrier: float | None) -> float:
    doppler = 2 * _FASTEST * (carrier or _USUAL_CARRIER) / _LIGHT
    return max(doppler / _FLAT_BAND, _LOWEST_DEFAULT_RATE)


class Ring:
    """The last `size` samples, each with the peak of the chunk it came from."""

    def __init__(self, size: int) -> None:
        self._samples = np.zeros(size, np.complex64)
        self._peaks = np.zeros(size, np.float16)
        self._size = size
        self.end = 0

    @property
    def first(self) -> int:
        return max(self.end - self._size, 0)

    def add(self, samples: IQ, peak: float) -> None:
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
        self.add(np.broadcast_to(np.complex64(np.nan), count), 0)

    def read(self, start: int, count: int) -> tuple[IQ, float]:
        """As many as have come; none if `start` has left the ring."""
        stop = min(start + count, self.end) if start >= self.first else start
        places = np.arange(start, stop) % self._size
        return self._samples[places], float(self._peaks[places].max(initial=0))


class CaptureServer:
    """Has its own connection, so that no vote queues behind samples. `rate` is the least kept."""

    def __init__(
        self,
        acquisition: Acquisition,
        radar: str,
        broker: Broker,
        topics: Topics,
        rate: float | None,
        heartbeat: float = HEARTBEAT,
    ) -> None:
        if rate is not None and not rate >= LOWEST_RATE:
            raise InputError(f"--capture-rate must be at least {LOWEST_RATE:g} Hz, not {rate:g}")
        factor = int(acquisition.rate / (rate or default_rate(acquisition.carrier)))
        self._factor = min(max(factor, 1), lib.QUORAD_MAX_FACTOR)
        self._kept = replace(acquisition, rate=acquisition.rate / self._factor)
        self._acquisition = acquisition
        self._radar = radar
        self._boot = new_boot_id()
        self._ring = Ring(min(math.ceil(RING_SECONDS * self._kept.rate), MAX_RING_SAMPLES))
        self._lock = threading.Lock()
        self._taken = time.monotonic()
        self._peak = 0.0
        self._second = self._replies = self._unsettled = 0
        self._start_afresh()
        self._topic = topics.radar(radar, REPLY)
        broker = replace(broker, client_id=broker.client_id and f"{broker.client_id}-captures")
        self._link = Link(broker, {topics.capture_request: 0}, self._answer, heartbeat=heartbeat)

    def __enter__(self) -> Self:
        self._link.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def feed(self, chunk: Chunk) -> None:
        if chunk.gap is not None:
            self._start_afresh()
            with self._lock:
                self._ring.lose(round(chunk.gap / self._factor))
        if not len(chunk.samples):
            return
        values = as_iq(chunk.samples).view(np.float32)
        peak = max(float(values.max()), -float(values.min()))
        self._peak = min(max(self._peak, peak), _LOUDEST)  # a NaN leaves it as it was
        kept = self._decimate(chunk.samples)
        if not len(kept):
            return
        kept[: self._unsettled] = np.nan
        self._unsettled = max(self._unsettled - len(kept), 0)
        with self._lock:
            self._ring.add(kept, self._peak)
            self._taken = time.monotonic() if chunk.taken is None else chunk.taken
        self._peak = 0.0

    def _start_afresh(self) -> None:
        self._decimate = Decimator(self._acquisition.rate, self._factor)
        self._unsettled = _SETTLING

    def _answer(self, message: Message) -> None:
        try:
            request = Request.decode(message.payload)
        except ValueError:
            return
        if message.retained or request.radar not in ("", self._radar) or self._busy():
            return
        ring = self._ring
        with self._lock:
            samples, peak = ring.read(request.start, request.count)
            held = ring.first, ring.end, max(time.monotonic() - self._taken, 0.0)
        reply = Reply(request.id, self._boot, self._kept, *held, peak, samples)
        self._link.publish(self._topic, reply.encode())

    def _busy(self) -> bool:
        second = int(time.monotonic())
        self._replies = self._replies + 1 if second == self._second else 1
        self._second = second
        return self._replies > _REPLIES_A_SECOND
