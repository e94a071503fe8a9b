"""One spell of an open USRP: the tone going out, and the echo coming in."""

import math
import time
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from quorad.core.native import IQ
from quorad_edge.sources.driver import RadioError, Reception
from quorad_edge.sources.settings import RadioSettings
from quorad_edge.sources.stream import PACE
from quorad_edge.sources.usrp import uhd
from quorad_edge.sources.usrp.tuning import check_lock, tune
from quorad_edge.sources.usrp.uhd import UhdError, ask, call, ffi

TONE = 0.7  # of full scale, which keeps the DAC's filters from clipping
TONE_SAMPLES = 1 << 15
SILENCE = 0.5  # seconds without a packet that mean the link is down
STALL = 1.5  # seconds in which the radio took none of the tone
DRAIN = 0.6  # seconds for the queued tone to play out
SETTLE = 0.1  # seconds of echo to drop once the carrier is on
LOCK_CHECK = 1.0  # seconds between
DRIFT = 2e-4  # how much slower than the host's the radio's clock may run
EARLY = 0.003  # seconds; waking before a block is complete shows when it really arrives


def _streamer(owner: ExitStack, device: Any, way: str) -> tuple[Any, int]:
    """A streamer, and the samples in each of its packets."""
    streamer = uhd.make(owner, f"{way}_streamer")[0]
    strings = [ffi.new("char[]", text) for text in (b"fc32", b"sc16", b"")]
    channels = ffi.new("size_t[]", [0])
    arguments = ffi.new("stream_args *", (*strings, channels, 1))
    call(f"usrp_get_{way}_stream", device, arguments, streamer)
    return streamer, ask("size_t", f"{way}_streamer_max_num_samps", streamer)


class Transmitter:
    """The carrier lasts only while `top_up` is called, so it cannot outlive a stuck agent."""

    def __init__(self, owner: ExitStack, device: Any) -> None:
        self._streamer, packet = _streamer(owner, device, "tx")
        self._first, self._middle, self._last = (
            uhd.make(owner, "tx_metadata", False, 0, 0.0, starts, ends)
            for starts, ends in ((True, False), (False, False), (False, True))
        )
        self._event = uhd.make(owner, "async_metadata")
        self._tone = np.full(TONE_SAMPLES // packet * packet, TONE, np.complex64)
        self._buffers = ffi.new("void *[]", [ffi.from_buffer(self._tone)])
        self._accepted = time.monotonic()

    def start(self) -> None:
        self._send(len(self._tone), self._first)

    def top_up(self) -> bool:
        """Fills the radio's queue. False if it ran dry since the last call."""
        now = time.monotonic()
        while sent := self._send(len(self._tone), self._middle):
            self._accepted = now
            if sent < len(self._tone):
                break
        if now - self._accepted > STALL:
            raise RadioError("the radio has stopped taking the tone")
        steady = True
        while event := self._next_event():
            steady &= event not in uhd.UNDERFLOWS
        return steady

    def stop(self) -> None:
        deadline = time.monotonic() + DRAIN
        with suppress(RadioError):  # cut off from us, the radio runs dry and stops by itself
            self._send(0, self._last, DRAIN)
            while (left := deadline - time.monotonic()) > 0:
                if self._next_event(left) == uhd.BURST_ENDED:
                    break

    def _send(self, count: int, place: Any, timeout: float = 0.0) -> int:
        arguments = self._streamer, self._buffers, count, place, timeout
        return int(ask("size_t", "tx_streamer_send", *arguments))

    def _next_event(self, timeout: float = 0.0) -> int:
        if not ask("bool", "tx_streamer_recv_async_msg", self._streamer, self._event, timeout):
            return 0
        return int(ask("int", "async_metadata_event_code", self._event[0]))


class Receiver:
    def __init__(self, owner: ExitStack, device: Any, rate: float) -> None:
        self._rate = rate
        self._streamer, self._packet = _streamer(owner, device, "rx")
        self._size = max(2, round(PACE * rate / self._packet)) * self._packet
        self._metadata = uhd.make(owner, "rx_metadata")
        self._seconds, self._fraction = ffi.new("int64_t *"), ffi.new("double *")
        self._offset = math.inf  # the host's clock less the radio's, by the promptest packets
        self._due = 0.0
        self._origin: float | None = None  # the radio's clock at sample 0

    def start(self) -> None:
        self._command(uhd.START_STREAM)

    def wait(self) -> None:
        """Packets gather in the socket meanwhile, which is far cheaper than waking for each."""
        time.sleep(min(max(self._due - EARLY - time.monotonic(), 0), PACE))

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
        end, span = first + self._size, self._size / self._rate
        self._offset = min(self._offset + DRIFT * span, time.monotonic() - end / self._rate)
        taken = self._offset + end / self._rate
        self._due = taken + span
        return Reception(samples, end, taken)

    def _fill(self, samples: IQ) -> int | None:
        """The number of the first sample, if there are enough."""
        buffers = ffi.new("void *[]", [ffi.from_buffer(samples)])
        arguments = self._streamer, buffers, len(samples), self._metadata, SILENCE, False
        metadata = self._metadata[0]
        if ask("size_t", "rx_streamer_recv", *arguments) == len(samples):
            call("rx_metadata_time_spec", metadata, self._seconds, self._fraction)
            seconds: float = self._seconds[0] + self._fraction[0]
            if self._origin is None:
                self._origin = seconds
            return round((seconds - self._origin) * self._rate)
        error = ask("int", "rx_metadata_error_code", metadata)
        if error == uhd.TIMEOUT:
            raise UhdError("no samples", uhd.LINK_LOST)
        if error and not ask("bool", "rx_metadata_out_of_sequence", metadata):
            self.start()  # the radio has stopped, and UHD leaves it so
        return None

    def stop(self) -> None:
        with suppress(RadioError):
            self._command(uhd.STOP_STREAM)

    def _command(self, mode: int) -> None:
        command = ffi.new("stream_command *", {"mode": mode, "now": True})
        call("rx_streamer_issue_stream_cmd", self._streamer, command)


class Duplex:
    """Transmits until `owner` is closed. Raises RadioError when it must be opened afresh."""

    def __init__(self, owner: ExitStack, args: str, settings: RadioSettings, rate: float) -> None:
        self._rate = rate
        self._device = uhd.make(owner, "usrp", args.encode())[0]
        tune(self._device, settings, rate)
        self._receiver = Receiver(owner, self._device, rate)
        self._transmitter = Transmitter(owner, self._device)
        self._stopping = owner.enter_context(ExitStack())
        for half in (self._receiver, self._transmitter):
            self._stopping.callback(half.stop)
            half.start()
        self._lock_checked = time.monotonic()
        self._steady_from = self._lock_checked + SETTLE

    def read(self) -> Reception | None:
        try:
            return self._read()
        except UhdError as error:
            if error.code != uhd.LINK_LOST:
                raise
            self._stopping.pop_all()  # the tone has run out, and each order would time out
            raise RadioError("the radio has gone silent; check its power and its cable") from error

    def _read(self) -> Reception | None:
        self._receiver.wait()
        if not self._transmitter.top_up():
            self._steady_from = time.monotonic() + SETTLE
        block = self._receiver.read()
        if time.monotonic() - self._lock_checked > LOCK_CHECK:
            check_lock(self._device)
            self._lock_checked = time.monotonic()
        if block and block.taken - len(block.samples) / self._rate >= self._steady_from:
            return block
        return None
