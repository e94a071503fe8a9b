"""Trains on the corrected takes, and sets the new model beside the running one."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

from quorad.datasets import Dataset, load_dataset
from quorad.errors import InputError
from quorad.evaluation.trial import Trial
from quorad.model import Model
from quorad.names import fold
from quorad.tools.reports.advice import advise
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.forecast import Forecast
from quorad.training import Trainer, TrainSettings, train

ROUNDS = 2  # the new takes are left out in so many parts


class Candidate(NamedTuple):
    """A new model, and how it compares with the running one."""

    model: Model
    advice: list[str]
    unseen: int  # takes that neither model has seen
    old_right: int
    new_right: int


def train_and_compare(
    running: Model, folder: Path, progress: Callable[[str, float], None]
) -> Candidate:
    """Train with the running model's settings, and compare both on takes that neither saw.

    `progress` is told each step, and the share done.
    """
    progress("Reading the takes", 0)
    dataset, stored = load_dataset(folder), running.training.get("settings", {})
    settings = TrainSettings(
        **{f.name: stored[f.name] for f in fields(TrainSettings) if f.name in stored}
    )
    trainer = Trainer(
        dataset, settings, lambda step: progress(step, 0.1 if step == "Training" else 0.4)
    )
    model, outcomes = trainer.fit_and_validate()
    progress("Rehearsing a stream", 0.5)
    forecast = Forecast.of(Evidence(dataset, model, outcomes, trainer.left_out))
    model, advice = forecast.scored_model(), advise(forecast)

    unseen, tallies = _unseen_by(running, dataset), [0, 0, 0]
    for number in range(min(ROUNDS, len(unseen))):
        progress("Comparing on takes that neither model has seen", 0.6 + 0.4 * number / ROUNDS)
        left_out = unseen[number::ROUNDS]
        others = [row for row in range(len(dataset.takes)) if row not in left_out]
        try:
            rival = train(dataset.subset(others), settings)
        except InputError:  # too few takes of a new class are left
            continue
        tried = dataset.subset(left_out)
        gains = len(left_out), _count_right(running, tried), _count_right(rival, tried)
        tallies = [tally + gain for tally, gain in zip(tallies, gains, strict=True)]
    return Candidate(model, advice, *tallies)


def _unseen_by(model: Model, dataset: Dataset) -> list[int]:
    """Find the takes, labelled by people, that the model was not trained on.

    A take's fingerprint is its first radar's, so it is no guide once that one is retired.
    """
    seen, first = set(str(model.training.get("takes", "")).split()), min(model.radars)
    return [
        row
        for row, take in enumerate(dataset.takes)
        if not take.model_labelled
        and (take.decision or (seen and min(take.clips) == first))
        and take.fingerprint() not in seen
    ]


def _count_right(model: Model, takes: Dataset) -> int:
    """Count the takes that the model names rightly. A class that it lacks counts as wrong."""
    trial = Trial.of(model, takes.takes)
    named = zip(trial.labels(trial.sent), takes.takes, strict=True)
    return sum(fold(label) == fold(take.label) for label, take in named)
