"""One moment, as every radar saw it, and whether it is fit to keep."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from quorad.acquisition import Acquisition, check_frames, collisions
from quorad.errors import InputError
from quorad.names import fold
from quorad.tools.capture.client import Capture, CaptureClient
from quorad.tools.capture.folder import TakeFolder, check_cell
from quorad.tools.capture.levels import CLIPPING
from quorad.tools.capture.motions import is_whole, motions_in
from quorad.tools.inspection.segmenter import Segment


@dataclass(frozen=True)
class View:
    """One radar's part of a take."""

    capture: Capture | None
    problem: str = ""
    snr: float | None = None  # dB; None if it saw no motion
    clipped: bool = False

    def fields(self) -> dict[str, Any]:
        seen = self.snr is not None
        return {"seen": seen, "snr": self.snr, "clipped": self.clipped, "problem": self.problem}

    def __str__(self) -> str:
        saw = "saw no motion" if self.snr is None else f"saw it, {self.snr:.0f} dB over the floor"
        return self.problem or saw + ("; clipped, so lower its gain" if self.clipped else "")


class Stretch:
    """Every radar's samples and motions in the `seconds` up to `end` on our monotonic clock.

    Making one fetches them. Its own times count from its start.
    """

    def __init__(
        self,
        client: CaptureClient,
        radars: Collection[str],
        end: float,
        seconds: float,
        patience: float,
    ) -> None:
        marks = client.roll_call(radars, patience)
        self.marks = {name: marks[name] for name in radars if name in marks}
        stops = {name: mark.sample_at(end) for name, mark in self.marks.items()}
        spans = {
            n: (at - round(seconds * marks[n].reply.acquisition.rate), at)
            for n, at in stops.items()
        }
        fetched = client.fetch_all(marks, spans)
        self.end, self.seconds = end, seconds
        self._radars = radars
        self.captures = {n: c for n, c in fetched.items() if isinstance(c, Capture)}
        self.problems = {
            n: str(fetched.get(n, "did not answer")) for n in radars if n not in self.captures
        }
        self.motions = {name: motions_in(capture) for name, capture in self.captures.items()}

    def seconds_ago(self, motion: Segment) -> float:
        return time.monotonic() - self.end + self.seconds - motion.start

    def views(self, start: float, stop: float) -> dict[str, View]:
        return {name: self._view(name, start, stop) for name in self._radars}

    def _view(self, name: str, start: float, stop: float) -> View:
        if name in self.problems:
            return View(None, self.problems[name])
        capture = self.captures[name].cut(start, stop)
        if not is_whole(capture):
            return View(None, "lost samples")
        peaks = [m.peak for m in self.motions[name] if m.stop > start and m.start < stop]
        return View(capture, "", round(max(peaks), 1) if peaks else None, capture.peak >= CLIPPING)


def check_radars(tunings: Mapping[str, Acquisition], folder: TakeFolder) -> list[str]:
    """Refuse settings that would spoil the data set, and return warnings of lesser changes."""
    if len(set(map(fold, tunings))) < len(tunings):
        raise InputError(f"two of {', '.join(tunings)} differ only in case or spaces; rename one")
    warnings = collisions({name: t.carrier for name, t in tunings.items() if t.carrier})
    for name, now in tunings.items():
        check_cell("radar", name)
        if earlier := folder.latest(name):
            then = earlier.acquisition
            differences = now.differences(then, name, f"in {earlier.path}")
            if now.retuned_from(then) or then.retuned_from(now):
                raise InputError(f"{differences[0]}; retune it, or record into a new folder")
            if now.form != then.form:
                raise InputError(
                    f"{name} gives {now.form}, but {earlier.path} holds {then.form}; "
                    "set the radar as it was, or record into a new folder"
                )
            if now.frame:
                check_frames(name, now, then, f"{earlier.path} has")
            warnings += differences
    return warnings
