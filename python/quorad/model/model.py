"""A site's model: each radar's block and the rule that fuses their votes."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quorad.acquisition import Acquisition
from quorad.core.block import Ballot
from quorad.core.native import as_numbers
from quorad.core.settings import SLIDES, Search
from quorad.errors import InputError
from quorad.limits import UNKNOWN
from quorad.model.container import Arrays, sealed, serialise, write_container
from quorad.model.radar import RadarModel
from quorad.model.rules import NO_CLASS, Polls, Rule, SumRule, rule_parts
from quorad.model.share import Share

_RULES = ("rule", "unquantised_rule")
_SUM_SLACK = 0.05  # for probabilities that were rounded


class Verdict(NamedTuple):
    label: str
    confidence: float  # the probability that the class is right; 0 for unknown, which names none


@dataclass(frozen=True, eq=False)
class Model:
    classes: tuple[str, ...]
    strategy: str
    radars: Mapping[str, RadarModel]
    rule: Rule
    unquantised_rule: Rule  # for the radars' exact probabilities, to show what the bits cost
    tolerance: float  # seconds: votes whose middles are this close can be on one motion
    training: Mapping[str, Any] = field(default_factory=dict)  # its settings and scores

    def __repr__(self) -> str:
        bits = sum(radar.bits for radar in self.radars.values())
        sizes = f"{len(self.classes)} classes, {len(self.radars)} radars, {bits} bits"
        return f"<Model {self.id}: {sizes}>"

    @cached_property
    def id(self) -> str:
        """A hash of all that affects decisions, so the same training gives the same id."""
        if not self.radars:
            return ""
        return hashlib.sha256(serialise(*self._parts(), self.format)).hexdigest()[:16]

    @property
    def format(self) -> int:
        """The file format's version. A model keeps the one that it was trained in, and so its
        id."""
        return max(radar.block.version for radar in self.radars.values())

    @cached_property
    def tag(self) -> int:
        return int(self.id[:2], 16)

    @cached_property
    def voters(self) -> tuple[str, ...]:
        return tuple(name for name, radar in self.radars.items() if radar.bits)

    @property
    def longest(self) -> float:
        """The seconds beyond which a motion is voted on in pieces."""
        return (
            max(radar.block.header.detection.longest for radar in self.radars.values())
            if self.radars
            else 0
        )

    @property
    def spots(self) -> bool:
        """Whether its radars pick whole motions out of other activity."""
        searches = (radar.block.header.refinements.search for radar in self.radars.values())
        return Search.SPOTTING in searches

    @property
    def stride(self) -> float:
        """Seconds between a radar's votes on sliding windows; 0 if it votes once a motion."""
        slides = any(radar.slides for radar in self.radars.values())
        return self.longest / SLIDES if slides else 0

    @property
    def acquisitions(self) -> dict[str, Acquisition]:
        return {name: radar.acquisition for name, radar in self.radars.items()}

    def radar(self, name: str) -> RadarModel:
        if name not in self.radars:
            raise InputError(f"the model has no radar {name!r}; it has {', '.join(self.radars)}")
        return self.radars[name]

    def fuse(self, ballots: Mapping[str, ArrayLike | None]) -> Verdict:
        """The verdict on one motion, from the radars that voted."""
        return self.fuse_unpacked({name: self._checked(name, b) for name, b in ballots.items()})

    def _checked(self, radar: str, ballot: ArrayLike | None) -> Ballot:
        voting = self.radar(radar).block.header.voting
        if ballot is None:
            return None
        values, as_votes = (
            as_numbers(f"{radar}'s ballot", ballot, np.float64),
            self.strategy == "votes",
        )
        count = voting.classes if as_votes else voting.centres - 1
        if values.shape != (count,) or not np.isfinite(values).all():
            raise InputError(f"{radar}'s ballot must be {count} finite numbers, not {ballot!r:.60}")
        if as_votes and not (values.min() >= 0 and abs(values.sum() - 1) < _SUM_SLACK):
            raise InputError(
                f"{radar}'s ballot must be probabilities, from 0 up and with a sum of 1; "
                "put logits through a softmax first"
            )
        return values

    def fuse_unpacked(self, ballots: Mapping[str, Ballot]) -> Verdict:
        """Like `fuse` with no checks, for ballots that came from `unpack`."""
        if all(ballot is None for ballot in ballots.values()):
            return Verdict(UNKNOWN, 0.0)
        return self.decide(Polls.of(self.radars, ballots))[0]

    def decide(self, polls: Polls, rule: Rule | None = None) -> list[Verdict]:
        """The verdict on each of many motions."""
        winners, confidences = (rule or self.rule).decide(polls)
        return [
            Verdict(UNKNOWN if winner == NO_CLASS else self.classes[winner], confidence)
            for winner, confidence in zip(winners.tolist(), confidences.tolist(), strict=True)
        ]

    def favourite(self, radar: str, ballot: NDArray[np.float64]) -> str:
        """The class that one ballot backs most."""
        if self.strategy == "vectors":
            ballots = np.broadcast_to(ballot, (1, len(self.radars), len(ballot)))
            ballot = self.rule.backing(ballots)[0, list(self.radars).index(radar)]
        return self.classes[ballot.argmax()]

    def save(self, path: str | os.PathLike[str]) -> None:
        fields, arrays = self._parts()
        write_container(Path(path), fields | {"training": self.training}, arrays, self.format)

    def encode(self) -> bytes:
        """Its file's content."""
        fields, arrays = self._parts()
        return sealed(fields | {"training": self.training}, arrays, self.format)

    def share(self, name: str) -> Share:
        return Share(self.id, self.voters, self.radar(name))

    def _parts(self) -> tuple[dict[str, Any], Arrays]:
        radars = self.radars.values()
        fields: dict[str, Any] = {
            "kind": "site",
            "classes": self.classes,
            "strategy": self.strategy,
            "tolerance": self.tolerance,
            "radars": [radar.fields() for radar in radars],
        }
        # All blocks come before the spans, as the id depends on the order.
        stored = sorted(
            (part for radar in radars for part in radar.arrays().items()),
            key=lambda part: part[0].startswith("span/"),
        )
        arrays = dict(stored)
        for name in _RULES:
            parts = rule_parts(getattr(self, name)).items()
            fields[name] = {key: part for key, part in parts if not isinstance(part, np.ndarray)}
            arrays |= {f"{name}/{key}": part for key, part in parts if key not in fields[name]}
        return fields, arrays


_NO_RULE = SumRule(weights=np.zeros(0))
NO_MODEL = Model((), "votes", {}, _NO_RULE, _NO_RULE, 0)
"""Of a site that waits for its first deploy."""
