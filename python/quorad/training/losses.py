"""Log loss, the one measure by which training compares its options."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, minimize_scalar
from scipy.special import stdtrit

from quorad.core.native import Doubles
from quorad.model.rules import Labels

NEGLIGIBLE = 0.002  # nats a take
_CONFIDENCE = 0.9
_PRIOR = 4.0  # takes' worth of pull towards equal weights


def cautious_targets(labels: Labels, classes: int) -> Doubles:
    """One-hot targets with label smoothing: n takes can show no error rate under 1/n."""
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


def fit_weights(
    evidence: Doubles, targets: Doubles, takes: int, voters: ArrayLike = 1
) -> tuple[Doubles, float]:
    """The weight of each source of evidence [row, source, class] that gives the least loss.

    Also the overlap: a row's evidence is divided by its number of voters to that power.
    """
    # Rows go last, where NumPy's loops are long.
    evidence, wanted = evidence.transpose(1, 2, 0).copy(), targets.T.copy()
    evidence -= evidence.mean(1, keepdims=True)
    log_voters = np.log(np.broadcast_to(voters, len(targets)))
    unit = 1 / max(float(evidence.std()), 1e-12)

    def loss(parameters: Doubles) -> tuple[float, Doubles]:
        logs, overlap = parameters[:-1], parameters[-1]
        weights, damping = unit * np.exp(logs), np.exp(-overlap * log_voters)
        logits = np.tensordot(weights, evidence, 1) * damping
        logits -= logits.max(0)
        log_chances = logits - np.log(np.exp(logits).sum(0))
        errors = (np.exp(log_chances) - wanted) / len(targets)
        unevenness = logs - logs.mean()
        by_weight = weights * np.tensordot(evidence, errors * damping, 2)
        by_overlap = -(errors * logits).sum(0) @ log_voters
        penalty = _PRIOR / takes * unevenness @ unevenness / 2
        cross_entropy = -np.vdot(log_chances, wanted) / len(targets)
        gradient = np.append(by_weight + _PRIOR / takes * unevenness, by_overlap)
        return penalty + cross_entropy, gradient

    sources = len(evidence)
    bounds = [(-8, 6)] * sources + [(0, 1)]
    start = np.append(np.zeros(sources), 0.5)
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    return unit * np.exp(best[:-1]), float(best[-1])


def _least_gain(losses: Doubles, incumbent: Doubles, folds: Labels) -> float:
    """The lower 90% confidence bound on the mean fall in loss.

    One person's takes err together, so the standard error is clustered by fold.
    """
    gain = incumbent - losses
    counts = np.bincount(folds)
    by_fold = np.bincount(folds, gain - gain.mean())[counts > 0]
    freedom = max(len(by_fold) - 1, 1)
    between = np.square(by_fold).sum() * len(by_fold) / freedom
    error = np.sqrt(max(between, gain.var() * len(gain))) / len(gain)
    return float(gain.mean() - stdtrit(freedom, _CONFIDENCE) * error)


def clearly_better(losses: Doubles, incumbent: Doubles, folds: Labels) -> bool:
    """Whether the losses are below the incumbent's, at 90% confidence over folds.

    With a few people most differences are chance, so in doubt the incumbent stays.
    """
    return _least_gain(losses, incumbent, folds) > NEGLIGIBLE
