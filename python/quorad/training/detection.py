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
from quorad.training.long_recordings import SLOWER, Excerpt, fitted_to_spans

# These are judgements, checked as a whole by `python -m bench.recognition`.
_TAKES = 300  # that are probed; more would only slow training
_THRESHOLD = 10.0  # dB: noise alone stays below
_BELOW_WEAKEST = 30.0  # dB: fainter than this beside the weakest motions is only fidgeting
_PAUSE = 0.5  # seconds: motions this far apart are two
_SPLITS = (0.25, 0.3, 0.35, 0.45, 0.6, 0.8, 1.2)  # seconds; each delays the decision
_PATIENCES = (0.4, 0.5, 0.6, 0.8, 1.2)  # seconds: the longer hangover of a motion not yet whole
_WHOLE_SHARES = (0.65, 0.5, 0.8, 0.35)  # of the usual length, from which a motion counts as whole
_LEAST_MEMORY = 4.0  # seconds over which the noise floor is estimated
_STEADY_MEMORY = 60.0  # the same, for motions that go on, such as walking
_ANY_LENGTH = 600.0  # seconds: longer than any take
_PAUSE_MARGIN = 1.15  # a new take may pause this much longer than a trained one
_JOIN_COST = 0.5  # beside a cut, which costs 1: few motions follow each other so closely
_SPLIT_COST, _PATIENCE_COST = 0.3, 0.02  # for each second; every decision waits out the split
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
    recordings: Mapping[str, Sequence[Excerpt]],
    streams: Mapping[str, FrameStreams],
) -> DetectorFit:
    """Fits each radar's detector, and the site's tolerance for grouping votes.

    `corpora` hold only the takes of trained classes; `recordings` are the long recordings.
    """
    recorded = {name: front for name, front in fronts.items() if front.rate}
    fits = [_fit_to_frames(name, own, fronts[name].slides) for name, own in streams.items()]
    if recorded:
        fits.append(
            _fit_to_samples({name: corpora[name] for name in recorded}, recorded, paper, recordings)
        )
    return DetectorFit(
        dict.fromkeys(corpora, Detection())
        | {n: d for fit in fits for n, d in fit.detections.items()},
        max((fit.tolerance for fit in fits), default=_PAUSE),
        {name: echo for fit in fits for name, echo in fit.echoes.items()},
    )


def _fit_to_frames(name: str, streams: FrameStreams, slides: bool) -> DetectorFit:
    if slides:
        return DetectorFit({name: streams.sliding}, _STRIDES * streams.sliding.piece / SLIDES)
    return DetectorFit({name: streams.cutting}, _tolerance(streams.lengths, streams.cutting))


def _tolerance(lengths: ArrayLike, detection: Detection) -> float:
    """How far apart the middles of votes on one motion may lie, in seconds.

    It is less than the middles of two brief motions in a row lie apart.
    """
    return min(
        0.7 * (float(np.quantile(np.asarray(lengths), 0.02)) + _PAUSE), detection.longest / 2
    )


def _fit_to_samples(
    corpora: Mapping[str, Corpus],
    fronts: Mapping[str, FrontEnd],
    paper: bool,
    recordings: Mapping[str, Sequence[Excerpt]],
) -> DetectorFit:
    shared = next(iter(fronts.values()))
    lengths = np.array([clip.seconds for corpus in corpora.values() for clip in corpus.recorded])
    if not (shared.isolate or paper):
        seconds = float(np.median(lengths))
        steady = Detection(_THRESHOLD, 0, _STEADY_MEMORY, _SPLITS[1], 0, seconds / 2, seconds)
        return DetectorFit(dict.fromkeys(corpora, steady), seconds / 2)

    probes = {name: _probe_takes(corpus, fronts[name]) for name, corpus in corpora.items()}
    extents = _extents([bursts for _, bursts, _ in probes.values()])
    if extents and (paper or lie_in_rest(corpora, fronts)):
        lengths = np.array([stop - start for start, stop in extents.values()])
    brief, usual, long = map(float, np.quantile(lengths, [0.02, 0.5, 0.98]))
    smear = shared.framing.window / shared.rate
    common = Detection(
        memory=max(_LEAST_MEMORY, 2 * SLOWER * long),
        # A click lasts a window, and the detector smooths over one more.
        shortest=min(max(2 * smear, 0.3 * brief), 0.7 * brief),
        longest=SLOWER * long,
        piece=long,
    )
    detections = {}
    for name, (threshold, bursts, _) in probes.items():
        split, whole, patience = _fit_endings(bursts, extents, usual, smear)
        own = replace(
            common,
            threshold=threshold,
            split=split,
            margin=_SPLITS[0],
            whole=whole,
            patience=patience,
        )
        detections[name] = fitted_to_spans(own, fronts[name], recordings[name])
    echoes = {name: float(np.median(peaks)) for name, (_, _, peaks) in probes.items() if peaks}
    return DetectorFit(detections, _tolerance(lengths, common), echoes)


def _probe_takes(corpus: Corpus, front: FrontEnd) -> tuple[float, _Bursts, list[float]]:
    """Runs a detector with no hangover over one radar's takes.

    Returns the threshold in dB, each take's bursts above it, and each take's peak.
    """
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
    """Each take's start and stop over all radars: one alone may see only its fastest part."""
    spans = defaultdict(list)
    for bursts in seen:
        for row, own in bursts.items():
            spans[row].append((own[0][0], own[-1][1]))
    return {row: _joined(own) for row, own in spans.items()}


def _joined(spans: list[_Interval]) -> _Interval:
    """The longest span, widened by those that overlap it: files need not begin together."""
    start, stop = max(spans, key=lambda span: span[1] - span[0])
    near = [span for span in spans if span[0] < stop and span[1] > start]
    return min(first for first, _ in near), max(last for _, last in near)


def _fit_endings(
    bursts: _Bursts, extents: Mapping[int, _Interval], usual: float, smear: float
) -> tuple[float, float, float]:
    """Fits the hangover, the quiet that ends a motion, as (split, whole, patience).

    The best cuts the fewest takes in two, would join the fewest to a motion that follows after
    _PAUSE, and decides soonest.
    """
    if not bursts:
        return _SPLITS[0], _WHOLE_SHARES[0] * usual, _PATIENCES[0]
    pauses = np.array(
        [
            (row, before[1] - own[0][0], after[0] - before[1])
            for row, own in bursts.items()
            for before, after in pairwise(own)
        ]
    ).reshape(-1, 3)
    paused_takes, seconds_before, pause_seconds = pauses.T
    spans = np.array([(own[0][0], own[-1][1]) for own in bursts.values()])
    # The start and end of a motion that this radar misses lengthen the gap that it sees.
    unseen = np.clip((spans - [extents[row] for row in bursts]) * [1, -1], 0, _PAUSE)
    gaps = _PAUSE - smear / 2 + unseen[:, 1] + np.roll(unseen[:, 0], 1)

    def cost(split: float, whole: float, patience: float) -> float:
        def hangover(lengths: Doubles) -> Doubles:
            return np.where(lengths < whole, max(patience, split), split)

        ends_early = _PAUSE_MARGIN * pause_seconds >= hangover(seconds_before)
        cut = len(np.unique(paused_takes[ends_early]))
        joined = np.count_nonzero(gaps < hangover(spans[:, 1] - spans[:, 0]))
        errors = (cut + _JOIN_COST * joined) / len(bursts)
        return errors + _SPLIT_COST * split + _PATIENCE_COST * patience

    options = product(_SPLITS, [share * usual for share in _WHOLE_SHARES], _PATIENCES)
    return min(options, key=lambda option: cost(*option))
