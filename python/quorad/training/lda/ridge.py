"""Ridge LDA.

Ridge regression onto the classes spans the same directions as LDA with that ridge added to the
scatter.
"""

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles, Reals
from quorad.model.rules import Labels
from quorad.training.lda.discriminant import Discriminant, class_means
from quorad.training.lda.gsvd import fit_gsvd
from quorad.training.lda.regression import LEAST_RIDGE, regression
from quorad.training.losses import NEGLIGIBLE

# In units of a take's mean squared distance from the mean.
_USUAL_RIDGE = 0.1
_STEPS = 10 ** np.arange(0.5, 4.1, 0.5)
_LEAST_SHRINKAGE = 0.1


def shrunk_covariance(residuals: Doubles) -> Doubles:
    """The covariance shrunk towards a sphere, the more so the fewer takes a dimension has."""
    count, size = residuals.shape
    covariance = residuals.T @ residuals / count
    shrinkage = min(max(_LEAST_SHRINKAGE, 2 * size / count), 1)
    sphere = np.eye(size) * (np.trace(covariance) / size + 1e-6)
    return np.asarray((1 - shrinkage) * covariance + shrinkage * sphere)


def fit_ridge(
    features: Reals, labels: Labels, classes: int, folds: Labels, ridge: float | None = None
) -> Discriminant:
    """Fits ridge LDA. With no `ridge` it keeps the usual one, unless another is clearly better out
    of fold."""
    corners = linalg.helmert(classes).T  # of a regular simplex, one for each class
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    solver = regression(features, corners[labels])

    def attempt(value: float) -> Discriminant:
        solver.set_ridge(value)
        held_out = np.empty((len(labels), classes - 1))
        for group in members:
            held_out[group] = solver.predict(group)
        weights, offset = solver.fit()
        fitted = features @ weights.T.astype(features.dtype) + offset
        centres = class_means(fitted, labels, classes)
        within = shrunk_covariance(fitted - centres[labels])
        white = linalg.inv(linalg.cholesky(within, lower=True))
        parts = white @ weights, white @ offset, centres @ white.T, held_out @ white.T
        return Discriminant(*parts, labels, folds, value)

    best = attempt(ridge or _USUAL_RIDGE)
    for path in () if ridge else (_USUAL_RIDGE * _STEPS, _USUAL_RIDGE / _STEPS):
        last = best
        for value in path[path >= LEAST_RIDGE]:
            trial = attempt(float(value))
            if trial.losses.mean() > last.losses.mean() - NEGLIGIBLE:
                break
            last = trial
            if trial.beats(best):
                best = trial
        if last.ridge != _USUAL_RIDGE:
            break
    return best


def fit_lda(
    features: Reals, labels: Labels, classes: int, folds: Labels, ridge: float | None = None
) -> Discriminant:
    """Fits ridge LDA, or the paper's GSVD if `ridge` is 0."""
    if ridge == 0:
        return fit_gsvd(features, labels, classes, folds)
    return fit_ridge(features, labels, classes, folds, ridge)
