"""What the takes that were left out say about a model. Nothing here trains."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from quorad.core.block import Ballot
from quorad.core.codebook import Codebook, fewest_bits
from quorad.datasets import Dataset, Samples, Take
from quorad.evaluation.takes import Outcome, score
from quorad.limits import UNKNOWN
from quorad.model import Model
from quorad.model.allocation import allocate_bits
from quorad.model.rules import ProductRule, Rule

_SURE = 0.8  # the confidence from which a wrong decision casts doubt on the label
_TIMID = 0.05  # the share of right decisions that a doubted take must be as sure as
_BUDGETS = 9
_MOST_BITS = 20  # a radar, in the largest budget


class Contribution(NamedTuple):
    alone: float | None
    without: float  # the accuracy of the others, fused
    gain: float


@dataclass(frozen=True, eq=False)
class Evidence:
    dataset: Dataset
    model: Model  # trained on all takes
    outcomes: Sequence[Outcome]  # each from the model of its fold
    left_out: str

    @cached_property
    def scores(self) -> dict[str, Any]:
        return score(self.model, self.outcomes) | {"left_out": self.left_out}

    @cached_property
    def gestures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.truth != UNKNOWN]

    @cached_property
    def folds(self) -> dict[Model, list[Outcome]]:
        folds: dict[Model, list[Outcome]] = {}
        for outcome in self.gestures:
            folds.setdefault(outcome.model, []).append(outcome)
        return folds

    @cached_property
    def contributions(self) -> dict[str, Contribution]:
        """Each radar's; none where there is nothing to fuse."""
        if len(self.model.radars) < 2 or not self.gestures:
            return {}
        contributions = {}
        for radar, alone in self.scores["radars"].items():
            right = sum(
                o.model.fuse({n: b for n, b in o.ballots.items() if n != radar}).label == o.truth
                for o in self.gestures
            )
            without = right / len(self.gestures)
            contributions[radar] = Contribution(alone, without, self.scores["accuracy"] - without)
        return contributions

    @cached_property
    def by_bits(self) -> dict[int, float]:
        """The accuracy on each of some budgets; none for vectors."""
        if self.model.strategy != "votes" or not self.gestures:
            return {}
        radars = self.model.radars.values()
        spare = any(radar.block.header.voting.spare for radar in radars)
        least = fewest_bits(len(self.model.classes), spare)
        budgets = np.unique(np.geomspace(least, _MOST_BITS * len(radars), _BUDGETS).round())
        return {
            total: sum(_right_on(total, *fold) for fold in self.folds.items()) / len(self.gestures)
            for total in map(int, budgets)
        }

    @cached_property
    def mistakes(self) -> list[Outcome]:
        """The gestures that got another class, the surest first."""
        wrong = (o for o in self.gestures if o.verdict.label not in (o.truth, UNKNOWN))
        return sorted(wrong, key=lambda outcome: -outcome.verdict.confidence)

    @cached_property
    def suspects(self) -> list[Outcome]:
        """The takes that look mislabelled, the surest first."""
        # Mere mistakes are unsure. A mislabelled take is an ordinary one of its real class.
        right = [o.verdict.confidence for o in self.gestures if o.verdict.label == o.truth]
        least = max(_SURE, float(np.quantile(right or [1], _TIMID)))
        return [o for o in self.mistakes if o.verdict.confidence >= least and _is_outvoted(o)]

    def files(self, take: Take) -> list[str]:
        """Where to find a take, from the data set's folder."""
        path = self.dataset.path
        prefix = f"{path if path.is_dir() else path.parent}{os.sep}"
        clips = [c for c in take.clips.values() if isinstance(c, Samples)]
        names = [_place(clip) for clip in clips if clip.recording.path != path] or [take.name]
        return [name.removeprefix(prefix) for name in names]


def _place(clip: Samples) -> str:
    whole = clip.stop - clip.start == clip.recording.samples
    return f"{clip.recording.path}" + ("" if whole else f" at {clip.start / clip.rate:.1f} s")


def _is_outvoted(outcome: Outcome) -> bool:
    agreeing = sum(outcome.alone[radar] == outcome.verdict.label for radar in outcome.ballots)
    return outcome.truth in outcome.model.classes and 2 * agreeing > len(outcome.ballots)


def _right_on(total: int, model: Model, outcomes: Sequence[Outcome]) -> int:
    books, rule = _on_budget(model, total)
    polls: list[dict[str, Ballot]] = [{} for _ in outcomes]
    for radar, book in books.items():
        votes = {row: o.votes[radar] for row, o in enumerate(outcomes) if radar in o.votes}
        exact = np.reshape([vote.probabilities for vote in votes.values()], (-1, book.classes))
        for (row, vote), ballot in zip(votes.items(), book.decode(book.encode(exact)), strict=True):
            polls[row][radar] = ballot if vote.known else None
    labels = (model.fuse(poll, rule).label for poll in polls)
    return sum(label == outcome.truth for label, outcome in zip(labels, outcomes, strict=True))


def _on_budget(model: Model, total: int) -> tuple[dict[str, Codebook], Rule]:
    """The voters' codebooks and their rule. Shares are even, and the weightiest radars go first."""
    rule, classes = model.unquantised_rule, len(model.classes)
    spare = any(radar.block.header.voting.spare for radar in model.radars.values())
    rank = np.argsort(np.argsort(-rule.weights))
    shares = zip(model.radars, allocate_bits(1 - 1e-6 * rank, total, classes, spare), strict=True)
    books = {name: Codebook(classes, bits, spare) for name, bits in shares if bits}
    if isinstance(rule, ProductRule):
        rounding = [0.5 / books[name].k if name in books else 1 for name in model.radars]
        rule = replace(rule, floors=np.maximum(rule.floors, rounding))
    return books, rule
