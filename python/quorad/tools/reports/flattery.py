"""What in a data set makes its score look better than a site will be."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from quorad.core.native import IQ
from quorad.datasets import Dataset, Samples, Take
from quorad.training.folds import sample

_MOST_COMPARED = 2000  # takes; the comparison is quadratic
_SNIPPET = 64  # samples
_SAME_CORRELATION = 0.995  # a judgement: a copy gives 1 but for rounding
_MOST_NAMED = 3


def first_few(names: Sequence[str]) -> str:
    """Join the first few names, and count the rest."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def flatteries(dataset: Dataset) -> list[str]:
    """Find what would inflate the score. Return a sentence for each, with its remedy."""
    checks = _people_as_radars, _some_people_unnamed, _classes_as_groups, _shared_samples
    return [text for check in checks for text in check(dataset.scorable())]


def _people_as_radars(dataset: Dataset) -> Iterator[str]:
    """Detect LABEL/PERSON/N.wav misread as LABEL/TAKE/RADAR.wav."""
    counted = all(re.fullmatch(r"(take|rep)?[-_ ]?\d+", name, re.I) for name in dataset.radars)
    if counted and len(dataset.radars) > len(dataset.takes) / len(dataset.classes):
        yield (
            f"The files {first_few(dataset.radars)} in each folder were read as "
            f"{len(dataset.radars)} radars. If the layout is LABEL/PERSON/N.wav, list the files "
            "with their 'person' in a labels.csv."
        )


def _some_people_unnamed(dataset: Dataset) -> Iterator[str]:
    unnamed = [take for take in dataset.takes if take.person is None]
    if 0 < len(unnamed) < len(dataset.takes):
        yield (
            f"{len(unnamed)} of {len(dataset.takes)} takes name no person, so one person may be "
            "both trained on and scored. Fill in 'person' in every row."
        )


def _classes_as_groups(dataset: Dataset) -> Iterator[str]:
    """Detect classes that are confounded with one person or one day."""
    for unit in ("person", "day"):
        groups = defaultdict(set)
        for take in dataset.takes:
            groups[take.label].add(getattr(take, unit))
        lone = [f"'{name}'" for name in dataset.classes if len(groups[name]) == 1]
        if lone and len(set().union(*(groups[name] for name in dataset.classes)) - {None}) > 1:
            yield (
                f"Only one {unit} has takes of {first_few(lone)}, so the model may learn the "
                f"{unit} instead of the motion. Record every class with more than one {unit}."
            )


def _shared_samples(dataset: Dataset) -> Iterator[str]:
    """Detect takes that are one motion, cut or scaled differently.

    Snippets around each take's steepest step are correlated first, which is cheap. A pair that
    matches there is then compared over its whole overlap.
    """
    radar = dataset.radars[0]
    takes = [dataset.takes[index] for index in sample(len(dataset.takes), _MOST_COMPARED)]
    clips: dict[Take, Samples] = {
        t: c for t in takes if isinstance(c := t.clips.get(radar), Samples)
    }
    snippets = np.zeros((len(clips), _SNIPPET), np.complex64)
    peaks = []
    for row, clip in zip(snippets, clips.values(), strict=True):
        steps = np.diff(clip.read())
        peaks.append(int(np.abs(steps).argmax()) if len(steps) else 0)
        around = _unit(steps[max(peaks[-1] - _SNIPPET // 2, 0) :][:_SNIPPET])
        row[: len(around)] = around
    alike = np.abs(np.tril(snippets @ snippets.conj().T, -1))
    listed, pairs = list(clips.items()), []
    for later in np.flatnonzero(alike.max(1, initial=0) > _SAME_CORRELATION):
        earlier = int(alike[later].argmax())
        lead = min(peaks[later], peaks[earlier])
        one, other = (np.diff(listed[n][1].read())[peaks[n] - lead :] for n in (earlier, later))
        if abs(np.vdot(_unit(one[: len(other)]), _unit(other[: len(one)]))) > _SAME_CORRELATION:
            pairs.append(f"{listed[later][0].name} and {listed[earlier][0].name}")
    if pairs:
        yield f"Takes hold one motion, cut or scaled anew: {first_few(pairs)}. Keep one of each."


def _unit(values: IQ) -> IQ:
    return np.asarray(values / (np.linalg.norm(values) or 1))
