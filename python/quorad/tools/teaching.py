"""Which of the site's motions can teach a moved or new radar, and with what label."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from quorad.errors import InputError, RunError
from quorad.limits import UNKNOWN
from quorad.model import Model
from quorad.tools.hub import Record

# On real data, a teacher that was 59% right made its pupil and the whole site worse. The limit is
# a judgement, set well above that.
LEAST_TEACHER = 0.8
LEAST_CONFIDENCE = 0.8  # of the teachers' fused decision; a judgement
FEWEST_PER_CLASS, MOST_PER_CLASS = 5, 40  # motions; teaching was measured with 15
# The CUSUM's drift: the share of motions on which a radar in its place may differ from its
# teachers. It mirrors the 80% above.
_USUAL_DISSENT = 0.2
_CLEAR_CHANGE = 3.0  # the CUSUM's threshold, in motions: four disagreements in a row pass it


class Example(NamedTuple):
    record: Record
    label: str


def teachers_of(model: Model, pupil: str) -> list[str]:
    """Name the radars that may teach `pupil`: good in training, and not themselves taught."""
    usual = model.training.get("usual", {})
    scores = {}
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
    """Fuse the teachers' stored votes again, and keep the motions that they name confidently."""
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
    """Keep the examples from where the pupil began to differ from its teachers.

    The change point is the peak of a CUSUM that runs from the latest example backwards.
    """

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
    """Refuse to teach from too few motions of any class."""
    counts = Counter(labels)
    if few := [
        f"{name} ({counts[name]})" for name in model.classes if counts[name] < FEWEST_PER_CLASS
    ]:
        raise RunError(
            f"{pupil} has kept too few motions that the others named: {', '.join(few)}. It needs "
            f"{FEWEST_PER_CLASS} of each, and 15 are good; use the site a while longer, "
            "with --keep-motions"
        )
