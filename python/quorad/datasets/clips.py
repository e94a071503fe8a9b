"""What one radar saw of one take."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition, Span
from quorad.core.native import Signal
from quorad.core.samples import UNUSABLE, all_usable, usable
from quorad.errors import InputError
from quorad.limits import REST_MARGIN
from quorad.recordings import ReadOptions, Recording
from quorad.recordings.arrays import stored_array


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples `start` to `stop` of a recording.

    `room` is how many samples before and after them belong to no other motion.
    """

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

    def read(self, margin: float = 0.0) -> Signal:
        """Return the samples, with up to `margin` seconds of rest on each side."""
        before, after = self.margins(margin)
        samples = self.recording.read(self.start - before, self.stop + after)
        if not all_usable(samples):
            first = self.start - before + np.argwhere(~usable(samples))[0, 0]
            raise InputError(
                f"{self.source}: {'frame' if samples.ndim > 1 else 'sample'} {first} is "
                f"{UNUSABLE}; remove the take, scale it down, or check the sample type"
            )
        return samples


@dataclass(frozen=True, eq=False)
class Map:
    """A take of frames. With no `rate` or `span`, nothing tells how long it lasted."""

    values: NDArray[np.float32]  # [kind, time, bin]
    span: Span | None = None
    rate: float = 0  # frames a second
    layout: Mapping[str, Any] = field(default_factory=dict)  # as `Acquisition` has it
    source: str = "a map"
    with_rest: NDArray[np.float32] | None = None  # `values` with up to REST_MARGIN on each side

    @classmethod
    def cut(cls, clip: Samples) -> Self:
        """Read a stretch of a recording of frames into a map, keeping the rest around it."""
        with_rest = np.ascontiguousarray(clip.read(REST_MARGIN).swapaxes(0, 1))
        before, _ = clip.margins(REST_MARGIN)
        motion = with_rest[:, before : before + clip.stop - clip.start]
        stated = clip.acquisition
        return cls(motion, stated.span, stated.rate, stated.layout, clip.source, with_rest)

    @cached_property
    def acquisition(self) -> Acquisition:
        kinds, frames, bins = self.values.shape
        rate = frames / self.span.seconds if self.span and self.span.seconds else self.rate
        return Acquisition(rate, span=self.span, frame=(kinds, bins), layout=self.layout)

    @property
    def seconds(self) -> float:
        """The take's duration, or 0 if it is not known."""
        rate = self.acquisition.rate
        return self.values.shape[1] / rate if rate else 0

    def frames_for(self, isolate: bool) -> NDArray[np.float32]:
        """The frames to give a model; with the rest around them if it isolates the motion."""
        return self.with_rest if isolate and self.with_rest is not None else self.values


Clip = Samples | Map
