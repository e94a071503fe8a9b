"""Log loss, the one measure by which training compares its options."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from quorad.core.native import Doubles
from quorad.model.rules import Labels

NEGLIGIBLE = 0.002  # nats a take
_LIKELY = 0.9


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


def _gain(losses: Doubles, incumbent: Doubles, folds: Labels) -> float:
    """The least gain that is likely. One person's takes err together, so they count once."""
    gain = incumbent - losses
    counts = np.bincount(folds)
    by_fold = np.bincount(folds, gain - gain.mean())[counts > 0]
    freedom = max(len(by_fold) - 1, 1)
    between = np.square(by_fold).sum() * len(by_fold) / freedom
    error = np.sqrt(max(between, gain.var() * len(gain))) / len(gain)
    return float(gain.mean() - stdtrit(freedom, _LIKELY) * error)


def clearly_better(losses: Doubles, incumbent: Doubles, folds: Labels) -> bool:
    """When in doubt the incumbent stays: with a few people, most differences are chance."""
    return _gain(losses, incumbent, folds) > NEGLIGIBLE


def as_good(losses: Doubles, incumbent: Doubles, folds: Labels) -> bool:
    """A tie that the takes show, not one that they are too few to break."""
    return _gain(losses, incumbent, folds) > -NEGLIGIBLE
