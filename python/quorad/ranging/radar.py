"""A range radar's settings, and the stages that they call for; see docs/range-radars.md."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quorad.acquisition import LIGHT_SPEED, Span
from quorad.core.ranger import ECHO_KINDS
from quorad.core.settings import Ranging

BINS = 64  # of range, and of Doppler
FRAME_RATE = 16.0
LEAST_SWEEPS, LEAST_BINS = 16, 4
_CLUTTER_SECONDS = 0.5
_WINDOW_SECONDS = 0.25
_LONGEST_WINDOW = 1024  # sweeps
_FASTEST_LIMB = 3.0  # m/s


@dataclass(frozen=True)
class RangeRadar:
    kind: str  # one of ECHO_KINDS
    rate: float  # sweeps a second
    antennas: int
    values: int  # in one antenna's sweep
    complex: bool = True
    band: tuple[float, float] | None = None  # Hz, of sweeps and chirps
    step: float | None = None  # metres a bin, of profiles and pulses

    @property
    def layout(self) -> dict[str, Any]:
        """The settings in the form that `Acquisition.layout` holds."""
        return {
            "kind": self.kind,
            "sweep_rate": self.rate,
            "band": self.band,
            "range_step": self.step,
            "shape": (self.antennas, self.values),
            "format": "cf32_le" if self.complex else "rf32_le",
        }

    @property
    def _whole_range(self) -> float:
        """Where a profile ends, in metres or else in bins."""
        if self.band:
            return LIGHT_SPEED * (self.values - 1) / (2 * (self.band[1] - self.band[0]))
        return self.values * (self.step or 1)

    def span(self, max_range: float | None, max_doppler: float | None, seconds: float = 0) -> Span:
        if max_doppler is None and self.band:
            carrier = sum(self.band) / 2
            max_doppler = 2 * _FASTEST_LIMB * carrier / LIGHT_SPEED
        # The far half of a real chirp's profile mirrors the near half.
        reach = self._whole_range / (2 if self.kind == "chirps" and not self.complex else 1)
        return Span(
            seconds,
            min(reach, max_range or np.inf),
            min(self.rate / 2, max_doppler or np.inf),
            bool(self.band or self.step),
            *self.band or (),
        )

    def ranging(self, span: Span, frame_rate: float, bins: int = BINS) -> Ranging:
        # A longer window would resolve lines far narrower than a bin.
        window = min(_WINDOW_SECONDS * self.rate, BINS * self.rate / span.doppler, _LONGEST_WINDOW)
        return Ranging(
            ECHO_KINDS[self.kind],
            self.antennas,
            self.values,
            clutter=int(np.clip(_CLUTTER_SECONDS * self.rate, 8, 1e9)) // 2,
            window=max(int(window), LEAST_SWEEPS),
            bins=bins,
            reach=min(span.reach / self._whole_range, 1),
            doppler=span.doppler / self.rate,
            hop=self.rate / frame_rate,
        )
