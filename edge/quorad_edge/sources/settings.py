"""What users say about a radio that transmits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from quorad.errors import InputError
from quorad.service.option_types import option_group

RADIO_OPTIONS = ("carrier", "rx-gain", "tx-gain", "lo-offset", "cabled-or-licensed")
DEFAULT_RATE = 200_000.0
ALTIMETER_BAND = (4.2e9, 4.4e9)  # ITU Radio Regulations 5.438


@dataclass(frozen=True)
class RadioSettings:
    carrier: float | None = None
    rx_gain: float = 15.0
    tx_gain: float = 0.0
    lo_offset: float = 1e6
    cabled_or_licensed: bool = False

    def check_numbers(self) -> None:
        for name in ("carrier", "rx_gain", "tx_gain", "lo_offset"):
            if not math.isfinite(getattr(self, name) or 0):
                raise InputError(f"--{name.replace('_', '-')} must be a finite number")
        if self.carrier is not None and self.carrier < 1e6:
            raise InputError(f"--carrier is in Hz, such as 5.8e9; {self.carrier:g} is too low")

    def allowed_carrier(self) -> float:
        """The carrier, unless these settings must not go on the air."""
        if self.carrier is None:
            raise InputError(
                "a radio transmits, so its frequency has no default; give --carrier HZ, one that "
                "you may use, such as 5.8e9 in the 5725-5875 MHz ISM band"
            )
        self.check_numbers()
        low, high = ALTIMETER_BAND
        # The local oscillator leaks, and the tone has an image beyond it.
        emitted = (self.carrier, self.carrier + 2 * self.lo_offset)
        if min(emitted) <= high and max(emitted) >= low and not self.cabled_or_licensed:
            raise InputError(
                f"a carrier of {self.carrier / 1e6:g} MHz radiates in 4.2-4.4 GHz, which is "
                "reserved for aircraft altimeters; choose another, or give --cabled-or-licensed "
                "if it is licensed, or cabled through 30 dB of attenuation"
            )
        return self.carrier


def _number(name: str, metavar: str, help: str) -> Callable[..., Any]:
    default = getattr(RadioSettings, name.replace("-", "_"))
    return click.option(
        f"--{name}", type=float, metavar=metavar, default=default, show_default=True, help=help
    )


radio_options = option_group(
    "radio",
    RadioSettings,
    _number(
        "carrier", "HZ", "What a USRP transmits on, with no default; or what another radar does."
    ),
    _number("rx-gain", "DB", "A USRP's receive gain."),
    _number("tx-gain", "DB", "A USRP's transmit gain."),
    _number("lo-offset", "HZ", "From the carrier to a USRP's local oscillators."),
    click.option(
        "--cabled-or-licensed", is_flag=True, help="State that the set-up may use 4.2-4.4 GHz."
    ),
)
