"""Follows every radar's last few seconds, fetching only what is new."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from quorad.acquisition import collisions
from quorad.limits import MAX_RADARS
from quorad.model import Model
from quorad.protocol.captures import MAX_RING_SAMPLES, Reply, blank, fitting
from quorad.tools.capture.client import ROLL_CALL, Capture, CaptureClient, Mark
from quorad.tools.capture.levels import Levels, Picture, measure

_STALE = 3.0  # seconds without samples


@dataclass(frozen=True)
class Reading:
    about: Reply
    problem: str = ""
    levels: Levels | None = None
    picture: Picture | None = None

    def fields(self) -> dict[str, Any]:
        signal = {"rate": self.about.acquisition.rate, **self.about.acquisition.tuning}
        return {"problem": self.problem, **signal, **(asdict(self.levels) if self.levels else {})}


@dataclass
class _Trace:
    """One radar's latest `size` samples, kept as the pieces in which they came."""

    about: Reply
    size: int
    end: int = 0
    pieces: deque[Capture] = field(default_factory=deque)

    def add(self, piece: Capture, end: int) -> Capture:
        """Append a piece that ends at sample `end`, and return the whole window."""
        self.end = end
        if len(piece.samples):
            self.pieces.append(piece)
        while sum(len(p.samples) for p in list(self.pieces)[1:]) >= self.size:
            self.pieces.popleft()
        lost = blank(self.about.acquisition, self.size)
        samples = np.concatenate([lost, *(p.samples for p in self.pieces)])[-self.size :]
        return Capture(self.about, samples, max((p.peak for p in self.pieces), default=0.0))


class Watch:
    def __init__(self, client: CaptureClient, radars: Collection[str], seconds: float) -> None:
        self._client = client
        self._only = radars
        self._seconds = seconds
        self._traces = {name: self._trace(mark) for name, mark in client.find(radars).items()}
        self._answering = list(self._traces)

    def read(self) -> dict[str, Reading]:
        """Fetch what is new, and measure each radar.

        A radar that went silent is not waited for, and shows again when it is back.
        """
        marks = self._client.roll_call(self._answering, 2 * ROLL_CALL, linger=0.05)
        spans = {}
        for name, mark in marks.items():
            trace = self._traces.get(name)
            if trace is None and (self._only or len(self._traces) >= MAX_RADARS):
                continue
            if not trace or trace.about.boot != mark.reply.boot or trace.end > mark.reply.end:
                trace = self._traces[name] = self._trace(mark)
            spans[name] = max(trace.end, mark.reply.end - trace.size), mark.reply.end
        self._answering = list(spans)
        fetched = self._client.fetch_all(marks, spans)
        readings = {}
        for name, trace in sorted(self._traces.items()):
            piece = fetched.get(name, "does not answer")
            if not isinstance(piece, Capture):
                readings[name] = Reading(trace.about, str(piece))
                continue
            measured = measure(trace.add(piece, spans[name][1]))
            if piece.about.age > _STALE or not measured:
                readings[name] = Reading(trace.about, "is waiting for samples")
            else:
                readings[name] = Reading(trace.about, "", *measured)
        return readings

    def _trace(self, mark: Mark) -> _Trace:
        taken = mark.reply.acquisition
        size = min(round(self._seconds * taken.rate), fitting(taken, MAX_RING_SAMPLES))
        return _Trace(mark.reply, size)


def warnings(readings: Mapping[str, Reading], model: Model | None) -> list[str]:
    """List colliding carriers, and settings that differ from the model's training."""
    tunings = {name: reading.about.acquisition for name, reading in readings.items()}
    found = collisions({name: t.carrier for name, t in tunings.items() if t.carrier})
    if model:
        for name, tuning in tunings.items():
            known = model.radars.get(name)
            found += known.differences(tuning) if known else [f"the model has no radar {name}"]
    return found
