"""Finding the motions in a stream."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quorad.core.native import Native, as_frames, as_iq, ffi, floats, lib, to_struct
from quorad.core.rates import check_rates
from quorad.core.settings import Detection, Framing


@dataclass(frozen=True)
class DetectedMotion:
    """A motion, or one piece of a long one. Times are seconds of input."""

    start: float
    stop: float
    emitted: float
    peak: float  # dB above the floor
    continues: bool
    # At the working rate; or, if the stream is of ready-made frames, [frame, value].
    iq: NDArray[Any] = field(repr=False, compare=False)

    @property
    def middle(self) -> float:
        return (self.start + self.stop) / 2


Found = TypeVar("Found", bound=DetectedMotion)


class Finder(ABC, Generic[Found]):
    """Takes a stream in chunks of any size. Samples that are not usable count as a gap.

    With `values`, it takes ready-made frames of so many magnitudes in place of samples.
    """

    def __init__(self, working_rate: float, rate: float, values: int = 0) -> None:
        check_rates(rate, working_rate)
        self._rate, self._values = rate, values
        self._width = values or 2
        self._found = ffi.new("quorad_motion *")
        self._detector: Any = None
        self._position = self._origin = 0

    @abstractmethod
    def _open(self) -> Any:
        """A new quorad_detector, which has learned nothing."""

    @abstractmethod
    def _drain(self) -> Iterator[Found]: ...

    @property
    def seconds(self) -> float:
        """The length of the input so far, gaps included."""
        return self._position / self._rate

    def feed(self, iq: ArrayLike) -> list[Found]:
        samples = as_frames(iq, self._values) if self._values else as_iq(iq)
        detector, source, done = self._opened(), floats(samples), 0
        found: list[Found] = []
        while done < len(samples):
            done += lib.quorad_detector_write(
                detector, source + self._width * done, len(samples) - done
            )
            found += self._drain()
        self._position += done
        return found

    def skip(self, samples: int, keep_floor: bool = True) -> list[Found]:
        """Notes a gap. Returns the motions that ended before it, and drops any that it may cut."""
        lib.quorad_detector_skip(self._opened(), samples)
        found = list(self._drain())
        self._position += samples
        if not keep_floor:
            self._detector = None
            lib.quorad_detector_skip(self._opened(), 0)
        return found

    def flush(self) -> list[Found]:
        """Ends the input, and returns the remaining motions, even one still in progress."""
        lib.quorad_detector_finish(self._opened())
        found, self._detector = list(self._drain()), None
        return found

    def _opened(self) -> Any:
        if self._detector is None:
            self._detector, self._origin = self._open(), self._position
        return self._detector

    def _motion(self) -> DetectedMotion:
        found, origin = self._found, self._origin / self._rate
        values = np.frombuffer(ffi.buffer(found.iq, 4 * self._width * found.count), np.float32)
        iq = (
            values.reshape(-1, self._values) if self._values else values.view(np.complex64)
        ).copy()
        times = origin + found.start, origin + found.stop, origin + found.emitted
        return DetectedMotion(*times, found.peak, found.continues, iq)


class Detector(Finder[DetectedMotion]):
    """Finds motions by their energy alone."""

    def __init__(
        self,
        framing: Framing,
        detection: Detection,
        working_rate: float,
        rate: float,
        cleaning: int = 0,
    ) -> None:
        super().__init__(working_rate, rate, 0 if framing.window else framing.bins)
        self._cleaning = cleaning
        self._settings = (
            to_struct("quorad_framing", framing),
            to_struct("quorad_detection", detection),
            working_rate,
            rate,
        )

    def _open(self) -> Any:
        size = lib.quorad_detector_size(*self._settings)
        self._native = Native(size, lib.quorad_detector_init, *self._settings)
        lib.quorad_detector_clean(self._native.pointer, self._cleaning)
        return self._native.pointer

    def _drain(self) -> Iterator[DetectedMotion]:
        while lib.quorad_detector_next(self._detector, self._found):
            yield self._motion()
