"""The `usrp:` source: a CW radar on an N210."""

import errno
import ipaddress
import re
import socket
from contextlib import ExitStack, suppress
from functools import partial

from quorad.acquisition import Acquisition
from quorad.errors import InputError
from quorad_edge.sources.driver import RadioError, Read
from quorad_edge.sources.radio import Radio
from quorad_edge.sources.settings import DEFAULT_RATE, RadioSettings
from quorad_edge.sources.stream import SourceOptions
from quorad_edge.sources.usrp import uhd
from quorad_edge.sources.usrp.duplex import Duplex

QUEUED = 0.384  # seconds of tone: all that can outlive the agent
QUEUE_BYTES = 1 << 20  # the radio's own memory
MAX_RATE = 2e6  # at which that holds 0.13 s, and a faster carrier would be chopped
CONTROL_PORT = 49152


def _device_args(source: str, rate: float) -> dict[str, str]:
    pairs = (part.partition("=") for part in source.removeprefix("usrp:").split(","))
    args = {
        "type": "usrp2",
        "send_buff_size": str(min(round(4 * rate * QUEUED), QUEUE_BYTES)),
        "recv_buff_size": str(round(5 * rate)),
    } | {key.strip(): value.strip() for key, _, value in pairs if key.strip()}
    if args["type"] != "usrp2":
        raise InputError(f"{source}: only the N200 and N210 (type=usrp2) are supported")
    if any(re.fullmatch(r"\w+\d", key) for key in args):
        raise InputError(f"{source}: an agent drives one radio, so its arguments take no numbers")
    _check_address(args.get("addr", ""))
    return args


def _check_address(text: str) -> None:
    """UHD seeks a radio through a socket that may broadcast."""
    with suppress(ValueError, PermissionError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        address = ipaddress.IPv4Address(text)
        special = address.is_unspecified or address.is_multicast or address.is_reserved
        # Connecting sends nothing, and is denied for a subnet's broadcast address.
        if not special and probe.connect_ex((text, CONTROL_PORT)) != errno.EACCES:
            return
    raise InputError(
        f"addr={text}: give an N210's own IP address, as in usrp:addr=192.168.10.2; without one, "
        "or with a broadcast address, UHD would search the network "
        "and could put any radio on the air"
    )


def _open(args: dict[str, str], settings: RadioSettings, rate: float, owner: ExitStack) -> Read:
    _check_address(args["addr"])  # its subnet may have come up since the start
    try:
        return Duplex(owner, ",".join(map("=".join, args.items())), settings, rate).read
    except uhd.UhdError as error:
        if error.code != uhd.NO_DEVICE:
            raise
        raise RadioError(
            f"no radio answers at {args['addr']}; check its power, that it is an N200 or N210, "
            "and that it is on a gigabit port with an address in the same subnet"
        ) from None


def usrp(
    source: str, settings: RadioSettings, rate: float | None, swapped: bool | None = None
) -> Radio:
    rate = rate or DEFAULT_RATE
    args, carrier = _device_args(source, rate), settings.allowed_carrier()
    if rate > MAX_RATE:
        raise InputError(f"--rate must be at most {MAX_RATE:.0f}, or the carrier would be chopped")
    if abs(settings.lo_offset) < rate:
        raise InputError(
            f"--lo-offset must be at least the rate, {rate:.10g} Hz, either way, or the "
            "oscillator's leakage and the radio's DC filter fall among the echoes"
        )
    gains = settings.rx_gain, settings.tx_gain
    acquisition = Acquisition(rate, True, carrier, *gains, swapped=swapped)
    return Radio(source, acquisition, f"at {args['addr']}", partial(_open, args, settings, rate))


def open_source(address: str, options: SourceOptions) -> Radio:
    options.refuse("a radio", "format", "variable", "channels", "speed")
    return usrp(address, options.radio, options.reading.rate, options.reading.swapped)
