"""Fits one radar: its features, its LDA and its sense of what is unknown."""

from dataclasses import dataclass

import numpy as np

from quorad.core.block import Block, Header
from quorad.core.settings import Detection, Voting
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.discriminant import Discriminant
from quorad.training.features import SEARCH_TAKES, Features, candidates, plain_features
from quorad.training.lda import fit_lda
from quorad.training.novelty import Novelty, fit_novelty
from quorad.training.settings import TrainSettings


@dataclass(frozen=True, eq=False)
class RadarFit:
    corpus: Corpus
    features: Features
    lda: Discriminant
    novelty: Novelty | None

    def block(
        self, detection: Detection, classes: int, bits: int, softness: float, novelty_limit: float
    ) -> Block:
        lda, novelty, front = self.lda, self.novelty, self.features.front
        scale = np.ones(1) if self.features.scale is None else self.features.scale
        arrays = [lda.weights * scale, lda.offset, lda.centres]
        rejection: tuple[float, ...] = ()
        if novelty:
            arrays += [novelty.typical / scale, novelty.precision * scale**2]
            rejection = novelty.distance_weight, novelty.residual_weight, novelty_limit
        sharpness = lda.sharpness / softness
        voting = Voting(classes, len(lda.centres), bits, bool(novelty), sharpness, *rejection)
        header = Header(front.rate, front.framing, detection, self.features.recipe, voting)
        return Block.build(header, self.features.kernels, arrays)


def fit_radar(corpus: Corpus, front: FrontEnd, settings: TrainSettings, seed: int) -> RadarFit:
    if settings.paper:
        features, ridge = plain_features(corpus, front), 0.0
    else:
        features, ridge = _search(corpus.sampled(SEARCH_TAKES), front, seed)
    values = features.extract(corpus)
    lda = fit_lda(values, corpus.labels, corpus.classes, corpus.folds, ridge)
    novelty = fit_novelty(values, corpus.folds, lda) if settings.spare else None
    return RadarFit(corpus, features, lda, novelty)


def _search(corpus: Corpus, front: FrontEnd, seed: int) -> tuple[Features, float]:
    """The cheapest features that are shown to be as good as the dearer ones, and their ridge."""
    trials = (
        (features, fit_lda(features.extract(corpus), corpus.labels, corpus.classes, corpus.folds))
        for features in candidates(corpus, front, seed)
    )
    best, lda = next(trials)
    for features, trial in trials:
        if trial.ties(lda):
            best, lda = features, trial
    return best, lda.ridge
