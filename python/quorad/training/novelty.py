"""How unlike the trained motions a take is, from two kinds of evidence: its distance from the
nearest centre, and how far its features lie from those typical of that centre."""

from dataclasses import dataclass

import numpy as np

from quorad.core.native import Doubles, Reals
from quorad.rules import Labels
from quorad.training.discriminant import Discriminant, class_means

_RESIDUAL_SHARE = 0.7
_VARIANCE_FLOOR = 0.1  # of the mean variance: a feature that never moved may still move a little
_TINY = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True, eq=False)
class Novelty:
    typical: Doubles  # [centre, feature]
    precision: Doubles  # [feature]
    distance_weight: float
    residual_weight: float
    held_out: Doubles  # [take]


def fit_novelty(features: Reals, folds: Labels, lda: Discriminant) -> Novelty:
    classes, nearest = len(lda.centres), lda.distances.argmin(1)
    residuals = np.empty(len(features))
    for fold in np.unique(folds):
        out = folds == fold
        typical, precision = _typical(features[~out], lda.labels[~out], classes)
        residuals[out] = np.square(features[out] - typical[nearest[out]]) @ precision
    log_distance = np.log(lda.distances.min(1) + _TINY)
    log_residual = np.log(residuals / features.shape[1] + _TINY)
    weights = 1 / _upper_spread(log_distance), _RESIDUAL_SHARE / _upper_spread(log_residual)
    held_out = weights[0] * log_distance + weights[1] * log_residual
    return Novelty(*_typical(features, lda.labels, classes), *weights, held_out)


def _typical(features: Reals, labels: Labels, classes: int) -> tuple[Doubles, Doubles]:
    typical = class_means(features, labels, classes)
    deviations = features - typical[labels]
    variance = np.einsum("tf,tf->f", deviations, deviations) / len(features)
    return typical, 1 / (variance + _VARIANCE_FLOOR * variance.mean() + 1e-12)


def _upper_spread(values: Doubles) -> float:
    middle, high = np.quantile(values, [0.5, 0.85])
    return max(float(high - middle), 0.05)
