"""Fusion rules: from the radars' ballots on one motion to its class. No I/O and no clocks."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from quorad.core.block import Ballot
from quorad.core.codebook import Codebook
from quorad.core.native import Doubles

Flags = NDArray[np.bool_]
Labels = NDArray[np.intp]
NO_CLASS = -1
TRIMMED_FROM = 3  # voters


class Polls(NamedTuple):
    """The ballots on many motions."""

    ballots: Doubles  # [motion, radar, value]; only those of radars that `knew` count
    voted: Flags  # [motion, radar]
    knew: Flags  # voted, and not "not a motion I know"

    @classmethod
    def of(cls, radars: Collection[str], ballots: Mapping[str, Ballot]) -> Self:
        """The poll on one motion, from the ballots of the radars that voted."""
        known = {name: ballot for name, ballot in ballots.items() if ballot is not None}
        blank = np.zeros_like(next(iter(known.values())))
        return cls(
            np.array([[known.get(name, blank) for name in radars]]),
            np.array([[name in ballots for name in radars]]),
            np.array([[name in known for name in radars]]),
        )

    def among(self, voters: Flags) -> Self:
        """Keeps only the votes that `voters` marks, by [radar] or by [motion, radar]."""
        return self._replace(voted=self.voted & voters, knew=self.knew & voters)

    def quantised(self, books: Sequence[Codebook | None]) -> Self:
        """Rounds each ballot to its radar's codebook. A radar with none does not vote."""
        ballots = self.ballots.copy()
        for radar, book in enumerate(books):
            if book:
                rows = self.voted[:, radar]
                ballots[rows, radar] = book.decode(book.encode(ballots[rows, radar]))
        return self._replace(ballots=ballots).among(np.array([bool(book) for book in books]))


def softmax(logits: Doubles) -> Doubles:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    result: Doubles = powers / powers.sum(-1, keepdims=True)
    return result


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    weights: Doubles  # [radar]
    # By the number of voters: the least support that the winner needs, or the motion is unknown.
    quorums: Doubles | None = None

    def probabilities(self, polls: Polls) -> Doubles:
        """The fused probabilities, as [motion, class]."""
        raise NotImplementedError

    def backing(self, ballots: Doubles) -> Doubles:
        """How far each radar alone backs each class, from 0 to 1, as [motion, radar, class]."""
        return ballots

    def support(self, polls: Polls, winners: Labels) -> Doubles:
        """The voters' mean backing for the winners. "Not a motion I know" backs nothing.

        Of three or more, the one that backs least is left out: it may be blocked or turned away.
        """
        backing = self.backing(polls.ballots)[np.arange(len(winners)), :, winners] * polls.knew
        weights = polls.voted * self.weights
        least = np.where(polls.voted, backing, np.inf).argmin(1)
        weights[np.arange(len(least)), least] *= polls.voted.sum(1) < TRIMMED_FROM
        return np.asarray((backing * weights).sum(1) / np.maximum(weights.sum(1), 1e-30))

    def decide(self, polls: Polls) -> tuple[Labels, Doubles]:
        """Each motion's class, or NO_CLASS, and the probability that it is right."""
        probabilities = self.probabilities(polls)
        winners = probabilities.argmax(1)
        named = polls.knew.any(1)
        if self.quorums is not None:
            named &= self.support(polls, winners) >= self.quorums[polls.voted.sum(1)]
        return np.where(named, winners, NO_CLASS), np.where(named, probabilities.max(1), 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class SumRule(Rule):
    """The paper's weighted sum of the votes, (33) and (41)."""

    def probabilities(self, polls: Polls) -> Doubles:
        sums: Doubles = np.einsum("mr,mrc->mc", polls.knew * self.weights, polls.ballots)
        return np.asarray(sums / np.maximum(sums.sum(1, keepdims=True), np.finfo(float).tiny))


@dataclass(frozen=True, eq=False, kw_only=True)
class TemperedRule(Rule):
    """Adds up evidence. Radars make the same mistakes, so m of them weigh m^(1 - overlap)."""

    overlap: float

    def logits(self, polls: Polls) -> Doubles:
        raise NotImplementedError

    def probabilities(self, polls: Polls) -> Doubles:
        voters = np.maximum(polls.voted.sum(1, keepdims=True), 1)
        return softmax(self.logits(polls) * voters**-self.overlap)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProductRule(TemperedRule):
    """A weighted product of the votes."""

    floors: Doubles  # [radar]: what a probability that was rounded to 0 may have been

    def evidence(self, polls: Polls) -> Doubles:
        """Each vote's log probabilities over its floor, as [motion, radar, class]."""
        return np.log1p(polls.ballots / self.floors[:, None]) * polls.knew[..., None]

    def logits(self, polls: Polls) -> Doubles:
        return self.weights @ self.evidence(polls)


@dataclass(frozen=True, eq=False, kw_only=True)
class StackRule(TemperedRule):
    """The nearest centre to the stacked vectors, (31). A covariance makes it a second LDA."""

    centres: Doubles  # [radar, class, value]
    sharpness: float
    covariance: Doubles | None = None  # of the stacked vectors, within a class

    def backing(self, ballots: Doubles) -> Doubles:
        closeness = self._closeness(ballots)
        return np.asarray(closeness == closeness.max(2, keepdims=True), float)

    def _closeness(self, ballots: Doubles) -> Doubles:
        products: Doubles = np.einsum("mrv,rcv->mrc", ballots, self.centres)
        return np.asarray(2 * products - np.square(self.centres).sum(2))

    def logits(self, polls: Polls) -> Doubles:
        if self.covariance is None:
            closeness = (polls.knew * self.weights)[..., None] * self._closeness(polls.ballots)
            return np.asarray(self.sharpness * closeness.sum(1))
        classes, values = self.centres.shape[1:]
        centres = self.centres.transpose(0, 2, 1).reshape(-1, classes)
        stacked = polls.ballots.reshape(len(polls.ballots), -1)
        logits = np.empty((len(stacked), classes))
        for radars in np.unique(polls.knew, axis=0):
            rows, kept = (polls.knew == radars).all(1), np.repeat(radars, values)
            directions = np.linalg.solve(self.covariance[np.ix_(kept, kept)], centres[kept])
            lengths = (centres[kept] * directions).sum(0)
            logits[rows] = 2 * stacked[np.ix_(rows, kept)] @ directions - lengths
        return self.sharpness * logits


_KINDS: dict[str, type[Rule]] = {"sum": SumRule, "product": ProductRule, "stack": StackRule}


def rule_parts(rule: Rule) -> dict[str, Any]:
    """The rule as numbers and arrays, for the model file."""
    kind = next(name for name, known in _KINDS.items() if type(rule) is known)
    return {"kind": kind} | dataclasses.asdict(rule)


def rule_from_parts(parts: dict[str, Any]) -> Rule:
    return _KINDS[parts["kind"]](**{key: part for key, part in parts.items() if key != "kind"})
