"""Fits each kind of fusion rule, so that its confidence holds whichever radars vote."""

from dataclasses import replace

import numpy as np

from quorad.core.native import Doubles
from quorad.model.rules import Labels, Polls, ProductRule, StackRule, TemperedRule
from quorad.training.lda.ridge import shrunk_covariance
from quorad.training.losses import cautious_targets, fit_weights, log_losses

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
    """Repeats each poll four times: twice as it is, and twice with random voters dropped."""
    rng = np.random.default_rng(0)
    takes = rng.permutation(len(labels))[: max(_MOST_VALUES // (4 * polls.ballots[0].size), 200)]
    rows = np.tile(takes, 4)
    staying = rng.integers(1, np.maximum(polls.voted[rows].sum(1), 2))
    staying[: 2 * len(takes)] = polls.voted.shape[1]
    return some_voters(polls, rows, staying, rng), labels[rows]


def _fit_weights(evidence: Doubles, polls: Polls, labels: Labels) -> tuple[Doubles, float]:
    takes = len(labels) // 4
    targets = np.tile(cautious_targets(labels[:takes], evidence.shape[2]), (4, 1))
    return fit_weights(evidence, targets, takes, np.maximum(polls.voted.sum(1), 1))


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
