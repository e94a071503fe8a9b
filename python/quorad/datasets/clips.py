"""What one radar saw of one take."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition, Span
from quorad.core.samples import UNUSABLE, all_usable, usable
from quorad.errors import InputError
from quorad.recordings import ReadOptions, Recording
from quorad.recordings.arrays import stored_array


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples `start` to `stop` of a recording, with the free room before and after them."""

    source: str
    recording: Recording
    start: int
    stop: int
    room: tuple[int, int] = (0, 0)

    @classmethod
    def from_array(
        cls, values: NDArray[Any], rate: float, carrier: float | None = None, source: str = "array"
    ) -> Self:
        stored = replace(
            stored_array(source, values), rate=rate, acquisition=Acquisition(carrier=carrier)
        )
        return cls(source, Recording(Path(source), stored, ReadOptions()), 0, stored.samples)

    @property
    def rate(self) -> float:
        return self.recording.rate

    @property
    def acquisition(self) -> Acquisition:
        return self.recording.acquisition

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) / self.rate

    def read_like(self, trained: Acquisition) -> Self:
        return replace(self, recording=self.recording.read_like(trained))

    def margins(self, margin: float) -> tuple[int, int]:
        """How many samples `read(margin)` adds before and after the clip."""
        wanted = round(margin * self.rate)
        return min(wanted, self.room[0]), min(wanted, self.room[1])

    def read(self, margin: float = 0.0) -> NDArray[np.complex64]:
        before, after = self.margins(margin)
        samples = self.recording.read(self.start - before, self.stop + after)
        if not all_usable(samples):
            raise InputError(
                f"{self.source}: sample {self.start - before + usable(samples).argmin()} is "
                f"{UNUSABLE}; remove the take, scale it down, or check the sample type"
            )
        return samples


@dataclass(frozen=True, eq=False)
class Map:
    values: NDArray[np.float32]  # [kind, time, bin]
    span: Span | None = None

    @property
    def acquisition(self) -> Acquisition:
        return Acquisition(span=self.span)


Clip = Samples | Map
