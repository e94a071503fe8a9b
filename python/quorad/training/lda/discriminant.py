"""A fitted LDA, with what it made of the takes that it did not see."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from quorad.core.native import Doubles, Reals
from quorad.model.rules import Flags, Labels
from quorad.training.folds import learnable
from quorad.training.losses import clearly_better, fit_sharpness


def class_means(values: Reals, labels: Labels, classes: int) -> Doubles:
    members = (labels == np.arange(classes)[:, None]).astype(values.dtype)
    return np.asarray(members @ values / np.maximum(members.sum(1, keepdims=True), 1))


def squared_distances(vectors: Doubles, centres: Doubles) -> Doubles:
    return np.asarray(cdist(vectors, centres, "sqeuclidean"))


@dataclass(frozen=True, eq=False)
class Discriminant:
    """vector = weights @ features + offset; the nearest centre names the class."""

    weights: Doubles  # [classes - 1, feature]
    offset: Doubles
    centres: Doubles  # [class, classes - 1]
    held_out: Doubles  # [take, classes - 1]: each take's vector from a fit without its fold
    labels: Labels
    folds: Labels
    ridge: float

    @cached_property
    def usable(self) -> Flags:
        """The takes whose class was known to the fit without their fold."""
        return learnable(self.folds, self.labels)

    @cached_property
    def distances(self) -> Doubles:
        return squared_distances(self.held_out, self.centres)

    @cached_property
    def _calibration(self) -> tuple[float, Doubles]:
        return fit_sharpness(-self.distances[self.usable], self.labels[self.usable])

    @property
    def sharpness(self) -> float:
        return self._calibration[0]

    @property
    def losses(self) -> Doubles:
        return self._calibration[1]

    def of_first(self, takes: int) -> "Discriminant":
        """The same LDA, with only the first `takes` rows of its held-out results."""
        kept = slice(takes)
        return replace(
            self, held_out=self.held_out[kept], labels=self.labels[kept], folds=self.folds[kept]
        )

    def beats(self, incumbent: "Discriminant") -> bool:
        return clearly_better(self.losses, incumbent.losses, self.folds[self.usable])

    @property
    def separability(self) -> float:
        """The paper's J, (15): scatter between the classes over scatter within them."""
        vectors, labels = self.held_out[self.usable], self.labels[self.usable]
        means = class_means(vectors, labels, len(self.centres))[labels]
        between, within = np.square(means - vectors.mean(0)).sum(), np.square(vectors - means).sum()
        return float((between + 1e-12) / (within + 1e-9))
