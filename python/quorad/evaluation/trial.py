"""A model on trial: its radars' votes on some takes, and what it decides from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from quorad.core.native import Doubles
from quorad.datasets import Take
from quorad.limits import UNKNOWN
from quorad.model import Model, Verdict
from quorad.model.rules import Flags, Polls, Rule
from quorad.names import fold


class Votes(NamedTuple):
    """Every radar's, exact, as [take, radar, ...]. Zeros where a radar lacks the take."""

    probabilities: Doubles
    vectors: Doubles
    voted: Flags
    knew: Flags


def cast_votes(model: Model, takes: Sequence[Take]) -> Votes:
    shape = len(takes), len(model.radars)
    centres = max(radar.block.header.voting.centres for radar in model.radars.values())
    votes = Votes(
        np.zeros((*shape, len(model.classes))),
        np.zeros((*shape, centres - 1)),
        *np.zeros((2, *shape), bool),
    )
    for column, (name, radar) in enumerate(model.radars.items()):
        rows = [row for row, take in enumerate(takes) if name in take.clips]
        cast = radar.votes([takes[row].clips[name] for row in rows])
        votes.probabilities[rows, column] = cast["probabilities"][:, : len(model.classes)]
        votes.vectors[rows, column] = cast["vector"][:, : centres - 1]
        votes.voted[rows, column], votes.knew[rows, column] = True, cast["known"]
    return votes


@dataclass(frozen=True)
class Outcome:
    """What a model made of one take."""

    take: Take
    truth: str
    verdict: Verdict
    unquantised: str
    before_rejection: str  # the winning class, had nothing been called unknown
    alone: Mapping[str, str]  # each radar's label with no other radar
    trial: "Trial" = field(repr=False)


@dataclass(frozen=True, eq=False)
class Trial:
    model: Model
    takes: Sequence[Take]
    truths: Sequence[str]  # unknown for a motion that the model need not know
    votes: Votes

    @classmethod
    def of(cls, model: Model, takes: Sequence[Take]) -> Self:
        truths = {label: truth_in(model, label) for label in {take.label for take in takes}}
        return cls(model, takes, [truths[take.label] for take in takes], cast_votes(model, takes))

    @cached_property
    def exact(self) -> Polls:
        probabilities, vectors, voted, knew = self.votes
        return Polls(vectors if self.model.strategy == "vectors" else probabilities, voted, knew)

    @cached_property
    def sent(self) -> Polls:
        """As they come off the wire."""
        if self.model.strategy == "vectors":
            return self.exact
        return self.exact.quantised([radar.codebook for radar in self.model.radars.values()])

    def only(self, radar: str) -> Flags:
        return np.array([name == radar for name in self.model.radars])

    def labels(self, polls: Polls, rule: Rule | None = None) -> list[str]:
        return [verdict.label for verdict in self.model.decide(polls, rule)]

    def winners(self, polls: Polls, rule: Rule) -> list[str]:
        """The labels, had nothing been called unknown."""
        return self.labels(polls._replace(knew=polls.voted), replace(rule, quorums=None))

    def right(self, polls: Polls, rule: Rule | None = None) -> int:
        """How many takes of the trained classes these polls name rightly."""
        pairs = zip(self.labels(polls, rule), self.truths, strict=True)
        return sum(label == truth != UNKNOWN for label, truth in pairs)

    def outcomes(self) -> list[Outcome]:
        model, exact, sent = self.model, self.exact, self.sent
        alone = {
            name: self.labels(sent.among(self.only(name)))
            if name in model.voters
            else self.labels(exact.among(self.only(name)), model.unquantised_rule)
            for name in model.radars
        }
        fused = zip(
            self.takes,
            self.truths,
            model.decide(sent),
            self.labels(exact, model.unquantised_rule),
            self.winners(sent, model.rule),
            strict=True,
        )
        return [
            Outcome(*own, {n: alone[n][row] for n in alone if n in own[0].clips}, self)
            for row, own in enumerate(fused)
        ]


def truth_in(model: Model, label: str) -> str:
    return next((name for name in model.classes if fold(name) == fold(label)), UNKNOWN)
