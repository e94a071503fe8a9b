"""The takes that one model is fitted on: all of them, or all but a fold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from quorad.datasets import Dataset, Take
from quorad.limits import UNKNOWN
from quorad.model.rules import Flags, Labels
from quorad.training.checks import FEWEST_TAKES, is_silent
from quorad.training.folds import share_rare_classes, take_folds

LEFT_OUT = -1


@dataclass(frozen=True, eq=False)
class Split:
    """The training set of one model, with an entry for each take of the whole data set."""

    classes: tuple[str, ...]
    radars: tuple[str, ...]
    centres: int  # one more than the classes, if there are enough motions to ignore
    labels: Labels  # into `classes`, then unknown; LEFT_OUT for a take that is not used
    folds: Labels  # in which its own choices are made


def split_of(dataset: Dataset, kept: Flags, ignoring: bool) -> Split | None:
    """The training set made of the `kept` takes, or None if too little is left.

    It drops the classes with too few takes, and the radars that lack a class or are silent.
    """
    rest = dataset.subset(np.flatnonzero(kept))
    totals = Counter(take.label for take in rest.takes)
    counts = Counter((take.label, radar) for take in rest.takes for radar in take.clips)
    classes = tuple(name for name in dataset.classes if totals[name] >= FEWEST_TAKES)
    radars = tuple(
        radar
        for radar in dataset.radars
        if all(counts[c, radar] >= FEWEST_TAKES for c in classes) and not is_silent(rest, radar)
    )
    if len(classes) < min(len(dataset.classes), 2) or not radars:
        return None
    ignoring = ignoring and all(counts[UNKNOWN, radar] >= FEWEST_TAKES for radar in radars)
    names = (*classes, UNKNOWN) if ignoring else classes
    labels = np.where(kept, label_numbers(dataset.takes, names), LEFT_OUT)
    used, folds = np.flatnonzero(labels != LEFT_OUT), np.zeros_like(labels)
    folds[used], _ = take_folds([dataset.takes[row] for row in used], labels[used])
    return Split(classes, radars, len(names), labels, folds)


def label_numbers(takes: Sequence[Take], names: Sequence[str]) -> Labels:
    number = {name: index for index, name in enumerate(names)}
    return np.array([number.get(take.label, LEFT_OUT) for take in takes], np.intp)


class RadarSplit(NamedTuple):
    """What one radar has of a split. Rows count that radar's own takes."""

    rows: Labels
    labels: Labels
    folds: Labels
    left_out: Labels  # the other rows
    classes: int
    centres: int

    @classmethod
    def of(cls, split: Split, takes: Labels) -> Self:
        """One radar's part of the split. `takes` are the data set's rows that the radar saw."""
        used = split.labels[takes] != LEFT_OUT
        labels = split.labels[takes[used]]
        folds = share_rare_classes(split.folds[takes[used]], labels)
        rows, left_out = np.flatnonzero(used), np.flatnonzero(~used)
        return cls(rows, labels, folds, left_out, len(split.classes), split.centres)

    def with_imitations(self, takes: Labels, copies: Flags) -> Self:
        """Appends a row for each imitation, in the fold of its source in `takes`.

        A copy has its source's label, and the others are motions to ignore.
        """
        place = np.full(len(self.rows) + len(self.left_out), LEFT_OUT)
        place[self.rows] = np.arange(len(self.rows))
        used, rows = place[takes] != LEFT_OUT, len(place) + np.arange(len(takes))
        sources = place[takes[used]]
        return type(self)(
            np.r_[self.rows, rows[used]],
            np.r_[self.labels, np.where(copies[used], self.labels[sources], self.classes)],
            np.r_[self.folds, self.folds[sources]],
            np.r_[self.left_out, rows[~used]],
            self.classes,
            self.classes + 1,
        )
