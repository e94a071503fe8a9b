"""From the rows of a range radar's file or pipe to what the ranger takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition, Span
from quorad.core.native import IQ
from quorad.core.ranger import Ranger
from quorad.errors import InputError
from quorad.ranging.radar import BINS, FRAME_RATE, LEAST_BINS, RangeRadar
from quorad.recordings.options import ReadOptions


@dataclass(frozen=True)
class SweepReader:
    """Describes a range radar by its options, and prepares its rows for the ranger."""

    radar: RangeRadar
    options: ReadOptions
    row_layout: dict[str, Any]  # how the rows are read, for a model to remember
    falling: bool  # a sweep runs from its highest frequency down

    @classmethod
    def of(
        cls, options: ReadOptions, shape: tuple[int, ...], is_complex: bool, falling: bool = False
    ) -> Self:
        """Check that settled `options` describe the radar fully. `shape` is (antennas, values)."""
        kind, (antennas, values) = str(options.kind), shape
        if options.sweep_rate is None:
            raise InputError(f"give --sweep-rate, the {kind} a second")
        if kind == "sweeps" and not is_complex:
            raise InputError(
                "sweeps must be complex; if an axis holds I and Q, name it in --axes, and for an "
                "FMCW radar give --kind chirps"
            )
        if kind == "pulses" and is_complex:
            raise InputError("pulses are real samples; for complex ones give --kind profiles")
        if kind == "profiles" and options.swap_iq and not is_complex:
            raise InputError("real profiles have no I and Q; leave out --swap-iq")
        if kind in ("sweeps", "chirps") and not options.band:
            raise InputError(f"give --band, the first and last frequency of a {kind[:-1]} in Hz")
        if options.max_range and not (options.band or options.range_step or options.usual.span):
            raise InputError("--max-range needs --range-step")
        if values < LEAST_BINS:
            raise InputError(f"a sweep has {values} values, and needs {LEAST_BINS}")
        if options.antenna is not None and not 1 <= options.antenna <= antennas:
            raise InputError(f"--antenna must be from 1 to {antennas}")
        radar = RangeRadar(
            kind,
            options.sweep_rate,
            1 if options.antenna else antennas,
            values,
            is_complex,
            options.band,
            options.range_step,
        )
        chosen = {"antenna": options.antenna, "swap_iq": options.swap_iq, "axes": options.axes}
        return cls(radar, options, chosen | {"shape": shape}, falling)

    def span(self, seconds: float = 0) -> Span:
        return self.radar.span(self.options.max_range, self.options.max_doppler, seconds)

    @property
    def acquisition(self) -> Acquisition:
        """The acquisition of the frames that the ranger makes."""
        stated = self.radar.layout | self.row_layout
        layout = {key: value for key, value in stated.items() if value}
        rate = self.options.usual.rate or FRAME_RATE
        return Acquisition(rate, False, span=self.span(), frame=(2, BINS), layout=layout)

    def ranger(self) -> Ranger:
        return Ranger(self.radar.ranging(self.span(), self.acquisition.rate))

    def sweeps(self, rows: NDArray[Any]) -> IQ:
        """Apply --antenna, --swap-iq and the sweep's direction to rows [time, antenna, value]."""
        antenna, swap = self.options.antenna, bool(self.options.swap_iq)
        rows = rows[:, antenna - 1 : antenna] if antenna else rows
        # A real chirp has no Q, but read backwards it is one of the other sign.
        if self.falling != (swap and not self.radar.complex):
            rows = rows[..., ::-1]
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.ascontiguousarray(rows, np.complex64)
        return values.conj() if swap and self.radar.complex else values
