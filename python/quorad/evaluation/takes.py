"""Scoring a model, through the same votes and fusion as a running site."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import stdev
from typing import Any

import numpy as np

from quorad.core.block import Ballot, Vote
from quorad.core.codebook import Codebook
from quorad.core.native import Doubles
from quorad.datasets import Dataset, Take
from quorad.errors import InputError
from quorad.evaluation.calibration import Claim, auroc, calibration_error
from quorad.limits import UNKNOWN
from quorad.listening import decide_recordings
from quorad.matching import StreamScore, score_stream
from quorad.model import Model, RadarModel, Verdict
from quorad.model.rules import Polls
from quorad.names import fold

_codebook = functools.cache(Codebook)


@dataclass(frozen=True)
class Outcome:
    """What a model made of one take."""

    take: Take
    truth: str  # in the model's spelling; unknown for a motion that it was not trained on
    ballots: Mapping[str, Ballot]  # as they come off the wire
    verdict: Verdict
    unquantised: str
    alone: Mapping[str, str]  # each radar's label with no other radar
    before_rejection: str  # the winning class, had nothing been called unknown
    votes: Mapping[str, Vote] = field(repr=False)  # exact, and whether known or not
    model: Model = field(repr=False)


def truth_in(model: Model, label: str) -> str:
    return next((name for name in model.classes if fold(name) == fold(label)), UNKNOWN)


def judge_take(model: Model, take: Take) -> Outcome:
    votes = {n: radar.vote(take.clips[n]) for n, radar in model.radars.items() if n in take.clips}
    ballots: dict[str, Ballot] = {}
    exact: dict[str, Ballot] = {}
    for name, vote in votes.items():
        radar = model.radars[name]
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
    verdict = model.fuse(ballots)
    winner = _winner(model, {name: _as_known(model.radars[name], votes[name]) for name in ballots})
    return Outcome(take, truth, ballots, verdict, unquantised, alone, winner, votes, model)


def _as_known(radar: RadarModel, vote: Vote) -> Doubles:
    """The ballot that the radar would have sent, had it known the motion."""
    if radar.sends_vectors:
        return vote.vector
    voting = radar.block.header.voting
    book = _codebook(voting.classes, voting.bits, int(voting.spare))
    return book.decode(book.encode(vote.probabilities))


def _winner(model: Model, ballots: Mapping[str, Doubles]) -> str:
    if not ballots:
        return UNKNOWN
    blank = np.zeros_like(next(iter(ballots.values())))
    voted = np.array([[name in ballots for name in model.radars]])
    polls = Polls(np.array([[ballots.get(name, blank) for name in model.radars]]), voted, voted)
    return model.classes[model.rule.probabilities(polls).argmax()]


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


def score_sessions(model: Model, dataset: Dataset) -> dict[str, Any] | None:
    """The figures on continuous recordings; None if no radar that votes made one."""
    scores = [
        score_stream(
            [(truth_in(model, label), start, stop) for label, start, stop in session.motions],
            decide_recordings(model, session.recordings),
            max(recording.samples / recording.rate for recording in heard),
        )
        for session in dataset.sessions
        if (heard := [r for name, r in session.recordings.items() if name in model.voters])
    ]
    return sum(scores, StreamScore()).figures() if scores else None


def score(model: Model, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The figures of `evaluate --json`. A figure with no takes behind it is None."""
    gestures = [outcome for outcome in outcomes if outcome.truth != UNKNOWN]
    untrained = [outcome for outcome in outcomes if outcome.truth == UNKNOWN]
    by_person: dict[str, list[Outcome]] = {}
    for outcome in gestures:
        if outcome.take.person is not None:
            by_person.setdefault(outcome.take.person, []).append(outcome)
    people = {person: _accuracy(by_person[person]) or 0.0 for person in sorted(by_person)}
    return {
        "accuracy": _accuracy(gestures),
        "before_rejection": _share(o.before_rejection == o.truth for o in gestures),
        "unquantised": _share(o.unquantised == o.truth for o in gestures),
        "radars": {
            name: _share(o.alone[name] == o.truth for o in gestures if name in o.alone)
            for name in model.radars
        },
        "bits": {name: radar.bits for name, radar in model.radars.items()},
        "classes": model.classes,
        "confusion": confusion(model.classes, ((o.truth, o.verdict.label) for o in gestures)),
        "takes": len(gestures),
        "rejected": _share(o.verdict.label == UNKNOWN for o in gestures),
        "untrained_takes": len(untrained),
        "untrained_rejected": _accuracy(untrained),
        "people": people,
        "spread": _spread(list(people.values())),
        "calibration_error": calibration_error(claims(gestures)),
        "auroc": auroc(claims(gestures)),
    }


def claims(outcomes: Iterable[Outcome]) -> list[Claim]:
    """Of the decisions that name a class."""
    named = (outcome for outcome in outcomes if outcome.verdict.label != UNKNOWN)
    return [(o.verdict.confidence, o.verdict.label == o.truth) for o in named]


def _spread(shares: Sequence[float]) -> dict[str, float] | None:
    if len(shares) < 2:
        return None
    return {"lowest": min(shares), "highest": max(shares), "deviation": stdev(shares)}


def _share(hits: Iterable[bool]) -> float | None:
    values = list(hits)
    return sum(values) / len(values) if values else None


def _accuracy(outcomes: Iterable[Outcome]) -> float | None:
    return _share(outcome.verdict.label == outcome.truth for outcome in outcomes)


def confusion(classes: Sequence[str], answers: Iterable[tuple[str, str]]) -> list[list[int]]:
    """A row for each true class; a column for each class and a last one for unknown."""
    column = {name: index for index, name in enumerate([*classes, UNKNOWN])}
    counts = np.zeros((len(classes), len(column)), int)
    for truth, label in answers:
        counts[column[truth], column[label]] += 1
    return [[int(count) for count in row] for row in counts]
