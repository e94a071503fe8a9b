"""Where an agent's samples come from."""

import math
import sys
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from quorad.core.native import IQ
from quorad.errors import InputError
from quorad.listening import Chunk, chunks_of
from quorad.recordings import ReadOptions, open_recording, read_stream
from quorad.recordings.sample_type import SampleType

PACE = 0.05  # seconds of real time between the chunks of a paced recording
SILENT_AFTER = 3.0  # seconds without samples that make a pipe faulty
# A pipe holds a recording once it has given FAST times real time and LEAD seconds more. The
# ratio allows for a live source's drift, the lead for its backlog while the agent started.
FAST = 1.5
LEAD = 5.0
MIN_PROBE = 0.5  # seconds
MAX_PROBE_SAMPLES = 1 << 23


@dataclass(frozen=True)
class Signal:
    name: str
    rate: float
    complex: bool
    carrier: float | None = None
    rx_gain: float | None = None
    tx_gain: float | None = None


class Finding(NamedTuple):
    ok: bool
    text: str  # if not ok, what to fix


class Start(NamedTuple):
    live: bool  # it runs in real time
    can_wait: bool  # it loses nothing by starting later


class Source(ABC):
    def __init__(self, signal: Signal) -> None:
        self.signal = signal

    @abstractmethod
    def prepare(self) -> Start:
        """Called once, before `chunks`; it may wait."""

    @abstractmethod
    def chunks(self) -> Iterator[Chunk]: ...

    def fault(self) -> str:
        """What keeps the radar from voting, if anything. Called from another thread."""
        return ""

    def check(self) -> Iterator[Finding]:
        """For `--check`, in place of `prepare` and `chunks`."""
        chunk = next(self.chunks(), None)
        signal = self.signal
        if chunk is None:
            yield Finding(False, f"{signal.name} gave no samples; check what feeds it")
        else:
            yield Finding(
                True, f"{signal.name} gives samples, taken to be {signal.rate:g} a second"
            )

    def close(self) -> None:  # noqa: B027 (most sources hold nothing)
        """Called on every exit."""


class Playback(Source):
    """Recorded samples at `speed` times real time, or flat out at 0."""

    def __init__(self, signal: Signal, chunks: Iterable[Chunk], speed: float) -> None:
        super().__init__(signal)
        self._chunks = chunks
        self._speed = speed

    def prepare(self) -> Start:
        return Start(live=self._speed == 1, can_wait=True)

    def chunks(self) -> Iterator[Chunk]:
        return self._paced() if self._speed else iter(self._chunks)

    def _paced(self) -> Iterator[Chunk]:
        rate = self.signal.rate * self._speed
        step = math.ceil(min(rate * PACE, sys.maxsize))
        due = time.monotonic()
        for chunk in self._chunks:
            for first in range(0, len(chunk.samples), step):
                samples = chunk.samples[first : first + step]
                due += len(samples) / rate
                sleep_until(due)
                yield Chunk(
                    samples, due if self._speed == 1 else None, None if first else chunk.gap
                )


class Pipe(Source):
    """Samples as they arrive: live, unless they come far faster than real time."""

    def __init__(self, signal: Signal, arrivals: Iterator[IQ]) -> None:
        super().__init__(signal)
        self._arrivals = arrivals
        self._held = deque[Chunk]()
        self._prepared = False
        self._live = True
        self._samples = 0
        self._first_arrival = math.inf
        self._reading_since = math.inf

    def prepare(self) -> Start:
        """Read ahead until it is plain whether the pipe is live: stamps depend on it."""
        while self._live and self._samples < MAX_PROBE_SAMPLES:
            chunk = self._read()
            if chunk is None:
                self._live = False
                break
            self._held.append(chunk)
            if time.monotonic() - self._first_arrival > MIN_PROBE and self._lead() <= 0:
                break
        self._prepared = True
        return Start(live=self._live, can_wait=not self._live)

    def chunks(self) -> Iterator[Chunk]:
        while chunk := self._held.popleft() if self._held else self._read():
            yield chunk if self._live else Chunk(chunk.samples)

    def fault(self) -> str:
        silent = time.monotonic() - self._reading_since > SILENT_AFTER
        return "waiting for samples" if silent or not self._prepared else ""

    def _read(self) -> Chunk | None:
        self._reading_since = time.monotonic()
        samples = next(self._arrivals, None)
        # What came before a silence must not pass for new, nor be joined to what follows.
        broken = self._samples and time.monotonic() - self._reading_since > SILENT_AFTER
        self._reading_since = math.inf
        if samples is None:
            return None
        now = time.monotonic()
        self._first_arrival = min(self._first_arrival, now)
        self._samples += len(samples)
        self._live = self._live and self._lead() < LEAD
        return Chunk(samples, now, 0 if broken else None)

    def _lead(self) -> float:
        return self._samples / self.signal.rate - FAST * (time.monotonic() - self._first_arrival)


def sleep_until(due: float) -> None:
    while (left := due - time.monotonic()) > 0:
        time.sleep(min(left, 60))


def open_source(name: str, reading: ReadOptions, speed: float | None) -> Source:
    if name == "-":
        return _open_standard_input(reading, speed)
    recording = open_recording(name, reading)
    recording.check_readable()
    signal = Signal(name, recording.rate, recording.complex, recording.carrier)
    return Playback(signal, chunks_of(recording), 1.0 if speed is None else speed)


def _open_standard_input(reading: ReadOptions, speed: float | None) -> Source:
    if reading.rate is None or reading.format is None:
        raise InputError(
            "standard input states neither its rate nor its sample type; "
            "give --rate HZ and --format TYPE (cf32_le, ci16_le, ri16_le...)"
        )
    chunks = read_stream(sys.stdin.buffer, reading)
    is_complex = SampleType.parse(reading.format, "--format").complex
    signal = Signal("standard input", reading.rate, is_complex)
    return Pipe(signal, chunks) if speed is None else Playback(signal, map(Chunk, chunks), speed)
