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
from quorad.training.splits import Lesson


def fit_views(
    features: Floats,
    labels: Labels,
    weights: Doubles,
    lessons: Sequence[Lesson],
    ridge: float,
) -> list[Discriminant]:
    """Fits an LDA for each lesson. Each view is factorised once, and serves all lessons."""
    targets = np.eye(labels.max() + 1)[labels]
    by_view = []
    for values in _views(features):
        solver = regression(values, targets, weights)
        solver.set_ridge(ridge)
        by_view.append([_fit_view(solver, labels, lesson) for lesson in lessons])
    by_lesson = zip(*by_view, strict=True)
    return [_combine(fits, lesson, ridge) for fits, lesson in zip(by_lesson, lessons, strict=True)]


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


def _fit_view(solver: Regression, labels: Labels, lesson: Lesson) -> _ViewFit:
    columns = np.zeros(lesson.centres, int)  # the data set's number for each of the lesson's
    columns[lesson.labels] = labels[lesson.rows]
    held_out = np.empty((len(lesson.rows), lesson.centres))
    for fold in np.unique(lesson.folds):
        own = lesson.folds == fold
        held_out[own] = solver.predict(lesson.rows[own], [lesson.left_out])[:, columns]
    weights, offset = solver.fit([lesson.left_out])
    return _ViewFit(weights[columns], offset[columns], held_out)


def _combine(fits: Sequence[_ViewFit], lesson: Lesson, ridge: float) -> Discriminant:
    """Adds the views' regressions up to one LDA, with weights fitted out of fold.

    The centres are the corners of a regular simplex, so the nearest has the highest score.
    """
    scores = np.stack([fit.held_out for fit in fits], 1)
    usable = learnable(lesson.folds, lesson.labels)
    targets = cautious_targets(lesson.labels[usable], lesson.centres)
    shares, _ = fit_weights(scores[usable], targets, len(targets))
    shares /= shares.sum()
    corners = linalg.helmert(lesson.centres).T
    *timed, untimed = (share * fit.weights for share, fit in zip(shares, fits, strict=True))
    weights = np.stack([view.reshape(lesson.centres, -1, SIBLINGS * POOLS) for view in timed], 2)
    return Discriminant(
        corners.T @ (weights.reshape(lesson.centres, -1) + untimed.repeat(POOLS, 1)),
        shares @ [fit.offset for fit in fits] @ corners,
        corners,
        shares @ scores @ corners,
        lesson.labels,
        lesson.folds,
        ridge,
    )
