"""How unlike the trained motions a take is, from two kinds of evidence: its distance from the
nearest centre, and what is left of its features after that class's own main axes of variation."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles, Reals
from quorad.core.settings import MOST_DOUBT
from quorad.model.rules import Flags, Labels
from quorad.training.folds import in_usual_folds, sample
from quorad.training.lda.discriminant import Discriminant

_DISOWNED = 0.009  # of right answers: under 1%, so that a radar left alone keeps the promise too
_DOUBTED = 0.2
MOST_AXES = 8
_TAKES_AN_AXIS = 4
_MOST_TAKES = 200  # of a class, for its axes
_TAKES_FOR_A_TAIL = 80  # fewer do not show where it ends, so the limit lies beyond them
_TINY = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True, eq=False)
class Novelty:
    """quorad.h gives the formula."""

    usual: Doubles  # [class]
    shapes: Doubles  # [class, 1 + axes, feature]
    distance_weight: float
    residual_weight: float
    doubt_from: float
    limit: float
    held_out: Doubles  # [take]; infinite if nearest to the motions to ignore

    @property
    def known(self) -> Flags:
        return self.held_out <= self.limit

    @property
    def doubt(self) -> Doubles:
        return MOST_DOUBT * np.interp(self.held_out, [self.doubt_from, self.limit], [0, 1])


def fit_novelty(features: Reals, lda: Discriminant, classes: int, most_axes: int) -> Novelty:
    """`classes` does not count the motions to ignore."""
    labels, nearest = lda.labels, lda.distances.argmin(1)
    axes = min(np.bincount(labels)[:classes].min() // _TAKES_AN_AXIS, most_axes)
    usual, shapes = np.empty(classes), np.empty((classes, 1 + axes, features.shape[1]))
    distances, residuals = np.full((2, len(labels)), np.inf)
    for label in range(classes):
        members = np.flatnonzero(labels == label)
        shapes[label] = _shape(features, members, axes)
        usual[label] = np.median(lda.distances[members, label]) + 1e-9
        distances[nearest == label] = lda.distances[nearest == label, label] / usual[label]
        for fold in np.unique(lda.folds[nearest == label]):
            shape = _shape(features, members[lda.folds[members] != fold], axes)
            judged = (nearest == label) & (lda.folds == fold)
            deviations = features[judged] - shape[0]
            along = deviations @ shape[1:].T
            residuals[judged] = np.square(deviations).sum(1) - np.square(along).sum(1)

    logs = np.log(np.maximum([distances, residuals], _TINY))
    right = lda.usable & (labels < classes) & (nearest == labels)
    if not right.any():
        return Novelty(usual, shapes, 0, 0, 0, 1, np.where(nearest < classes, 0, np.inf))
    right[right] = in_usual_folds(logs.sum(0)[right], lda.folds[right])
    weights = [1 / _upper_spread(evidence[right]) for evidence in logs]
    held_out = np.asarray(weights @ logs)
    doubt_from, limit = np.quantile(held_out[right], [1 - _DOUBTED, 1 - _DISOWNED])
    limit += _upper_spread(held_out[right]) * max(_TAKES_FOR_A_TAIL / right.sum() - 1, 0)
    return Novelty(usual, shapes, weights[0], weights[1], doubt_from, limit, held_out)


def _shape(features: Reals, members: Labels, axes: int) -> Reals:
    """The members' mean, then their main axes; zeros where there are too few to give one."""
    shape = np.zeros((1 + axes, features.shape[1]), features.dtype)
    rows = features[members[sample(len(members), _MOST_TAKES)]]
    if len(rows):
        shape[0] = rows.mean(0)
    if (found := min(axes, len(rows) - 1)) > 0:
        rows -= shape[0]
        powers, mixes = linalg.eigh(
            rows @ rows.T, subset_by_index=(len(rows) - found, len(rows) - 1)
        )
        strong = powers > max(1e-4 * powers[-1], 1e-12)
        shape[1 : 1 + strong.sum()] = (mixes[:, strong] / np.sqrt(powers[strong])).T @ rows
    return shape


def _upper_spread(values: Doubles) -> float:
    middle, high = np.quantile(values, [0.5, 0.85])
    return max(float(high - middle), 0.05)
