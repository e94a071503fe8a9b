"""How unlike the trained motions a take is.

The evidence is what is left of its features after the main axes of its nearest class, set against
how far it lies from the mean of all takes: an unusual person is far from both, and an untrained
motion only from the class. Its distance from the class's centre in the LDA adds a little.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles, Reals
from quorad.model.rules import Flags, Labels
from quorad.training.folds import in_usual_folds, sample
from quorad.training.lda.discriminant import Discriminant
from quorad.training.splits import RadarSplit

# Chosen by leaving out each class in turn, on three real sets and a simulated one.
DISTANCE_WEIGHT, OVERALL_WEIGHT = 0.1, 0.6
# The rest are judgements, checked as a whole by `make figures`.
MOST_DOUBT = 0.9  # how far a vote is flattened at the novelty threshold
_REJECTED_SHARE = 0.005  # of right answers
_STRICT_SHARE, _STRICTEST_SHARE = 0.025, 0.05  # for frames, which get fewer kinds of imitation
_LEAST_ROOM = 1.5  # over the median novelty, however alike the takes are
_PASSED = 0.01  # of real background, that may get a name
_DOUBTED = 0.2  # of right answers, whose votes are flattened
_TAKES_AN_AXIS = 3  # a class needs so many takes for each principal axis
_MOST_TAKES = 200  # of a class, for its axes
_TAKES_FOR_A_TAIL = 80  # fewer do not show where it ends, so it is estimated from their spread
# In deviations: where the tail ends; how much more novel another person is; what is known well.
_TAIL, _NEW_PERSON, _SPOTTED = 2, 1.6, 0.7
_LEAST_SPREAD = 0.1  # of novelty, however alike the takes are
_TINY = float(np.finfo(np.float32).tiny)


class Holdout(Enum):
    """What the takes that are left out stand for."""

    NEW_PEOPLE = auto()
    THE_SAME_PEOPLE = auto()
    CLEAR_MOTIONS = auto()  # of anybody, chosen because other radars were sure of them


@dataclass(frozen=True, eq=False)
class Novelty:
    """One radar's novelty detector and its thresholds; quorad.h gives the formula."""

    usual: Doubles  # [class]
    shapes: Reals  # [class, 1 + axes, feature]
    overall: Reals
    doubt_from: float
    limit: float
    spot_limit: float
    margin_weight: float
    held_out: Doubles  # [take]; infinite if nearest to the motions to ignore

    @property
    def known(self) -> Flags:
        return self.held_out <= self.limit

    @property
    def doubt(self) -> Doubles:
        return MOST_DOUBT * np.interp(self.held_out, [self.doubt_from, self.limit], [0, 1])


def fit_novelty(
    features: Reals,
    lda: Discriminant,
    split: RadarSplit,
    most_axes: int,
    shared: dict[Any, Reals],
    takes: int,
    holdout: Holdout,
    margin_weight: float = 0,
    background: Flags | None = None,
) -> Novelty:
    """Fits each class's principal axes, and sets the novelty thresholds out of fold.

    `features` has the split's `takes` real takes, then any imitations. `shared` caches axes
    between splits. `background` asks for strict thresholds, and marks the imitations that are real
    background.
    """

    def mixes(rows: Labels, gram: Reals) -> Reals:
        key = axes, split.rows[rows].tobytes()
        if key not in shared:
            shared[key] = _pca_coefficients(gram, axes)
        return shared[key]

    classes = split.classes
    labels, distances = lda.labels, lda.distances
    nearest = distances[:, :classes].argmin(1)
    margins = distances[:, :classes].min(1) - distances[:, -1]
    axes = min(np.bincount(labels)[:classes].min() // _TAKES_AN_AXIS, most_axes)
    overall = (features[labels < classes] if margin_weight else features).mean(0)
    centred = features - overall
    lengths = np.maximum(np.einsum("tf,tf->t", centred, centred), _TINY)
    usual, shapes = np.empty(classes), np.empty((classes, 1 + axes, len(overall)), features.dtype)
    held_out = np.full(len(labels), np.inf)
    for label in range(classes):
        members, judged = np.flatnonzero(labels == label), np.flatnonzero(nearest == label)
        usual[label] = np.median(lda.distances[members, label]) + 1e-9
        members = members[sample(len(members), _MOST_TAKES)]
        own = centred[members]
        gram, products = own @ own.T, centred[judged] @ own.T
        shapes[label] = mixes(members, gram) @ own
        shapes[label, 0] += overall
        residuals = lengths[judged].astype(float)
        for fold in np.unique(lda.folds[judged]):
            tried, taught = lda.folds[judged] == fold, lda.folds[members] != fold
            if taught.any():
                part = gram[taught][:, taught]
                shape = mixes(members[taught], part)
                residuals[tried] -= _explained(shape, part, products[tried][:, taught])
        held_out[judged] = (
            DISTANCE_WEIGHT * np.log(lda.distances[judged, label] / usual[label] + _TINY)
            + np.log(np.maximum(residuals, _TINY))
            - OVERALL_WEIGHT * np.log(lengths[judged])
        )
    held_out += margin_weight * margins
    if not margin_weight:
        held_out[distances.argmin(1) == classes] = np.inf
    right = lda.usable & (nearest == labels) & np.isfinite(held_out)
    right[takes:] = False
    limits = _limits(held_out[right], lda.folds[right], holdout)
    if background is not None and right.any():
        limits = _strict_limits(held_out[right], held_out[background], limits[1])
    return Novelty(usual, shapes, overall, *limits, margin_weight, held_out[:takes])


def _pca_coefficients(gram: Reals, axes: int) -> Reals:
    """Weights [1 + axes, take] that combine takes into their mean and principal axes.

    It is PCA on their Gram matrix. An axis that too few takes cannot give is zeros.
    """
    count, means = len(gram), gram.mean(0)
    mixes = np.zeros((1 + axes, count), gram.dtype)
    mixes[0] = 1 / count
    if (found := min(axes, count - 1)) > 0:
        about_mean = gram - means - means[:, None] + means.mean()
        powers, vectors = linalg.eigh(about_mean, subset_by_index=(count - found, count - 1))
        strong = powers > max(1e-4 * powers[-1], 1e-5 * np.trace(gram), 1e-12)
        vectors = vectors[:, strong] - vectors[:, strong].mean(0)
        mixes[1 : 1 + strong.sum()] = (vectors / np.sqrt(powers[strong])).T
    return mixes


def _explained(mixes: Reals, gram: Reals, products: Reals) -> Doubles:
    """How much of some takes' squared lengths the mean and the axes of others account for.

    `mixes` and `gram` are those of the others, and `products` are between the two.
    """
    means = gram.mean(0)
    along = (products - means) @ mixes[1:].T
    return np.asarray(2 * products.mean(1) - means.mean() + np.square(along).sum(1))


def _limits(novelties: Doubles, folds: Labels, holdout: Holdout) -> tuple[float, float, float]:
    """The novelty thresholds, from the takes that were named rightly.

    They are where doubt begins, where a motion is unknown, and the most that spotting accepts.
    """
    if not len(novelties):
        return 1e30, 1e30, -1e30
    usual = in_usual_folds(novelties, folds)
    novelties, folds = novelties[usual], folds[usual]
    middle, doubt_from, limit = np.quantile(novelties, [0.5, 1 - _DOUBTED, 1 - _REJECTED_SHARE])
    # The next person may be more novel than any so far, by about as much as these differ.
    people = [np.median(novelties[folds == fold]) for fold in np.unique(folds)]
    limit += np.std(people) / np.sqrt(len(people))
    spread = max(novelties.std(), _LEAST_SPREAD)
    spot_limit = middle + _SPOTTED * spread
    if len(novelties) < _TAKES_FOR_A_TAIL or holdout == Holdout.CLEAR_MOTIONS:
        allowance = 0 if holdout == Holdout.NEW_PEOPLE else _NEW_PERSON * spread
        doubt_from, limit = doubt_from + allowance, middle + allowance + _TAIL * spread
    return float(doubt_from), float(limit), float(spot_limit)


def _strict_limits(
    novelties: Doubles, backgrounds: Doubles, limit: float
) -> tuple[float, float, float]:
    """Thresholds like those of `_limits` that reject more, above all real background.

    `limit` is kept where the takes are too few to show their tail.
    """
    shares = 0.5, 1 - _DOUBTED, 1 - _STRICTEST_SHARE, 1 - _STRICT_SHARE
    middle, doubt_from, lowest, highest = map(float, np.quantile(novelties, shares))
    if len(novelties) >= _TAKES_FOR_A_TAIL:
        wanted = np.quantile(backgrounds, _PASSED) if len(backgrounds) else highest
        limit = float(np.clip(wanted, lowest, highest))
    return doubt_from, max(limit, middle + _LEAST_ROOM), middle
