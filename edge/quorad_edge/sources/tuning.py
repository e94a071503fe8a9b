"""Setting up an open radio, and proving that it did as asked."""

import time
from typing import Protocol

from quorad.errors import InputError
from quorad_edge.sources.driver import RadioError
from quorad_edge.sources.settings import Tuning

WAYS = ("rx", "tx")
LOCK_TIMEOUT = 0.5  # seconds for the synthesisers to lock after tuning; a generous guess
CARRIER_TOLERANCE = 1e3  # Hz; far less than a crystal's own error
LO_TOLERANCE = 1e5  # Hz; the digital shift makes up for the synthesiser's steps
GAIN_TOLERANCE = 0.251  # dB; half of the finest usual step
# Hz between the transmit and receive carriers; any more would read as Doppler.
MAX_TX_RX_OFFSET = 0.05


class Tunable(Protocol):
    """A radio's controls. `way` is "rx" or "tx". Each setter returns what is read back."""

    def set_rate(self, way: str, rate: float) -> float: ...

    def set_frequencies(self, way: str, carrier: float, lo: float) -> tuple[float, float]:
        """Tune, and return the actual carrier and local oscillator."""

    def set_gain(self, way: str, gain: float) -> float: ...

    def set_antenna(self, way: str, name: str) -> str: ...

    def is_locked(self, way: str) -> bool: ...


def tune(radio: Tunable, tuning: Tuning) -> None:
    """Apply every setting and read it back, since drivers clip a bad one silently.

    Nothing is transmitted. A mismatch raises InputError.
    """
    carrier, lo, rate = tuning.carrier, tuning.carrier + tuning.lo_offset, tuning.rate
    tuned = {}
    for way in WAYS:
        _compare("--rate", rate, radio.set_rate(way, rate), rate * 1e-6)
        tuned[way], actual_lo = radio.set_frequencies(way, carrier, lo)
        _compare("--carrier", carrier, tuned[way], CARRIER_TOLERANCE)
        _compare("--carrier plus --lo-offset", lo, actual_lo, LO_TOLERANCE)
        if (port := tuning.antennas.get(way)) and radio.set_antenna(way, port) != port:
            raise InputError(
                f"the radio has no {way.upper()} port called {port}; a USRP needs a full-duplex "
                "daughterboard, such as a CBX, SBX or UBX"
            )
        gain = tuning.gains[way]
        _compare(f"--{way}-gain", gain, radio.set_gain(way, gain), GAIN_TOLERANCE)
    if abs(tuned["tx"] - tuned["rx"]) > MAX_TX_RX_OFFSET:
        raise InputError(
            f"the radio would send on {tuned['tx']:.2f} Hz but receive on {tuned['rx']:.2f} Hz; "
            "try another --carrier"
        )
    check_lock(radio, LOCK_TIMEOUT)


def check_lock(radio: Tunable, timeout: float = 0.0) -> None:
    """Raise RadioError unless both oscillators lock within `timeout` seconds."""
    deadline = time.monotonic() + timeout
    for way in WAYS:
        while not radio.is_locked(way):
            if time.monotonic() >= deadline:
                raise RadioError(
                    f"the {way.upper()} oscillator is not locked; check the radio's power supply "
                    "and that any daughterboard is seated"
                )
            time.sleep(0.02)


def _compare(option: str, asked: float, actual: float, tolerance: float) -> None:
    if not abs(actual - asked) <= tolerance:
        raise InputError(
            f"{option} is {asked:.10g}, but the nearest that the radio can do is {actual:.10g}; "
            "nothing was transmitted"
        )
