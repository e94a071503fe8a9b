"""Fits each kind of fusion rule, so that its confidence holds whichever radars vote."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from quorad.core.native import Doubles
from quorad.model.rules import Labels, Polls, ProductRule, StackRule, TemperedRule, softmax
from quorad.training.lda.ridge import shrunk_covariance
from quorad.training.losses import cautious_targets, log_losses

_PRIOR = 2.0  # takes' worth of pull towards equal weights
_MOST_VALUES = 1 << 21  # of evidence in one fit


def rule_losses(rule: TemperedRule, polls: Polls, labels: Labels) -> Doubles:
    probabilities = rule.probabilities(polls)
    targets = cautious_targets(labels, probabilities.shape[1])
    return log_losses(np.log(probabilities + np.finfo(float).tiny), targets)


def some_voters(polls: Polls, rows: Labels, staying: Labels, rng: np.random.Generator) -> Polls:
    """Those polls, each with only so many of its voters, drawn at random."""
    voted = polls.voted[rows]
    turn = np.where(voted, rng.random(voted.shape), np.inf).argsort(1).argsort(1)
    return Polls(polls.ballots[rows], voted, polls.knew[rows]).among(turn < staying[:, None])


def _with_absences(polls: Polls, labels: Labels) -> tuple[Polls, Labels]:
    """Each poll twice as it is, and twice with only some of its voters."""
    rng = np.random.default_rng(0)
    takes = rng.permutation(len(labels))[: max(_MOST_VALUES // (4 * polls.ballots[0].size), 200)]
    rows = np.tile(takes, 4)
    staying = rng.integers(1, np.maximum(polls.voted[rows].sum(1), 2))
    staying[: 2 * len(takes)] = polls.voted.shape[1]
    return some_voters(polls, rows, staying, rng), labels[rows]


def _fit_weights(evidence: Doubles, polls: Polls, labels: Labels) -> tuple[Doubles, float]:
    """The weight of each source of evidence [poll, source, class], and their overlap."""
    evidence = evidence - evidence.mean(2, keepdims=True)
    takes = len(labels) // 4
    targets = np.tile(cautious_targets(labels[:takes], evidence.shape[2]), (4, 1))
    log_voters = np.log(np.maximum(polls.voted.sum(1), 1))
    unit = 1 / max(float(evidence.std()), 1e-12)

    def loss(parameters: Doubles) -> tuple[float, Doubles]:
        logs, overlap = parameters[:-1], parameters[-1]
        weights, damping = unit * np.exp(logs), np.exp(-overlap * log_voters)[:, None]
        logits = weights @ evidence * damping
        errors = (softmax(logits) - targets) / len(labels)
        unevenness = logs - logs.mean()
        by_weight = weights * np.einsum("psc,pc->s", evidence, errors * damping)
        by_overlap = -(errors * logits).sum(1) @ log_voters
        value = log_losses(logits, targets).mean() + _PRIOR / takes * unevenness @ unevenness / 2
        return value, np.append(by_weight + _PRIOR / takes * unevenness, by_overlap)

    sources = evidence.shape[1]
    bounds = [(-8, 6)] * sources + [(0, 1)]
    start = np.append(np.zeros(sources), 0.5)
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    return unit * np.exp(best[:-1]), float(best[-1])


def fit_product(polls: Polls, labels: Labels, floors: Doubles) -> ProductRule:
    blank = ProductRule(weights=np.ones(len(floors)), overlap=0, floors=floors)
    polls, labels = _with_absences(polls, labels)
    weights, overlap = _fit_weights(blank.evidence(polls), polls, labels)
    return replace(blank, weights=weights, overlap=overlap)


def fit_stack(
    polls: Polls, labels: Labels, centres: Doubles, weights: Doubles, second_lda: bool
) -> StackRule:
    covariance = None
    if second_lda:
        residuals = (polls.ballots - centres[:, labels].swapaxes(0, 1)) * polls.knew[..., None]
        covariance = shrunk_covariance(residuals.reshape(len(labels), -1))
    blank = StackRule(
        weights=weights, overlap=0, centres=centres, sharpness=1, covariance=covariance
    )
    polls, labels = _with_absences(polls, labels)
    (sharpness,), overlap = _fit_weights(blank.logits(polls)[:, None], polls, labels)
    return replace(blank, sharpness=float(sharpness), overlap=overlap)
