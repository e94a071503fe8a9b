"""Which of the site's motions can teach a moved or new radar, and with what label."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from quorad.errors import InputError, RunError
from quorad.limits import UNKNOWN
from quorad.model import Model
from quorad.tools.hub import Record

# On real data, a teacher that was 59% right made its pupil and the whole site worse.
LEAST_TEACHER = 0.8
LEAST_CONFIDENCE = 0.8
FEWEST, MOST = 5, 40  # motions of each class
_USUAL_DISSENT = 0.2  # a radar that differs from the teachers more often than this has changed
_CLEAR_CHANGE = 3.0  # motions, beyond that share


class Example(NamedTuple):
    record: Record
    label: str


def teachers_of(model: Model, pupil: str) -> list[str]:
    """The other radars that training showed to be good, on takes that people labelled."""
    usual, scores = model.training.get("usual", {}), {}
    for name in set(model.voters) - {pupil, *model.training.get("taught", ())}:
        scores[name] = 1 - usual.get(name, {}).get("disagreed", 1)
    if teachers := sorted(name for name, right in scores.items() if right >= LEAST_TEACHER):
        return teachers
    found = ", ".join(f"{name} {right:.0%}" for name, right in sorted(scores.items()))
    raise InputError(
        f"no other radar is good enough to teach {pupil}: one must name {LEAST_TEACHER:.0%} of new "
        f"takes rightly ({found or 'there is none'}); use quorad record"
    )


def named_by(teachers: list[str], model: Model, records: Iterable[Record]) -> list[Example]:
    """The motions that the teachers alone name with confidence."""
    examples = []
    for record in (record for record in records if record["model"] == model.id):
        votes = {v["radar"]: v.get("vector", v["probabilities"]) for v in record["votes"]}
        ballots = {
            n: None if votes[n] is None else np.array(votes[n]) for n in teachers if n in votes
        }
        label, confidence = model.fuse(ballots)
        if label != UNKNOWN and confidence >= LEAST_CONFIDENCE:
            examples.append(Example(record, label))
    return examples


def since_the_move(examples: list[Example], pupil: str) -> list[Example]:
    """From where the pupil began to differ from its teachers: a CUSUM, from the latest back."""

    def differs(example: Example) -> bool:
        votes = example.record["votes"]
        return not any(v["radar"] == pupil and v["label"] == example.label for v in votes)

    sums = np.cumsum([differs(example) - _USUAL_DISSENT for example in reversed(examples)])
    if not len(sums) or sums.max() < _CLEAR_CHANGE:
        raise InputError(
            f"{pupil} agrees with the other radars, so it is not clear when it was moved; "
            "give --since"
        )
    return examples[-1 - int(sums.argmax()) :]


def check_enough(labels: Iterable[str], model: Model, pupil: str) -> None:
    counts = Counter(labels)
    if few := [f"{name} ({counts[name]})" for name in model.classes if counts[name] < FEWEST]:
        raise RunError(
            f"{pupil} has kept too few motions that the others named: {', '.join(few)}. It needs "
            f"{FEWEST} of each, and 15 are good; use the site a while longer, with --keep-motions"
        )
