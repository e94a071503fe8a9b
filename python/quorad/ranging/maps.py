"""From a whole take to its range-time and Doppler-time maps."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from quorad.acquisition import Span
from quorad.core.native import IQ, Floats
from quorad.core.ranger import Ranger
from quorad.core.samples import UNUSABLE
from quorad.errors import InputError
from quorad.ranging.radar import BINS, LEAST_BINS, LEAST_SWEEPS, RangeRadar
from quorad.ranging.sweeps import Sweeps

_LEAST_PEAK = 1e-9  # the core squares what it is given, in float32


class RangeTake(NamedTuple):
    radar: RangeRadar
    values: IQ  # [time, antenna, value]

    @classmethod
    def of(cls, sweeps: Sweeps) -> Self:
        shape = sweeps.values.shape
        if len(shape) != 2 or shape[0] < LEAST_SWEEPS or shape[1] < LEAST_BINS:
            raise InputError(
                f"a take is [time, bin], at least {LEAST_SWEEPS} by {LEAST_BINS}, not {list(shape)}"
            )
        band = float(sweeps.frequencies[0]), float(sweeps.frequencies[-1])
        radar = RangeRadar("sweeps", sweeps.rate, 1, shape[1], band=band)
        return cls(radar, sweeps.values[:, None])

    def span(self, max_range: float | None = None, max_doppler: float | None = None) -> Span:
        return self.radar.span(max_range, max_doppler, len(self.values) / self.radar.rate)

    def maps(
        self, span: Span, times: int = BINS, bins: int = BINS, clutter: bool = False
    ) -> Floats:
        """The range-time and Doppler-time maps, [2, times, bins]; `clutter` keeps static echoes."""
        ranging = self.radar.ranging(span, times / span.seconds, bins)
        ranger = Ranger(replace(ranging, clutter=0) if clutter else ranging)
        peak = float(np.abs(self.values[0]).max())
        scale = np.float32(peak if 0 < peak < _LEAST_PEAK else 1)
        values = self.values if scale == 1 else self.values / scale
        frames = np.concatenate([ranger.feed(values), ranger.flush()])
        if np.isnan(frames).any():
            raise InputError(f"the take holds a value that is {UNUSABLE}; remove it")
        return np.ascontiguousarray(frames.swapaxes(0, 1)) * scale
