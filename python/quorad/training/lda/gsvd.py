"""The paper's LDA, its Algorithm 1: no ridge, and total scatter scaled to 1."""

import numpy as np
from scipy import linalg

from quorad.core.native import Doubles, Reals
from quorad.model.rules import Labels
from quorad.training.lda.discriminant import Discriminant, class_means
from quorad.training.lda.scatter import Centred

_WEAKEST = 1e-9  # eigenvalue, as a share of the largest


def _strong_eigenpairs(scatter: Reals) -> tuple[Doubles, Doubles]:
    """The eigenvalues and eigenvectors within the effective rank of float32 features."""
    values, vectors = linalg.eigh(scatter, driver="evd")
    strong = values > max(values[-1], 0) * _WEAKEST
    return values[strong], vectors[:, strong]


def _whitening(scatter: Reals) -> Doubles:
    """A matrix that whitens the scatter. Any will do, and at full rank Cholesky's is cheapest."""
    # A constant feature gets no weight whatever its variance is said to be.
    full = scatter + np.diag((scatter.diagonal() == 0) * scatter.diagonal().max())
    factor, failed = linalg.lapack.dpotrf(full)
    if not failed and linalg.lapack.dpocon(factor, linalg.norm(full, 1))[0] > _WEAKEST:
        return np.asarray(linalg.lapack.dtrtri(factor)[0])
    values, vectors = _strong_eigenpairs(scatter)
    return vectors / np.sqrt(values)


def _directions(features: Reals, labels: Labels, classes: int) -> Doubles:
    """The discriminant axes [classes - 1, feature], by a thin SVD of the smaller scatter."""
    centred = Centred(features)
    members = np.eye(classes)[labels]
    members /= np.sqrt(np.maximum(members.sum(0), 1))
    if len(features) <= features.shape[1]:
        values, left = _strong_eigenpairs(centred.gram())
        return centred.combine(left / values @ _leading(members.T @ left, classes - 1))
    rows = features - centred.mean
    whitening = _whitening(rows.T @ rows)
    return np.asarray((whitening @ _leading(members.T @ rows @ whitening, classes - 1)).T)


def _leading(between: Doubles, count: int) -> Doubles:
    """The first right singular vectors as columns, filled up with zeros where there are too few."""
    vectors = np.linalg.svd(between, full_matrices=False)[2][:count].T
    return np.pad(vectors, [(0, 0), (0, count - vectors.shape[1])])


def _coordinates(features: Reals) -> Reals:
    """The takes in a basis of their own span, where every fold's fit is the same and cheap."""
    if len(features) >= features.shape[1]:
        return features
    values, vectors = _strong_eigenpairs(Centred(features).gram())
    return vectors * np.sqrt(values) if len(values) else features[:, :1]


def fit_gsvd(features: Reals, labels: Labels, classes: int, folds: Labels) -> Discriminant:
    features = features.astype(float, copy=False)
    weights = _directions(features, labels, classes)
    offset = -weights @ features.mean(0)
    centres = class_means(features @ weights.T + offset, labels, classes)

    compact, held_out = _coordinates(features), np.empty((len(labels), classes - 1))
    for fold in np.unique(folds):
        rest = folds != fold
        vectors = (compact - compact[rest].mean(0)) @ _directions(
            compact[rest], labels[rest], classes
        ).T
        # Each fit has axes and a scale of its own: turn it to match the full fit's centres.
        own_centres = class_means(vectors[rest], labels[rest], classes)
        rotation = linalg.orthogonal_procrustes(own_centres, centres)[0]
        held_out[~rest] = vectors[~rest] @ rotation * np.sqrt(rest.mean())
    return Discriminant(weights, offset, centres, held_out, labels, folds, 0.0)
