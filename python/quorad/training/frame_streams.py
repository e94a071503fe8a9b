"""What training learns from streams of frames: how to find the motions, and what else they hold.

Motions that quiet sets apart are cut out by the detector. Activities that run into each other have
no such cuts, so the radars vote on sliding windows, and training sees those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from quorad.core.native import Doubles, Floats
from quorad.core.samples import all_usable
from quorad.core.settings import SLIDES, Detection
from quorad.datasets import Dataset, LabelledMotion, Map, Session
from quorad.limits import UNKNOWN
from quorad.model.rules import Labels
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.folds import sample
from quorad.training.long_recordings import SLOWER, Excerpt, excerpts, found_in, merit, overlaps
from quorad.training.rest import Rest, as_rows

# These are judgements, checked as a whole by `python -m bench.frame_streams` and `bench.wall`.
_THRESHOLDS = (6.0, 10.0, 15.0, 20.0, 30.0, 40.0)  # dB
_SPLITS = (0.25, 0.4, 0.6, 0.9)  # seconds
_DELAY_COST = 0.03  # the merit that a second of waiting costs
_LEAST_MEMORY, _SLIDING_MEMORY = 8.0, 60.0  # seconds
_MOST_SPANS = 300  # on which the detector is fitted
_MOST_JOINED = 800  # takes
_MOST_WINDOWS, _MOST_BACKGROUNDS = 2400, 1200  # bound the time that training takes
_CLEANLY_CUT = 0.8  # of the labelled spans, for the detector to be trusted with the cuts
_ONE_LENGTH = 0.02  # deviation over mean, under which the takes count as one length
_JOINED_SHARE = 0.03  # of the spans; if the detector joins more to a neighbour, the radar spots
_EDGE_SHARE = 0.15  # of a span, at each end
_SLICED = 0.25  # of the takes, that begin or end in motion, for them to be slices
_DETECTED_SHARE = 0.95  # of the spans, which must open the gate for sliding windows


@dataclass(frozen=True, eq=False)
class FrameStreams:
    """One radar's streams of frames: its long recordings, and its other takes joined up."""

    corpus: Corpus
    front: FrontEnd
    recordings: Sequence[Excerpt]
    gestures: Sequence[Excerpt]  # some of those, with only the spans of trained classes
    lengths: Sequence[float]  # seconds, of the takes of trained classes

    @classmethod
    def of(
        cls, dataset: Dataset, radar: str, corpus: Corpus, front: FrontEnd, folds: Labels
    ) -> "FrameStreams":
        """Collects one radar's streams. `folds` has an entry for each take of the data set."""
        takes = [dataset.takes[row] for row in corpus.rows]
        lengths = [take.clips[radar].seconds for take in takes if take.label != UNKNOWN]
        recordings = excerpts(dataset.sessions, radar, front)
        recordings += _joined_takes(dataset, radar, corpus, folds, float(np.median(lengths)))
        gestures, count = [], 0
        for index in np.random.default_rng(0).permutation(len(recordings)):
            session, frames, spans = recordings[index]
            pairs = zip(spans, session.motions, strict=False)
            own = [span for span, motion in pairs if motion.label != UNKNOWN][: _MOST_SPANS - count]
            if own:
                end = round((own[-1][1] + 1) * front.frame_rate)
                gestures.append(Excerpt(session, frames[:end], own))
                count += len(own)
        return cls(corpus, front, recordings, gestures, lengths)

    @cached_property
    def cutting(self) -> Detection:
        """The detector whose cuts best match the labelled spans."""
        brief, long = map(float, np.quantile(self.lengths, [0.02, 0.98]))
        common = Detection(
            memory=max(_LEAST_MEMORY, 4 * SLOWER * long),
            margin=_SPLITS[0],
            shortest=0.3 * brief,
            longest=SLOWER * long,
            piece=SLOWER * long,  # unlike any trained motion, so that a long one is not named
        )
        options = (
            replace(common, threshold=threshold, split=split)
            for split, threshold in product(_SPLITS, _THRESHOLDS)
        )
        return max(
            options, key=lambda o: merit(o, self.front, self.gestures) - _DELAY_COST * o.split
        )

    @cached_property
    def sliding(self) -> Detection:
        """The detector for sliding windows as long as the median take.

        Its threshold is one step under the highest that still detects nearly all labelled spans.
        """
        # A whole number of frames a step keeps all radars' steps alike.
        step = max(round(np.median(self.lengths) * self.front.frame_rate / SLIDES), 1)
        window = SLIDES * step / self.front.frame_rate
        common = Detection(memory=max(_SLIDING_MEMORY, 4 * window), longest=window, piece=window)
        shares = [
            np.mean(self._count_detections(replace(common, threshold=threshold)).sum(1) > 0)
            for threshold in _THRESHOLDS
        ]
        # One step lower, for a person who is further away than any so far.
        passing = int(np.sum(np.array(shares) >= _DETECTED_SHARE * np.median(shares[:3])))
        return replace(common, threshold=_THRESHOLDS[max(passing - 2, 0)])

    def _count_detections(self, detection: Detection) -> Doubles:
        """Counts each span's detections, as [span, (its own, shared with another span)]."""
        counts = []
        for excerpt, _, times in found_in(self.gestures, detection, self.front):
            touches = overlaps(times, excerpt.spans) > 0
            shared = (overlaps(times, excerpt.spans) > 0.1).sum(1) > 1
            counts.append(np.stack([touches[~shared].sum(0), touches[shared].sum(0)], 1))
        return np.concatenate(counts)

    @cached_property
    def _cuts(self) -> Doubles:
        return self._count_detections(self.cutting)

    @property
    def needs_spotting(self) -> bool:
        """Whether the detector joins some of its motions. Spotting also finds look-alikes in
        everyday motion, so it is not done without need."""
        return bool(np.mean(self._cuts[:, 1] > 0) > _JOINED_SHARE)

    @property
    def needs_sliding(self) -> bool:
        """Whether its motions run into each other, or its takes are slices of ones that go on."""
        lengths = np.array(self.lengths)
        if lengths.std() < _ONE_LENGTH * lengths.mean():
            clips = self.corpus.sampled(_MOST_SPANS).maps
            if np.mean([_is_sliced(clip) for clip in clips]) >= _SLICED:
                return True
        return bool(np.mean((self._cuts == (1, 0)).all(1)) < _CLEANLY_CUT)

    def backgrounds(self) -> Iterator[tuple[Session, float, Floats]]:
        """What the detector finds outside the spans of trained classes, and when."""
        found = [
            (excerpt.session, motion.middle, motion.iq)
            for excerpt, motions, times in found_in(self.recordings, self.cutting, self.front)
            for motion, row in zip(motions, overlaps(times, _trained(excerpt)), strict=True)
            if not row.any()
        ]
        return (found[index] for index in sample(len(found), _MOST_BACKGROUNDS))

    def windows(self) -> Iterator[tuple[Session, float, Floats]]:
        """Yields the windows that the listener would vote on, at twice as many steps.

        Each comes after its session and the time of its middle.
        """
        rate, detection = self.front.frame_rate, self.sliding
        half = round(detection.piece * rate) // 2
        places = []
        for excerpt, _, times in found_in(self.recordings, replace(detection, piece=0), self.front):
            active = np.zeros(len(excerpt.iq), bool)
            for start, stop in np.rint(times * rate).astype(int):
                active[max(start - half, 0) : stop + half] = True
            # A window on the edge of an activity shows as much of what lies beyond.
            for start, stop in np.reshape(_trained(excerpt), (-1, 2)) * rate:
                edge = _EDGE_SHARE * (stop - start)
                active[round(start) : round(start + edge)] = False
                active[round(stop - edge) : round(stop)] = False
            step = max(half // SLIDES, 1)
            places += [(excerpt, step * at) for at in np.flatnonzero(active[::step]).tolist()]
        for index in sample(len(places), _MOST_WINDOWS):
            (session, frames, _), middle = places[index]
            if all_usable(window := frames[max(middle - half, 0) : middle + half]):
                yield session, middle / rate, window


def _trained(excerpt: Excerpt) -> list[tuple[float, float]]:
    return [motion[1:] for motion in excerpt.session.motions if motion.label != UNKNOWN]


def _is_sliced(clip: Map) -> bool:
    """Whether the take begins or ends in the middle of a motion."""
    frames = as_rows(clip.values)
    levels = np.maximum(frames - 2 * np.quantile(frames, 0.2), 0).sum(1)
    return bool(max(levels[0], levels[-1]) > 0.2 * levels.max())


def _joined_takes(
    dataset: Dataset, radar: str, corpus: Corpus, folds: Labels, pause: float
) -> list[Excerpt]:
    """Joins the takes that lie in no long recording into one stream a fold, with rests between."""
    in_sessions = {take for session in dataset.sessions for take in session.takes}
    loose = [n for n, row in enumerate(corpus.rows) if dataset.takes[row] not in in_sessions]
    rng, rest, maps = np.random.default_rng(0), Rest(corpus.sampled(60).maps), corpus.maps
    chosen = rng.permutation(loose)[:_MOST_JOINED].astype(int)
    streams = []
    for fold in np.unique(folds[corpus.rows[chosen]]):
        own = chosen[folds[corpus.rows[chosen]] == fold]
        takes, motions, now = tuple(dataset.takes[row] for row in corpus.rows[own]), [], 2 + pause
        for take in takes:
            motions.append(LabelledMotion(take.label, now, now + take.clips[radar].seconds))
            now = motions[-1].stop + 1.5 + rng.uniform(0, pause)
        frames = rest.join([(m.start, maps[n]) for m, n in zip(motions, own, strict=True)], now)
        streams.append(
            Excerpt(Session({}, tuple(motions), None, takes), frames, [m[1:] for m in motions])
        )
    return streams
