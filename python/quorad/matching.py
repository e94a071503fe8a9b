"""Which decision in a stream belongs to which labelled motion, and the score that follows."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Protocol

from quorad.limits import UNKNOWN

TOLERANCE = 0.5  # seconds that a decision may lie outside its motion
_HOUR = 3600


class Timed(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def time(self) -> float: ...


class Matcher:
    """Gives each decision to the nearest motion; where motions overlap, to one that has none."""

    def __init__(
        self, motions: Sequence[tuple[str, float, float]], tolerance: float = TOLERANCE
    ) -> None:
        self.labels: list[list[str]] = [[] for _ in motions]  # of each motion's decisions
        self.strays: list[str] = []  # of those in the background
        self._motions, self._tolerance = motions, tolerance
        self._order = sorted(range(len(motions)), key=lambda index: motions[index][1])
        self._starts = [motions[index][1] for index in self._order]
        self._reached = list(accumulate((motions[index][2] for index in self._order), max))

    def add(self, label: str, time: float) -> int | None:
        """Assigns a decision, and returns its motion's index, or None in the background."""
        first = bisect_left(self._reached, time - self._tolerance)
        last = bisect_right(self._starts, time + self._tolerance)
        ranks = [self._rank(index, time) for index in self._order[first:last]]
        if not ranks:
            self.strays.append(label)
            return None
        index = min(ranks)[-1]
        self.labels[index].append(label)
        return index

    def _rank(self, index: int, time: float) -> tuple[float, bool, float, int]:
        _, start, stop = self._motions[index]
        outside = max(start - time, time - stop, 0)
        return outside, bool(self.labels[index]), abs(time - (start + stop) / 2), index


@dataclass(frozen=True)
class StreamScore:
    """Counts on continuous recordings. Those of several recordings add up with `+`."""

    motions: int = 0  # of trained classes
    right: int = 0  # motions with exactly one decision, the right one
    wrong: int = 0  # motions whose first decision is another class, or unknown
    misnamed: int = 0  # those of them whose first decision is another class
    misses: int = 0  # motions with no decision
    repeats: int = 0  # decisions on a motion after its first
    false_alarms: int = 0  # a class in the background, or on an untrained motion
    unknown: int = 0  # decisions, wherever they fall
    untrained_motions: int = 0
    untrained_ignored: int = 0  # those that got unknown or nothing
    seconds: float = 0
    background_seconds: float = 0
    exposed_seconds: float = 0  # outside trained motions, where a false alarm can fall
    # By class: its motions, those that got its name, and decisions with its name on anything else.
    made: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    false: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "StreamScore") -> "StreamScore":
        return StreamScore(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def figures(self) -> dict[str, Any]:
        """The `stream` of `evaluate --json`. A figure with nothing behind it is None."""
        return {
            "motions": self.motions,
            "right": _ratio(self.right, self.motions),
            "wrong": self.wrong,
            "misses": self.misses,
            "repeats": self.repeats,
            "false_alarms": self.false_alarms,
            "unknown": self.unknown,
            "untrained_motions": self.untrained_motions,
            "untrained_ignored": _ratio(self.untrained_ignored, self.untrained_motions),
            "hours": self.seconds / _HOUR,
            "background_hours": self.background_seconds / _HOUR,
            "misses_per_hour": _ratio(self.misses * _HOUR, self.seconds),
            "repeats_per_hour": _ratio(self.repeats * _HOUR, self.seconds),
            "false_alarms_per_hour": _ratio(self.false_alarms * _HOUR, self.exposed_seconds),
            "classes": {
                label: {
                    "motions": self.made[label],
                    "found": self.found[label],
                    "recall": _ratio(self.found[label], self.made[label]),
                    "false": self.false[label],
                }
                for label in sorted(self.made + self.false)
            },
        }


def score_stream(
    motions: Sequence[tuple[str, float, float]],
    decisions: Iterable[Timed],
    seconds: float,
    tolerance: float = TOLERANCE,
) -> StreamScore:
    """The score of one recording, from each motion's label, start and stop.

    Motions that were not trained must be labelled unknown.
    """
    matcher = Matcher(motions, tolerance)
    for decision in sorted(decisions, key=lambda decision: decision.time):
        matcher.add(decision.label, decision.time)
    pairs = [(motion[0], got) for motion, got in zip(motions, matcher.labels, strict=True)]
    trained = [(truth, got) for truth, got in pairs if truth != UNKNOWN]
    untrained = [got for truth, got in pairs if truth == UNKNOWN]
    return StreamScore(
        motions=len(trained),
        right=sum(got == [truth] for truth, got in trained),
        wrong=sum(got[0] != truth for truth, got in trained if got),
        misnamed=sum(got[0] not in (truth, UNKNOWN) for truth, got in trained if got),
        misses=sum(not got for _, got in trained),
        repeats=sum(len(got[1:]) for _, got in trained),
        false_alarms=sum(map(_named, [matcher.strays, *untrained])),
        unknown=sum(got.count(UNKNOWN) for got in [matcher.strays, *matcher.labels]),
        untrained_motions=len(untrained),
        untrained_ignored=sum(not _named(got) for got in untrained),
        seconds=seconds,
        background_seconds=_outside(motions, seconds),
        exposed_seconds=_outside((m for m in motions if m[0] != UNKNOWN), seconds),
        made=Counter(truth for truth, _ in trained),
        found=Counter(truth for truth, got in trained if truth in got),
        false=Counter(
            label
            for truth, got in [*pairs, (UNKNOWN, matcher.strays)]
            for label in got
            if label not in (truth, UNKNOWN)
        ),
    )


def _named(labels: list[str]) -> int:
    return len(labels) - labels.count(UNKNOWN)


def _outside(motions: Iterable[tuple[str, float, float]], seconds: float) -> float:
    """The seconds of a recording that no motion covers."""
    covered, reached = 0.0, -math.inf
    for start, stop in sorted(motion[1:] for motion in motions):
        covered += max(stop - max(start, reached), 0)
        reached = max(reached, stop)
    return max(seconds - covered, 0)


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
