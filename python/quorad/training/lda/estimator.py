"""Quorad's LDA as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from quorad.core.native import Doubles
from quorad.errors import InputError
from quorad.model.rules import softmax
from quorad.training.folds import folds_of
from quorad.training.lda.discriminant import squared_distances
from quorad.training.lda.ridge import fit_lda

_FLOATS = (np.float64, np.float32)


class LDA(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge LDA, with its ridge and softmax temperature chosen on left-out folds.

    `ridge` is None to search, a multiple of the samples' mean squared distance from their mean,
    or 0 for the paper's GSVD. A complex feature counts as two real ones.
    """

    def __init__(self, ridge: float | None = None) -> None:
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fits the LDA. `groups`, such as the person behind each sample, are left out whole."""
        if self.ridge is not None and not self.ridge >= 0:
            raise InputError(f"ridge must be None or at least 0, not {self.ridge}")
        features, names = validate_data(self, _as_real(X), y, dtype=_FLOATS)
        check_classification_targets(names)
        self.classes_, labels = np.unique(names, return_inverse=True)
        if not 1 < len(self.classes_) < len(labels):
            raise InputError("LDA needs more than one class, and more samples than classes")
        folds = folds_of(labels, groups)
        fit = fit_lda(features, labels, len(self.classes_), folds, self.ridge)
        self.weights_, self.offset_, self.centres_ = fit.weights, fit.offset, fit.centres
        self.ridge_, self.separability_ = fit.ridge, fit.separability
        self.temperature_ = 1 / fit.sharpness
        return self

    def transform(self, X: ArrayLike) -> Doubles:
        """Projects X onto the discriminant axes, as [sample, classes - 1]."""
        return self._project(X)

    def predict_proba(self, X: ArrayLike) -> Doubles:
        return softmax(-squared_distances(self._project(X), self.centres_) / self.temperature_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        nearest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[nearest])

    def _project(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self)
        features = validate_data(self, _as_real(X), dtype=_FLOATS, reset=False)
        return np.asarray(features @ self.weights_.T + self.offset_)


def _as_real(X: Any) -> Any:
    return np.hstack([X.real, X.imag]) if isinstance(X, np.ndarray) and X.dtype.kind == "c" else X
