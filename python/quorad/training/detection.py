"""Fits the detector by running it on the takes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.detector import Detector
from quorad.core.native import Doubles
from quorad.core.settings import SLIDES, Detection
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.frame_streams import FrameStreams
from quorad.training.front_ends import lie_in_rest
from quorad.training.long_recordings import Excerpt, fitted_to_spans

_TAKES = 300
_THRESHOLD = 10.0  # dB: noise alone stays below
_BELOW_WEAKEST = 30.0  # dB: fainter than this beside the weakest motions is only fidgeting
_PAUSE = 0.5  # seconds: motions this far apart are two
_SPLITS = (0.25, 0.3, 0.35, 0.45, 0.6, 0.8, 1.2)  # seconds; each delays the decision
_PATIENCES = (0.4, 0.5, 0.6, 0.8, 1.2)
_WHOLES = (0.65, 0.5, 0.8, 0.35)  # of the usual length
_SLOWER = 1.4  # a new person may take this much longer than anyone trained
_LEAST_MEMORY = 4.0
_STEADY_MEMORY = 60.0
_ANY_LENGTH = 600.0
_STRIDES = 0.6  # each window has one of every other radar within half a stride

_Interval = tuple[float, float]
_Bursts = dict[int, list[_Interval]]  # by take: its unbroken stretches of activity, in seconds


@dataclass(frozen=True)
class DetectorFit:
    detections: dict[str, Detection]
    tolerance: float
    echoes: dict[str, float] = field(default_factory=dict)  # the usual peak, in dB


def fit_detectors(
    corpora: Mapping[str, Corpus],
    fronts: Mapping[str, FrontEnd],
    paper: bool,
    heard: Mapping[str, Sequence[Excerpt]],
    streams: Mapping[str, FrameStreams],
) -> DetectorFit:
    """`corpora` hold only the takes of trained classes."""
    recorded = {name: front for name, front in fronts.items() if front.rate}
    fits = [_of_frames(name, own, fronts[name].slides) for name, own in streams.items()]
    if recorded:
        fits.append(_of_samples({name: corpora[name] for name in recorded}, recorded, paper, heard))
    return DetectorFit(
        dict.fromkeys(corpora, Detection())
        | {n: d for fit in fits for n, d in fit.detections.items()},
        max((fit.tolerance for fit in fits), default=_PAUSE),
        {name: echo for fit in fits for name, echo in fit.echoes.items()},
    )


def _of_frames(name: str, streams: FrameStreams, slides: bool) -> DetectorFit:
    if slides:
        return DetectorFit({name: streams.sliding}, _STRIDES * streams.sliding.piece / SLIDES)
    return DetectorFit({name: streams.cutting}, _tolerance(streams.lengths, streams.cutting))


def _tolerance(lengths: ArrayLike, detection: Detection) -> float:
    """Less than the middles of two brief motions lie apart."""
    return min(
        0.7 * (float(np.quantile(np.asarray(lengths), 0.02)) + _PAUSE), detection.longest / 2
    )


def _of_samples(
    corpora: Mapping[str, Corpus],
    fronts: Mapping[str, FrontEnd],
    paper: bool,
    heard: Mapping[str, Sequence[Excerpt]],
) -> DetectorFit:
    shared = next(iter(fronts.values()))
    lengths = np.array([clip.seconds for corpus in corpora.values() for clip in corpus.recorded])
    if not (shared.isolate or paper):
        seconds = float(np.median(lengths))
        steady = Detection(_THRESHOLD, 0, _STEADY_MEMORY, _SPLITS[1], 0, seconds / 2, seconds)
        return DetectorFit(dict.fromkeys(corpora, steady), seconds / 2)

    probes = {name: _probe(corpus, fronts[name]) for name, corpus in corpora.items()}
    extents = _extents([bursts for _, bursts, _ in probes.values()])
    if extents and (paper or lie_in_rest(corpora, fronts)):
        lengths = np.array([stop - start for start, stop in extents.values()])
    brief, usual, long = map(float, np.quantile(lengths, [0.02, 0.5, 0.98]))
    smear = shared.framing.window / shared.rate
    common = Detection(
        memory=max(_LEAST_MEMORY, 2 * _SLOWER * long),
        # A click lasts a window, and the detector smooths over one more.
        shortest=min(max(2 * smear, 0.3 * brief), 0.7 * brief),
        longest=_SLOWER * long,
        piece=long,
    )
    detections = {}
    for name, (threshold, bursts, _) in probes.items():
        split, whole, patience = _endings(bursts, extents, usual, smear)
        own = replace(
            common,
            threshold=threshold,
            split=split,
            margin=_SPLITS[0],
            whole=whole,
            patience=patience,
        )
        detections[name] = fitted_to_spans(own, fronts[name], heard[name])
    echoes = {name: float(np.median(peaks)) for name, (_, _, peaks) in probes.items() if peaks}
    return DetectorFit(detections, _tolerance(lengths, common), echoes)


def _probe(corpus: Corpus, front: FrontEnd) -> tuple[float, _Bursts, list[float]]:
    """One radar's threshold, what passes it, and each take's peak."""
    corpus = corpus.sampled(_TAKES)
    clips = zip(corpus.rows.tolist(), corpus.recorded, strict=True)
    takes = {row: corpus.samples(clip, front) for row, clip in clips}
    span = min(max(map(len, takes.values())) / front.rate + 1, _ANY_LENGTH)

    def run(threshold: float) -> tuple[list[float], _Bursts]:
        probe = Detection(threshold, 0, span, 0, 0, front.framing.window / front.rate / 2, span)
        detector = Detector(front.framing, probe, front.rate, front.rate)
        peaks, bursts = [], {}
        for row, iq in takes.items():
            origin = detector.seconds
            if events := detector.feed(iq) + detector.flush():
                peaks.append(max(event.peak for event in events))
                bursts[row] = [(event.start - origin, event.stop - origin) for event in events]
        return peaks, bursts

    peaks, bursts = run(_THRESHOLD)
    threshold = float(np.quantile(peaks or [0], 0.05)) - _BELOW_WEAKEST
    if threshold > _THRESHOLD:
        return threshold, run(threshold)[1], peaks
    return _THRESHOLD, bursts, peaks


def _extents(seen: list[_Bursts]) -> dict[int, _Interval]:
    """Each motion as all radars together saw it: one alone may catch only its fastest part."""
    spans = defaultdict(list)
    for bursts in seen:
        for row, own in bursts.items():
            spans[row].append((own[0][0], own[-1][1]))
    return {row: _joined(own) for row, own in spans.items()}


def _joined(spans: list[_Interval]) -> _Interval:
    """The longest span, unless the others overlap it: files need not begin together."""
    start, stop = max(spans, key=lambda span: span[1] - span[0])
    near = [span for span in spans if span[0] < stop and span[1] > start]
    return min(first for first, _ in near), max(last for _, last in near)


def _endings(
    bursts: _Bursts, extents: Mapping[int, _Interval], usual: float, smear: float
) -> tuple[float, float, float]:
    """The split, whole and patience that cut the fewest takes in two, and would join the fewest to
    a motion that follows after _PAUSE. Of equals, the one that decides soonest."""
    if not bursts:
        return _SPLITS[0], _WHOLES[0] * usual, _PATIENCES[0]
    pauses = np.array(
        [
            (row, before[1] - own[0][0], after[0] - before[1])
            for row, own in bursts.items()
            for before, after in pairwise(own)
        ]
    ).reshape(-1, 3)
    spans = np.array([(own[0][0], own[-1][1]) for own in bursts.values()])
    unseen = np.clip((spans - [extents[row] for row in bursts]) * [1, -1], 0, _PAUSE)
    gaps = _PAUSE - smear / 2 + unseen[:, 1] + np.roll(unseen[:, 0], 1)

    def cost(split: float, whole: float, patience: float) -> float:
        def wait(lengths: Doubles) -> Doubles:
            return np.where(lengths < whole, max(patience, split), split)

        cut = len(np.unique(pauses[1.15 * pauses[:, 2] >= wait(pauses[:, 1]), 0]))
        joined = np.count_nonzero(gaps < wait(spans[:, 1] - spans[:, 0]))
        # Few motions follow so closely, and other radars' votes make up for some cuts.
        return (cut + joined / 2) / len(bursts) + 0.3 * split + 0.02 * patience

    options = product(_SPLITS, [share * usual for share in _WHOLES], _PATIENCES)
    return min(options, key=lambda option: cost(*option))
