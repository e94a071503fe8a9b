"""Sets how much support a class needs from the radars together, at a bounded cost."""

from dataclasses import replace

import numpy as np

from quorad.rules import TRIMMED_FROM, Labels, Polls, Rule
from quorad.training.folds import in_usual_folds
from quorad.training.rule_fits import some_voters

COST = 0.008  # right answers that may become unknown; aimed under 1%, as new people vary more
_DRAWS = 4
_SLACK = 0.8


def with_quorums(rule: Rule, polls: Polls, labels: Labels, folds: Labels) -> Rule:
    """One quorum for each number of voters, so that the cost holds whichever radars are missing."""
    usual = in_usual_folds(-rule.support(polls, labels), folds)
    polls, labels = Polls._make(part[usual] for part in polls), labels[usual]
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
    if not len(support):
        return 0
    affordable = int(COST * len(labels) - np.sum(polls.voted.any(1) & ~polls.knew.any(1)))
    # With so few takes, the next one could well be weaker than them all.
    least = support[0] / 2 if affordable < _DRAWS / 2 else support[: affordable + 1][-1]
    # One radar that is blocked or turned must not overrule the other; of more, it does not count.
    slack = _SLACK if voters >= TRIMMED_FROM else _SLACK * (voters - 1) / voters
    return float(min(least, slack * np.median(support))) - 1e-9
