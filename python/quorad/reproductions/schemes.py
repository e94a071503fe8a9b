"""The ways of deciding that Hong, Yang and Park compare, each by their method and by ours."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from quorad.datasets import Dataset
from quorad.evaluation.trial import Trial, Votes, cast_votes
from quorad.model import Model
from quorad.model.rules import Polls, Rule
from quorad.training import Trainer, TrainSettings

PAPER, OURS = "paper", "ours"
ONE_RADAR, STRATEGY_1 = "one radar", "strategy 1"


def strategy_2(bits: int | None, weighted: bool = True) -> str:
    return f"{f'{bits} bits' if bits else 'unquantised'}, {'weighted' if weighted else 'equal'}"


class SchemeScore(NamedTuple):
    """Shares of the test takes."""

    accuracy: float  # unknown counts as wrong
    before_rejection: float
    by_class: dict[str, float]


Scores = dict[tuple[str, str], SchemeScore]  # by method and scheme


class Jury:
    """Scores models as `evaluate` does. Those that differ only in bits and rule share votes."""

    def __init__(self, test: Dataset) -> None:
        self._test = test
        self._truths = [take.label for take in test.takes]
        self._votes: dict[Any, Votes] = {}

    def fused(self, model: Model) -> SchemeScore:
        trial = self._trial(model)
        return self._score(trial, model.rule, [trial.sent])

    def unquantised(self, model: Model) -> SchemeScore:
        trial = self._trial(model)
        return self._score(trial, model.unquantised_rule, [trial.exact])

    def alone(self, model: Model) -> SchemeScore:
        """The mean over the radars."""
        trial = self._trial(model)
        loners = [trial.exact.among(trial.only(name)) for name in model.radars]
        return self._score(trial, model.unquantised_rule, loners)

    def _score(self, trial: Trial, rule: Rule, polls: Sequence[Polls]) -> SchemeScore:
        truths = np.array(self._truths)
        right = truths == [trial.labels(own, rule) for own in polls]
        winning = truths == [trial.winners(own, rule) for own in polls]
        by_class = {name: float(right[:, truths == name].mean()) for name in self._test.classes}
        return SchemeScore(float(right.mean()), float(winning.mean()), by_class)

    def _trial(self, model: Model) -> Trial:
        headers = (radar.block.header for radar in model.radars.values())
        key = tuple((replace(header.voting, bits=0), header.recipe) for header in headers)
        if key not in self._votes:
            self._votes[key] = cast_votes(model, self._test.takes)
        return Trial(model, self._test.takes, self._truths, self._votes[key])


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
    """Trains with other settings. A shallow copy shares the cache, so each radar is fitted once."""
    twin = copy.copy(trainer)
    twin.settings = settings
    return twin.fit()


def schemes(budgets: Sequence[int]) -> list[str]:
    """Lists the schemes in the order of the paper's tables."""
    voting = [strategy_2(bits, weighted) for bits in [*budgets, None] for weighted in (False, True)]
    return [ONE_RADAR, STRATEGY_1, *voting]
