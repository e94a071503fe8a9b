"""One LDA from several views: a ridge regression for each, weighted by how it does out of fold."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles, Floats
from quorad.core.settings import POOLS, SIBLINGS, VIEW_COUNT
from quorad.model.rules import Labels
from quorad.training.folds import learnable
from quorad.training.lda.discriminant import Discriminant
from quorad.training.lda.regression import Regression, regression
from quorad.training.losses import cautious_targets, fit_weights
from quorad.training.splits import RadarSplit


def fit_views(
    features: Floats,
    labels: Labels,
    weights: Doubles,
    splits: Sequence[RadarSplit],
    ridge: float,
) -> list[Discriminant]:
    """Fits an LDA for each split. Each view is factorised once, and serves all splits."""
    targets = np.eye(labels.max() + 1)[labels]
    by_view = []
    for values in _views(features):
        solver = regression(values, targets, weights)
        solver.set_ridge(ridge)
        by_view.append([_fit_view(solver, labels, split) for split in splits])
    by_split = zip(*by_view, strict=True)
    return [_combine(fits, split, ridge) for fits, split in zip(by_split, splits, strict=True)]


def _views(features: Floats) -> Iterator[Floats]:
    pooled = features.reshape(len(features), -1, VIEW_COUNT, SIBLINGS * POOLS)
    for view in range(VIEW_COUNT):
        yield pooled[:, :, view].reshape(len(features), -1)
    # For what may begin anywhere, such as walking, one more view ignores when things happen.
    yield (features.reshape(-1, POOLS) @ np.ones(POOLS, features.dtype)).reshape(len(features), -1)


class _ViewFit(NamedTuple):
    """One view's ridge regression, which gives a score for each centre."""

    weights: Doubles
    offset: Doubles
    held_out: Doubles


def _fit_view(solver: Regression, labels: Labels, split: RadarSplit) -> _ViewFit:
    columns = np.zeros(split.centres, int)  # the data set's number for each of the split's
    columns[split.labels] = labels[split.rows]
    held_out = np.empty((len(split.rows), split.centres))
    for fold in np.unique(split.folds):
        own = split.folds == fold
        held_out[own] = solver.predict(split.rows[own], [split.left_out])[:, columns]
    weights, offset = solver.fit([split.left_out])
    return _ViewFit(weights[columns], offset[columns], held_out)


def _combine(fits: Sequence[_ViewFit], split: RadarSplit, ridge: float) -> Discriminant:
    """Adds the views' regressions up to one LDA, with weights fitted out of fold.

    The centres are the corners of a regular simplex, so the nearest has the highest score.
    """
    scores = np.stack([fit.held_out for fit in fits], 1)
    usable = learnable(split.folds, split.labels)
    targets = cautious_targets(split.labels[usable], split.centres)
    shares, _ = fit_weights(scores[usable], targets, len(targets))
    shares /= shares.sum()
    corners = linalg.helmert(split.centres).T
    *timed, untimed = (share * fit.weights for share, fit in zip(shares, fits, strict=True))
    weights = np.stack([view.reshape(split.centres, -1, SIBLINGS * POOLS) for view in timed], 2)
    return Discriminant(
        corners.T @ (weights.reshape(split.centres, -1) + untimed.repeat(POOLS, 1)),
        shares @ [fit.offset for fit in fits] @ corners,
        corners,
        shares @ scores @ corners,
        split.labels,
        split.folds,
        ridge,
    )
