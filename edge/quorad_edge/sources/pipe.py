"""The source `-`: raw samples on standard input."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterator

from quorad.acquisition import Acquisition
from quorad.core.native import IQ
from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.recordings import read_stream
from quorad.recordings.sample_type import SampleType
from quorad_edge.sources.stream import SILENT_AFTER, Playback, Source, SourceOptions, Start

# A pipe holds a recording once it has given FAST times real time and LEAD seconds more. The
# ratio allows for a live source's drift, the lead for its backlog while the agent started.
FAST = 1.5
LEAD = 5.0
MIN_PROBE = 0.5  # seconds
MAX_PROBE_SAMPLES = 1 << 23


class Pipe(Source):
    """Samples as they arrive: live, unless they come far faster than real time."""

    def __init__(self, name: str, acquisition: Acquisition, arrivals: Iterator[IQ]) -> None:
        super().__init__(name, acquisition)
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
        return self._samples / self.acquisition.rate - FAST * (
            time.monotonic() - self._first_arrival
        )


def open_source(_address: str, options: SourceOptions) -> Source:
    reading, speed = options.reading, options.speed
    if reading.rate is None or reading.format is None:
        raise InputError(
            "standard input states neither its rate nor its sample type; "
            "give --rate HZ and --format TYPE (cf32_le, ci16_le, ri16_le...)"
        )
    chunks = read_stream(sys.stdin.buffer, reading)
    is_complex = SampleType.parse(reading.format, "--format").complex
    about = "standard input", Acquisition(reading.rate, is_complex, swapped=reading.swapped)
    return Pipe(*about, chunks) if speed is None else Playback(*about, map(Chunk, chunks), speed)
