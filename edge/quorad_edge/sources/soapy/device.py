"""An open SoapySDR radio: its controls and its two streams.

Most of these radios cannot shift a signal digitally, and have their leakage and DC filter at the
oscillator. So they run `oversampling` times as fast as asked, and we make a tone at a quarter of
that rate below the oscillator, then mix it down and decimate.
"""

import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from quorad.core.native import IQ
from quorad.core.rates import Decimator
from quorad.errors import InputError
from quorad_edge.sources.driver import RadioError, Reception
from quorad_edge.sources.duplex import DRAIN, RECEIVE_TIMEOUT, TONE, LinkLost, Receiver
from quorad_edge.sources.settings import Tuning
from quorad_edge.sources.soapy import api
from quorad_edge.sources.soapy.api import DIRECTIONS, call, ffi
from quorad_edge.sources.stream import BLOCK_SECONDS

TONE_PERIOD = 4  # samples, of the tone that we make below the oscillator
LEASE = 0.25  # seconds that the tone is written for after each `top_up`: five blocks
_WRITE_TIMEOUT = 100_000  # microseconds


class Soapy:
    def __init__(
        self, owner: ExitStack, args: str, oversampling: int, tx_stream: Mapping[str, int]
    ) -> None:
        self._oversampling, self._tx_stream = oversampling, tx_stream
        self._handle = call("makeStrArgs", args.encode())
        owner.callback(_call_quietly, "unmake", self._handle)
        if not all(call("getNumChannels", self._handle, way) for way in DIRECTIONS.values()):
            raise InputError("a CW radar must send and receive, and this radio cannot do both")
        if not all(call("getFullDuplex", *self._channel(way)) for way in DIRECTIONS):
            raise InputError(
                "this radio is half-duplex: it cannot listen while it sends, as a CW radar must"
            )
        self._sensors = {
            way: api.ask_list("listChannelSensors", *self._channel(way)) for way in DIRECTIONS
        }

    def set_rate(self, way: str, rate: float) -> float:
        call("setSampleRate", *self._channel(way), rate * self._oversampling)
        return float(call("getSampleRate", *self._channel(way))) / self._oversampling

    def set_frequencies(self, way: str, carrier: float, lo: float) -> tuple[float, float]:
        channel = self._channel(way)
        if self._oversampling == 1:
            api.call_with("setFrequency", *channel, carrier, OFFSET=lo - carrier)
            return call("getFrequency", *channel), call("getFrequencyComponent", *channel, b"RF")
        api.call_with("setFrequency", *channel, lo)
        actual = call("getFrequency", *channel)
        return actual - (lo - carrier), actual

    def set_gain(self, way: str, gain: float) -> float:
        channel = self._channel(way)
        if call("hasGainMode", *channel):
            call("setGainMode", *channel, False)  # automatic gain would look like a motion
        call("setGain", *channel, gain)
        return float(call("getGain", *channel))

    def set_antenna(self, way: str, name: str) -> str:
        with suppress(RadioError):  # some drivers refuse a wrong name, and others ignore it
            call("setAntenna", *self._channel(way), name.encode())
        return api.ask_text("getAntenna", *self._channel(way))

    def is_locked(self, way: str) -> bool:
        if "lo_locked" not in self._sensors[way]:
            return True
        return api.ask_text("readChannelSensor", *self._channel(way), b"lo_locked") == "true"

    def open_streams(self, owner: ExitStack, tuning: Tuning) -> tuple[Receiver, "SoapyTransmitter"]:
        # Some of these radios leak their oscillator for as long as they have power.
        quietest = call("getGainRange", *self._channel("tx")).minimum
        owner.callback(_call_quietly, "setGain", *self._channel("tx"), quietest)
        rx, tx = self._stream(owner, "rx", {}), self._stream(owner, "tx", self._tx_stream)
        receiver = SoapyReceiver(rx, tuning.rate, self._oversampling)
        return receiver, SoapyTransmitter(owner, tx, tuning.rate, self._oversampling)

    def _channel(self, way: str) -> tuple[Any, int, int]:
        return self._handle, DIRECTIONS[way], 0

    def _stream(self, owner: ExitStack, way: str, options: Mapping[str, int]) -> tuple[Any, Any]:
        arguments = self._handle, DIRECTIONS[way], b"CF32", ffi.new("size_t[]", [0]), 1
        stream = self._handle, api.call_with("setupStream", *arguments, **options)
        owner.callback(_call_quietly, "closeStream", *stream)
        return stream


def _call_quietly(name: str, *arguments: object) -> None:
    """Make a call while closing, and ignore its error: the radio may be gone."""
    with suppress(RadioError):
        call(name, *arguments)


def _activate(stream: tuple[Any, Any]) -> None:
    if code := call("activateStream", *stream, 0, 0, 0):
        raise RadioError(f"SoapySDR: the stream does not start (error {code})")


class SoapyTransmitter:
    """Writes the tone on a thread, since some drivers block whatever their timeout."""

    def __init__(
        self, owner: ExitStack, stream: tuple[Any, Any], rate: float, oversampling: int
    ) -> None:
        self._stream = stream
        self._count = round(BLOCK_SECONDS * rate * oversampling)
        cycles_a_sample = 1 / TONE_PERIOD if oversampling > 1 else 0  # else the radio shifts it
        turns = np.arange(self._count + TONE_PERIOD) * cycles_a_sample
        self._tone = (TONE * np.exp(-2j * np.pi * turns)).astype(np.complex64)
        self._silence = np.zeros_like(self._tone)
        self._phase = 0  # samples into the tone's period
        self._lease = self.accepted = time.monotonic()
        self._broken_until = 0.0  # when a break in the tone will have left the radio
        self._error: RadioError | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)
        owner.callback(self._join)  # before the stream closes, even if the link is lost

    def start(self) -> None:
        _activate(self._stream)
        self._lease = time.monotonic() + LEASE
        self._thread.start()

    def top_up(self) -> bool:
        if self._error:
            raise self._error
        self._lease = time.monotonic() + LEASE
        return time.monotonic() > self._broken_until

    def stop(self) -> None:
        self._join()
        deadline = time.monotonic() + DRAIN
        with suppress(RadioError):
            self._write(self._silence[:TONE_PERIOD], api.END_BURST, round(DRAIN * 1e6))
            while (left := deadline - time.monotonic()) > 0:
                code, flags = self._next_event(round(left * 1e6))
                if code not in (0, api.UNDERFLOW) or flags & api.END_BURST:
                    break
        _call_quietly("deactivateStream", *self._stream, 0, 0)

    def _join(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _keep_writing(self) -> None:
        try:
            while not self._stopping.is_set():
                samples = self._tone
                if time.monotonic() > self._lease:
                    samples, self._broken_until = self._silence, time.monotonic() + DRAIN
                sent = self._write(samples[self._phase :][: self._count], 0, _WRITE_TIMEOUT)
                if sent > 0:
                    self._phase = (self._phase + sent) % TONE_PERIOD
                    self.accepted = time.monotonic()
                elif sent != api.TIMEOUT:
                    self._stopping.wait(BLOCK_SECONDS)
                if api.UNDERFLOW in (sent, self._next_event(0)[0]):
                    self._broken_until = max(self._broken_until, time.monotonic() + LEASE)
        except RadioError as error:
            self._error = error

    def _write(self, samples: IQ, flags: int, timeout_us: int) -> int:
        buffers = ffi.new("void *[]", [ffi.from_buffer(samples)])
        arguments = buffers, len(samples), ffi.new("int *", flags), 0, timeout_us
        return int(call("writeStream", *self._stream, *arguments))

    def _next_event(self, timeout_us: int) -> tuple[int, int]:
        """Wait up to `timeout_us` for a status event of the stream; return its code and flags."""
        flags = ffi.new("int *")
        arguments = ffi.new("size_t *"), flags, ffi.new("long long *"), timeout_us
        return call("readStreamStatus", *self._stream, *arguments), flags[0]


class SoapyReceiver(Receiver):
    def __init__(self, stream: tuple[Any, Any], rate: float, oversampling: int) -> None:
        self._stream, self._oversampling = stream, oversampling
        self._rate = rate * oversampling
        packet = min(call("getStreamMTU", *stream), round(BLOCK_SECONDS * self._rate / 2))
        super().__init__(self._rate, max(packet // oversampling, 1) * oversampling)
        self._decimator = Decimator(self._rate, oversampling, -self._rate / TONE_PERIOD)
        self._flags, self._nanoseconds = ffi.new("int *"), ffi.new("long long *")
        self._next = 0  # the number of the next sample

    def start(self) -> None:
        _activate(self._stream)

    def stop(self) -> None:
        _call_quietly("deactivateStream", *self._stream, 0, 0)

    def read(self) -> Reception | None:
        block = super().read()
        if block is None or self._oversampling == 1:
            return block
        samples = self._decimator(block.samples)
        return Reception(samples, block.end // self._oversampling, block.taken)

    def _fill(self, samples: IQ) -> int | None:
        """Read until `samples` is full: a driver may give fewer at a time, and no timestamps."""
        filled = 0
        while filled < len(samples):
            count = self._read_into(samples[filled:])
            if count == api.TIMEOUT:
                raise LinkLost("no samples")
            if count <= 0:
                self._next = self._clock.after_loss(self._next)
                return None
            expected = self._next
            if self._flags[0] & api.HAS_TIME:
                self._next = self._clock.number_at(self._nanoseconds[0] / 1e9)
            contiguous = self._next == expected or not filled
            self._next += count
            if not contiguous:
                return None
            filled += count
        return self._next - filled

    def _read_into(self, samples: IQ) -> int:
        self._flags[0] = 0
        buffers = ffi.new("void *[]", [ffi.from_buffer(samples)])
        arguments = (
            buffers,
            len(samples),
            self._flags,
            self._nanoseconds,
            round(RECEIVE_TIMEOUT * 1e6),
        )
        return int(call("readStream", *self._stream, *arguments))
