"""What long recordings teach beyond their takes: where motions are cut, and what is background."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from quorad.core.detector import Detector
from quorad.core.native import IQ
from quorad.core.rates import resample
from quorad.core.samples import mended
from quorad.core.settings import Detection
from quorad.datasets import Session
from quorad.training.corpus import FrontEnd
from quorad.training.folds import sample

_MOST_SESSIONS = 24
_MOST_SAMPLES = 1 << 24  # of all sessions together, as they were recorded
_RISES = (0, 3, 6, 10)  # dB of threshold
_BREADTHS = (0, 0.03, 0.1)  # of the band
_STRAY = 0.5  # what a find outside every span costs; a perfect cut earns 1
_CLEARLY = 0.15  # for each motion


class Excerpt(NamedTuple):
    """The start of one radar's long recording, at the working rate."""

    session: Session
    iq: IQ
    spans: list[tuple[float, float]]


def excerpts(sessions: Sequence[Session], radar: str, front: FrontEnd) -> list[Excerpt]:
    own = [session for session in sessions if radar in session.recordings]
    own = [own[index] for index in sample(len(own), _MOST_SESSIONS)]
    found = []
    for session in own:
        recording = session.recordings[radar]
        stop = min(
            _MOST_SAMPLES // len(own), recording.retuned_at or recording.samples, *recording.breaks
        )
        iq = resample(mended(recording.read(0, stop)), recording.rate, front.rate, front.cleaning)
        spans = [(m.start, m.stop) for m in session.motions if m.start < len(iq) / front.rate]
        found.append(Excerpt(session, iq, spans))
    return found


def fitted_to_spans(usual: Detection, front: FrontEnd, heard: Sequence[Excerpt]) -> Detection:
    """A far vehicle shows long before its labelled pass, so the detector may need more."""
    motions = sum(len(excerpt.spans) for excerpt in heard)
    if not motions:
        return usual

    def merit(detection: Detection) -> float:
        detector, total = Detector(front.framing, detection, front.rate, front.rate), 0.0
        for _, iq, spans in heard:
            origin = detector.seconds
            found = detector.feed(iq) + detector.flush()
            times = np.array([(m.start, m.stop) for m in found]).reshape(-1, 1, 2) - origin
            starts, stops = np.reshape(spans, (-1, 2)).T
            shared = np.minimum(times[..., 1], stops) - np.maximum(times[..., 0], starts)
            whole = np.maximum(times[..., 1], stops) - np.minimum(times[..., 0], starts)
            best = (shared / whole).max(0, initial=0)
            total += best.sum() - _STRAY * (len(found) - np.count_nonzero(best))
        return total / motions

    band = front.framing.bins * front.rate / front.framing.window
    merits = {
        option: merit(option)
        for rise, share in product(_RISES, _BREADTHS)
        for option in [replace(usual, threshold=usual.threshold + rise, breadth=share * band)]
    }
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] > merits[usual] + _CLEARLY else usual


def backgrounds(
    heard: Sequence[Excerpt], rate: float, lengths: Sequence[float], tries: int
) -> Iterator[tuple[Session, IQ]]:
    """Stretches as long as takes are, in seconds, that touch no labelled span."""
    rng = np.random.default_rng(0)
    for number in range(tries if heard else 0):
        session, iq, spans = heard[number % len(heard)]
        seconds = rng.choice(lengths)
        start = rng.uniform(0, 1) * (len(iq) / rate - seconds)
        if start >= 0 and not any(a < start + seconds and start < b for a, b in spans):
            yield session, iq[round(start * rate) : round((start + seconds) * rate)]
