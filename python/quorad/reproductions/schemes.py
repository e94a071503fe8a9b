"""The ways of deciding that Hong, Yang and Park compare, each by their method and by ours."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from quorad.core.codebook import Codebook
from quorad.core.native import Doubles
from quorad.datasets import Dataset
from quorad.model import Model, RadarModel
from quorad.model.rules import Flags, Labels, Polls, Rule
from quorad.training import Trainer, TrainSettings

PAPER, OURS = "paper", "ours"
ONE_RADAR, STRATEGY_1 = "one radar", "strategy 1"


def strategy_2(bits: int | None, weighted: bool = True) -> str:
    return f"{f'{bits} bits' if bits else 'unquantised'}, {'weighted' if weighted else 'equal'}"


class Score(NamedTuple):
    """Shares of the test takes."""

    accuracy: float  # unknown counts as wrong
    before_rejection: float
    by_class: dict[str, float]


Scores = dict[tuple[str, str], Score]  # by method and scheme


class _Votes(NamedTuple):
    probabilities: Doubles
    vectors: Doubles
    known: Flags


class Jury:
    """Scores models as `evaluate` does, but fuses all takes at once, and lets models that differ
    only in their bits and rule share the radars' votes."""

    def __init__(self, test: Dataset) -> None:
        self._test = test
        self._labels = np.array([test.classes.index(take.label) for take in test.takes])
        self._votes: dict[Any, _Votes] = {}

    def fused(self, model: Model) -> Score:
        polls = self._polls(model)
        voted = polls.voted & np.array([radar.bits > 0 for radar in model.radars.values()])
        for index, radar in enumerate(model.radars.values()):
            if radar.bits and not radar.sends_vectors:
                book = Codebook(len(model.classes), radar.bits, radar.block.header.voting.spare)
                polls.ballots[:, index] = book.decode(book.encode(polls.ballots[:, index]))
        return self._score(model.rule, polls, [voted])

    def unquantised(self, model: Model) -> Score:
        polls = self._polls(model)
        return self._score(model.unquantised_rule, polls, [polls.voted])

    def alone(self, model: Model) -> Score:
        """The mean over the radars."""
        polls = self._polls(model)
        loners = [polls.voted & row for row in np.eye(len(model.radars), dtype=bool)]
        return self._score(model.unquantised_rule, polls, loners)

    def _score(self, rule: Rule, polls: Polls, voters: Sequence[Flags]) -> Score:
        decided: list[Labels] = []
        likeliest: list[Labels] = []
        for voted in voters:
            decided.append(rule.decide(polls._replace(voted=voted, knew=voted & polls.knew))[0])
            likeliest.append(rule.probabilities(polls._replace(voted=voted, knew=voted)).argmax(1))
        right = np.array(decided) == self._labels
        return Score(
            float(right.mean()),
            float((np.array(likeliest) == self._labels).mean()),
            {
                name: float(right[:, self._labels == label].mean())
                for label, name in enumerate(self._test.classes)
            },
        )

    def _polls(self, model: Model) -> Polls:
        votes = [self._votes_of(radar) for radar in model.radars.values()]
        vectors = model.strategy == "vectors"
        ballots = np.stack([own.vectors if vectors else own.probabilities for own in votes], 1)
        knew = np.stack([own.known for own in votes], 1)
        return Polls(ballots, np.ones_like(knew), knew)

    def _votes_of(self, radar: RadarModel) -> _Votes:
        header = radar.block.header
        key = radar.name, replace(header.voting, bits=0), header.recipe
        if key not in self._votes:
            votes = [radar.vote(take.clips[radar.name]) for take in self._test.takes]
            self._votes[key] = _Votes(
                np.array([vote.probabilities for vote in votes]),
                np.array([vote.vector for vote in votes]),
                np.array([vote.known for vote in votes]),
            )
        return self._votes[key]


def compare(training: Dataset, test: Dataset, budgets: Sequence[int]) -> Scores:
    """Every scheme, unquantised and on each budget of bits. Our weights are always learned."""
    paper = TrainSettings(method="paper")
    methods = {
        PAPER: (paper, [replace(paper, weights="equal"), paper]),
        OURS: (TrainSettings(), [TrainSettings()]),
    }
    scores: Scores = {}
    for method, (usual, weightings) in methods.items():
        trainer, jury = Trainer(training, usual), Jury(test)
        stacked = _fit(trainer, replace(usual, strategy="vectors"))
        scores[method, STRATEGY_1] = jury.fused(stacked)
        for settings in weightings:
            weighted, model = settings is weightings[-1], _fit(trainer, settings)
            scores[method, strategy_2(None, weighted)] = jury.unquantised(model)
            if weighted:
                scores[method, ONE_RADAR] = jury.alone(model)
            for bits in budgets:
                limited = _fit(trainer, replace(settings, bits=bits))
                scores[method, strategy_2(bits, weighted)] = jury.fused(limited)
    return scores


def _fit(trainer: Trainer, settings: TrainSettings) -> Model:
    """A shallow copy shares the trainer's cache, so each radar is fitted once."""
    twin = copy.copy(trainer)
    twin.settings = settings
    return twin.fit()


def schemes(budgets: Sequence[int]) -> list[str]:
    """In the order of the paper's tables."""
    voting = [strategy_2(bits, weighted) for bits in [*budgets, None] for weighted in (False, True)]
    return [ONE_RADAR, STRATEGY_1, *voting]
