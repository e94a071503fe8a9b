"""The motions in captures, found with no model."""

import numpy as np

from quorad.core.samples import all_usable, usable
from quorad.datasets import Samples
from quorad.tools.capture.client import Capture
from quorad.tools.inspection.segmenter import Segment, Segmenter

_SHORTEST_RUN = 1.0  # seconds; less shows no floor


def whole_runs(capture: Capture) -> list[tuple[float, float]]:
    """The stretches, in seconds, in which no sample was lost."""
    kept = usable(capture.samples)
    edges = (
        np.flatnonzero(np.diff(kept, prepend=False, append=False)) / capture.about.acquisition.rate
    )
    return [(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def is_whole(capture: Capture) -> bool:
    return bool(len(capture.samples) and all_usable(capture.samples))


def motions_in(capture: Capture) -> list[Segment]:
    about, found = capture.about, []
    for start, stop in whole_runs(capture):
        if stop - start >= _SHORTEST_RUN:
            samples = capture.cut(start, stop).samples
            clip = Samples.from_array(
                samples if about.acquisition.complex else samples.real, about.acquisition.rate
            )
            segments = Segmenter(clip.recording).find()
            found += [Segment(start + s.start, start + s.stop, s.peak) for s in segments]
    return found
