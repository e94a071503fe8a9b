"""Any classifier on each radar, under Quorad's codec, sharing of bits and fusion."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from quorad.core.codebook import codebook_for
from quorad.core.native import Doubles, as_whole
from quorad.errors import InputError, as_input_error
from quorad.limits import MAX_BITS, MAX_CLASSES, MAX_RADARS
from quorad.model.rules import Labels, Polls, softmax
from quorad.training.folds import folds_of
from quorad.training.fusion import fit_learned
from quorad.training.losses import fit_sharpness
from quorad.training.settings import TrainSettings

_LEAST_PROBABILITY = 1e-6  # trees and neighbours give 0, which no evidence could outweigh


class VoteFusion(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a copy of `estimator` to each X[:, radar], and fuses their votes of `bits` in all.

    The estimator needs `decision_function` or `predict_proba`. Each copy is calibrated, and the
    bits and weights are chosen, on folds that it did not see. No motion is called unknown.
    """

    def __init__(self, estimator: Any, bits: int = 16) -> None:
        self.estimator = estimator
        self.bits = bits

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fits each radar and the fusion. `groups`, such as people, are left out whole."""
        settings = TrainSettings(bits=as_whole("bits", self.bits, 1, MAX_BITS * MAX_RADARS))
        if not any(hasattr(self.estimator, n) for n in ("decision_function", "predict_proba")):
            raise InputError("the estimator needs decision_function or predict_proba")
        radars = self._by_radar(X, reset=True)
        labels = self._number(y, len(radars[0]))
        folds = folds_of(labels, groups)
        held_out = [self._held_out(values, labels, folds) for values in radars]
        calibrations = [fit_sharpness(logits, labels) for logits in held_out]
        sharpness = np.array([factor for factor, _ in calibrations])
        # What a radar tells of the class, in nats, stands in for an LDA's separability.
        told = [np.log(len(self.classes_)) - losses.mean() for _, losses in calibrations]
        logits = np.stack(held_out, 1) * sharpness[:, None]
        fusion = fit_learned(_HeldOut(logits, labels, folds, np.maximum(told, 1e-3)), settings)
        self.estimators_ = [clone(self.estimator).fit(values, labels) for values in radars]
        self.bits_, self.rule_ = fusion.bits, fusion.rule
        self.sharpness_ = sharpness / fusion.softness
        return self

    def radar_proba(self, X: ArrayLike) -> Doubles:
        """Each radar's unquantised vote, as [take, radar, class]."""
        check_is_fitted(self)
        pairs = zip(self.estimators_, self._by_radar(X, reset=False), strict=True)
        return softmax(np.stack([_logits(*pair) for pair in pairs], 1) * self.sharpness_[:, None])

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """The fused quantised votes, as [take, class]."""
        polls = _all_voting(self.radar_proba(X))
        books = [codebook_for(len(self.classes_), bits, True, True) for bits in self.bits_]
        return self.rule_.probabilities(polls.quantised(books))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[winners])

    def _by_radar(self, X: Any, reset: bool) -> list[NDArray[Any]]:
        with as_input_error():
            is_iq = isinstance(X, np.ndarray) and X.dtype.kind == "c" and X.ndim > 2
            checked = validate_data(self, X, reset=reset, allow_nd=True, skip_check_array=is_iq)
        values = checked if checked.ndim > 2 else checked[..., None]
        if values.shape[1] > MAX_RADARS:
            raise InputError(f"X is [take, radar, ...], with up to {MAX_RADARS} radars")
        return list(values.swapaxes(0, 1))

    def _number(self, y: ArrayLike | None, count: int) -> Labels:
        with as_input_error():
            check_classification_targets(names := column_or_1d(y, warn=True))
        self.classes_, labels = np.unique(names, return_inverse=True)
        if len(labels) != count:
            raise InputError(f"X has {count} takes, but y has {len(labels)}")
        if not 2 <= len(self.classes_) <= MAX_CLASSES or np.bincount(labels).min() < 2:
            raise InputError(
                f"y needs more than one class, at most {MAX_CLASSES}, and two takes of each"
            )
        return labels

    def _held_out(self, values: NDArray[Any], labels: Labels, folds: Labels) -> Doubles:
        logits = np.empty((len(labels), len(self.classes_)))
        for fold in np.unique(folds):
            own = folds == fold
            fitted = clone(self.estimator).fit(values[~own], labels[~own])
            logits[own] = _logits(fitted, values[own])
        return logits


@dataclass(frozen=True, eq=False)
class _HeldOut:
    logits: Doubles  # [take, radar, class]
    labels: Labels
    folds: Labels
    separability: Doubles

    @property
    def classes(self) -> int:
        return int(self.logits.shape[2])

    def votes(self, softness: float) -> Polls:
        return _all_voting(softmax(self.logits / softness))


def _all_voting(probabilities: Doubles) -> Polls:
    everyone = np.ones(probabilities.shape[:2], bool)
    return Polls(probabilities, everyone, everyone)


def _logits(estimator: Any, values: NDArray[Any]) -> Doubles:
    if hasattr(estimator, "predict_proba"):
        return np.asarray(np.log(np.maximum(estimator.predict_proba(values), _LEAST_PROBABILITY)))
    scores = np.asarray(estimator.decision_function(values), float)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
