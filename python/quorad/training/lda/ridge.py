"""Ridge LDA.

Ridge regression onto the classes spans the same directions as LDA with that ridge added to the
scatter, and its predictions for a left-out fold follow from the one full fit.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles, Reals
from quorad.model.rules import Labels
from quorad.training.lda.discriminant import Discriminant, class_means
from quorad.training.lda.gsvd import fit_gsvd
from quorad.training.lda.scatter import Centred
from quorad.training.losses import NEGLIGIBLE

# In units of a take's mean squared distance from the mean.
_USUAL_RIDGE = 0.1
_STEPS = 10 ** np.arange(0.5, 4.1, 0.5)
_LEAST_RIDGE = 0.003  # below it, float32 no longer resolves the system
_LEAST_SHRINKAGE = 0.1


class _ByTakes:
    """Solves on the Gram matrix, for more features than takes."""

    def __init__(self, features: Reals, targets: Doubles, folds: list[Labels]) -> None:
        self._centred = Centred(features)
        self._gram = self._centred.gram()
        self._targets, self._folds = targets.astype(features.dtype), folds
        self.mean = self._centred.mean
        self.unit = float(np.trace(self._gram)) / len(features)

    def solve(self, ridge: float) -> tuple[Reals, Doubles, Doubles]:
        """The left-out predictions, the fitted ones, and coefficients for `weights`."""
        system = self._gram / (self.unit or 1) + 1  # the constant conditions the intercept
        system[np.diag_indices_from(system)] += ridge
        inverse = _inverse(system)
        ones = inverse.sum(1)
        inverse -= np.outer(ones, ones / ones.sum())  # leaves the intercept free of the ridge
        coefficients = inverse @ self._targets
        predictions = self._targets.copy()
        for fold in self._folds:
            predictions[fold] -= _solve(inverse[np.ix_(fold, fold)], coefficients[fold])
        return predictions, self._targets - ridge * coefficients, coefficients / (self.unit or 1)

    def weights(self, coefficients: Doubles) -> Doubles:
        return self._centred.combine(coefficients)


class _ByFeatures:
    """Solves on the covariance matrix, for more takes than features."""

    def __init__(self, features: Reals, targets: Doubles, folds: list[Labels]) -> None:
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

    def solve(self, ridge: float) -> tuple[Doubles, Doubles, Doubles]:
        scatter, moment = np.sum(self._scatters, 0), np.sum(self._moments, 0)
        scatter[np.diag_indices(len(scatter) - 1)] += ridge * (self.unit or 1)
        predictions, fitted = np.empty(self._shape), np.empty(self._shape)
        solution = _solve(scatter.copy(), moment)
        for i, fold in enumerate(self._folds):
            without = _solve(scatter - self._scatters[i], moment - self._moments[i])
            predictions[fold] = self._rows[i] @ without
            fitted[fold] = self._rows[i] @ solution
        return predictions, fitted, solution[:-1]

    def weights(self, coefficients: Doubles) -> Doubles:
        return coefficients.T


def _inverse(positive: Reals) -> Reals:
    """By Cholesky's factor, in place. `linalg.inv` can do that only from SciPy 1.17."""
    factor = linalg.cholesky(positive.T, overwrite_a=True, check_finite=False)
    upper, _ = linalg.get_lapack_funcs("potri", [factor])(factor, overwrite_c=True)
    return np.asarray(upper + np.triu(upper, 1).T)


def _solve(positive: Reals, right: Doubles) -> Doubles:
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
    held_out: Reals, fitted: Doubles, labels: Labels, classes: int, folds: Labels, ridge: float
) -> Discriminant:
    """A discriminant whose features are the regression's predictions."""
    centres = class_means(fitted.astype(float), labels, classes)
    whitening = linalg.inv(linalg.cholesky(shrunk_covariance(fitted - centres[labels]), lower=True))
    return Discriminant(
        weights=whitening,
        offset=np.zeros(len(whitening)),
        centres=centres @ whitening.T,
        held_out=held_out @ whitening.T,
        labels=labels,
        folds=folds,
        ridge=ridge,
    )


def fit_ridge(
    features: Reals, labels: Labels, classes: int, folds: Labels, ridge: float | None = None
) -> Discriminant:
    """With no `ridge`, leaves the usual one only for one that is clearly better out of fold."""
    corners = linalg.helmert(classes).T  # of a regular simplex, one for each class
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    # One inverse of the Gram matrix serves all folds, which is worth a somewhat larger matrix.
    by_takes = len(features) <= 1.3 * features.shape[1]
    solver = (_ByTakes if by_takes else _ByFeatures)(features, corners[labels], members)

    def attempt(value: float) -> tuple[Discriminant, Doubles]:
        held_out, fitted, coefficients = solver.solve(value)
        return _measure(held_out, fitted, labels, classes, folds, value), coefficients

    best, coefficients = attempt(ridge or _USUAL_RIDGE)
    for path in () if ridge else (_USUAL_RIDGE * _STEPS, _USUAL_RIDGE / _STEPS):
        last = best
        for value in path[path >= _LEAST_RIDGE]:
            trial, own = attempt(float(value))
            if trial.losses.mean() > last.losses.mean() - NEGLIGIBLE:
                break
            last = trial
            if trial.beats(best):
                best, coefficients = trial, own
        if last.ridge != _USUAL_RIDGE:
            break
    weights = best.weights @ solver.weights(coefficients)
    offset = best.weights @ corners[labels].mean(0) - weights @ solver.mean
    return replace(best, weights=weights, offset=offset)


def fit_lda(
    features: Reals, labels: Labels, classes: int, folds: Labels, ridge: float | None = None
) -> Discriminant:
    """A ridge of 0 is the paper's GSVD."""
    if ridge == 0:
        return fit_gsvd(features, labels, classes, folds)
    return fit_ridge(features, labels, classes, folds, ridge)
