"""Which takes are left out together."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.native import Doubles
from quorad.datasets import Dataset, Take
from quorad.datasets.dataset import Session
from quorad.errors import InputError
from quorad.model.rules import Flags, Labels

MAX_FOLDS = 8  # each costs a fit
NEVER_LEFT_OUT = MAX_FOLDS  # the fold of takes that a model labelled
PLAIN_FOLDS = 5  # where takes name neither people nor days
_FOLDS_FOR_AN_OUTLIER = 4  # with fewer, no one person can be called unusual


def group_folds(groups: Sequence[Hashable]) -> Labels:
    """One fold for each group; more than MAX_FOLDS groups share folds, but none is split."""
    number = {group: index for index, group in enumerate(dict.fromkeys(groups))}
    return np.array([number[group] % MAX_FOLDS for group in groups], np.intp)


def stratified_folds(labels: Labels) -> Labels:
    """Splits each class into consecutive runs, one a fold.

    Neighbouring takes are alike, so folds drawn at random would flatter the score.
    """
    folds = np.empty(len(labels), np.intp)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        runs = np.arange(len(members)) * PLAIN_FOLDS // len(members)
        folds[members] = (runs + label) % PLAIN_FOLDS  # so that small classes fill different folds
    return folds


def take_folds(takes: Sequence[Take], labels: Labels) -> tuple[Labels, str]:
    """Folds by person, else by day, else by take, and which of the three it is.

    Nobody knows who made the takes that a model labelled, so those go in consecutive runs.
    """
    taught = [row for row, take in enumerate(takes) if take.model_labelled]
    runs = {row: number * PLAIN_FOLDS // len(taught) for number, row in enumerate(taught)}
    for unit in ("person", "day"):
        groups = [runs.get(row, getattr(take, unit)) for row, take in enumerate(takes)]
        if len(set(groups)) > 1:
            return group_folds(groups), unit
    return stratified_folds(labels), "take"


def share_rare_classes(folds: Labels, labels: Labels) -> Labels:
    """Spread a class that lies in one fold over all of them, or nothing could be learned of it."""
    shared, names = folds.copy(), np.unique(folds)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        if np.ptp(folds[members]) == 0:
            shared[members] = names[(np.arange(len(members)) + label) % len(names)]
    return shared if np.ptp(shared) else np.arange(len(labels)) % PLAIN_FOLDS


def folds_of(labels: Labels, groups: ArrayLike | None) -> Labels:
    """Cross-validation folds for an estimator: by group if given, and no class in just one."""
    folds = stratified_folds(labels) if groups is None else group_folds(np.ravel(groups).tolist())
    if len(folds) != len(labels):
        raise InputError(f"{len(labels)} samples cannot have {len(folds)} groups")
    return share_rare_classes(folds, labels)


def learnable(folds: Labels, labels: Labels) -> Flags:
    """The takes whose class also occurs outside their own fold."""
    counts = np.zeros((folds.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (folds, labels), 1)
    return np.asarray(counts.sum(0)[labels] > counts[folds, labels])


def sample(count: int, most: int) -> Labels:
    """At most `most` of `count` indices, in order and the same every time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def person_weights(takes: Sequence[Take], classes: int) -> Doubles:
    """Sample weights under which, in each class, every person counts alike.

    One person's takes of a class add up to the busiest person's mean number of takes a class.
    """
    people = Counter(take.person for take in takes)
    if len(people) < 2:
        return np.ones(len(takes))
    cells = Counter((take.person, take.label) for take in takes)
    counts = np.array([cells[take.person, take.label] for take in takes])
    return np.asarray(max(people.values()) / classes / counts)


def in_usual_folds(novelty: Doubles, folds: Labels) -> Flags:
    """Marks all takes but those of an outlying person, such as the only left-handed one.

    Left out, that person looks far more novel than they would to the final model, and would loosen
    any threshold that is set on them.
    """
    names = np.unique(folds)
    if len(names) >= _FOLDS_FOR_AN_OUTLIER:
        own = folds == max(names, key=lambda name: np.median(novelty[folds == name]))
        if np.quantile(novelty[own], 0.6) > np.quantile(novelty[~own], 0.95):
            return np.asarray(~own)
    return np.ones(len(folds), bool)


def fold_of_background(dataset: Dataset, folds: Labels) -> dict[Session, int]:
    """For each recording with no takes, the fold that leaves it out: its person's, if any."""
    own = {take.person: fold for take, fold in zip(dataset.takes, folds.tolist(), strict=True)}
    names = np.setdiff1d(folds, NEVER_LEFT_OUT).tolist() or [NEVER_LEFT_OUT]
    lone = (session for session in dataset.sessions if not session.takes)
    return {
        session: own[session.person]
        if session.person and session.person in own
        else names[number % len(names)]
        for number, session in enumerate(lone)
    }
