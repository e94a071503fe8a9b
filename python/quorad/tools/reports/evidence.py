"""What the takes that were left out say about a model. Nothing here trains."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from quorad.datasets import Dataset, Samples, Take
from quorad.evaluation.scores import score
from quorad.evaluation.trial import Outcome, Trial, bit_budgets
from quorad.limits import UNKNOWN
from quorad.model import Model

# A wrong decision casts doubt on a take's label only if its confidence reaches both this value and
# this quantile of the right decisions'. Both are judgements.
_SUSPECT_CONFIDENCE = 0.8
_SUSPECT_QUANTILE = 0.05


class Contribution(NamedTuple):
    """One radar's accuracy alone, and what fusion gains by having it."""

    alone: float | None
    without: float  # the accuracy of the others, fused
    gain: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model with its cross-validation outcomes, and the figures that follow from them."""

    dataset: Dataset
    model: Model  # trained on all takes
    outcomes: Sequence[Outcome]  # each from the model of its fold
    left_out: str  # what a fold leaves out: "person", "day" or "take"

    @cached_property
    def scores(self) -> dict[str, Any]:
        return score(self.model, self.outcomes) | {"left_out": self.left_out}

    @cached_property
    def gestures(self) -> list[Outcome]:
        """The outcomes of the takes that are not labelled `unknown`."""
        return [outcome for outcome in self.outcomes if outcome.truth != UNKNOWN]

    @cached_property
    def taught(self) -> set[str]:
        """The classes that some fold both learned and was tried on."""
        return {o.truth for o in self.gestures if o.truth in o.trial.model.classes}

    @cached_property
    def trials(self) -> list[Trial]:
        """The trial of each fold."""
        return list(dict.fromkeys(outcome.trial for outcome in self.gestures))

    @cached_property
    def contributions(self) -> dict[str, Contribution]:
        """Each radar's contribution; empty if there is nothing to fuse."""
        if len(self.model.radars) < 2 or not self.gestures:
            return {}
        contributions = {}
        for radar, alone in self.scores["radars"].items():
            right = sum(t.right(t.sent.among(~t.only(radar))) for t in self.trials)
            without = right / len(self.gestures)
            contributions[radar] = Contribution(alone, without, self.scores["accuracy"] - without)
        return contributions

    @cached_property
    def by_bits(self) -> dict[int, float]:
        """The accuracy on each of some budgets; none for vectors, or for one class."""
        if self.model.strategy != "votes" or not self.gestures or len(self.model.classes) < 2:
            return {}
        totals = bit_budgets(self.model)
        return {n: sum(t.right_on(n) for t in self.trials) / len(self.gestures) for n in totals}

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
        least = max(_SUSPECT_CONFIDENCE, float(np.quantile(right or [1], _SUSPECT_QUANTILE)))
        return [o for o in self.mistakes if o.verdict.confidence >= least and _is_outvoted(o)]

    def files(self, take: Take) -> list[str]:
        """Name a take's files, as paths from the data set's folder."""
        path = self.dataset.path
        prefix = f"{path if path.is_dir() else path.parent}{os.sep}"
        clips = [c for c in take.clips.values() if isinstance(c, Samples)]
        names = [_place(clip) for clip in clips if clip.recording.path != path] or [take.name]
        return [name.removeprefix(prefix) for name in names]


def _place(clip: Samples) -> str:
    whole = clip.stop - clip.start == clip.recording.samples
    return f"{clip.recording.path}" + ("" if whole else f" at {clip.start / clip.rate:.1f} s")


def _is_outvoted(outcome: Outcome) -> bool:
    """Whether most voting radars, each alone, name the class that fusion chose."""
    model = outcome.trial.model
    labels = [label for radar, label in outcome.alone.items() if radar in model.voters]
    return outcome.truth in model.classes and 2 * labels.count(outcome.verdict.label) > len(labels)
