"""Ridge regression that is factorised once, and then fitted without any group of takes cheaply."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles, Reals
from quorad.model.rules import Labels
from quorad.training.lda.scatter import Centred

LEAST_RIDGE = 0.003  # below it, float32 no longer resolves the system
# One inverse of the Gram matrix serves all groups, which is worth a larger matrix.
_MOST_TAKES_A_FEATURE = 2.5


class Regression(ABC):
    """Ridge regression with cheap leave-group-out fits.

    The ridge is in units of a take's mean squared distance from the mean, and spares the offset. A
    group is the row numbers of some takes. Groups that are left out together must not overlap.
    """

    @abstractmethod
    def set_ridge(self, ridge: float) -> None:
        """Sets the ridge. Call it before `predict` or `fit`."""

    @abstractmethod
    def predict(self, group: Labels, without: Sequence[Labels] = ()) -> Reals:
        """The group's targets, by a fit with neither it nor the other groups."""

    @abstractmethod
    def fit(self, without: Sequence[Labels] = ()) -> tuple[Doubles, Doubles]:
        """The weights [target, feature] and the offset."""


def regression(features: Reals, targets: Doubles, weights: Doubles | None = None) -> Regression:
    """The cheaper solver, dual or primal, for this shape. `weights` are sample weights."""
    kind = _ByTakes if len(features) <= _MOST_TAKES_A_FEATURE * features.shape[1] else _ByFeatures
    weights = np.ones(len(features)) if weights is None else weights
    return kind(features, targets.astype(features.dtype), weights.astype(features.dtype))


class _ByTakes(Regression):
    """Solves on the Gram matrix. Leaving takes out needs only their own block of its inverse."""

    def __init__(self, features: Reals, targets: Reals, weights: Reals) -> None:
        self._centred, self._targets, self._weights = Centred(features), targets, weights
        self._gram = self._centred.gram()
        self._unit = float(np.trace(self._gram)) / len(features) or 1

    def set_ridge(self, ridge: float) -> None:
        system = self._gram / self._unit
        system += 1  # conditions the intercept
        system[np.diag_indices_from(system)] += np.maximum(ridge / self._weights, LEAST_RIDGE)
        self._mean_row = system.mean(0)
        self._inverse = _inverse(system)
        ones = self._inverse.sum(1)
        self._inverse -= np.outer(ones, ones / ones.sum())  # leaves the intercept free of the ridge
        self._coefficients = self._inverse @ self._targets
        self._solved: dict[bytes, Reals] = {}

    def predict(self, group: Labels, without: Sequence[Labels] = ()) -> Reals:
        errors = self._errors(np.concatenate([group, *without]))
        return np.asarray(self._targets[group] - errors[: len(group)])

    def fit(self, without: Sequence[Labels] = ()) -> tuple[Doubles, Doubles]:
        # To leave a take out is to give it the target that the others predict for it.
        targets, coefficients = self._targets.copy(), self._coefficients
        if len(rows := np.concatenate([*without, np.zeros(0, int)])):
            errors = self._errors(rows)
            targets[rows] -= errors
            coefficients = coefficients - self._inverse[rows].T @ errors
        offset = targets.mean(0) - self._mean_row @ coefficients
        weights = self._centred.combine(coefficients / self._unit).astype(float)
        return weights, offset - weights @ self._centred.mean

    def _errors(self, rows: Labels) -> Reals:
        """The residuals of those takes under a fit without them all.

        They are cached, as nested cross-validation asks for each pair of folds twice.
        """
        ordered = np.sort(rows)
        key = ordered.tobytes()
        if key not in self._solved:
            block = self._inverse[ordered, ordered[0] : ordered[-1] + 1].take(
                ordered - ordered[0], 1
            )
            self._solved[key] = _solve(block, self._coefficients[ordered])
        return self._solved[key][np.searchsorted(ordered, rows)]


class _ByFeatures(Regression):
    """Solves on the scatter matrix. Leaving takes out subtracts their own scatter."""

    def __init__(self, features: Reals, targets: Reals, weights: Reals) -> None:
        self._features, self._targets, self._weights = features, targets, weights
        self._mean = features.mean(0)
        self._unit = float(features.var(0).sum()) or 1
        self._scatters: dict[bytes, Reals] = {}

    def set_ridge(self, ridge: float) -> None:
        self._ridge = ridge

    def predict(self, group: Labels, without: Sequence[Labels] = ()) -> Reals:
        weights, offset = self.fit([group, *without])
        return np.asarray(self._features[group] @ weights.T.astype(self._features.dtype) + offset)

    def fit(self, without: Sequence[Labels] = ()) -> tuple[Doubles, Doubles]:
        count = len(self._mean) + 1
        scatter = self._scatter(np.arange(len(self._targets))).astype(float)
        for group in without:
            scatter -= self._scatter(group)
        scatter[np.diag_indices(count - 1)] += self._ridge * self._unit
        solution = _solve(scatter[:count, :count].copy(), scatter[:count, count:]).astype(float)
        return solution[:-1].T, solution[-1] - self._mean @ solution[:-1]

    def _scatter(self, group: Labels) -> Reals:
        """The group's weighted scatter matrix, of the columns [features, 1, targets]."""
        key = group.tobytes()
        if key not in self._scatters:
            ones = np.ones((len(group), 1), self._features.dtype)
            rows = np.hstack([self._features[group] - self._mean, ones, self._targets[group]])
            rows *= np.sqrt(self._weights[group, None])
            self._scatters[key] = rows.T @ rows
        return self._scatters[key]


def _inverse(positive: Reals) -> Reals:
    """Inverts a positive definite matrix, overwriting it; `linalg.inv` can from SciPy 1.17."""
    factor = linalg.cholesky(positive.T, overwrite_a=True, check_finite=False)
    upper, _ = linalg.get_lapack_funcs("potri", [factor])(factor, overwrite_c=True)
    inverse: Reals = np.add(upper, upper.T, order="C")  # the factor left zeros below
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse


def _solve(positive: Reals, right: Reals) -> Reals:
    factor = linalg.cho_factor(positive.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, right, check_finite=False))
