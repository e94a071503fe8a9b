"""Setting up an open USRP, and proving that it did as asked."""

import time
from contextlib import ExitStack
from typing import Any

from quorad.errors import InputError
from quorad_edge.sources.driver import RadioError
from quorad_edge.sources.settings import RadioSettings
from quorad_edge.sources.usrp import uhd
from quorad_edge.sources.usrp.uhd import ask, call, ffi

ANTENNAS = {"rx": "RX2", "tx": "TX/RX"}  # the only full-duplex pair
LOCK_PATIENCE = 0.5  # seconds
LO_TOLERANCE = 1e5  # Hz; the digital shift makes up for the synthesiser's steps
GAIN_TOLERANCE = 0.251  # dB; half a step
WAYS_APART = 0.05  # Hz; any more would read as Doppler


def tune(device: Any, settings: RadioSettings, rate: float) -> None:
    """UHD clips a bad setting without a word, so each is read back. Nothing is sent."""
    carrier = settings.allowed_carrier()
    lo = carrier + settings.lo_offset
    no_args = ffi.new("char[]", b"")
    request = ffi.new("tune_request *", (carrier, uhd.MANUAL, lo, uhd.AUTOMATIC, 0, no_args))
    result = ffi.new("tune_result *")
    tuned = {}
    for way, gain in (("rx", settings.rx_gain), ("tx", settings.tx_gain)):
        call(f"usrp_set_{way}_rate", device, rate, 0)
        _compare("--rate", rate, ask("double", f"usrp_get_{way}_rate", device, 0), rate * 1e-6)
        call(f"usrp_set_{way}_freq", device, request, 0, result)
        tuned[way] = ask("double", f"usrp_get_{way}_freq", device, 0)
        _compare("--carrier", carrier, tuned[way], 1)
        _compare("--carrier plus --lo-offset", lo, result.lo, LO_TOLERANCE)
        call(f"usrp_set_{way}_gain", device, gain, 0, b"")
        actual = ask("double", f"usrp_get_{way}_gain", device, 0, b"")
        _compare(f"--{way}-gain", gain, actual, GAIN_TOLERANCE)
        _choose_antenna(device, way)
    if abs(tuned["tx"] - tuned["rx"]) > WAYS_APART:
        raise InputError(
            f"the radio would send on {tuned['tx']:.2f} Hz but receive on {tuned['rx']:.2f} Hz; "
            "try another --carrier"
        )
    check_lock(device, LOCK_PATIENCE)


def check_lock(device: Any, patience: float = 0.0) -> None:
    deadline = time.monotonic() + patience
    for way in ANTENNAS:
        while not _locked(device, way):
            if time.monotonic() >= deadline:
                raise RadioError(
                    f"the {way.upper()} oscillator is not locked; check the radio's power supply "
                    "and that its daughterboard is seated"
                )
            time.sleep(0.02)


def _locked(device: Any, way: str) -> bool:
    with ExitStack() as owner:
        sensor = uhd.make(owner, "sensor_value")
        try:
            call(f"usrp_get_{way}_sensor", device, b"lo_locked", 0, sensor)
        except RadioError:
            owner.pop_all()  # UHD has already freed the value inside; freeing it again crashes
            raise
        return bool(ask("bool", "sensor_value_to_bool", sensor[0]))


def _choose_antenna(device: Any, way: str) -> None:
    name = ffi.new("char[32]")
    call(f"usrp_set_{way}_antenna", device, ANTENNAS[way].encode(), 0)
    call(f"usrp_get_{way}_antenna", device, 0, name, len(name) - 1)
    if uhd.text(name) != ANTENNAS[way]:
        raise InputError(f"the daughterboard has no {ANTENNAS[way]} port; fit a CBX, SBX or UBX")


def _compare(option: str, asked: float, actual: float, tolerance: float) -> None:
    if not abs(actual - asked) <= tolerance:
        raise InputError(
            f"{option} is {asked:.10g}, but the nearest that the radio can do is {actual:.10g}; "
            "nothing was transmitted"
        )
