"""The `soapy:` source: a CW radar on any full-duplex radio that SoapySDR drives."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from quorad.errors import InputError, RunError
from quorad_edge.sources.driver import RadioError, Read
from quorad_edge.sources.duplex import Duplex
from quorad_edge.sources.radio import NOT_FOR_RADIOS, Radio, device_args
from quorad_edge.sources.settings import Tuning
from quorad_edge.sources.soapy.device import LEASE, TONE_PERIOD, Soapy
from quorad_edge.sources.stream import SourceOptions
from quorad_edge.sources.tuning import WAYS
from quorad_edge.sources.usrp.families import Target

RATE = 200_000.0
OVERSAMPLING = 5  # a bladeRF 2.0 runs no slower than 521 kS/s
GAINS = (15.0, 0.0)  # dB by default, to receive and to transmit, as for most USRPs
# Drivers that would search the network unless one of these arguments names the radio.
ADDRESSED_BY = {"plutosdr": ("uri", "hostname"), "remote": ("remote",)}


def _open(driver: str, args: str, oversampling: int, tuning: Tuning, owner: ExitStack) -> Read:
    # Lime's driver would queue four million samples of the tone.
    queue = {"bufferLength": round(LEASE * tuning.rate * oversampling)} if driver == "lime" else {}
    try:
        device = Soapy(owner, args, oversampling, queue)
    except RadioError as error:
        if str(error).endswith("make() no match"):
            raise RunError(
                f"SoapySDR has no driver called {driver}; SoapySDRUtil --info lists those it has, "
                "and apt search soapysdr-module the others"
            ) from None
        raise RadioError(f"no radio answers; check its power and its cable ({error})") from None
    return Duplex(owner, device, tuning).read


def _open_usrp(target: Target, tuning: Tuning, owner: ExitStack) -> Read:
    target.check_addresses()
    return _open("uhd", target.device_args(tuning.rate), 1, tuning, owner)


def open_source(address: str, options: SourceOptions) -> Radio:
    options.refuse("a radio", *NOT_FOR_RADIOS)
    args, settings, rate = device_args(address), options.radio, options.reading.rate
    rx_port, tx_port = (args.pop(f"{way}_antenna", "") for way in WAYS)
    driver = args.get("driver")
    if not driver:
        raise InputError(
            f"{address}: name the driver, as in soapy:driver=lime; without one, SoapySDR would "
            "search the network, and could put any radio on the air"
        )
    if driver == "uhd":
        target = Target.of(args)
        family = target.family
        ports = rx_port or family.antennas[0], tx_port or family.antennas[1]
        tuning = settings.tuning(rate or family.rate, family.gains, ports)
        place, opener = target.place, partial(_open_usrp, target, tuning)
    else:
        if (keys := ADDRESSED_BY.get(driver)) and not any(map(args.get, keys)):
            raise InputError(
                f"{address}: add {keys[0]}= and the radio's address; without one, the driver "
                "would search the network, and could put any radio on the air"
            )
        options.refuse(f"driver={driver}", "lo-offset")
        rate = rate or RATE
        settings = replace(settings, lo_offset=rate * OVERSAMPLING / TONE_PERIOD)
        tuning = settings.tuning(rate, GAINS, (rx_port, tx_port))
        text = ",".join(f"{key}={value}" for key, value in sorted(args.items()))
        place, opener = text, partial(_open, driver, text, OVERSAMPLING, tuning)
    return Radio(address, tuning.acquisition(options.reading.swapped), place, opener)
