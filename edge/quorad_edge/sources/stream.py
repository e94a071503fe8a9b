"""What every source of samples offers to the agent."""

import math
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from quorad.acquisition import Acquisition
from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.model import RadarModel
from quorad.recordings import ReadOptions
from quorad_edge.sources.settings import RadioSettings

# Seconds of real time in a chunk: a small part of a decision's delay, yet few wake-ups.
BLOCK_SECONDS = 0.05
# Seconds without input that make a pipe or a board faulty; a judgement, which allows for a writer
# that buffers.
SILENT_AFTER = 3.0
# These say how to read a file or a pipe, so no device has a use for them.
READING_OPTIONS = (
    *("format", "variable", "table", "kind", "shape", "speed"),
    *("sweep-rate", "band", "range-step", "axes", "antenna", "max-range", "max-doppler"),
)


class SourceOptions(NamedTuple):
    """What the command line says about how to open a source."""

    reading: ReadOptions
    radio: RadioSettings
    speed: float | None
    given: frozenset[str] = frozenset()  # the options that the user set, as they are typed
    trained: Callable[[], RadarModel | None] = lambda: None  # loads the agent's model

    def like_the_model(self) -> ReadOptions:
        """Return the read options, with the model's kind of signal for a source that names none."""
        radar = self.trained()
        return replace(self.reading, trained={radar.name: radar.acquisition} if radar else {})

    def refuse(self, source: str, *options: str) -> None:
        """Raise InputError if any of these options was given, since `source` would ignore it."""
        if unused := [f"--{option}" for option in options if option in self.given]:
            raise InputError(f"{source} has no use for {', '.join(unused)}; leave that out")

    def described(self, source: str, acquisition: Acquisition) -> Acquisition:
        """Add --carrier and the gains to the acquisition of a source that we do not tune.

        They only describe it, so they must agree with what it says itself.
        """
        self.refuse(source, "lo-offset", "cabled-or-licensed")
        self.radio.check_numbers()
        keys = (key for key in acquisition.tuning if key.replace("_", "-") in self.given)
        described = replace(acquisition, **{key: getattr(self.radio, key) for key in keys})
        if differences := described.differences(acquisition, source, "when it was recorded"):
            raise InputError(f"by the options, {differences[0]}")
        return described


class Diagnosis(NamedTuple):
    """One finding of --check."""

    ok: bool
    text: str  # if not ok, what to fix


class Start(NamedTuple):
    """How a source will run, as `prepare` found."""

    live: bool  # it runs in real time
    can_wait: bool  # it loses nothing by starting later


class Source(ABC):
    """A stream of one radar's samples or frames."""

    def __init__(self, name: str, acquisition: Acquisition) -> None:
        self.name, self.acquisition = name, acquisition

    @abstractmethod
    def prepare(self) -> Start:
        """Get ready to give `chunks`, which may take a while. Called once."""

    @abstractmethod
    def chunks(self) -> Iterator[Chunk]: ...

    def fault(self) -> str:
        """What keeps the radar from voting, if anything. Called from another thread."""
        return ""

    def warning(self) -> str:
        """What may harm its votes without stopping them, if anything. Also from another thread."""
        return ""

    def check(self) -> Iterator[Diagnosis]:
        """Try the source for --check, in place of `prepare` and `chunks`."""
        chunk = next(self.chunks(), None)
        what = self.acquisition.form if self.acquisition.frame else "samples"
        if chunk is None:
            yield Diagnosis(False, f"{self.name} gave no samples; check what feeds it")
        else:
            yield Diagnosis(
                True, f"{self.name} gives {what}, taken to be {self.acquisition.rate:g} a second"
            )

    def close(self) -> None:  # noqa: B027 (most sources hold nothing)
        """Release what it holds. Called on every exit."""


class Playback(Source):
    """Recorded samples at `speed` times real time, or flat out at 0."""

    def __init__(
        self, name: str, acquisition: Acquisition, chunks: Iterable[Chunk], speed: float
    ) -> None:
        super().__init__(name, acquisition)
        self._chunks = chunks
        self._speed = speed

    def prepare(self) -> Start:
        return Start(live=self._speed == 1, can_wait=True)

    def chunks(self) -> Iterator[Chunk]:
        return self._paced() if self._speed else iter(self._chunks)

    def _paced(self) -> Iterator[Chunk]:
        rate = self.acquisition.rate * self._speed
        step = math.ceil(min(rate * BLOCK_SECONDS, sys.maxsize))
        due = time.monotonic()
        for chunk in self._chunks:
            for first in range(0, len(chunk.samples), step):
                samples = chunk.samples[first : first + step]
                due += len(samples) / rate
                sleep_until(due)
                taken = due if self._speed == 1 else None  # only real time counts as live
                yield Chunk(samples, taken, gap=None if first else chunk.gap)


def sleep_until(due: float) -> None:
    while (left := due - time.monotonic()) > 0:
        time.sleep(min(left, 60))
