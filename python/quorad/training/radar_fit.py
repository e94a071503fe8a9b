"""Fits one radar on every split at once: its features, its LDA and its sense of what is unknown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quorad.core.block import Block, Header
from quorad.core.native import Doubles, Floats, Reals
from quorad.core.settings import Detection, Refinements, Search, Voting
from quorad.datasets import Map, Take
from quorad.datasets.dataset import Session
from quorad.model.rules import Labels
from quorad.training.budget import MOST_AXES, Budget, described_features
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.features import FeatureBank, plain_features, view_features
from quorad.training.frame_streams import FrameStreams
from quorad.training.imitations import DopplerImitator, FrameImitator, Imitation
from quorad.training.lda.discriminant import Discriminant
from quorad.training.lda.gsvd import fit_gsvd
from quorad.training.lda.ridge import fit_ridge
from quorad.training.long_recordings import Excerpt, backgrounds
from quorad.training.novelty import (
    DISTANCE_WEIGHT,
    MOST_DOUBT,
    OVERALL_WEIGHT,
    Holdout,
    Novelty,
    fit_novelty,
)
from quorad.training.splits import RadarSplit
from quorad.training.views import fit_views

# From 0.03 to 0.15 made no difference on seven real sets, and a search did no better.
_RIDGE = 0.05
# The weights of a copy and of a near miss, where a take has 1.
# Chosen on simulated rooms, and on real arm gestures.
_SAMPLE_WEIGHTS, _FRAME_WEIGHTS = (0.3, 0.15), (1.0, 0.4)
_SAMPLE_MARGIN_WEIGHT, _FRAME_MARGIN_WEIGHT = 0.5, 2.0  # chosen on the same
_BACKGROUND_TRIES = 300  # random stretches of long recordings; those in no take are kept
_SCRAMBLE_EVERY = 10  # windows, of which one is also shuffled into a near miss
_MOST_SIMILAR_RADARS = 3
_LONGEST_GESTURE = 3.0  # seconds; longer motions go on, and any part of one would pass for it
_BLURS = (0.7, 1.4, 2.8)  # Gaussian widths in cells, an octave apart


@dataclass(frozen=True, eq=False)
class RadarFit:
    """One radar's features, LDA and novelty detector, fitted on one split."""

    rows: Labels  # of the data set's takes
    features: FeatureBank
    lda: Discriminant
    novelty: Novelty | None

    def without_doubt(self) -> "RadarFit":
        """The same fit with no flattening of novel votes, for a lone radar.

        Flattening pays only where fusion can add it to other radars' doubts.
        """
        novelty = self.novelty
        return replace(self, novelty=novelty and replace(novelty, doubt_from=novelty.limit))

    def block(self, detection: Detection, classes: int, bits: int, softness: float) -> Block:
        """Packs the fit into the flat block that the C core runs."""
        lda, novelty, features = self.lda, self.novelty, self.features
        scale = np.ones(lda.weights.shape[1]) if features.scale is None else features.scale
        arrays: list[Reals] = [lda.weights * scale, lda.offset, lda.centres]
        voting = Voting(classes, len(lda.centres), bits, bool(novelty), lda.sharpness / softness)
        refinements = Refinements()
        if novelty:
            described = len(novelty.overall)
            arrays += [novelty.usual, scale[:described], novelty.shapes, novelty.overall]
            refinements = Refinements(
                True,
                described,
                OVERALL_WEIGHT,
                MOST_DOUBT,
                features.front.cleaning,
                _search(features.front, detection),
                novelty.spot_limit,
                novelty.margin_weight,
            )
            voting = replace(
                voting,
                axes=novelty.shapes.shape[1] - 1,
                distance_weight=DISTANCE_WEIGHT,
                residual_weight=1,
                doubt_from=novelty.doubt_from,
                novelty_limit=novelty.limit,
            )
        front = features.front
        header = Header(front.rate, front.framing, detection, features.recipe, voting, refinements)
        return Block.build(header, features.kernels, arrays)


def _search(front: FrontEnd, detection: Detection) -> Search:
    if front.slides:
        return Search.SLIDING
    of_gestures = front.isolate and detection.piece < _LONGEST_GESTURE
    spots = front.spots if front.frame_rate else of_gestures
    return Search.SPOTTING if spots else Search.BY_QUIET


@dataclass(frozen=True, eq=False)
class RadarTrainer:
    """Fits one radar, making its features and imitations once for all splits."""

    corpus: Corpus
    neighbours: Sequence[Corpus]  # of other radars that are cleaned alike
    front: FrontEnd
    rows_of: Mapping[Take, int]  # in the corpus
    lone_sessions: Mapping[Session, int]  # for each that has no take, one to be left out with
    labels: Labels  # of the corpus's takes, in the whole data set's numbering
    weights: Doubles  # how much each of them counts
    folds: Labels
    holdout: Holdout
    recordings: Sequence[Excerpt]  # of its long recordings
    streams: FrameStreams | None  # in their place, if it has frames
    budget: Budget
    seed: int

    def fit(self, splits: Sequence[RadarSplit], paper: bool) -> list[RadarFit]:
        if paper:
            return self._fit_plain(splits, _fit_as_the_paper)
        fits = self._fit_views(splits)
        # Values below zero are no magnitudes, and normalising may then do more harm than good.
        signed = any(isinstance(clip, Map) and clip.values.min() < 0 for clip in self.corpus.clips)
        if signed and self.budget.kb is None:
            pairs = zip(fits, self._fit_plain(splits, _fit_blurred), strict=True)
            return [min(pair, key=lambda fit: fit.lda.losses.mean()) for pair in pairs]
        return fits

    def _fit_views(self, splits: Sequence[RadarSplit]) -> list[RadarFit]:
        features, values = view_features(self.corpus, self.front, self.budget.kernels, self.seed)
        labels, weights, taught = self.labels, self.weights, splits
        background = np.zeros(len(labels), bool)
        if self.front.imitates:
            rows = ((features.of_map(frames), *others) for frames, *others in self._imitations())
            imitated, takes, copies, recorded = zip(*rows, strict=True)
            background = np.r_[background, recorded]
            sources, is_copy = np.array(takes), np.array(copies)
            values = np.concatenate([values, imitated])
            labels = np.r_[labels, np.where(is_copy, labels[sources], self.budget.classes)]
            shares = np.where(is_copy, *(_FRAME_WEIGHTS if self.streams else _SAMPLE_WEIGHTS))
            weights = np.r_[weights, shares * weights[sources]]
            taught = [split.with_imitations(sources, is_copy) for split in splits]
        ldas = fit_views(values, labels, weights, taught, _RIDGE)
        shared: dict[Any, Reals] = {}
        described = values[:, : described_features(self.budget.kernels)]
        fits = []
        for own, split, lda in zip(splits, taught, ldas, strict=True):
            count = len(own.rows)
            novelty = fit_novelty(
                described[split.rows],
                lda,
                split,
                self.budget.axes,
                shared,
                count,
                self.holdout,
                self._margin_weight,
                background[split.rows] if self.streams and self.front.isolate else None,
            )
            fits.append(
                RadarFit(self.corpus.rows[own.rows], features, lda.of_first(count), novelty)
            )
        return fits

    @property
    def _margin_weight(self) -> float:
        """How much nearness to the motions to ignore adds to novelty.

        At 0, a motion that is nearest to them is simply unknown.
        """
        if not self.front.isolate:
            return 0
        return _FRAME_MARGIN_WEIGHT if self.streams else _SAMPLE_MARGIN_WEIGHT

    def _from_samples(self) -> Iterator[Imitation]:
        front = self.front
        own, *others = (
            DopplerImitator(corpus, front, self.folds, self.seed)
            for corpus in (self.corpus, *self._similar_radars())
        )
        yield from own.imitations(others)
        lengths = [clip.seconds for clip in self.corpus.recorded]
        pieces = backgrounds(self.recordings, front.rate, lengths, _BACKGROUND_TRIES)
        for number, (session, iq) in enumerate(pieces):
            if len(iq) >= front.framing.window:
                rows = self._rows_in(session) or [self.lone_sessions.get(session, 0)]
                yield Imitation(front.spectrogram(iq), rows[number % len(rows)], False)

    def _from_cut_frames(self, streams: FrameStreams) -> Iterator[Imitation]:
        imitator = FrameImitator(self.corpus, self.front, self.folds, self.seed)
        yield from imitator.imitations()
        for session, middle, frames in streams.backgrounds():
            take, _ = self._nearest_take(session, middle)
            yield Imitation(frames, take, False, recorded=True)
            yield Imitation(imitator.swelling(frames), take, False)

    def _from_windows(self, streams: FrameStreams) -> Iterator[Imitation]:
        rng = np.random.default_rng(self.seed)
        for number, (session, middle, frames) in enumerate(streams.windows()):
            yield Imitation(frames, *self._nearest_take(session, middle))
            # There may be no background at all, and the radar must still learn to ignore something.
            if number % _SCRAMBLE_EVERY == 0:
                yield Imitation(
                    rng.permutation(frames), self._nearest_take(session, middle)[0], False
                )

    def _imitations(self) -> Iterator[Imitation]:
        if not self.streams:
            return self._from_samples()
        return (self._from_windows if self.front.slides else self._from_cut_frames)(self.streams)

    def _nearest_take(self, session: Session, time: float) -> tuple[int, bool]:
        """The take with which a piece of a session is left out, and whether it lies inside it."""
        distances = {
            row: max(motion.start - time, time - motion.stop, 0)
            for take, motion in zip(session.takes, session.motions, strict=True)
            if (row := self.rows_of.get(take)) is not None
        }
        if not distances:
            return self.lone_sessions.get(session, 0), False
        row = min(distances, key=distances.__getitem__)
        return row, not distances[row]

    def _rows_in(self, session: Session) -> list[int]:
        return [self.rows_of[take] for take in session.takes if take in self.rows_of]

    def _similar_radars(self) -> list[Corpus]:
        """The other radars whose view of a motion may augment this one's takes.

        There are none unless the takes are of several people: from the other side a swipe to the
        left is one to the right, and one person's takes are too few to outweigh that.
        """
        if self.holdout == Holdout.THE_SAME_PEOPLE:
            return []
        own = self.corpus.clips[0].acquisition
        return [
            corpus
            for corpus in self.neighbours[:_MOST_SIMILAR_RADARS]
            if (its := corpus.clips[0].acquisition).complex == own.complex
            and not its.retuned_from(own)
        ]

    def _fit_plain(
        self,
        splits: Sequence[RadarSplit],
        fit: Callable[[FeatureBank, Floats, RadarSplit], tuple[Discriminant, Novelty | None]],
    ) -> list[RadarFit]:
        features = plain_features(self.corpus, self.front)
        values = self.corpus.features(self.front, features.recipe)
        return [
            RadarFit(
                self.corpus.rows[split.rows], features, *fit(features, values[split.rows], split)
            )
            for split in splits
        ]


def _fit_as_the_paper(
    _: FeatureBank, values: Floats, split: RadarSplit
) -> tuple[Discriminant, None]:
    return fit_gsvd(values, split.labels, split.centres, split.folds), None


def _fit_blurred(
    features: FeatureBank, values: Floats, split: RadarSplit
) -> tuple[Discriminant, Novelty]:
    """Fits ridge LDA on the plain map, blurred more and more while that clearly helps.

    Noise changes from cell to cell, and a motion does not.
    """
    lda = fit_ridge(values, split.labels, split.centres, split.folds)
    for blur in _BLURS:
        smoother = replace(features, blur=blur)
        trial = fit_ridge(smoother.blurred(values), split.labels, split.centres, split.folds)
        if not trial.beats(lda):
            break
        features, lda = smoother, trial
    lda = replace(lda, weights=features.blurred(lda.weights))
    return lda, fit_novelty(values, lda, split, MOST_AXES, {}, len(values), Holdout.NEW_PEOPLE)
