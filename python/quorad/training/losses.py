"""Log loss, the one measure by which training compares its options."""

import numpy as np
from scipy.optimize import minimize_scalar

from quorad.core.native import Doubles
from quorad.rules import Labels

NEGLIGIBLE = 0.005  # nats a take


def cautious_targets(labels: Labels, classes: int) -> Doubles:
    """n takes with no mistake only show an error rate under 1/n, so the targets stop there."""
    doubt = 1 / (len(labels) + 2)
    return np.asarray(np.eye(classes)[labels] * (1 - doubt) + doubt / classes)


def log_losses(logits: Doubles, targets: Doubles) -> Doubles:
    shifted = logits - logits.max(1, keepdims=True)
    return np.asarray(np.log(np.exp(shifted).sum(1)) - (shifted * targets).sum(1))


def fit_sharpness(logits: Doubles, labels: Labels) -> tuple[float, Doubles]:
    """The factor on the logits that gives the least loss, and each take's loss with it."""
    targets = cautious_targets(labels, logits.shape[1])
    unit = 1 / max(float(logits.std(1).mean()), 1e-20)
    best = minimize_scalar(
        lambda exponent: log_losses(logits * unit * np.exp(exponent), targets).mean(),
        bounds=(-5, 5),
        options={"xatol": 0.01},
    )
    sharpness = float(unit * np.exp(best.x))
    return sharpness, log_losses(logits * sharpness, targets)


def clearly_better(losses: Doubles, incumbent: Doubles) -> bool:
    """Whether the gain is more than its own standard error; on a tie the incumbent stays."""
    gain = incumbent - losses
    return bool(gain.mean() > max(gain.std() / np.sqrt(len(gain)), NEGLIGIBLE))
