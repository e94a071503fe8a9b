"""Radars that would hear each other, and settings that differ from those of earlier takes."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

# Hz. Well clear of a sampled band of some 200 kHz, and of both oscillators' errors.
LEAST_SPACING = 1e6
_SAME_CARRIER = 1e-5  # a synthesiser's rounding
_SAME_GAIN = 0.25  # dB; half of a usual attenuator step


class Tuning(NamedTuple):
    """None is unknown."""

    carrier: float | None = None  # Hz
    rx_gain: float | None = None  # dB
    tx_gain: float | None = None

    def differences(self, earlier: "Tuning", radar: str, when: str) -> list[str]:
        found = []
        now, then = self.carrier, earlier.carrier
        if now and then and not math.isclose(now, then, rel_tol=_SAME_CARRIER):
            found.append(("carrier", megahertz(now), megahertz(then)))
        for what, now, then in (
            ("receive gain", self.rx_gain, earlier.rx_gain),
            ("transmit gain", self.tx_gain, earlier.tx_gain),
        ):
            if now is not None and then is not None and abs(now - then) > _SAME_GAIN:
                found.append((what, f"{now:g} dB", f"{then:g} dB"))
        return [f"the {what} of {radar} is {a}, but was {b} {when}" for what, a, b in found]


def megahertz(hertz: float) -> str:
    return f"{hertz / 1e6:.7g} MHz"


def collisions(carriers: Mapping[str, float]) -> list[str]:
    """A sentence for each pair of neighbours in frequency that are too close."""
    return [
        f"{one} ({megahertz(low)}) and {other} ({megahertz(high)}) will hear each other; "
        f"set their carriers at least {megahertz(LEAST_SPACING)} apart"
        for (low, one), (high, other) in pairwise(sorted((hz, n) for n, hz in carriers.items()))
        if high - low < LEAST_SPACING
    ]
