"""All radars' opinions of takes that their fits did not see: what fusion learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quorad.core.native import Doubles
from quorad.model.rules import Flags, Labels, Polls, softmax
from quorad.training.radar_fit import RadarFit


@dataclass(frozen=True, eq=False)
class Panel:
    fits: Sequence[RadarFit]
    all_labels: Labels  # of the data set's takes
    all_folds: Labels
    classes: int

    @cached_property
    def _rows(self) -> Flags:
        """Takes of a real class that some radar saw."""
        seen = np.zeros(len(self.all_labels), bool)
        for fit in self.fits:
            seen[fit.rows] = True
        return seen & (self.all_labels < self.classes)

    def _gather(self, values: Sequence[Doubles]) -> Doubles:
        """Stacks each radar's values as [take, radar, ...], with zeros where it lacks the take."""
        table = np.zeros((len(self.all_labels), len(self.fits), *values[0].shape[1:]))
        for radar, (fit, own) in enumerate(zip(self.fits, values, strict=True)):
            table[fit.rows, radar] = own
        return table[self._rows]

    @cached_property
    def labels(self) -> Labels:
        return self.all_labels[self._rows]

    @cached_property
    def folds(self) -> Labels:
        return self.all_folds[self._rows]

    @cached_property
    def present(self) -> Flags:
        return self._gather([np.ones(len(fit.rows)) for fit in self.fits]) > 0

    @cached_property
    def _knew(self) -> Flags:
        if novelties := [fit.novelty for fit in self.fits if fit.novelty]:
            return self._gather([novelty.known.astype(float) for novelty in novelties]) > 0
        return self.present

    @cached_property
    def _doubt(self) -> Doubles:
        return self._gather(
            [f.novelty.doubt if f.novelty else np.zeros(len(f.rows)) for f in self.fits]
        )

    @cached_property
    def separability(self) -> Doubles:
        return np.array([fit.lda.separability for fit in self.fits])

    @cached_property
    def _logits(self) -> Doubles:
        return self._gather(
            [-f.lda.sharpness * f.lda.distances[:, : self.classes] for f in self.fits]
        )

    def habits(self) -> Iterator[dict[str, float]]:
        """How often each radar does not know a take, and how often it names another class."""
        wrong = self._logits.argmax(2) != self.labels[:, None]
        for present, knew, errs in zip(self.present.T, self._knew.T, wrong.T, strict=True):
            yield {
                "unknown": 1 - float(knew[present].mean()),
                "disagreed": float(errs[present].mean()),
            }

    def vectors(self) -> Polls:
        ballots = self._gather([fit.lda.held_out for fit in self.fits])
        return Polls(ballots, self.present, self._knew)

    def votes(self, softness: float) -> Polls:
        """The radars' unquantised votes, at temperature `softness` and flattened by doubt."""
        ballots = softmax(self._logits / softness)
        ballots += self._doubt[..., None] * (1 / self.classes - ballots)
        return Polls(ballots, self.present, self._knew)
