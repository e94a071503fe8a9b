"""A model's scores on a data set."""

from collections.abc import Iterable, Sequence
from statistics import stdev
from typing import Any

import numpy as np

from quorad.datasets import Dataset, Session
from quorad.errors import InputError
from quorad.evaluation.calibration import Claim, auroc, calibration_error
from quorad.evaluation.trial import Outcome, Trial, truth_in
from quorad.limits import UNKNOWN
from quorad.listening import decide_recordings
from quorad.matching import StreamScore, score_stream
from quorad.model import Model


def evaluate(model: Model, dataset: Dataset, per_take: bool = False) -> dict[str, Any]:
    """All that `quorad evaluate --json` prints. `per_take` adds a row for each take."""
    outcomes, seen = judge_takes(model, dataset), set(str(model.training.get("takes", "")).split())
    return score(model, outcomes) | {
        "stream": score_sessions(model, dataset),
        "untrained_labels": [name for name in dataset.classes if truth_in(model, name) == UNKNOWN],
        "trained_on": sum(take.fingerprint() in seen for take in dataset) if seen else None,
        **({"per_take": [_row(outcome) for outcome in outcomes]} if per_take else {}),
    }


def _row(outcome: Outcome) -> dict[str, Any]:
    take, (label, confidence) = outcome.take, outcome.verdict
    about = {"take": take.name, "person": take.person, "day": take.day, "truth": outcome.truth}
    return about | {"label": label, "confidence": confidence, "radars": dict(outcome.alone)}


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
    return Trial.of(model, dataset.scorable().takes).outcomes()


def score_sessions(model: Model, dataset: Dataset) -> dict[str, Any] | None:
    """The figures on continuous recordings; None if no radar that votes made one."""
    scores = [
        score_stream(
            [(truth_in(model, label), start, stop) for label, start, stop in session.motions],
            decide_recordings(model, session.recordings),
            seconds,
        )
        for session in dataset.sessions
        if (seconds := heard_seconds(model, session))
    ]
    return sum(scores, StreamScore()).figures() if scores else None


def heard_seconds(model: Model, session: Session) -> float:
    heard = (recording for name, recording in session.recordings.items() if name in model.voters)
    return max((recording.samples / recording.rate for recording in heard), default=0)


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
    """The confidence of each decision that names a class, and whether it was right."""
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
