"""What a site can expect of a model, as a range, or why there is no telling."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from quorad.matching import StreamScore
from quorad.model import Model
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.flattery import first_few, flatteries
from quorad.training.rehearsal import rehearse

_FEWEST_TAKES = 10  # of a class, where no person can be left out
# The range leans low by judgement; it is not a confidence interval.
_SITE_ALLOWANCE = 0.05  # what a site may lose to people and moments unlike any in the takes
_BELOW, _ABOVE = 1.5, 1.0  # standard errors


@dataclass(frozen=True, eq=False)
class Forecast:
    """The accuracy to expect on a site, from cross-validation and the rehearsal."""

    evidence: Evidence
    unscored: Sequence[str]

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        """Make the forecast. Outcomes that lack a class are dropped, as a score would hide that."""
        classes, tried = evidence.model.classes, {outcome.truth for outcome in evidence.gestures}
        unscored = [name for name in classes if name not in evidence.taught]
        return cls(evidence if tried >= set(classes) else replace(evidence, outcomes=[]), unscored)

    def scored_model(self) -> Model:
        """Return the model with its scores, and the fingerprints of its training takes."""
        model, takes = self.evidence.model, self.evidence.dataset.takes
        learned = {"scores": self.scores, "takes": " ".join(take.fingerprint() for take in takes)}
        return replace(model, training={**model.training, **learned})

    @cached_property
    def flatteries(self) -> list[str]:
        return flatteries(self.evidence.dataset)

    @cached_property
    def _rehearsals(self) -> list[StreamScore]:
        return rehearse(self.evidence.dataset, self.evidence.trials)

    @cached_property
    def stream(self) -> dict[str, Any] | None:
        return sum(self._rehearsals, StreamScore()).figures() if self._rehearsals else None

    @cached_property
    def cause(self) -> str | None:
        """Why there is no range."""
        evidence, unit = self.evidence, self.evidence.left_out
        counts = Counter(take.label for take in evidence.dataset.takes)
        if self.unscored and unit != "take":
            names = first_few([f"'{name}'" for name in self.unscored])
            return f"{names} could not be scored. Record every class with more than one {unit}"
        if self.flatteries:
            return "the takes flatter the score, as the advice says"
        few = min(counts[name] for name in evidence.dataset.classes) < _FEWEST_TAKES
        if self.unscored or not self._tallies or (few and unit != "person"):
            return "there are too few takes, and no other person's"
        return None

    @cached_property
    def _tallies(self) -> list[tuple[int, int]]:
        """Each fold's right decisions, and its motions."""
        tallies = [(score.right, score.motions) for score in self._rehearsals] or [
            (trial.right(trial.sent), sum(o.trial is trial for o in self.evidence.gestures))
            for trial in self.evidence.trials
        ]
        return [tally for tally in tallies if tally[1]]

    @cached_property
    def expect(self) -> list[float] | None:
        """The range [low, high] of accuracy to expect, or None if `cause` gives a reason.

        The standard error is the larger of that between folds and the binomial one.
        """
        if self.cause:
            return None
        right, motions = np.transpose(self._tallies)
        share = right.sum() / motions.sum()
        # Laplace's rule, so that a perfect score still has a variance.
        smoothed = (right.sum() + 1) / (motions.sum() + 2)
        binomial_variance = smoothed * (1 - smoothed) / motions.sum()
        # Each fold counts by its size: a few corrected takes may be a fold of their own.
        residuals = (right - share * motions) / motions.mean()
        fold_variance = np.mean(np.square(residuals)) / max(len(right) - 1, 1)
        error = math.sqrt(max(fold_variance, binomial_variance))
        low = share - _SITE_ALLOWANCE - _BELOW * error
        return [float(max(low, 0)), float(min(share + _ABOVE * error, 1))]

    @cached_property
    def scores(self) -> dict[str, Any]:
        return self.evidence.scores | {
            "stream": self.stream,
            "expect": self.expect,
            "expect_cause": self.cause,
            "unscored": list(self.unscored),
        }
