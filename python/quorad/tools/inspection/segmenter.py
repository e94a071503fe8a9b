"""Finds the motions in a recording with no model."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quorad.core.detector import DetectedMotion, Detector
from quorad.core.native import IQ
from quorad.core.rates import Decimator
from quorad.core.samples import mended
from quorad.core.settings import Detection, Framing
from quorad.datasets import Samples
from quorad.limits import MIN_WINDOW
from quorad.listening import chunks_of
from quorad.recordings import Recording
from quorad.training.corpus import Corpus
from quorad.training.doppler import band_of, cleaning_for, doppler_reach, window_near, working_rate

# The defaults of `quorad segment`. They are judgements, so each is an option.
THRESHOLD = 13.0  # dB over the noise floor
SPLIT = 0.4  # seconds of pause that end a motion
SHORTEST = 0.25  # seconds; anything briefer is taken for a click
# Of the band. A far vehicle is a thin line for many seconds, and is broad only as it passes.
_BREADTH = 0.1
_SLICE_SECONDS = 4
_WINDOW_SECONDS = 0.1
_SLICE_RATE = 100_000  # Hz; a faster recording's slices are decimated to about this
_SETTLING = 8  # samples, in which the decimator rises to the leakage
_MEMORY = 60  # seconds over which the noise floor is tracked
_PIECE = 20  # seconds; a longer motion is found in pieces, and joined again


class Segment(NamedTuple):
    start: float  # seconds
    stop: float
    peak: float  # dB above the floor


def joined(segments: Iterable[Segment]) -> list[Segment]:
    """Merge overlapping segments, such as several radars' views of one motion."""
    motions: list[Segment] = []
    for segment in sorted(segments):
        if motions and segment.start <= motions[-1].stop:
            last = motions.pop()
            segment = Segment(
                last.start, max(last.stop, segment.stop), max(last.peak, segment.peak)
            )
        motions.append(segment)
    return motions


class Segmenter:
    """Runs the detector over a recording of frames, which it takes as they are."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.rate = recording, recording.rate
        self.framing = Framing(0, 0, 0, recording.acquisition.floats)
        self._onset = self._cleaning = 0
        self._breadth = 0.0

    def find(
        self, threshold: float = THRESHOLD, split: float = SPLIT, shortest: float = SHORTEST
    ) -> list[Segment]:
        """Find the motions. The arguments are the options of `quorad segment`."""
        detection = Detection(threshold, self._breadth, _MEMORY, split, 0, shortest, _PIECE)
        segments: list[Segment] = []
        for event in self._events(detection):
            start, peak = event.start, event.peak
            if event.continues:
                start, _, peak = segments.pop()
            segments.append(Segment(max(start, 0), event.stop, max(peak, event.peak)))
        return segments

    def _events(self, detection: Detection) -> Iterator[DetectedMotion]:
        detector = Detector(self.framing, detection, self.rate, self.recording.rate, self._cleaning)
        silence = self._onset
        for chunk in chunks_of(self.recording):
            if chunk.gap is not None:
                yield from detector.flush()
            if skipped := min(silence, len(chunk.samples)):
                detector.skip(skipped)
                detector.flush()  # what follows is the input's start, not a gap's end
                silence -= skipped
            yield from detector.feed(chunk.samples[skipped:])
        yield from detector.flush()


class DopplerSegmenter(Segmenter):
    """Runs the detector over samples, with its STFT fitted to the band in which things move."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._onset = _onset(recording)
        slices = _slices(recording, self._onset)
        self._cleaning = cleaning_for(slices)
        reach = doppler_reach(slices, self._cleaning) if slices.clips else math.inf
        self.rate = working_rate(recording.rate, [reach])
        window = window_near(_WINDOW_SECONDS * self.rate, self.rate)
        band = band_of(reach, self.rate, window, recording.complex)
        self.framing = Framing(window, window // 4, *band, detrend=True)
        step = self.rate / window
        self.band = band[0] * step, (sum(band) - 1) * step  # Hz
        self._breadth = _BREADTH * reach if math.isfinite(reach) else 0


def segmenter_for(recording: Recording) -> Segmenter:
    return Segmenter(recording) if recording.acquisition.frame else DopplerSegmenter(recording)


def _onset(recording: Recording) -> int:
    """Count the leading zeros that a recorder wrote before its input came on.

    They must not be taken for the noise floor.
    """
    zeros = 0
    for chunk in recording.chunks(0, recording.retuned_at):
        if chunk.any():
            return zeros + int((chunk != 0).argmax())
        zeros += len(chunk)
    return zeros


class _Slice(Samples):
    """A few seconds of a recording, decimated to bound memory, with its mean in place of NaN."""

    @property
    def _factor(self) -> int:
        return max(int(self.recording.rate // _SLICE_RATE), 1)

    @property
    def rate(self) -> float:
        return self.recording.rate / self._factor

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) / self.recording.rate

    def read(self, margin: float = 0.0) -> IQ:
        if self._factor == 1:
            return mended(self.recording.read(self.start, self.stop))
        slow = Decimator(self.recording.rate, self._factor)
        chunks = self.recording.chunks(self.start, self.stop)
        return mended(np.concatenate([slow(chunk) for chunk in chunks])[_SETTLING:])


def _slices(recording: Recording, onset: int) -> Corpus:
    """Cut a recording into clips, so that training's code can estimate its Doppler band."""
    samples = recording.retuned_at or recording.samples
    count = max(round((samples - onset) / recording.rate / _SLICE_SECONDS), 1)
    edges = np.linspace(onset, samples, count + 1).astype(int).tolist()
    slices = [_Slice(str(recording.path), recording, *span) for span in pairwise(edges)]
    clips = [c for c in slices if c.seconds >= max(_WINDOW_SECONDS, 2 * MIN_WINDOW / c.rate)]
    return Corpus(list(clips), np.arange(len(clips)), {})
