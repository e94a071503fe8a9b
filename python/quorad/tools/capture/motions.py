"""The motions in captures, found with no model."""

from collections.abc import Iterable

import numpy as np

from quorad.datasets import Samples
from quorad.tools.capture.client import Capture
from quorad.tools.inspection.segmenter import Segment, Segmenter

_SHORTEST_RUN = 1.0  # seconds; less shows no floor
_LOUDEST = 1e12


def whole_runs(capture: Capture) -> list[tuple[float, float]]:
    """The stretches, in seconds, in which no sample was lost."""
    usable = np.abs(capture.samples) < _LOUDEST
    edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)) / capture.about.rate
    return [(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def is_whole(capture: Capture) -> bool:
    return bool(len(capture.samples) and (np.abs(capture.samples) < _LOUDEST).all())


def motions_in(capture: Capture) -> list[Segment]:
    about, found = capture.about, []
    for start, stop in whole_runs(capture):
        if stop - start >= _SHORTEST_RUN:
            samples = capture.cut(start, stop).samples
            clip = Samples.from_array(samples if about.complex else samples.real, about.rate)
            segments = Segmenter(clip.recording).find()
            found += [Segment(start + s.start, start + s.stop, s.peak) for s in segments]
    return found


def joined(segments: Iterable[Segment]) -> list[Segment]:
    """Several radars' views of one motion overlap, and become one."""
    motions: list[Segment] = []
    for segment in sorted(segments):
        if motions and segment.start <= motions[-1].stop:
            last = motions.pop()
            segment = Segment(last.start, max(last.stop, segment.stop), max(last[2], segment.peak))
        motions.append(segment)
    return motions
