"""What long recordings teach beyond their takes: where motions are cut, and what is background."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from quorad.core.detector import DetectedMotion, Detector
from quorad.core.native import IQ, Doubles, Signal
from quorad.core.rates import resample
from quorad.core.samples import mended
from quorad.core.settings import Detection
from quorad.datasets import Session
from quorad.training.corpus import FrontEnd
from quorad.training.folds import sample

SLOWER = 1.4  # a judgement: a new person may take this much longer than anyone trained
_MOST_SESSIONS = 24  # these three bound the time and memory that training takes
_MOST_SAMPLES = 1 << 24  # of all sessions together, as they were recorded
_MOST_VALUES = 1 << 26  # the same, of frames
# Judgements, checked on the real roadside recordings.
_THRESHOLD_RISES = (0, 3, 6, 10)  # dB of threshold
_BREADTHS = (0, 0.03, 0.1)  # of the band
_FALSE_DETECTION_COST = 0.5  # outside every span; a perfect cut earns 1
_LEAST_GAIN = 0.15  # in merit, for other settings to replace the usual ones


class Excerpt(NamedTuple):
    """The start of one radar's long recording, at the working rate or as [frame, value]."""

    session: Session
    iq: Signal
    spans: list[tuple[float, float]]


def excerpts(sessions: Sequence[Session], radar: str, front: FrontEnd) -> list[Excerpt]:
    own = [session for session in sessions if radar in session.recordings]
    own = own if front.frame_rate else [own[index] for index in sample(len(own), _MOST_SESSIONS)]
    found = []
    for session in own:
        recording = session.recordings[radar]
        most = _MOST_VALUES // recording.acquisition.floats if front.frame_rate else _MOST_SAMPLES
        stop = min(
            max(most // len(own), 1), recording.retuned_at or recording.samples, *recording.breaks
        )
        signal = recording.read(0, stop)
        if front.frame_rate:
            iq = signal.reshape(len(signal), -1)
        else:
            iq = resample(mended(signal), recording.rate, front.rate, front.cleaning)
        seconds = len(iq) / (front.frame_rate or front.rate)
        found.append(Excerpt(session, iq, [m[1:] for m in session.motions if m.start < seconds]))
    return found


def found_in(
    recordings: Sequence[Excerpt], detection: Detection, front: FrontEnd
) -> Iterator[tuple[Excerpt, list[DetectedMotion], Doubles]]:
    """Each excerpt, with what the detector finds in it and those motions' [start, stop]."""
    rate = front.frame_rate or front.rate
    framing = replace(front.framing, bins=front.planes * front.framing.bins)
    for excerpt in recordings:
        detector = Detector(framing, detection, rate, rate)
        found = detector.feed(excerpt.iq) + detector.flush()
        yield excerpt, found, np.array([(m.start, m.stop) for m in found]).reshape(-1, 2)


def overlaps(times: Doubles, spans: Sequence[tuple[float, float]]) -> Doubles:
    """The intersection over union of each detection and each span, as [motion, span]."""
    starts, stops = np.reshape(spans, (-1, 2)).T
    shared = np.minimum(times[:, 1:], stops) - np.maximum(times[:, :1], starts)
    whole = np.maximum(times[:, 1:], stops) - np.minimum(times[:, :1], starts)
    return np.asarray(np.maximum(shared, 0) / whole)


def merit(detection: Detection, front: FrontEnd, recordings: Sequence[Excerpt]) -> float:
    """How well the detector's cuts match the labelled spans, up to 1."""
    total = 0.0
    for excerpt, found, times in found_in(recordings, detection, front):
        best = overlaps(times, excerpt.spans).max(0, initial=0)
        total += best.sum() - _FALSE_DETECTION_COST * (len(found) - np.count_nonzero(best))
    return total / sum(len(excerpt.spans) for excerpt in recordings)


def fitted_to_spans(usual: Detection, front: FrontEnd, recordings: Sequence[Excerpt]) -> Detection:
    """Raises the detector's threshold or breadth, if that fits the labels clearly better.

    A far vehicle, for one, shows long before its labelled pass.
    """
    if not any(excerpt.spans for excerpt in recordings):
        return usual

    band = front.framing.bins * front.rate / front.framing.window
    options = (
        replace(usual, threshold=usual.threshold + rise, breadth=share * band)
        for rise, share in product(_THRESHOLD_RISES, _BREADTHS)
    )
    merits = {option: merit(option, front, recordings) for option in options}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] > merits[usual] + _LEAST_GAIN else usual


def backgrounds(
    recordings: Sequence[Excerpt], rate: float, lengths: Sequence[float], tries: int
) -> Iterator[tuple[Session, IQ]]:
    """Stretches as long as takes are, in seconds, that touch no labelled span."""
    rng = np.random.default_rng(0)
    for number in range(tries if recordings else 0):
        session, iq, spans = recordings[number % len(recordings)]
        seconds = rng.choice(lengths)
        start = rng.uniform(0, 1) * (len(iq) / rate - seconds)
        if start >= 0 and not any(a < start + seconds and start < b for a, b in spans):
            yield session, iq[round(start * rate) : round((start + seconds) * rate)]
