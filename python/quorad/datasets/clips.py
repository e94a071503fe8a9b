"""What one radar saw of one take."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Span
from quorad.errors import InputError
from quorad.limits import MAX_VALUE
from quorad.recordings import ReadOptions, Recording
from quorad.recordings.arrays import stored_array

OUT_OF_RANGE = f"NaN, infinite or larger than {MAX_VALUE:g}"


def in_range(values: NDArray[np.float32]) -> bool:
    return bool(values.min(initial=0) >= -MAX_VALUE and values.max(initial=0) <= MAX_VALUE)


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
        stored = replace(stored_array(source, values), rate=rate, carrier=carrier)
        return cls(source, Recording(Path(source), stored, ReadOptions()), 0, stored.samples)

    @property
    def rate(self) -> float:
        return self.recording.rate

    @property
    def complex(self) -> bool:
        return self.recording.complex

    @property
    def carrier(self) -> float | None:
        return self.recording.carrier

    @property
    def rx_gain(self) -> float | None:
        return self.recording.rx_gain

    @property
    def tx_gain(self) -> float | None:
        return self.recording.tx_gain

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) / self.rate

    def margins(self, margin: float) -> tuple[int, int]:
        """How many samples `read(margin)` adds before and after the clip."""
        wanted = round(margin * self.rate)
        return min(wanted, self.room[0]), min(wanted, self.room[1])

    def read(self, margin: float = 0.0) -> NDArray[np.complex64]:
        before, after = self.margins(margin)
        samples = self.recording.read(self.start - before, self.stop + after)
        if not in_range(samples.view(np.float32)):
            sound = np.abs(samples.view(np.float32)) <= MAX_VALUE
            raise InputError(
                f"{self.source}: sample {self.start - before + sound.argmin() // 2} is "
                f"{OUT_OF_RANGE}; remove the take, scale it down, or check the sample type"
            )
        return samples


@dataclass(frozen=True, eq=False)
class Map:
    values: NDArray[np.float32]  # [kind, time, bin]
    span: Span | None = None


Clip = Samples | Map
