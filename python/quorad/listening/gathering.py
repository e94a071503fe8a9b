"""Gathers the radars' votes on one motion into one decision. Time is an argument; no I/O."""

import heapq
import math
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from operator import attrgetter
from statistics import median
from typing import Any, NamedTuple, Self

from quorad.core.block import Ballot
from quorad.limits import UNKNOWN
from quorad.listening.runs import Runs
from quorad.listening.stamps import motion_stamp, read_motion_stamp
from quorad.model import Model, Motion, Verdict

PATIENCE = 0.4  # seconds from a motion's first vote to its decision, at most
LONGEST_HOLD = 8.0  # seconds more, for a radar whose vote may still be on its way
STALE_AFTER = 4.0  # seconds that a vote may take, beyond the longest motion and its link's delay
CONTINUES_WITHIN = 1.5  # longest motions: a later piece than this is a new motion


class Cast(NamedTuple):
    """One radar's vote on one motion, with the motion's middle on that radar's clock."""

    radar: str
    middle: float
    continues: bool
    ballot: Ballot


class Alignment(NamedTuple):
    """How a radar's clock and link stand to the gatherer's clock, in seconds."""

    offset: float = 0.0  # brings its clock to ours
    slack: float = 0.0  # how far that may be out
    delay: float = 0.0  # of its promptest messages


ALIGNED = Alignment()


@dataclass(frozen=True)
class Decision:
    label: str
    confidence: float
    time: float
    ballots: Mapping[str, Ballot] = field(compare=False, repr=False)
    take: int | None = None
    id: str = field(default="", compare=False)
    # For each radar that keeps motions: its run, and the middle on that run's clock.
    places: Mapping[str, tuple[str, float]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def radars(self) -> list[str]:
        return list(self.ballots)

    def fields(self) -> dict[str, Any]:
        """The decision as it is published and printed in JSON."""
        fields = {
            "id": self.id,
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
    slack: float  # of its middle
    middles: dict[str, float] = field(default_factory=dict)
    ballots: dict[str, Ballot] = field(default_factory=dict)
    continues: bool = False
    extended: bool = False
    decided: bool = False


_by_middle = attrgetter("middle")


class _LongMotions:
    """Keeps a motion that comes in several parts from getting several decisions."""

    def __init__(self, longest: float, names_parts: bool) -> None:
        self._longest, self._names_parts = longest, names_parts
        self._label = UNKNOWN  # of the last decision
        self._piece_label = UNKNOWN
        self._middle = -math.inf
        self._few_voted = False

    def elapsed(self, middle: float) -> float:
        """Notes a part, and gives the seconds from the one before it."""
        since, self._middle = middle - self._middle, max(self._middle, middle)
        return since

    def is_fragment(self, label: str, since: float, few_voted: bool) -> bool:
        """Whether these votes are only on a fragment of the motion just before.

        A radar may see in fragments a long motion that the others see whole. If none saw it whole,
        a class that is named twice is a quick repeat.
        """
        before, self._few_voted = self._few_voted, few_voted
        if abs(since) > self._longest / 2:
            return False
        if label == UNKNOWN:
            return few_voted or before
        return self._names_parts and label == self._label and few_voted != before

    def needs_decision(self, label: str, since: float, continues: bool) -> bool:
        """Whether a part gets a decision: it starts a motion, or confirms a new class.

        One piece of a long motion can look like anything, so a new class needs two in a row.
        """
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

    A decision does not wait for its deadline once every radar in `awaited` has voted. It waits
    past it for those in `heard_until`, which tells up to when all that each has sent has come.
    The owner may change both, and `patience`, at any time. `now` must never run backwards.
    `names_parts` is whether a part of a motion can get the motion's class. With a `stride`, the
    votes are on sliding windows so many seconds apart.
    """

    def __init__(
        self,
        fuse: Callable[[Mapping[str, Ballot]], Verdict],
        tolerance: float,
        longest: float,
        awaited: Set[str] = frozenset(),
        rejected: Counter[str] | None = None,
        names_parts: bool = True,
        stride: float = 0,
    ) -> None:
        self.awaited = awaited
        self.heard_until: dict[str, float] = {}
        self.patience = PATIENCE
        self._now = -math.inf
        self.rejected = Counter[str]() if rejected is None else rejected
        self._fuse = fuse
        self._tolerance = tolerance
        self._longest = longest
        self._groups: list[_Group] = []  # in order of their middles, as is _open
        self._open: list[_Group] = []
        self._latest: dict[str, float] = {}
        self._long_motions = _LongMotions(longest, names_parts)
        self._stride = stride
        self._runs = Runs(fuse, stride) if stride else None

    @classmethod
    def of(
        cls, model: Model, awaited: Set[str] = frozenset(), rejected: Counter[str] | None = None
    ) -> Self:
        return cls(
            model.fuse_unpacked,
            model.tolerance,
            model.longest,
            awaited,
            rejected,
            not model.spots,
            model.stride,
        )

    @property
    def deadline(self) -> float:
        """When `advance` must next be called; infinite while no vote is waiting."""
        times = (group.deadline + hold for group in self._open for hold in (0, LONGEST_HOLD))
        return min((time for time in times if time > self._now), default=math.inf)

    def overdue(self) -> dict[str, float]:
        """The radars that a decision is held for, and up to when each must be heard."""
        held = (group for group in reversed(self._open) if group.deadline <= self._now)
        return {radar: group.deadline for group in held for radar in self._lagging_radars(group)}

    def add(self, cast: Cast, now: float, alignment: Alignment = ALIGNED) -> list[Decision]:
        """Take a vote that arrives at `now`."""
        decisions = self.advance(now)
        if reason := self._place(cast, alignment, now):
            self.rejected[reason] += 1
        return decisions + self.advance(now)

    def advance(self, now: float) -> list[Decision]:
        """Decide on every motion that is complete or overdue. At infinity, that is all of them."""
        self._now = now
        due: list[_Group] = []
        overtaken = False
        for group in reversed(self._open):
            # Radars vote in order: once all have voted on a motion, earlier ones get no more.
            overtaken = overtaken or self.awaited <= group.ballots.keys()
            overdue = group.extended or group.deadline <= now
            if overtaken or (overdue and (due or not self._keeps_waiting(group, now))):
                due.append(group)
        return [decision for group in reversed(due) if (decision := self._close(group))]

    def restart(self, radar: str) -> None:
        """Note that a radar's clock has started afresh."""
        self._latest.pop(radar, None)

    def _keeps_waiting(self, group: _Group, now: float) -> bool:
        held = now < group.deadline + LONGEST_HOLD
        return self._extend_if_unknown(group, now) or (held and bool(self._lagging_radars(group)))

    def _lagging_radars(self, group: _Group) -> list[str]:
        """The radars with no vote in the group whose links may still bring one."""
        missing = self.awaited - group.ballots.keys()
        return [name for name in missing if self.heard_until.get(name, math.inf) < group.deadline]

    def _extend_if_unknown(self, group: _Group, now: float) -> bool:
        """Extends the deadline once if the verdict is unknown; true if time remains.

        A radar that sees only the start of a motion votes early, and does not know it. Unknown is
        never urgent, so it waits for the radars that may still be watching.
        """
        if not (group.extended or self._runs) and self._fuse(group.ballots).label == UNKNOWN:
            group.deadline += self._longest / 2
        group.extended = True
        return group.deadline > now

    def _place(self, cast: Cast, alignment: Alignment, now: float) -> str | None:
        """Put a vote in its group, or give the reason why not."""
        middle, slack = cast.middle + alignment.offset, alignment.slack
        oldest = now - self._longest - STALE_AFTER
        forgotten = oldest - LONGEST_HOLD - self._tolerance
        del self._groups[: bisect_left(self._groups, forgotten, key=_by_middle)]
        latest = self._latest.get(cast.radar, -math.inf)
        if cast.middle <= latest:
            return "repeated" if cast.middle == latest else "reordered"
        if middle < oldest - min(alignment.delay, LONGEST_HOLD):
            return "stale"
        self._latest[cast.radar] = cast.middle
        group = self._nearest(cast, middle, slack)
        if group is None:
            # Radars' windows are not in step, so another's vote may come a stride later.
            group = _Group(middle, now + self.patience + self._stride, slack)
            insort(self._groups, group, key=_by_middle)
            insort(self._open, group, key=_by_middle)
        if cast.radar in group.middles and (group.decided or cast.ballot is None):
            return "fragment"
        group.middles[cast.radar] = middle
        if abs(slack - group.slack) < self._tolerance / 2:
            group.middle = median(group.middles.values())
        elif slack < group.slack:  # the surer clock places the motion
            group.middle, group.slack = middle, slack
        self._groups.sort(key=_by_middle)
        self._open.sort(key=_by_middle)
        if group.decided:
            return "late"
        reason = "fragment" if cast.radar in group.ballots else None
        group.ballots[cast.radar] = cast.ballot
        group.continues |= cast.continues
        return reason

    def _nearest(self, cast: Cast, middle: float, slack: float) -> _Group | None:
        """The nearest group that the vote can join, if any.

        A radar's second vote near a group is on a fragment of that motion, unless it continues.
        """

        def reach(group: _Group) -> float:
            if cast.radar not in group.middles:
                return self._tolerance + max(slack, group.slack)
            return -1 if cast.continues else self._tolerance

        def distance(group: _Group) -> float:
            own = group.middles.get(cast.radar) if slack > self._tolerance / 2 else None
            return abs(middle - (group.middle if own is None else own))

        widest = self._tolerance + LONGEST_HOLD / 2
        first = bisect_left(self._groups, middle - widest, key=_by_middle)
        last = bisect_right(self._groups, middle + widest, key=_by_middle)
        near = [group for group in self._groups[first:last] if distance(group) <= reach(group)]
        return min(near, key=distance, default=None)

    def _close(self, group: _Group) -> Decision | None:
        """Fuses a group's votes. None if the motion has had its decision already."""
        self._open.remove(group)
        group.decided = True
        ballots = dict(sorted(group.ballots.items()))
        if self._runs:
            run = self._runs.add(group.middle, ballots)
            return run and Decision(*run.verdict, run.time, run.ballots)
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
    gatherer = Gatherer.of(model, voters)
    arrivals = [_as_received(model, radar, motions[radar]) for radar in sorted(voters)]

    def decisions() -> Iterator[Decision]:
        for now, cast in heapq.merge(*arrivals, key=lambda arrival: arrival[0]):
            yield from gatherer.add(cast, now)
        yield from gatherer.advance(math.inf)

    for number, decision in enumerate(decisions(), 1):
        yield replace(decision, id=f"{model.id[:8]}-{number}")


def _as_received(
    model: Model, name: str, motions: Iterable[Motion]
) -> Iterator[tuple[float, Cast]]:
    """Each vote and when it arrives, after the rounding that the wire does."""
    radar = model.radar(name)
    for motion in motions:
        payload = radar.pack(model.tag, motion_stamp(motion.middle, motion.continues), motion.vote)
        _, stamp, ballot = radar.unpack(payload)
        yield motion.emitted, Cast(name, *read_motion_stamp(stamp, motion.emitted), ballot)
