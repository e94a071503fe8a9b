"""Finding the motions in a stream."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.native import IQ, Native, as_iq, ffi, floats, lib, to_struct
from quorad.core.rates import check_rates
from quorad.core.samples import all_usable, usable
from quorad.core.settings import Detection, Framing


@dataclass(frozen=True)
class DetectedMotion:
    """A motion, or one piece of a long one. Times are seconds of input."""

    start: float
    stop: float
    emitted: float
    peak: float  # dB above the floor
    continues: bool
    iq: IQ = field(repr=False, compare=False)  # at the working rate

    @property
    def middle(self) -> float:
        return (self.start + self.stop) / 2


class Detector:
    """Takes a stream in chunks of any size. Samples that are not usable count as a gap."""

    def __init__(
        self, framing: Framing, detection: Detection, working_rate: float, rate: float
    ) -> None:
        check_rates(rate, working_rate)
        self._rate = rate
        self._window = framing.window / working_rate
        self._settings = (
            to_struct("quorad_framing", framing),
            to_struct("quorad_detection", detection),
            working_rate,
            rate,
        )
        self._found = ffi.new("quorad_motion *")
        self._native: Native | None = None
        self._position = self._origin = 0

    @property
    def seconds(self) -> float:
        """Of input so far, gaps included."""
        return self._position / self._rate

    def feed(self, iq: ArrayLike) -> list[DetectedMotion]:
        samples = as_iq(iq)
        if all_usable(samples):
            return list(self._write(samples))
        kept = usable(samples)
        edges = np.flatnonzero(kept[1:] != kept[:-1]) + 1
        events: list[DetectedMotion] = []
        for run, good in zip(np.split(samples, edges), kept[np.r_[0, edges]], strict=True):
            if good:
                events += self._write(run)
            else:
                events += self.skip(len(run))
        return events

    def skip(self, samples: int, keep_floor: bool = True) -> list[DetectedMotion]:
        """A gap. A motion that was seen to end is given; one that the gap cuts short is dropped."""
        native, events = self._native, self.flush()
        if native and keep_floor:
            lib.quorad_detector_resume(native.pointer)
            self._native = native
        self._origin = self._position = self._position + samples
        return [event for event in events if event.emitted - event.stop >= self._window]

    def flush(self) -> list[DetectedMotion]:
        """The end of the input: a motion in progress ends here."""
        if self._native is None:
            return []
        lib.quorad_detector_finish(self._native.pointer)
        events = list(self._drain(self._native))
        self._native, self._origin = None, self._position
        return events

    def _write(self, samples: IQ) -> Iterator[DetectedMotion]:
        if self._native is None:
            size = lib.quorad_detector_size(*self._settings)
            self._native = Native(size, lib.quorad_detector_init, *self._settings)
        self._position += len(samples)
        source, done = floats(samples), 0
        while done < len(samples):
            done += lib.quorad_detector_write(
                self._native.pointer, source + 2 * done, len(samples) - done
            )
            yield from self._drain(self._native)

    def _drain(self, native: Native) -> Iterator[DetectedMotion]:
        found, origin = self._found, self._origin / self._rate
        while lib.quorad_detector_next(native.pointer, found):
            iq = np.frombuffer(ffi.buffer(found.iq, 8 * found.count), np.complex64).copy()
            times = origin + found.start, origin + found.stop, origin + found.emitted
            yield DetectedMotion(*times, found.peak, found.continues, iq)
