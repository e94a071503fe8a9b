"""Sets when a radar says "not a motion I know", and how many must agree, at a bounded cost."""

from dataclasses import replace

import numpy as np

from quorad.core.native import Doubles
from quorad.rules import Polls, Rule
from quorad.training.panel import Panel

COST = 0.008  # right answers that may become unknown; aimed under 1%, as new people vary more
_QUORUMS = (0.45, 0.3)
# The share of real motions that each radar may disown. Few enough that a lone radar stays useful.
_RATES = (0.05, 0.035, 0.025, 0.017, 0.012, 0.008, 0.005, 0.0025, 0)
_BEYOND_ALL = 0.5  # units of novelty, where there are too few takes to measure so small a cost


def fit_rejection(panel: Panel, rule: Rule, polls: Polls) -> tuple[Doubles, float]:
    """Each radar's novelty limit, and the rule's quorum."""
    labels = panel.labels
    right = rule.decide(polls)[0] == labels

    def cost(limits: Doubles, quorum: float) -> float:
        doubted = polls._replace(knew=polls.voted & (panel.novelty <= limits))
        kept = replace(rule, quorum=quorum).decide(doubted)[0] == labels
        # The next take could be the first one lost.
        return float((right.sum() - kept.sum() + 1) / (len(labels) + 1))

    lenient = _limits(panel, 0) + _BEYOND_ALL
    unavoidable = cost(lenient, 0)
    quorum = next((q for q in _QUORUMS if cost(lenient, q) - unavoidable <= COST / 2), 0.0)
    affordable = (limits for rate in _RATES if cost(limits := _limits(panel, rate), quorum) <= COST)
    return next(affordable, lenient), quorum


def _limits(panel: Panel, rate: float) -> Doubles:
    measured = (panel.present & np.isfinite(panel.novelty)).T
    columns = [own[kept] for own, kept in zip(panel.novelty.T, measured, strict=True)]
    return np.array([np.quantile(own, 1 - rate) if len(own) else 0 for own in columns])
