"""What differs between the families of USRP, by UHD's source, and the arguments that open one."""

import errno
import ipaddress
import math
import re
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from quorad.errors import InputError

# Seconds of tone in the radio's queue: how long the agent may stall without a break in the carrier,
# and how long the carrier can outlive it.
QUEUED = 0.384
CONTROL_PORT = 49152
_N2XX_MEMORY = 1 << 20  # bytes
_USB_FRAME = 2040  # samples
_USB_FRAMES = 16  # UHD's default
_ADDRESSES = ("addr", "second_addr", "mgmt_addr")


def _n2xx_queues(rate: float) -> dict[str, int]:
    """Size an N2xx's buffers, in bytes. A sample takes 4 on the wire.

    `send_buff_size` is the window of its flow control (UHD's usrp2/io_impl.cpp).
    """
    return {
        "send_buff_size": min(round(4 * rate * QUEUED), _N2XX_MEMORY),
        "recv_buff_size": round(5 * rate),
    }


def _usb_queues(rate: float) -> dict[str, int]:
    frames = max(math.ceil(rate * QUEUED / _USB_FRAME), _USB_FRAMES)
    return {"num_send_frames": frames, "num_recv_frames": frames}


class Family(NamedTuple):
    models: str
    rate: float  # by default: the lowest round one that its usual master clock divides to
    gains: tuple[float, float] = (15, 0)  # dB by default, to receive and to transmit
    antennas: tuple[str, str] = ("RX2", "TX/RX")  # the full-duplex pair, in that order
    usb: bool = False
    stops_on_overflow: bool = False  # and UHD leaves it so
    queues: Callable[[float], dict[str, int]] = lambda _: {}  # else they are in its FPGA


# By UHD's `type`. The AD936x's transmit gain runs to 89.75 dB, so 0 would be nearly silent.
FAMILIES = {
    "usrp2": Family("N200 or N210", 200e3, stops_on_overflow=True, queues=_n2xx_queues),
    "b200": Family("B200, B210 or B2xx mini", 200e3, (30, 60), usb=True, queues=_usb_queues),
    "b100": Family("B100", 200e3, usb=True, queues=_usb_queues),
    "x300": Family("X300 or X310", 200e3),
    "e3xx": Family("E310 or E320", 200e3, (30, 60)),
    "n3xx": Family("N300, N310 or N32x", 250e3),
    "x4xx": Family("X410", 480e3, antennas=("RX1", "TX/RX0")),
}


class Target(NamedTuple):
    """One USRP, named so that UHD need not search the network for it."""

    family: Family
    args: Mapping[str, str]

    @classmethod
    def of(cls, args: Mapping[str, str]) -> "Target":
        by_serial = "serial" in args and "addr" not in args
        kind = args.get("type", "b200" if by_serial else "usrp2")
        if kind not in FAMILIES:
            raise InputError(f"type={kind}: the types of USRP are {', '.join(FAMILIES)}")
        if any(re.fullmatch(r"\w+\d", key) for key in args):
            raise InputError("an agent drives one radio, so its arguments take no numbers")
        target = cls(FAMILIES[kind], {**args, "type": kind})
        if target.family.usb and "addr" in args:
            raise InputError(
                f"a {target.family.models} is on USB, and has no address; leave out addr, "
                "or name it by serial="
            )
        target.check_addresses()
        return target

    @property
    def place(self) -> str:
        """Which radio it is, as messages put it after the words "the radio"."""
        if not self.family.usb:
            return f"at {self.args.get('addr') or self.args['resource']}"
        return f"with serial {self.args['serial']}" if "serial" in self.args else "on USB"

    def device_args(self, rate: float) -> str:
        args = {**self.family.queues(rate), **self.args}
        return ",".join(f"{key}={value}" for key, value in args.items())

    def check_addresses(self) -> None:
        on_pcie = self.args["type"] == "x300" and self.args.get("resource")
        needs_address = not (self.family.usb or on_pcie)
        for key in _ADDRESSES:
            if key in self.args or (key == "addr" and needs_address):
                _check_address(key, self.args.get(key, ""))

    def describe_not_found(self) -> str:
        """Say what to check when UHD finds no such radio."""
        if self.family.usb:
            return (
                f"no radio answers {self.place}; check its cable, that uhd_images_downloader has "
                "been run, and that uhd_find_devices --args "
                f"type={self.args['type']} lists it for this user"
            )
        return (
            f"no radio answers {self.place}; check its power, that it is on a gigabit port with "
            f"an address in the same subnet, and that it is an {self.family.models}: otherwise "
            f"add type= and one of {', '.join(FAMILIES)}"
        )


def _check_address(key: str, text: str) -> None:
    """Refuse all but one host's IPv4 address, since UHD's discovery socket may broadcast."""
    with suppress(ValueError, PermissionError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        address = ipaddress.IPv4Address(text)
        special = address.is_unspecified or address.is_multicast or address.is_reserved
        # Connecting sends nothing, and is denied for a subnet's broadcast address.
        if not special and probe.connect_ex((text, CONTROL_PORT)) != errno.EACCES:
            return
    raise InputError(
        f"{key}={text}: give the radio's own IP address, as in addr=192.168.10.2, or type=b200 "
        "for a B2xx on USB; with no address, or a broadcast one, UHD would search the network "
        "and could put any radio on the air"
    )
