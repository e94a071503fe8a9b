"""Ridge LDA.

Ridge regression onto the classes spans the same directions as LDA with that ridge added to the
scatter, and its predictions for a left-out fold follow from the one full fit. The centres and the
metric within those directions are then measured on the left-out predictions, so they describe how
new people scatter rather than how the training set does.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles
from quorad.rules import Flags, Labels
from quorad.training.discriminant import Discriminant, class_means
from quorad.training.folds import learnable
from quorad.training.scatter import Centred

RIDGES = 10 ** np.arange(-3, 3.1, 0.5)  # in units of a take's mean squared distance from the mean
_FIRST_TRY = 4
_LEAST_SHRINKAGE = 0.1


class _ByTakes:
    """Solves on the Gram matrix, for more features than takes."""

    def __init__(self, features: Doubles, targets: Doubles, folds: list[Labels]) -> None:
        self._centred = Centred(features)
        self._gram = self._centred.gram()
        self._targets, self._folds = targets.astype(features.dtype), folds
        self.mean = self._centred.mean
        self.unit = float(np.trace(self._gram)) / len(features)

    def solve(self, ridge: float) -> tuple[Doubles, Doubles]:
        """The left-out predictions, and coefficients for `weights`."""
        system = self._gram / (self.unit or 1) + 1  # the constant conditions the intercept
        system[np.diag_indices_from(system)] += ridge
        inverse = linalg.inv(system, overwrite_a=True, check_finite=False, assume_a="pos")
        ones = inverse.sum(1)
        inverse -= np.outer(ones, ones / ones.sum())  # leaves the intercept free of the ridge
        coefficients = inverse @ self._targets
        predictions = self._targets.copy()
        for fold in self._folds:
            predictions[fold] -= _solve(inverse[np.ix_(fold, fold)], coefficients[fold])
        return predictions, coefficients / (self.unit or 1)

    def weights(self, coefficients: Doubles) -> Doubles:
        return self._centred.combine(coefficients)


class _ByFeatures:
    """Solves on the covariance matrix, for more takes than features."""

    def __init__(self, features: Doubles, targets: Doubles, folds: list[Labels]) -> None:
        self.mean: Doubles = features.mean(0)
        self._folds, self._shape = folds, targets.shape
        self._rows = [
            np.pad(features[fold] - self.mean, [(0, 0), (0, 1)], constant_values=1)
            for fold in folds
        ]
        self._scatters = [rows.T @ rows for rows in self._rows]
        self._moments = [
            rows.T @ targets[fold].astype(rows.dtype)
            for rows, fold in zip(self._rows, folds, strict=True)
        ]
        self.unit = float(sum(np.trace(part[:-1, :-1]) for part in self._scatters)) / len(features)

    def solve(self, ridge: float) -> tuple[Doubles, Doubles]:
        scatter, moment = np.sum(self._scatters, 0), np.sum(self._moments, 0)
        scatter[np.diag_indices(len(scatter) - 1)] += ridge * (self.unit or 1)
        predictions = np.empty(self._shape)
        for i, fold in enumerate(self._folds):
            without = _solve(scatter - self._scatters[i], moment - self._moments[i])
            predictions[fold] = self._rows[i] @ without
        return predictions, _solve(scatter, moment)[:-1]

    def weights(self, coefficients: Doubles) -> Doubles:
        return coefficients.T


def _solve(positive: Doubles, right: Doubles) -> Doubles:
    factor = linalg.cho_factor(positive.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, right, check_finite=False))


def shrunk_covariance(residuals: Doubles) -> Doubles:
    """Pulled towards a sphere, the more so the fewer takes there are for each dimension."""
    count, size = residuals.shape
    covariance = residuals.T @ residuals / count
    shrinkage = min(max(_LEAST_SHRINKAGE, 2 * size / count), 1)
    sphere = np.eye(size) * (np.trace(covariance) / size + 1e-6)
    return np.asarray((1 - shrinkage) * covariance + shrinkage * sphere)


def _measure(
    predictions: Doubles, corners: Doubles, labels: Labels, usable: Flags, ridge: float
) -> Discriminant:
    """A discriminant whose features are the regression's predictions."""
    seen, classes = predictions[usable].astype(float), labels[usable]
    # The ridge pulls predictions towards 0. That pull is the guess for a class with few takes.
    reach = max(np.vdot(seen, corners[classes]) / np.square(corners[classes]).sum(), 1e-3)
    counts = np.bincount(classes, minlength=len(corners))[:, None]
    means = class_means(seen, classes, len(corners))
    centres = (counts * means + reach * corners) / (counts + 1)
    whitening = linalg.inv(linalg.cholesky(shrunk_covariance(seen - centres[classes]), lower=True))
    return Discriminant(
        weights=whitening,
        offset=np.zeros(len(whitening)),
        centres=centres @ whitening.T,
        held_out=predictions @ whitening.T,
        labels=labels,
        usable=usable,
        ridge=ridge,
    )


def fit_ridge(
    features: Doubles, labels: Labels, classes: int, folds: Labels, ridge: float | None = None
) -> Discriminant:
    """With no `ridge`, walks along RIDGES while the loss on left-out folds falls."""
    corners = linalg.helmert(classes).T  # of a regular simplex, one for each class
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    # One inverse of the Gram matrix serves all folds, which is worth a somewhat larger matrix.
    by_takes = len(features) <= 1.3 * features.shape[1]
    solver = (_ByTakes if by_takes else _ByFeatures)(features, corners[labels], members)
    usable = learnable(folds, labels)

    def attempt(value: float) -> tuple[Discriminant, Doubles]:
        predictions, coefficients = solver.solve(value)
        return _measure(predictions, corners, labels, usable, value), coefficients

    best, coefficients = attempt(ridge or float(RIDGES[_FIRST_TRY]))
    for path in () if ridge else (RIDGES[_FIRST_TRY + 1 :], RIDGES[:_FIRST_TRY][::-1]):
        # Less ridge fits the training people more closely, so it has to earn its place.
        margin = 0 if path[0] > best.ridge else 1e-3
        for value in path:
            trial = attempt(float(value))
            if trial[0].losses.mean() >= best.losses.mean() - margin:
                break
            best, coefficients = trial
        if best.ridge != RIDGES[_FIRST_TRY]:
            break
    weights = best.weights @ solver.weights(coefficients)
    offset = best.weights @ corners[labels].mean(0) - weights @ solver.mean
    return replace(best, weights=weights, offset=offset)
