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

# A pipe holds a recording if it keeps giving over FAST times real time: at its start for so many
# PROBES, as the first may be a backlog from while the agent started; later, until it has a LEAD.
FAST = 1.5
PROBES, PROBE = 4, 0.3  # seconds each
LEAD = 5.0  # seconds
MAX_PROBE_VALUES = 1 << 24


class Pipe(Source):
    """Samples as they arrive: live, unless they come far faster than real time."""

    def __init__(self, name: str, acquisition: Acquisition, arrivals: Iterator[Signal]) -> None:
        super().__init__(name, acquisition)
        self._arrivals = arrivals
        self._held = deque[Chunk]()
        self._prepared = False
        self._live = True
        self._samples = 0
        self._since = (0.0, 0)  # when it was last seen to keep pace, and the samples until then
        self._reading_since = math.inf
        self._pace = Pace()

    def prepare(self) -> Start:
        """Read ahead until it is plain whether the pipe is live: stamps depend on it."""
        self._live = self._hold() and any(self._keeps_pace() for _ in range(PROBES))
        if self._live:
            taken = time.monotonic()
            for index, chunk in reversed(list(enumerate(self._held))):
                self._held[index] = chunk._replace(taken=taken)  # a backlog is older than it came
                taken -= len(chunk.samples) / self.acquisition.rate
        self._prepared = True
        return Start(live=self._live, can_wait=not self._live)

    def _keeps_pace(self) -> bool:
        self._since = time.monotonic(), self._samples
        while self._hold():
            if time.monotonic() - self._since[0] > PROBE:
                return self._lead() <= 0
        return False

    def _hold(self) -> bool:
        chunk = self._read() if self._samples * self.acquisition.floats < MAX_PROBE_VALUES else None
        if chunk:
            self._held.append(chunk)
        return bool(chunk)

    def chunks(self) -> Iterator[Chunk]:
        while chunk := self._held.popleft() if self._held else self._read():
            yield chunk if self._live else Chunk(chunk.samples)

    def fault(self) -> str:
        silent = time.monotonic() - self._reading_since > SILENT_AFTER
        if silent or not self._prepared:
            return "waiting for samples"
        return self._misstated() if self._live and self._pace.harmful else ""

    def warning(self) -> str:
        return "" if self.fault() else self._misstated()

    def _misstated(self) -> str:
        taken, ratio = self.acquisition, self._pace.ratio
        if ratio == 1:
            return ""
        stated = taken.layout.get("sweep_rate", taken.rate)
        what = taken.layout.get("kind", "frames" if taken.frame else "samples")
        return (
            f"{self.name} gives about {float(f'{stated * ratio:.3g}'):g} {what} a second, "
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
        began, before = self._since
        return (self._samples - before) / self.acquisition.rate - FAST * (time.monotonic() - began)


def open_source(_address: str, options: SourceOptions) -> Source:
    name, speed = "standard input", options.speed
    options.refuse(name, "variable")
    # Python cannot exit while another thread waits in a buffered read.
    unbuffered = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    acquisition, chunks = open_stream(unbuffered, options.like_the_model())
    about = name, options.described(name, acquisition)
    return Pipe(*about, chunks) if speed is None else Playback(*about, map(Chunk, chunks), speed)
