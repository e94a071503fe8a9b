"""The source `-`: raw samples, frames or sweeps on standard input."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterator

from quorad.acquisition import Acquisition
from quorad.core.native import Signal
from quorad.listening import Chunk
from quorad.recordings.stream import open_stream
from quorad_edge.sources.pace import Pace
from quorad_edge.sources.stream import SILENT_AFTER, Playback, Source, SourceOptions, Start

# A pipe is taken for a recording if it keeps giving over FAST times real time. At the start that
# must hold in every probe, since the first may be a backlog from while the agent started. Later
# it must build up a LEAD. All are judgements: a file reads far faster than any rate is off.
FAST = 1.5
PROBES = 4
PROBE_SECONDS = 0.3  # seconds
LEAD = 5.0  # seconds
MAX_PROBE_VALUES = 1 << 24  # floats that the probes may buffer: 64 MB


class Pipe(Source):
    """Samples as they arrive: live, unless they come far faster than real time."""

    def __init__(self, name: str, acquisition: Acquisition, arrivals: Iterator[Signal]) -> None:
        super().__init__(name, acquisition)
        self._arrivals = arrivals
        self._buffered = deque[Chunk]()
        self._prepared = False
        self._live = True
        self._samples = 0
        self._since = (0.0, 0)  # when it was last seen to keep pace, and the samples until then
        self._reading_since = math.inf
        self._pace = Pace(self._describe_wrong_rate)

    def prepare(self) -> Start:
        """Read ahead until it is plain whether the pipe is live: stamps depend on it."""
        self._live = self._read_ahead() and any(self._keeps_pace() for _ in range(PROBES))
        if self._live:
            taken = time.monotonic()
            for index, chunk in reversed(list(enumerate(self._buffered))):
                self._buffered[index] = chunk._replace(
                    taken=taken
                )  # a backlog is older than it came
                taken -= len(chunk.samples) / self.acquisition.rate
        self._prepared = True
        return Start(live=self._live, can_wait=not self._live)

    def _keeps_pace(self) -> bool:
        """Read for one probe, and tell whether the samples came slowly enough to be live."""
        self._since = time.monotonic(), self._samples
        while self._read_ahead():
            if time.monotonic() - self._since[0] > PROBE_SECONDS:
                return self._lead() <= 0
        return False

    def _read_ahead(self) -> bool:
        """Read one chunk into the buffer. False if the pipe has ended or the buffer is full."""
        chunk = self._read() if self._samples * self.acquisition.floats < MAX_PROBE_VALUES else None
        if chunk:
            self._buffered.append(chunk)
        return bool(chunk)

    def chunks(self) -> Iterator[Chunk]:
        while chunk := (self._buffered.popleft() if self._buffered else self._read()):
            yield chunk if self._live else Chunk(chunk.samples)

    def fault(self) -> str:
        silent = time.monotonic() - self._reading_since > SILENT_AFTER
        if silent or not self._prepared:
            return "waiting for samples"
        return self._pace.fault() if self._live else ""

    def warning(self) -> str:
        """A wrong rate that is no fault. In a replay, that is one of any size."""
        return "" if self.fault() else self._pace.mismatch()

    def _describe_wrong_rate(self, ratio: float) -> str:
        taken = self.acquisition
        stated = taken.layout.get("sweep_rate", taken.rate)
        what = taken.layout.get("kind", "frames" if taken.frame else "samples")
        measured = float(f"{stated * ratio:.3g}")
        return (
            f"{self.name} gives about {measured:g} {what} a second, "
            f"but --rate is {stated:g}; check that, {'--shape ' if taken.frame else ''}and --format"
        )

    def _read(self) -> Chunk | None:
        self._reading_since = time.monotonic()
        samples = next(self._arrivals, None)
        # What came before a silence must not pass for new, nor be joined to what follows.
        broken = self._samples and time.monotonic() - self._reading_since > SILENT_AFTER
        self._reading_since = math.inf
        if samples is None:
            return None
        now = time.monotonic()
        self._samples += len(samples)
        if broken:
            self._pace.restart()
        self._pace.note(now, self._samples / self.acquisition.rate)
        self._live = self._live and (not self._prepared or self._lead() < LEAD)
        return Chunk(samples, now, 0 if broken else None)

    def _lead(self) -> float:
        """Seconds by which the signal is ahead of FAST times real time, since the last probe."""
        began, before = self._since
        return (self._samples - before) / self.acquisition.rate - FAST * (time.monotonic() - began)


def open_source(_address: str, options: SourceOptions) -> Source:
    name, speed = "standard input", options.speed
    options.refuse(name, "variable", "table")
    # Python cannot exit while another thread waits in a buffered read.
    unbuffered = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    acquisition, chunks = open_stream(unbuffered, options.like_the_model())
    about = name, options.described(name, acquisition)
    return Pipe(*about, chunks) if speed is None else Playback(*about, map(Chunk, chunks), speed)
