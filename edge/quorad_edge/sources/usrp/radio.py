"""The `usrp:` source: a CW radar on an N210 that is reopened for as long as it fails."""

import errno
import ipaddress
import logging
import math
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from quorad.acquisition import Acquisition
from quorad.errors import InputError, RunError
from quorad.listening import Chunk
from quorad.recordings.recording import to_iq
from quorad_edge.sources.health import BROKEN, Health
from quorad_edge.sources.settings import DEFAULT_RATE, RadioSettings
from quorad_edge.sources.stream import Diagnosis, Source, SourceOptions, Start
from quorad_edge.sources.usrp import uhd
from quorad_edge.sources.usrp.duplex import Duplex
from quorad_edge.sources.usrp.uhd import RadioError

RETRY = 0.3  # seconds between attempts to open
CHECK_SECONDS = 2.0
DEVICE_DEFAULTS = {
    "type": "usrp2",
    "send_buff_size": "307200",  # 0.38 s of tone at 200 kS/s: all that can outlive the agent
    "recv_buff_size": "1000000",
}
NOTHING = np.empty(0, np.complex64)

log = logging.getLogger(__name__)


def _device_args(source: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in source.removeprefix("usrp:").split(","))
    args = DEVICE_DEFAULTS | {key.strip(): value.strip() for key, _, value in pairs if key.strip()}
    try:
        address = ipaddress.IPv4Address(args.get("addr", ""))
    except ValueError:
        address = None
    if address is None or address.is_unspecified or address.is_multicast or address.is_reserved:
        raise InputError(
            f"{source}: give the radio's own IP address, as in usrp:addr=192.168.10.2; without "
            "one, UHD would search the network and could put any radio on the air"
        )
    if args["type"] != "usrp2":
        raise InputError(f"{source}: only the N200 and N210 (type=usrp2) are supported")
    return args


class Usrp(Source):
    def __init__(
        self, source: str, radio: RadioSettings, rate: float | None, swapped: bool | None = None
    ) -> None:
        args = _device_args(source)
        carrier, rate = radio.allowed_carrier(), rate or DEFAULT_RATE
        if abs(radio.lo_offset) < rate:
            raise InputError(
                f"--lo-offset must be at least the rate, {rate:.10g} Hz, either way, or the "
                "oscillator's leakage and the radio's DC filter fall among the echoes"
            )
        super().__init__(
            source, Acquisition(rate, True, carrier, radio.rx_gain, radio.tx_gain, swapped=swapped)
        )
        self._radio = radio
        self._address = args["addr"]
        self._args = ",".join(f"{key}={value}" for key, value in args.items())
        self._claim = ExitStack()
        self._opened = ExitStack()
        self._health = Health()
        self._fault = ""
        self._taken: float | None = None  # when the last sample given out was

    def prepare(self) -> Start:
        uhd.load()
        # UHD lets two programs open one N210. This name needs no file, dies with the process,
        # and reaches as far as the address does: the network namespace.
        claim = self._claim.enter_context(socket.socket(socket.AF_UNIX))
        try:
            claim.bind(f"\0quorad-usrp-{self._address}")
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise RunError(
                f"the radio at {self._address} is in use by another quorad-edge; stop that one, "
                "or give this one its own radio"
            ) from None
        self._fault = "opening the radio"
        return Start(live=True, can_wait=False)

    def chunks(self) -> Iterator[Chunk]:
        while True:
            with self._opened:
                try:
                    yield from self._stream()
                except RadioError as error:
                    self._report(self._explain(error))
                    yield Chunk(NOTHING, time.monotonic())
            yield Chunk(NOTHING, time.monotonic())
            time.sleep(RETRY)

    def fault(self) -> str:
        return self._fault

    def close(self) -> None:
        with self._claim:
            self._opened.close()

    def check(self) -> Iterator[Diagnosis]:
        """Transmits for two seconds."""
        try:
            self.prepare()
            wanted, deadline = CHECK_SECONDS * self.acquisition.rate, math.inf
            received = 0
            for chunk in self._stream():
                deadline = min(deadline, time.monotonic() + 2 * CHECK_SECONDS)
                received += len(chunk.samples)
                if received >= wanted or time.monotonic() > deadline:
                    break
        except RadioError as error:
            yield Diagnosis(False, self._explain(error))
            return
        except (InputError, RunError) as error:
            yield Diagnosis(False, str(error))
            return
        finally:
            self.close()
        yield Diagnosis(True, f"the radio at {self._address} took every setting and is locked")
        if self._fault or received < wanted:
            yield Diagnosis(False, self._fault or BROKEN)
        else:
            headroom = -20 * math.log10(self._health.leakage)
            yield Diagnosis(True, f"the carrier is heard, {headroom:.0f} dB below full scale")

    def _stream(self) -> Iterator[Chunk]:
        rate = self.acquisition.rate
        duplex = Duplex(self._opened, self._args, self._radio, rate)
        health = self._health = Health()
        end = None
        while True:
            block = duplex.read()
            now = time.monotonic()
            if block is None:
                health.note_loss(now)
            usable = block is not None and health.accept(block.samples, now)
            fault = health.fault(now)
            if usable or fault:
                self._report(fault)
            if block is None or not usable:
                yield Chunk(NOTHING, now)
                continue
            if end is not None:
                gap = abs(block.end - len(block.samples) - end) or None
            elif self._taken is not None:  # the radio's clock may have started again
                gap = max(0, round((block.taken - self._taken) * rate) - len(block.samples))
            else:
                gap = None
            if gap:
                health.note_loss(now)
            end, self._taken = block.end, block.taken
            samples = to_iq(block.samples[:, None], (0,), bool(self.acquisition.swapped))
            yield Chunk(samples, block.taken, gap)

    def _explain(self, error: RadioError) -> str:
        if error.code == uhd.NO_DEVICE:
            return (
                f"no radio answers at {self._address}; check its power, and that it is on a "
                "gigabit port with an address in the same subnet"
            )
        return f"UHD: {error}" if error.code else str(error)

    def _report(self, fault: str) -> None:
        if fault != self._fault:
            self._fault = fault
            log.log(logging.WARNING if fault else logging.INFO, fault or "the radio is running")


def open_source(address: str, options: SourceOptions) -> Usrp:
    return Usrp(address, options.radio, options.reading.rate, options.reading.swapped)
