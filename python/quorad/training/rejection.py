"""Sets how much support a class needs from the radars together, at a bounded cost."""

from dataclasses import replace

import numpy as np

from quorad.rules import Labels, Polls, Rule
from quorad.training.rule_fits import some_voters

COST = 0.008  # right answers that may become unknown; aimed under 1%, as new people vary more
_DRAWS = 4
_SLACK = 0.75


def with_quorums(rule: Rule, polls: Polls, labels: Labels) -> Rule:
    """One quorum for each number of voters, so that the cost holds whichever radars are missing."""
    most = int(polls.voted.sum(1).max())
    measured = np.unique(np.geomspace(1, most, 6).round().astype(int))
    quorums = [_quorum(rule, polls, labels, voters) for voters in measured]
    return replace(rule, quorums=np.interp(np.arange(len(rule.weights) + 1), measured, quorums))


def _quorum(rule: Rule, polls: Polls, labels: Labels, voters: int) -> float:
    rng = np.random.default_rng(0)
    rows = np.tile(np.arange(len(labels)), _DRAWS)
    polls, labels = some_voters(polls, rows, np.full(len(rows), voters), rng), labels[rows]
    winners = rule.probabilities(polls).argmax(1)
    support = np.sort(rule.support(polls, winners)[(winners == labels) & polls.knew.any(1)])
    # The next take could be the first one lost.
    disowned = int(np.sum(polls.voted.any(1) & ~polls.knew.any(1)))
    affordable = int(COST * len(labels)) - _DRAWS - disowned
    if not len(support):
        return 0
    least = support[min(affordable, len(support) - 1)] if affordable >= 0 else support[0] / 2
    # One radar that is blocked or turned must not overrule the others.
    return float(min(least, _SLACK * np.median(support) * (voters - 1) / voters)) - 1e-9
