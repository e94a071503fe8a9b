"""Fits one radar: its features, its LDA and its sense of what is unknown."""

from dataclasses import dataclass, replace

import numpy as np

from quorad.core.block import Block, Header
from quorad.core.native import Reals
from quorad.core.settings import Detection, Voting
from quorad.training.budget import Budget
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.features import SEARCH_TAKES, Features, candidates, plain_features
from quorad.training.lda.discriminant import Discriminant
from quorad.training.lda.ridge import fit_lda
from quorad.training.novelty import MOST_AXES, Novelty, fit_novelty
from quorad.training.settings import TrainSettings

_BLURS = (0.7, 1.4, 2.8)


@dataclass(frozen=True, eq=False)
class RadarFit:
    corpus: Corpus
    features: Features
    lda: Discriminant
    novelty: Novelty | None

    def without_doubt(self) -> "RadarFit":
        """Doubt blurs a vote, and pays only where fusion can add it to other radars' doubts."""
        novelty = self.novelty
        return replace(self, novelty=novelty and replace(novelty, doubt_from=novelty.limit))

    def block(self, detection: Detection, classes: int, bits: int, softness: float) -> Block:
        lda, novelty, front = self.lda, self.novelty, self.features.front
        scale = (
            np.ones(lda.weights.shape[1]) if self.features.scale is None else self.features.scale
        )
        arrays: list[Reals] = [lda.weights * scale, lda.offset, lda.centres]
        voting = Voting(classes, len(lda.centres), bits, bool(novelty), lda.sharpness / softness)
        if novelty:
            arrays += [novelty.usual, scale, novelty.shapes]
            voting = replace(
                voting,
                axes=novelty.shapes.shape[1] - 1,
                distance_weight=novelty.distance_weight,
                residual_weight=novelty.residual_weight,
                doubt_from=novelty.doubt_from,
                novelty_limit=novelty.limit,
            )
        header = Header(front.rate, front.framing, detection, self.features.recipe, voting)
        return Block.build(header, self.features.kernels, arrays)


def fit_radar(
    corpus: Corpus, front: FrontEnd, classes: int, settings: TrainSettings, seed: int
) -> RadarFit:
    """The last fit is kept, since settings that differ only in fusion can share it."""
    takes = corpus.clips, corpus.labels.tobytes(), corpus.folds.tobytes()
    inputs = takes, front, settings.paper, settings.max_model_kb
    key = RadarFit, seed
    if key not in corpus.cache or corpus.cache[key][0] != inputs:
        corpus.cache[key] = inputs, _fit(corpus, front, classes, settings, seed)
    fit: RadarFit = corpus.cache[key][1]
    return replace(fit, corpus=corpus)


def _fit(
    corpus: Corpus, front: FrontEnd, classes: int, settings: TrainSettings, seed: int
) -> RadarFit:
    budget = Budget(settings.max_model_kb, classes, corpus.classes)
    if settings.paper:
        features, ridge = plain_features(corpus, front), 0.0
    else:
        features, ridge = _search(corpus.sampled(SEARCH_TAKES), front, seed, budget)
    values = features.extract(corpus)
    lda = fit_lda(features.blurred(values), corpus.labels, corpus.classes, corpus.folds, ridge)
    lda = replace(lda, weights=features.blurred(lda.weights))
    axes = budget.axes(front.framing, features.recipe, MOST_AXES)
    novelty = fit_novelty(values, lda, classes, axes) if settings.spare else None
    return RadarFit(corpus, features, lda, novelty)


def _search(corpus: Corpus, front: FrontEnd, seed: int, budget: Budget) -> tuple[Features, float]:
    """The cheapest features that are shown to be as good as the dearer ones, and their ridge."""
    trials = (_try(features, corpus) for features in candidates(corpus, front, seed, budget))
    best, lda = next(trials)
    for features, trial in trials:
        if trial.ties(lda):
            best, lda = features, trial
    return best, lda.ridge


def _try(features: Features, corpus: Corpus) -> tuple[Features, Discriminant]:
    """Blurs a grid for as long as that clearly helps: noise changes from cell to cell, a motion
    does not."""
    values = features.extract(corpus)
    lda = fit_lda(values, corpus.labels, corpus.classes, corpus.folds)
    for blur in _BLURS if features.is_grid else ():
        smoother = replace(features, blur=blur)
        trial = fit_lda(smoother.blurred(values), corpus.labels, corpus.classes, corpus.folds)
        if not trial.beats(lda):
            break
        features, lda = smoother, trial
    return features, lda
