"""Products of a centred feature matrix, which is never copied whole."""

from collections.abc import Iterator

import numpy as np

from quorad.core.native import Doubles, Reals

_BLOCK_VALUES = 1 << 18  # a block stays in the cache between centring and multiplying


class Centred:
    def __init__(self, features: Reals) -> None:
        self._features = features
        self.mean: Doubles = features.mean(0)

    def gram(self) -> Reals:
        """The inner products of the centred rows, as [take, take]."""
        count = len(self._features)
        gram = np.zeros((count, count), self._features.dtype)
        for block in self._blocks():
            gram += block @ block.T
        return gram

    def combine(self, coefficients: Doubles) -> Doubles:
        """Weighted sums of the centred rows, [output, feature], from weights [take, output]."""
        rows = coefficients.T.astype(self._features.dtype)
        # A sum, unlike a square, loses no more to a large mean than the features themselves have.
        return np.asarray(rows @ self._features - np.outer(rows.sum(1), self.mean))

    def _blocks(self) -> Iterator[Doubles]:
        count, features = self._features.shape
        width = max(_BLOCK_VALUES // count, count)
        for start in range(0, features, width):
            yield self._features[:, start : start + width] - self.mean[start : start + width]
