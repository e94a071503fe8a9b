"""Chooses the fusion rule and shares out the bits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from quorad.core.codebook import Codebook, codebook_for
from quorad.core.native import Doubles
from quorad.errors import InputError
from quorad.model.allocation import allocate_bits
from quorad.model.rules import TRIMMED_FROM, Labels, Polls, Rule, SumRule
from quorad.training.folds import in_usual_folds
from quorad.training.losses import clearly_better
from quorad.training.panel import Panel
from quorad.training.rule_fits import fit_product, fit_stack, rule_losses, some_voters
from quorad.training.settings import BITS_A_RADAR, TrainSettings

# A calibrated softmax is mostly all but certain. A softer one uses more of a coarse lattice.
_SOFTNESS = (1.0, 2.0, 4.0)
_FINEST_FLOOR = 0.002  # added to exact votes, so that no radar has a veto
_REJECTION_COST = 0.005  # of right answers; well under 1%, as new people vary more
_DRAWS = 4  # random sets of voters for each take
_SLACK = 0.8  # of the median support: no quorum is higher
# Judgements, checked on the simulated pet and curtain of `python -m bench.recognition stream`.
_LONE_QUORUM, _JOINT_QUORUM = 0.65, 0.33  # for a site of three radars or more...
_STRICT_COST = 0.15  # ...as far as they cost no more of the right answers

_MOST_STACKED = 1024  # values under a second LDA


@dataclass(frozen=True, eq=False)
class Fusion:
    """A fitted rule with its bits, the votes that it was fitted on, and both for exact votes."""

    bits: list[int]
    softness: float
    rule: Rule
    polls: Polls
    unquantised_rule: Rule
    unquantised_polls: Polls


class Opinions(Protocol):
    """The radars' votes on takes that their fits did not see. A `Panel` is one."""

    @property
    def classes(self) -> int: ...
    @property
    def labels(self) -> Labels: ...
    @property
    def folds(self) -> Labels: ...
    @property
    def separability(self) -> Doubles: ...
    def votes(self, softness: float) -> Polls: ...


def fit_fusion(panel: Panel, settings: TrainSettings) -> Fusion:
    if settings.strategy == "vectors":
        return _stacked(panel, settings)
    weighting = settings.weights or ("separability" if settings.paper else "learned")
    if weighting == "learned":
        return fit_learned(panel, settings)
    weights = panel.separability if weighting == "separability" else np.ones(len(panel.fits))
    bits = _share(panel, weights, settings)
    rule = SumRule(weights=weights / weights.sum())
    return Fusion(
        bits, 1, rule, panel.votes(1).quantised(_books(panel, bits, settings)), rule, panel.votes(1)
    )


def _share(panel: Opinions, weights: Doubles, settings: TrainSettings) -> list[int]:
    """Shares the site's bits among the radars, in proportion to the weights."""
    total = settings.bits or BITS_A_RADAR * len(weights)
    return allocate_bits(weights, total, max(panel.classes, 2), settings.spare)


def _books(panel: Opinions, bits: list[int], settings: TrainSettings) -> list[Codebook | None]:
    return [
        codebook_for(panel.classes, count, settings.spare, not settings.paper) for count in bits
    ]


def _allocations(panel: Opinions, settings: TrainSettings) -> Iterator[list[int]]:
    """Yields the bit allocations to try.

    Equal shares come first, as they lose least when a radar dies; then ever fewer, better radars.
    """
    separability = panel.separability
    radars, rank = len(separability), np.argsort(np.argsort(-separability))
    nearly_equal = 1 - 1e-6 * rank
    yield _share(panel, nearly_equal, settings)
    if settings.bits is not None:
        for count in np.unique(np.linspace(1, radars, 6).round())[::-1]:
            yield _share(panel, nearly_equal * (rank < count), settings)
            yield _share(panel, separability * (rank < count), settings)


def fit_learned(panel: Opinions, settings: TrainSettings) -> Fusion:
    """Fits the product rule, with the bits and the softness that give the least log loss."""

    def attempt(bits: list[int], softness: float) -> tuple[Doubles, float, Rule, Polls]:
        books = _books(panel, bits, settings)
        floors = np.array([max(0.5 / book.k, _FINEST_FLOOR) if book else 1 for book in books])
        polls = panel.votes(softness).quantised(books)
        rule = fit_product(polls, panel.labels, floors)
        return rule_losses(rule, polls, panel.labels), softness, rule, polls

    allocations = [list(bits) for bits in dict.fromkeys(map(tuple, _allocations(panel, settings)))]
    trials = [
        min((attempt(bits, softness) for softness in _SOFTNESS), key=lambda trial: trial[0].mean())
        for bits in allocations
    ]
    best = 0
    for index, trial in enumerate(trials):
        if clearly_better(trial[0], trials[best][0], panel.folds):
            best = index
    _, softness, rule, polls = trials[best]
    exact = panel.votes(softness)
    exact_rule = fit_product(exact, panel.labels, np.full(len(panel.separability), _FINEST_FLOOR))
    return Fusion(allocations[best], softness, rule, polls, exact_rule, exact)


def _stacked(panel: Panel, settings: TrainSettings) -> Fusion:
    """Fits the paper's strategy 1, in which fusion stacks the radars' LDA vectors."""
    polls = panel.vectors()
    centres = np.array([fit.lda.centres[: panel.classes] for fit in panel.fits])
    sharpness = np.array([fit.lda.sharpness for fit in panel.fits])
    weights = np.ones(len(centres)) if settings.paper else sharpness
    affordable = polls.ballots[0].size <= _MOST_STACKED
    if settings.second_lda and not affordable:
        raise InputError(f"--second-lda takes at most {_MOST_STACKED} values from all radars")
    rule = fit_stack(polls, panel.labels, centres, weights, bool(settings.second_lda))
    if settings.second_lda is None and affordable and not settings.paper:
        second = fit_stack(polls, panel.labels, centres, weights, True)
        if clearly_better(
            rule_losses(second, polls, panel.labels),
            rule_losses(rule, polls, panel.labels),
            panel.folds,
        ):
            rule = second
    return Fusion([0] * len(centres), 1, rule, polls, rule, polls)


def with_quorums(rule: Rule, polls: Polls, labels: Labels, folds: Labels, in_streams: bool) -> Rule:
    """Adds to the rule the support that a winner needs, or the decision is unknown.

    Each number of voters has its own quorum, so that the cost holds whichever radars are missing.
    """
    usual = in_usual_folds(-rule.support(polls, labels), folds)
    polls, labels = Polls._make(part[usual] for part in polls), labels[usual]
    most = int(polls.voted.sum(1).max())
    measured = np.unique(np.geomspace(1, most, 6).round().astype(int))
    # What only one of several radars hears, or knows, is more often a pet than a gesture.
    strict = in_streams and most >= TRIMMED_FROM
    quorums = [_quorum(rule, polls, labels, voters, strict) for voters in measured]
    return replace(rule, quorums=np.interp(np.arange(len(rule.weights) + 1), measured, quorums))


def _quorum(rule: Rule, polls: Polls, labels: Labels, voters: int, strict: bool) -> float:
    """The quorum for so many voters, drawn at random. `strict` asks more, against false alarms."""
    rng = np.random.default_rng(0)
    rows = np.tile(np.arange(len(labels)), _DRAWS)
    polls, labels = some_voters(polls, rows, np.full(len(rows), voters), rng), labels[rows]
    winners = rule.probabilities(polls).argmax(1)
    support = np.sort(rule.support(polls, winners)[(winners == labels) & polls.knew.any(1)])
    if not len(support):
        return 0
    already_unknown = np.sum(polls.voted.any(1) & ~polls.knew.any(1))
    affordable = int(_REJECTION_COST * len(labels) - already_unknown)
    # With so few takes, the next one could well be weaker than them all.
    least = support[0] / 2 if affordable < _DRAWS / 2 else support[: affordable + 1][-1]
    # One radar that is blocked or turned must not overrule the other; of more, it does not count.
    slack = _SLACK if voters >= TRIMMED_FROM else _SLACK * (voters - 1) / voters
    quorum = min(least, slack * np.median(support))
    if strict:
        wanted = _LONE_QUORUM if voters == 1 else _JOINT_QUORUM
        quorum = max(quorum, min(wanted, np.quantile(support, _STRICT_COST, method="lower")))
    return float(quorum) - 1e-9
