"""An open USRP: its controls and its two streams, through UHD."""

import time
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from quorad.core.native import IQ
from quorad_edge.sources.driver import RadioError
from quorad_edge.sources.duplex import DRAIN, RECEIVE_TIMEOUT, TONE, LinkLost, Receiver
from quorad_edge.sources.settings import Tuning
from quorad_edge.sources.stream import BLOCK_SECONDS
from quorad_edge.sources.usrp import uhd
from quorad_edge.sources.usrp.uhd import ask, call, ffi

TONE_SAMPLES = 1 << 15  # offered to UHD in one send: 0.16 s at 200 kS/s
EARLY = 0.003  # seconds; waking before a block is complete shows when it really arrives


class Usrp:
    def __init__(self, owner: ExitStack, args: str, stops_on_overflow: bool = False) -> None:
        self._handle = uhd.make(owner, "usrp", args.encode())[0]
        self._stops_on_overflow = stops_on_overflow

    def set_rate(self, way: str, rate: float) -> float:
        call(f"usrp_set_{way}_rate", self._handle, rate, 0)
        return float(ask("double", f"usrp_get_{way}_rate", self._handle, 0))

    def set_frequencies(self, way: str, carrier: float, lo: float) -> tuple[float, float]:
        no_args = ffi.new("char[]", b"")
        request = ffi.new("tune_request *", (carrier, uhd.MANUAL, lo, uhd.AUTOMATIC, 0, no_args))
        result = ffi.new("tune_result *")
        call(f"usrp_set_{way}_freq", self._handle, request, 0, result)
        return ask("double", f"usrp_get_{way}_freq", self._handle, 0), result.lo

    def set_gain(self, way: str, gain: float) -> float:
        call(f"usrp_set_{way}_gain", self._handle, gain, 0, b"")
        return float(ask("double", f"usrp_get_{way}_gain", self._handle, 0, b""))

    def set_antenna(self, way: str, name: str) -> str:
        chosen = ffi.new("char[32]")
        call(f"usrp_set_{way}_antenna", self._handle, name.encode(), 0)
        call(f"usrp_get_{way}_antenna", self._handle, 0, chosen, len(chosen) - 1)
        return uhd.text(chosen)

    def is_locked(self, way: str) -> bool:
        with ExitStack() as owner:
            sensor = uhd.make(owner, "sensor_value")
            try:
                call(f"usrp_get_{way}_sensor", self._handle, b"lo_locked", 0, sensor)
            except RadioError:
                owner.pop_all()  # UHD has already freed the value inside; freeing it again crashes
                raise
            return bool(ask("bool", "sensor_value_to_bool", sensor[0]))

    def open_streams(self, owner: ExitStack, tuning: Tuning) -> tuple[Receiver, "UsrpTransmitter"]:
        receiver = UsrpReceiver(owner, self._handle, tuning.rate, self._stops_on_overflow)
        return receiver, UsrpTransmitter(owner, self._handle)


def _streamer(owner: ExitStack, device: Any, way: str) -> tuple[Any, int]:
    """Make a streamer, and return it with the number of samples in each of its packets."""
    streamer = uhd.make(owner, f"{way}_streamer")[0]
    strings = [ffi.new("char[]", text) for text in (b"fc32", b"sc16", b"")]
    channels = ffi.new("size_t[]", [0])
    arguments = ffi.new("stream_args *", (*strings, channels, 1))
    call(f"usrp_get_{way}_stream", device, arguments, streamer)
    return streamer, ask("size_t", f"{way}_streamer_max_num_samps", streamer)


class UsrpTransmitter:
    """Sends a constant, which the radio shifts from its oscillator to the carrier."""

    def __init__(self, owner: ExitStack, device: Any) -> None:
        self._streamer, packet = _streamer(owner, device, "tx")
        self._first, self._middle, self._last = (
            uhd.make(owner, "tx_metadata", False, 0, 0.0, starts, ends)
            for starts, ends in ((True, False), (False, False), (False, True))
        )
        self._event = uhd.make(owner, "async_metadata")
        self._tone = np.full(TONE_SAMPLES // packet * packet, TONE, np.complex64)
        self._buffers = ffi.new("void *[]", [ffi.from_buffer(self._tone)])
        self.accepted = time.monotonic()

    def start(self) -> None:
        self._send(len(self._tone), self._first)

    def top_up(self) -> bool:
        while sent := self._send(len(self._tone), self._middle):
            self.accepted = time.monotonic()
            if sent < len(self._tone):
                break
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


class UsrpReceiver(Receiver):
    def __init__(self, owner: ExitStack, device: Any, rate: float, stops_on_overflow: bool) -> None:
        self._streamer, packet = _streamer(owner, device, "rx")
        super().__init__(rate, packet)
        self._stops_on_overflow = stops_on_overflow
        self._metadata = uhd.make(owner, "rx_metadata")
        self._seconds, self._fraction = ffi.new("int64_t *"), ffi.new("double *")

    def start(self) -> None:
        self._command(uhd.START_STREAM)

    def stop(self) -> None:
        with suppress(RadioError):
            self._command(uhd.STOP_STREAM)

    def wait(self) -> None:
        """Sleep while packets gather in UHD's queue, which costs less than waking for each."""
        time.sleep(min(max(self._clock.due - EARLY - time.monotonic(), 0), BLOCK_SECONDS))

    def _fill(self, samples: IQ) -> int | None:
        buffers = ffi.new("void *[]", [ffi.from_buffer(samples)])
        arguments = self._streamer, buffers, len(samples), self._metadata, RECEIVE_TIMEOUT, False
        metadata = self._metadata[0]
        if ask("size_t", "rx_streamer_recv", *arguments) == len(samples):
            call("rx_metadata_time_spec", metadata, self._seconds, self._fraction)
            return self._clock.number_at(self._seconds[0] + self._fraction[0])
        error = ask("int", "rx_metadata_error_code", metadata)
        if error == uhd.TIMEOUT:
            raise LinkLost("no samples")
        overflowed = error and not ask("bool", "rx_metadata_out_of_sequence", metadata)
        if overflowed and self._stops_on_overflow:
            self.start()
        return None

    def _command(self, mode: int) -> None:
        command = ffi.new("stream_command *", {"mode": mode, "now": True})
        call("rx_streamer_issue_stream_cmd", self._streamer, command)
