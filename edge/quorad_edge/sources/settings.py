"""The options of a radio that transmits, and the checks that they must pass first."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import click

from quorad.acquisition import Acquisition
from quorad.errors import InputError
from quorad.service.option_types import Amount, option_group

RADIO_OPTIONS = ("carrier", "rx-gain", "tx-gain", "lo-offset", "cabled-or-licensed")
MAX_RATE = 2e6  # at which an N210 queues 0.13 s of tone, and a faster carrier would be chopped
ALTIMETER_BAND = (4.2e9, 4.4e9)  # ITU Radio Regulations 5.438


class Tuning(NamedTuple):
    """All that a radio is set to."""

    carrier: float
    lo_offset: float
    rate: float
    gains: Mapping[str, float]  # by way: "rx" and "tx"
    antennas: Mapping[str, str]  # empty to leave the driver's choice

    def acquisition(self, swapped: bool | None) -> Acquisition:
        gains = self.gains["rx"], self.gains["tx"]
        return Acquisition(self.rate, True, self.carrier, *gains, swapped=swapped)


@dataclass(frozen=True)
class RadioSettings:
    carrier: float | None = None
    rx_gain: float | None = None
    tx_gain: float | None = None
    lo_offset: float = 1e6
    cabled_or_licensed: bool = False

    def check_numbers(self) -> None:
        for name in ("carrier", "rx_gain", "tx_gain", "lo_offset"):
            if not math.isfinite(getattr(self, name) or 0):
                raise InputError(f"--{name.replace('_', '-')} must be a finite number")
        if self.carrier is not None and self.carrier < 1e6:
            raise InputError(f"--carrier is in Hz, such as 5.8e9; {self.carrier:g} is too low")

    def allowed_carrier(self) -> float:
        """Return the carrier, or raise InputError if these settings must not go on the air."""
        if self.carrier is None:
            raise InputError(
                "a radio transmits, so its frequency has no default; give --carrier HZ, one that "
                "you may use, such as 5.8e9 in the 5725-5875 MHz ISM band"
            )
        self.check_numbers()
        low, high = ALTIMETER_BAND
        # The local oscillator leaks, and the tone has an image beyond it.
        emitted = (self.carrier, self.carrier + 2 * self.lo_offset)
        in_band = min(emitted) <= high and max(emitted) >= low
        if in_band and not self.cabled_or_licensed:
            raise InputError(
                f"a carrier of {self.carrier / 1e6:g} MHz radiates in 4.2-4.4 GHz, which is "
                "reserved for aircraft altimeters; choose another, or give --cabled-or-licensed "
                "if it is licensed, or cabled through 30 dB of attenuation"
            )
        return self.carrier

    def tuning(self, rate: float, gains: tuple[float, float], antennas: tuple[str, str]) -> Tuning:
        """Check the settings, and complete them with a radio's default `gains` and `antennas`.

        Each of those pairs is to receive, then to transmit.
        """
        carrier = self.allowed_carrier()
        if rate > MAX_RATE:
            raise InputError(
                f"--rate must be at most {MAX_RATE:.0f}, or the carrier would be chopped"
            )
        if abs(self.lo_offset) < rate:
            raise InputError(
                f"--lo-offset must be at least the rate, {rate:.10g} Hz, either way, or the "
                "oscillator's leakage and the radio's DC filter fall among the echoes"
            )
        chosen = {
            "rx": gains[0] if self.rx_gain is None else self.rx_gain,
            "tx": gains[1] if self.tx_gain is None else self.tx_gain,
        }
        return Tuning(carrier, self.lo_offset, rate, chosen, {"rx": antennas[0], "tx": antennas[1]})


def _number(name: str, metavar: str, help: str) -> Callable[..., Any]:
    default = getattr(RadioSettings, name.replace("-", "_"))
    return click.option(
        f"--{name}", type=float, metavar=metavar, default=default, show_default=True, help=help
    )


radio_options = option_group(
    "radio",
    RadioSettings,
    _number(
        "carrier", "HZ", "What an SDR transmits on, with no default; or what another radar does."
    ),
    _number("rx-gain", "DB", "An SDR's receive gain.  [default: 15; 30 on a B2xx or E3xx]"),
    _number("tx-gain", "DB", "An SDR's transmit gain.  [default: 0; 60 on a B2xx or E3xx]"),
    _number("lo-offset", "HZ", "From the carrier to a USRP's local oscillators."),
    click.option(
        "--cabled-or-licensed", is_flag=True, help="State that the set-up may use 4.2-4.4 GHz."
    ),
)
speed_option = click.option(
    "--speed",
    type=Amount(),
    help="Times real time, or takes a second; 0 is flat out.  [default: 1; a pipe's own pace]",
)
