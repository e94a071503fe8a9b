"""Gathers the radars' votes on one motion into one decision. Time is an argument; no I/O."""

import heapq
import math
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from operator import attrgetter
from statistics import median
from typing import Any, NamedTuple

from quorad.core.block import Ballot
from quorad.limits import UNKNOWN
from quorad.listening.stamps import motion_stamp, read_motion_stamp
from quorad.model import Model, Motion, Verdict

PATIENCE = 0.4  # seconds from a motion's first vote to its decision, at most
STALE_AFTER = 3.0  # seconds that a vote may take, beyond the length of the longest motion
CONTINUES_WITHIN = 1.5  # longest motions: a later piece than this is a new motion


class Cast(NamedTuple):
    """One radar's vote on one motion, with the motion's middle on that radar's clock."""

    radar: str
    middle: float
    continues: bool
    ballot: Ballot


@dataclass(frozen=True)
class Decision:
    label: str
    confidence: float
    time: float
    ballots: Mapping[str, Ballot] = field(compare=False, repr=False)
    take: int | None = None

    @property
    def radars(self) -> list[str]:
        return list(self.ballots)

    def fields(self) -> dict[str, Any]:
        """The decision as it is published and printed in JSON."""
        fields = {
            "label": self.label,
            "confidence": float(self.confidence),
            "time": round(self.time, 3),
            "radars": self.radars,
        }
        return fields if self.take is None else fields | {"take": self.take}


@dataclass(eq=False)
class _Group:
    """The votes on one motion. It outlives its decision, so that late votes are known as such."""

    middle: float
    deadline: float
    middles: dict[str, float] = field(default_factory=dict)
    ballots: dict[str, Ballot] = field(default_factory=dict)
    continues: bool = False
    extended: bool = False
    decided: bool = False


_by_middle = attrgetter("middle")


class _LongMotions:
    """Keeps a motion that comes in several parts from getting several decisions."""

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self._label = UNKNOWN  # of the last decision
        self._piece_label = UNKNOWN
        self._middle = -math.inf
        self._few_voted = False

    def elapsed(self, middle: float) -> float:
        """Notes a part, and gives the seconds from the one before it."""
        since, self._middle = middle - self._middle, max(self._middle, middle)
        return since

    def is_fragment(self, label: str, since: float, few_voted: bool) -> bool:
        """A radar may see in fragments a long motion that the others see whole."""
        few, self._few_voted = few_voted or self._few_voted, few_voted
        return few and not self._is_news(label) and abs(since) <= self._longest / 2

    def needs_decision(self, label: str, since: float, continues: bool) -> bool:
        """One piece of a long motion can look like anything, so a new label needs two in a row."""
        steady, self._piece_label = label == self._piece_label, label
        goes_on = continues and since <= CONTINUES_WITHIN * self._longest
        if goes_on and not (steady and self._is_news(label)):
            return False
        self._label = label
        return True

    def _is_news(self, label: str) -> bool:
        return label not in (self._label, UNKNOWN)


class Gatherer:
    """Turns votes into decisions, and counts in `rejected` those that it cannot use.

    A decision does not wait for its deadline once every radar in `awaited` has voted. The owner
    may change `awaited` at any time. `now` must never run backwards.
    """

    def __init__(
        self,
        fuse: Callable[[Mapping[str, Ballot]], Verdict],
        tolerance: float,
        longest: float,
        awaited: Set[str] = frozenset(),
        rejected: Counter[str] | None = None,
    ) -> None:
        self.awaited = awaited
        self.rejected = Counter[str]() if rejected is None else rejected
        self._fuse = fuse
        self._tolerance = tolerance
        self._longest = longest
        self._groups: list[_Group] = []  # in order of their middles, as is _open
        self._open: list[_Group] = []
        self._latest: dict[str, float] = {}
        self._long_motions = _LongMotions(longest)

    @property
    def deadline(self) -> float:
        """When `advance` must next be called; infinite while no vote is waiting."""
        return min((group.deadline for group in self._open), default=math.inf)

    def add(self, cast: Cast, now: float, offset: float = 0.0) -> list[Decision]:
        """Take a vote that arrives at `now`. `offset` brings its radar's clock to that of `now`."""
        decisions = self.advance(now)
        if reason := self._place(cast, cast.middle + offset, now):
            self.rejected[reason] += 1
        return decisions + self.advance(now)

    def advance(self, now: float) -> list[Decision]:
        """Decide on every motion that is complete or overdue. At infinity, that is all of them."""
        due: list[_Group] = []
        overtaken = False
        for group in reversed(self._open):
            # Radars vote in order: once all have voted on a motion, earlier ones get no more.
            overtaken = overtaken or self.awaited <= group.ballots.keys()
            overdue = group.extended or group.deadline <= now
            if overtaken or (overdue and (due or not self._extend(group, now))):
                due.append(group)
        return [decision for group in reversed(due) if (decision := self._close(group))]

    def restart(self, radar: str) -> None:
        """Note that a radar's clock has started afresh."""
        self._latest.pop(radar, None)

    def _extend(self, group: _Group, now: float) -> bool:
        """A radar that sees only the start of a motion votes early, and does not know it. Unknown
        is never urgent, so it waits for the radars that may still be watching."""
        if not group.extended and self._fuse(group.ballots).label == UNKNOWN:
            group.deadline += self._longest / 2
        group.extended = True
        return group.deadline > now

    def _place(self, cast: Cast, middle: float, now: float) -> str | None:
        """Put a vote in its group, or give the reason why not."""
        oldest = now - self._longest - STALE_AFTER
        del self._groups[: bisect_left(self._groups, oldest - self._tolerance, key=_by_middle)]
        latest = self._latest.get(cast.radar, -math.inf)
        if cast.middle <= latest:
            return "repeated" if cast.middle == latest else "reordered"
        if middle < oldest:
            return "stale"
        self._latest[cast.radar] = cast.middle
        group = self._nearest(cast, middle)
        if group is None:
            group = _Group(middle, now + PATIENCE)
            insort(self._groups, group, key=_by_middle)
            insort(self._open, group, key=_by_middle)
        if cast.radar in group.middles and (group.decided or cast.ballot is None):
            return "fragment"
        group.middles[cast.radar] = middle
        group.middle = median(group.middles.values())
        self._groups.sort(key=_by_middle)
        self._open.sort(key=_by_middle)
        if group.decided:
            return "late"
        reason = "fragment" if cast.radar in group.ballots else None
        group.ballots[cast.radar] = cast.ballot
        group.continues |= cast.continues
        return reason

    def _nearest(self, cast: Cast, middle: float) -> _Group | None:
        """A radar's second vote on a motion is on a fragment of it, unless it continues."""
        first = bisect_left(self._groups, middle - self._tolerance, key=_by_middle)
        last = bisect_right(self._groups, middle + self._tolerance, key=_by_middle)
        near = self._groups[first:last]
        if cast.continues:
            near = [group for group in near if cast.radar not in group.middles]
        return min(near, key=lambda group: abs(group.middle - middle), default=None)

    def _close(self, group: _Group) -> Decision | None:
        self._open.remove(group)
        group.decided = True
        ballots = dict(sorted(group.ballots.items()))
        label, confidence = self._fuse(ballots)
        since = self._long_motions.elapsed(group.middle)
        if self._long_motions.is_fragment(label, since, 2 * len(ballots) < len(self.awaited)):
            self.rejected["fragment"] += len(ballots)
        elif self._long_motions.needs_decision(label, since, group.continues):
            return Decision(label, confidence, group.middle, ballots)
        return None


def decide_recorded(model: Model, motions: Mapping[str, Iterable[Motion]]) -> Iterator[Decision]:
    """The decisions that a site would make on recordings that all begin at the same moment."""
    voters = motions.keys() & set(model.voters)
    gatherer = Gatherer(model.fuse, model.tolerance, model.longest, voters)
    arrivals = [_as_received(model, radar, motions[radar]) for radar in sorted(voters)]
    for now, cast in heapq.merge(*arrivals, key=lambda arrival: arrival[0]):
        yield from gatherer.add(cast, now)
    yield from gatherer.advance(math.inf)


def _as_received(
    model: Model, name: str, motions: Iterable[Motion]
) -> Iterator[tuple[float, Cast]]:
    """Each vote and when it arrives, after the rounding that the wire does."""
    radar = model.radar(name)
    for motion in motions:
        payload = radar.pack(model.tag, motion_stamp(motion.middle, motion.continues), motion.vote)
        _, stamp, ballot = radar.unpack(payload)
        yield motion.emitted, Cast(name, *read_motion_stamp(stamp, motion.emitted), ballot)
