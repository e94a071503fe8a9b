"""The motions in captures, found with no model."""

from pathlib import Path

import numpy as np

from quorad.core.samples import all_usable, usable
from quorad.datasets import Samples
from quorad.recordings import Recording
from quorad.recordings.frames import FrameRecording
from quorad.recordings.recording import Stored
from quorad.tools.capture.client import Capture
from quorad.tools.inspection.segmenter import Segment, segmenter_for

_SHORTEST_RUN = 1.0  # seconds; less shows no floor


def whole_runs(capture: Capture) -> list[tuple[float, float]]:
    """The stretches, in seconds, in which no sample was lost."""
    kept = usable(capture.samples).all(tuple(range(1, capture.samples.ndim)))
    changes = np.flatnonzero(np.diff(kept, prepend=False, append=False))
    edges = changes / capture.about.acquisition.rate
    return [(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def is_whole(capture: Capture) -> bool:
    return bool(len(capture.samples) and all_usable(capture.samples))


def _recording(capture: Capture) -> Recording:
    taken, signal = capture.about.acquisition, capture.samples
    if taken.frame:
        stored = Stored(
            lambda *span: signal[slice(*span)], len(signal), rate=taken.rate, acquisition=taken
        )
        return FrameRecording(Path("the capture"), stored)
    return Samples.from_array(signal if taken.complex else signal.real, taken.rate).recording


def motions_in(capture: Capture) -> list[Segment]:
    """Segment each unbroken stretch of the capture. Times count from its first sample."""
    found = []
    for start, stop in whole_runs(capture):
        if stop - start >= _SHORTEST_RUN:
            segments = segmenter_for(_recording(capture.cut(start, stop))).find()
            found += [Segment(start + s.start, start + s.stop, s.peak) for s in segments]
    return found
