"""The paper's bound on the generalisation error: equation 17 for maps, and 18 for corners."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import svdvals

from quorad.core.native import Floats
from quorad.wall.network import EPOCHS, MAX_LOSS, Network

DELTA = 0.05  # the bound may fail this often
_LOSS_SLOPE = math.sqrt(2)  # L': the Lipschitz constant of cross-entropy in the logits


class Gap(NamedTuple):
    """The loss on new takes less the loss in training."""

    measured: float
    bound: float

    @property
    def looseness(self) -> float | None:
        return self.bound / self.measured if self.measured > 0 else None

    def fields(self) -> dict[str, float | None]:
        return {"gap": self.measured, "bound": self.bound, "looseness": self.looseness}

    def __str__(self) -> str:
        times = f"{self.looseness:.2g} times the gap, and " if self.looseness else ""
        return (
            f"measured gap in loss {self.measured:.3f}; bound {self.bound:.2g}, which is "
            f"{times}{self.bound / MAX_LOSS:.2g} times the largest possible loss"
        )


def bound(weights: Sequence[Floats], takes: int, classes: int, rounds: int = EPOCHS) -> float:
    """The bound for these weights, with C = 1 as for ReLU, and beta / alpha at its least, 1."""
    singular = [svdvals(layer.astype(float)) for layer in weights]
    width = max(max(layer.shape) for layer in weights)
    condition = max(values[0] / values[-1] for values in singular)
    to_data = math.prod(values[0] for values in singular)
    growth = math.prod(1 + rounds / np.square(values).sum() for values in singular) - 1
    to_weights = math.sqrt((2 * width * condition**2) ** 3 * growth)
    stability = _LOSS_SLOPE * math.sqrt(classes) * (to_data + to_weights)
    return math.sqrt((MAX_LOSS**2 + 12 * MAX_LOSS * takes * stability) / (2 * takes * DELTA))


def gap(network: Network, loss: float) -> Gap:
    """The generalisation gap and its bound, given the network's `loss` on unseen takes."""
    limit = bound(network.weights, network.takes, len(network.classes))
    return Gap(loss - network.training_loss, limit)
