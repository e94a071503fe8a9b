"""Scoring a model on ready-cut takes, through the same votes and fusion as a running site."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from quorad.datasets import Dataset, Take
from quorad.errors import InputError
from quorad.limits import UNKNOWN
from quorad.model import Ballot, Model, Verdict
from quorad.names import fold

NO_VERDICT = Verdict(UNKNOWN, 0.0)


@dataclass(frozen=True)
class Outcome:
    """What a model made of one take."""

    take: Take
    truth: str  # in the model's spelling; unknown for a motion that it was not trained on
    ballots: Mapping[str, Ballot]  # as they come off the wire
    verdict: Verdict
    unquantised: str
    alone: Mapping[str, str]  # each radar's label with no other radar


def truth_in(model: Model, label: str) -> str:
    return next((name for name in model.classes if fold(name) == fold(label)), UNKNOWN)


def judge_take(model: Model, take: Take) -> Outcome:
    ballots: dict[str, Ballot] = {}
    exact: dict[str, Ballot] = {}
    for name, radar in model.radars.items():
        if name in take.clips:
            vote = radar.vote(take.clips[name])
            values = vote.vector if radar.sends_vectors else vote.probabilities
            exact[name] = values if vote.known else None
            if radar.bits:
                ballots[name] = radar.unpack(radar.pack(model.tag, 0, vote))[2]
    alone = {
        name: model.fuse({name: ballots[name]}).label
        if name in ballots
        else model.fuse({name: exact[name]}, model.unquantised_rule).label
        for name in exact
    }
    unquantised = model.fuse(exact, model.unquantised_rule).label
    truth = truth_in(model, take.label)
    return Outcome(take, truth, ballots, model.fuse(ballots), unquantised, alone)


def judge_takes(model: Model, dataset: Dataset) -> list[Outcome]:
    if not set(dataset.radars) & set(model.voters):
        raise InputError(
            f"{dataset.path} has the radars {', '.join(dataset.radars)}, "
            f"but those that vote in the model are {', '.join(model.voters)}"
        )
    if all(truth_in(model, label) == UNKNOWN for label in dataset.classes) and dataset.classes:
        raise InputError(
            f"{dataset.path} has the classes {', '.join(dataset.classes)}, "
            f"but the model knows {', '.join(model.classes)}"
        )
    return [judge_take(model, take) for take in dataset.takes]


def decide_takes(model: Model, dataset: Dataset) -> list[Verdict | None]:
    """The verdict on each take; None where no radar that votes has seen it."""
    return [outcome.verdict if outcome.ballots else None for outcome in judge_takes(model, dataset)]


def score(model: Model, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The figures of `evaluate --json`. A figure with no takes behind it is None."""
    gestures = [outcome for outcome in outcomes if outcome.truth != UNKNOWN]
    untrained = [outcome for outcome in outcomes if outcome.truth == UNKNOWN]
    people = sorted({o.take.person for o in gestures if o.take.person is not None})
    return {
        "accuracy": _accuracy(gestures),
        "unquantised": _share(o.unquantised == o.truth for o in gestures),
        "radars": {
            name: _share(o.alone[name] == o.truth for o in gestures if name in o.alone)
            for name in model.radars
        },
        "bits": {name: radar.bits for name, radar in model.radars.items()},
        "classes": model.classes,
        "confusion": _confusion(model.classes, gestures),
        "takes": len(gestures),
        "rejected": _share(o.verdict.label == UNKNOWN for o in gestures),
        "untrained_takes": len(untrained),
        "untrained_rejected": _accuracy(untrained),
        "people": {p: _accuracy(o for o in gestures if o.take.person == p) for p in people},
    }


def _share(hits: Iterable[bool]) -> float | None:
    values = list(hits)
    return sum(values) / len(values) if values else None


def _accuracy(outcomes: Iterable[Outcome]) -> float | None:
    return _share(outcome.verdict.label == outcome.truth for outcome in outcomes)


def _confusion(classes: Sequence[str], outcomes: Iterable[Outcome]) -> list[list[int]]:
    """A row for each true class; a column for each class and a last one for unknown."""
    column = {name: index for index, name in enumerate([*classes, UNKNOWN])}
    counts = np.zeros((len(classes), len(column)), int)
    for outcome in outcomes:
        counts[column[outcome.truth], column[outcome.verdict.label]] += 1
    return [[int(count) for count in row] for row in counts]
