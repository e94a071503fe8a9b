"""Fits the detector by running it on the takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from quorad.core.detector import Detector, Event
from quorad.core.native import Doubles
from quorad.core.settings import Detection
from quorad.training.corpus import Corpus, FrontEnd

_TAKES = 200
_THRESHOLD = 10.0  # dB: noise alone stays below
_BELOW_WEAKEST = 30.0  # dB: fainter than this beside the weakest motions is only fidgeting
_PAUSE = 0.5  # seconds: motions this far apart are two
_SPLITS = (0.2, 0.3)  # seconds: the usual range
_SLOWER = 1.4  # a new person may take this much longer than anyone trained
_LEAST_MEMORY = 4.0
_STEADY_MEMORY = 60.0
_ANY_LENGTH = 600.0


@dataclass(frozen=True)
class Timing:
    detections: dict[str, Detection]
    tolerance: float


def fit_detectors(
    corpora: Mapping[str, Corpus], fronts: Mapping[str, FrontEnd], classes: int, paper: bool
) -> Timing:
    shared = next(iter(fronts.values()))
    if not shared.rate:
        return Timing(dict.fromkeys(corpora, Detection()), _PAUSE)
    seconds = float(np.median([c.seconds for corpus in corpora.values() for c in corpus.recorded]))
    if not (shared.isolate or paper):
        # The takes are slices of something that goes on, such as walking.
        steady = Detection(_THRESHOLD, 0, _STEADY_MEMORY, _SPLITS[1], 0, seconds / 2, seconds)
        return Timing(dict.fromkeys(corpora, steady), seconds / 2)

    fits = {
        name: _fit_one(corpus.sampled(max(_TAKES, 2 * corpus.classes)), fronts[name], classes)
        for name, corpus in corpora.items()
    }
    seen = [lengths for _, lengths in fits.values() if len(lengths)] or [np.array([seconds])]
    longest = _SLOWER * max(float(np.quantile(lengths, 0.98)) for lengths in seen)
    brief = float(np.median([np.quantile(lengths, 0.02) for lengths in seen]))
    # A click lasts a window, and the detector smooths over one more.
    shortest = min(max(2 * shared.framing.window / shared.rate, 0.4 * brief), 0.8 * brief)
    memory = max(_LEAST_MEMORY, 2 * longest)
    detections = {
        name: replace(detection, memory=memory, shortest=shortest, longest=longest)
        for name, (detection, _) in fits.items()
    }
    return Timing(detections, min(0.7 * (brief + _PAUSE), longest / 2))


def _fit_one(corpus: Corpus, front: FrontEnd, classes: int) -> tuple[Detection, Doubles]:
    """One radar's threshold and split, and the lengths of the motions that it sees."""
    labelled = zip(corpus.recorded, corpus.labels, strict=True)
    takes = [(corpus.samples(clip, front), label) for clip, label in labelled if label < classes]
    whole = min(max(len(iq) for iq, _ in takes) / front.rate + 1, _ANY_LENGTH)

    def bursts(threshold: float) -> list[tuple[list[Event], int]]:
        """The unbroken stretches of activity in each take that has any."""
        brief = front.framing.window / front.rate
        probe = Detection(threshold, 0, whole, 0, 0, brief, whole)
        detector = Detector(front.framing, probe, front.rate, front.rate)
        found = [(detector.feed(iq) + detector.flush(), label) for iq, label in takes]
        return [(events, label) for events, label in found if events]

    peaks = [max(event.peak for event in events) for events, _ in bursts(_THRESHOLD)]
    threshold = max(_THRESHOLD, float(np.quantile(peaks or [0], 0.05)) - _BELOW_WEAKEST)
    found = bursts(threshold)
    lengths = np.array([events[-1].stop - events[0].start for events, _ in found])
    split = _split(np.array([_longest_pause(e) for e, _ in found]), [label for _, label in found])
    return Detection(threshold=threshold, split=split, margin=split), lengths


def _longest_pause(events: list[Event]) -> float:
    return max((b.start - a.stop for a, b in pairwise(events)), default=0.0)


def _split(pauses: Doubles, labels: list[int]) -> float:
    """Long enough to bridge the pauses within a motion, and if possible shorter than _PAUSE."""
    if not labels:
        return _SPLITS[0]
    usual = np.clip(1.3 * np.quantile(pauses, 0.98), *_SPLITS)
    by_class = [pauses[np.equal(labels, label)] for label in set(labels)]
    # A class whose own pause is longer still has to stay whole.
    needs = [1.2 * np.quantile(own, 0.9) for own in by_class if np.median(own) > _SPLITS[0]]
    return float(max([usual, *needs]))
